-- The whole of the third format. A new store is made from this file, and an upgrade runs it to add what an older
-- store lacks. A table WITHOUT ROWID lists its key first, or SQLite 3.40's quick_check takes it for damaged.

CREATE TABLE IF NOT EXISTS texts (
    -- Every text, stored once.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    id INTEGER NOT NULL UNIQUE,  -- The first 63 bits of the SHA-256 of the text in UTF-8
    text TEXT NOT NULL  -- The text, unchanged
) STRICT;

CREATE TABLE IF NOT EXISTS attachments (
    -- Every image, stored once. A step of a trace names one by its id.
    id INTEGER PRIMARY KEY,  -- The first 63 bits of the SHA-256 of the bytes
    media_type TEXT NOT NULL,  -- Such as image/png
    bytes BLOB NOT NULL  -- The file, unchanged
) STRICT;

CREATE TABLE IF NOT EXISTS prompts (
    -- An instruction, or the user's turns up to the one being judged.
    id INTEGER PRIMARY KEY,  -- From the texts; without texts, from the data set, question id and turn
    turn INTEGER NOT NULL,  -- 1 for a single instruction
    text_id INTEGER REFERENCES texts (id),  -- The last turn. NULL if the file gave only a question id
    earlier TEXT,  -- JSON array with the text ids of the turns before it
    dataset TEXT,  -- Only without a text: the data set that the question id belongs to
    question_id TEXT,  -- Only without a text: the id that the file gave
    case_id TEXT,  -- The id that names the case, where equal words can be different prompts
    trace_id INTEGER REFERENCES texts (id)  -- The system prompt and context that every model is given, as a JSON array of steps
) STRICT;

CREATE TABLE IF NOT EXISTS answers (
    -- One model's reply to a prompt. The counts are those of the last reply.
    id INTEGER PRIMARY KEY,  -- From the prompt, model and texts
    prompt_id INTEGER NOT NULL REFERENCES prompts (id),  -- What was asked
    model TEXT NOT NULL,  -- Who answered
    text_id INTEGER REFERENCES texts (id),  -- The last reply. NULL if the file did not give it
    earlier TEXT,  -- JSON array with the text ids of the replies before it
    chars INTEGER,  -- Length in Unicode characters
    headings INTEGER,  -- Markdown headings outside code blocks
    list_items INTEGER,  -- Markdown list items outside code blocks
    bold INTEGER,  -- Markdown bold spans outside code blocks
    has_list INTEGER,  -- 1 if it has a list by AlpacaEval's rule
    trace_id INTEGER REFERENCES texts (id)  -- All that the model saw and did before its last reply, as a JSON array of steps
) STRICT;

CREATE TABLE IF NOT EXISTS items (
    -- What is judged: one answer, or two to one prompt. Of two, side a is the model whose name sorts first.
    id INTEGER PRIMARY KEY,  -- The answer's own id, or a hash of the two. Files show it as printf('p%016x', id)
    prompt_id INTEGER NOT NULL REFERENCES prompts (id),  -- The prompt
    model_a TEXT NOT NULL,  -- The model of answer a
    model_b TEXT NOT NULL,  -- The model of answer b. Empty for a single answer, so that it can be part of a key
    answer_a INTEGER NOT NULL REFERENCES answers (id),  -- Answer a
    answer_b INTEGER REFERENCES answers (id),  -- Answer b. NULL for a single answer
    has_texts INTEGER NOT NULL  -- 1 if the prompt and the answers have texts, so that it can be reviewed
) STRICT;

CREATE TABLE IF NOT EXISTS criteria (
    -- The scale of each criterion, which its first use fixes. Its question is in settings.
    name TEXT PRIMARY KEY,  -- In lower case. Empty for the overall preference
    scale TEXT NOT NULL CHECK (scale IN ('preference', 'pass-fail', 'score')),  -- Only a preference is on two answers
    low REAL NOT NULL,  -- The grade that the value 0 stands for
    high REAL NOT NULL  -- The grade that the value 1 stands for
) STRICT, WITHOUT ROWID;
INSERT INTO criteria VALUES ('', 'preference', 0, 1), ('overall-grade', 'score', 0, 10), ('overall-pass', 'pass-fail', 0, 1);

CREATE TABLE IF NOT EXISTS batches (
    -- One import, run of a model, or merge of another store. Its rows count from `finished_at` until it is taken back.
    id INTEGER PRIMARY KEY,  -- The number that `rejudge imports` shows
    uid INTEGER NOT NULL,  -- Random, and the same in every store that the batch is merged into
    kind TEXT NOT NULL CHECK (kind IN ('import', 'run', 'merge')),  -- A merge holds what reviewers did in the other store
    merge_id INTEGER REFERENCES batches (id),  -- The merge that brought it, if one did
    source TEXT NOT NULL,  -- The paths that were given
    summary TEXT NOT NULL,  -- What it added
    started_at TEXT NOT NULL,  -- When it began to write, in its first store. This orders batches
    finished_at TEXT,  -- In this store. NULL while it is being written, or if it was interrupted
    extended_at TEXT  -- Only for a run, which counts from its start: when it last added a row
) STRICT;

CREATE TABLE IF NOT EXISTS take_backs (
    -- Batches that were taken back. Append-only.
    batch_id INTEGER REFERENCES batches (id),  -- The merge that brought the news. NULL if it was done in this store
    uid INTEGER NOT NULL,  -- As in batches
    taken_at TEXT NOT NULL  -- When
) STRICT;

CREATE TABLE IF NOT EXISTS active_batches (
    -- Batches that have finished and were not taken back. Derived.
    id INTEGER PRIMARY KEY  -- As in batches
) STRICT;

CREATE TABLE IF NOT EXISTS questions (
    -- What an import called a prompt, and which category it put it in.
    prompt_id INTEGER NOT NULL REFERENCES prompts (id),  -- The prompt
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    dataset TEXT NOT NULL,  -- From --dataset, or empty
    question_id TEXT NOT NULL,  -- Empty if the file gave none
    category TEXT NOT NULL,  -- Empty if the file gave none
    PRIMARY KEY (prompt_id, batch_id, dataset, question_id, category)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS column_values (
    -- What an import had in a user's own columns, for a prompt or for one answer to it.
    name TEXT NOT NULL,  -- The column
    prompt_id INTEGER NOT NULL REFERENCES prompts (id),  -- The prompt
    answer_id INTEGER NOT NULL,  -- As in answers. 0 if the value is the prompt's own
    value TEXT NOT NULL,  -- A number is spelt as in JSON
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    PRIMARY KEY (name, prompt_id, answer_id, value, batch_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS batch_answers (
    -- The answer texts that an import brought. Rows without texts attach to these.
    answer_id INTEGER NOT NULL REFERENCES answers (id),  -- The answer
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    variant TEXT NOT NULL,  -- Empty for a contestant's. 'reference' to show a judge, or a range of words such as '0-200'
    PRIMARY KEY (answer_id, batch_id, variant)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS run_answers (
    -- The contestants' answers that a file of answers or `rejudge generate` gave. Models' runs follow from these.
    answer_id INTEGER NOT NULL REFERENCES answers (id),  -- The answer
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    round INTEGER NOT NULL,  -- From 0. It goes up where one import has several runs of a model
    file INTEGER NOT NULL,  -- Which of the import's files had it
    is_update INTEGER NOT NULL,  -- 1 if the model's other answers were to be kept
    is_repeat INTEGER NOT NULL,  -- 1 if the import had an earlier answer by the model to the prompt
    PRIMARY KEY (answer_id, batch_id, round, file)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS replaced_answers (
    -- Answers that are not in their model's latest run. Derived.
    answer_id INTEGER PRIMARY KEY,  -- As it is in an item
    batch_id INTEGER NOT NULL REFERENCES batches (id)  -- The import that replaces it
) STRICT;

CREATE TABLE IF NOT EXISTS sampled_answers (
    -- Answers that are one of several in a run to one prompt. Derived.
    answer_id INTEGER PRIMARY KEY  -- As it is in an item
) STRICT;

CREATE TABLE IF NOT EXISTS undecided (
    -- Pairs imported with an empty winner.
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    item_id INTEGER NOT NULL REFERENCES items (id),  -- The item
    listed_item_id INTEGER REFERENCES items (id)  -- As in verdicts
) STRICT;

CREATE TABLE IF NOT EXISTS verdicts (
    -- A judge's value for an item on a criterion. For a pair, it is of one order of the two answers.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    item_id INTEGER NOT NULL REFERENCES items (id),  -- The item
    listed_item_id INTEGER REFERENCES items (id),  -- If the row lacked texts: the item as the row named it
    judge TEXT NOT NULL,  -- The judge's name
    value REAL CHECK (value BETWEEN 0 AND 1),  -- The share won by answer a, or the grade's place on its scale. NULL failed
    weight REAL NOT NULL CHECK (weight > 0),  -- Its strength, in the weighted win rate: 3 for Arena-Hard's "much better"
    listed_first TEXT NOT NULL CHECK (listed_first IN ('a', 'b')),  -- The side that the row listed first
    shown_first TEXT CHECK (shown_first IN ('a', 'b')),  -- The side that the judge saw first, if known
    baseline TEXT CHECK (baseline IN ('a', 'b')),  -- The side that is the baseline, if one is
    must_agree INTEGER NOT NULL,  -- 1 if orders that disagree make a tie (MT-Bench), 0 if they are averaged
    failure TEXT,  -- Why it failed
    reasoning_id INTEGER REFERENCES texts (id),  -- The judge's explanation
    reply_id INTEGER REFERENCES texts (id),  -- The judge's raw reply
    served_model TEXT,  -- The model that the endpoint said it used
    tokens INTEGER,  -- Tokens in the request and the reply
    cost REAL,  -- In US dollars
    seconds REAL,  -- Time that the judge took
    recorded_at TEXT NOT NULL,  -- When it first entered a store. Later verdicts supersede earlier ones
    fingerprint INTEGER NOT NULL,  -- From what the verdict says. With item_id, its identity
    is_derived INTEGER NOT NULL,  -- 1 if it follows from two grades, and lasts only while they stand
    criterion TEXT NOT NULL DEFAULT ''  -- A name in criteria
) STRICT;

CREATE TABLE IF NOT EXISTS results (
    -- A model's figure on another benchmark, as a file gave it. The latest import's holds.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    model TEXT NOT NULL,  -- As the file named it. Aliases are in settings
    benchmark TEXT NOT NULL,  -- With its metric, where the file has several
    value REAL NOT NULL  -- Accuracies run from 0 to 100
) STRICT;

CREATE TABLE IF NOT EXISTS superseded (
    -- Verdicts that a later one replaces in rankings, or that are on a replaced answer. Derived.
    verdict_seq INTEGER PRIMARY KEY REFERENCES verdicts (seq),  -- The older verdict
    batch_id INTEGER NOT NULL REFERENCES batches (id)  -- The import that replaces it
) STRICT;

CREATE TABLE IF NOT EXISTS matchups (
    -- Which models each judge has judged on each criterion. Derived, so that nothing counts verdicts at launch.
    judge TEXT NOT NULL,  -- The judge's name
    model_a TEXT NOT NULL,  -- As in items
    model_b TEXT NOT NULL,  -- As in items
    criterion TEXT NOT NULL,  -- As in verdicts
    items INTEGER NOT NULL,  -- Items with a current verdict
    with_texts INTEGER NOT NULL,  -- Those of them that can be reviewed
    digest INTEGER NOT NULL,  -- A checksum of the items' ids
    latest_at TEXT NOT NULL,  -- When the newest of their verdicts was recorded
    PRIMARY KEY (judge, model_a, model_b, criterion)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS votes (
    -- A reviewer's value for an item on a criterion. Append-only.
    seq INTEGER PRIMARY KEY,  -- Order of arrival, which decides between votes with the same time
    id INTEGER NOT NULL,  -- From the item, reviewer, time, value, queue, note and criterion
    batch_id INTEGER REFERENCES batches (id),  -- The import. NULL if it was cast in this store
    item_id INTEGER NOT NULL REFERENCES items (id),  -- The item
    listed_item_id INTEGER REFERENCES items (id),  -- As in verdicts
    reviewer TEXT NOT NULL,  -- Who voted
    value REAL NOT NULL CHECK (value BETWEEN 0 AND 1),  -- As in verdicts
    note TEXT,  -- The reviewer's note
    voted_at TEXT NOT NULL,  -- When it was cast, or else imported
    queue TEXT,  -- The queue that served the pair. 'disputed' makes the vote an adjudication
    listed_first TEXT NOT NULL CHECK (listed_first IN ('a', 'b')),  -- The side that the row listed first
    shown_first TEXT CHECK (shown_first IN ('a', 'b')),  -- The side in pane 1, if known
    blind INTEGER,  -- 1 if no verdict had been shown, 0 if one had, NULL if not known
    seen_judge TEXT,  -- The judge whose verdict had been shown
    seen_value REAL,  -- That verdict's value
    seconds REAL,  -- Time from showing the pair to the vote
    saw_colleagues INTEGER NOT NULL,  -- 1 if another reviewer's vote on the item had been shown
    criterion TEXT NOT NULL DEFAULT '',  -- As in verdicts
    saw_models INTEGER NOT NULL DEFAULT 0  -- 1 if a handout had told the reviewer the models' names
) STRICT;

CREATE TABLE IF NOT EXISTS retractions (
    -- Votes that were undone. Append-only.
    batch_id INTEGER REFERENCES batches (id),  -- The import. NULL if it was undone in this store
    vote_id INTEGER NOT NULL,  -- votes.id, which repeats if a vote is taken back and imported again
    undone_at TEXT NOT NULL  -- When
) STRICT;

CREATE TABLE IF NOT EXISTS draws (
    -- The steps of reviewers' random walks, and the items of samples that were declared random. Append-only.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    batch_id INTEGER REFERENCES batches (id),  -- The import. NULL if it was drawn in this store
    item_id INTEGER NOT NULL REFERENCES items (id),  -- The item that was asked about
    listed_item_id INTEGER REFERENCES items (id),  -- As in verdicts
    model_a TEXT NOT NULL,  -- As in items. It is repeated here, so that launch need not look up every drawn item
    model_b TEXT NOT NULL,  -- The same
    reviewer TEXT NOT NULL,  -- For whom it was drawn
    criterion TEXT NOT NULL,  -- As in verdicts
    drawn_at TEXT NOT NULL,  -- When
    queue TEXT NOT NULL,  -- The kind of population: 'audit', 'audit in view', 'compare' or 'against'
    slice TEXT NOT NULL,  -- JSON array of each column and value that it was drawn from; empty for all
    turn INTEGER,  -- The turn that it was drawn from; NULL for all
    population INTEGER,  -- How many items its stratum had to draw from, if that is known
    digest INTEGER,  -- A checksum of the stratum's items, if they are known
    walk INTEGER,  -- From the reviewer and what they are walking through. NULL for a declared sample
    position INTEGER,  -- Its place in the walk, from 0
    passed TEXT NOT NULL,  -- JSON array of the items that came up on the way to it, and needed no new vote
    lottery TEXT  -- JSON: each group's chance, and each answer on the way with its group and whether it was asked about
) STRICT;

CREATE TABLE IF NOT EXISTS marks (
    -- What a reviewer did with an item, short of voting. Append-only.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    batch_id INTEGER REFERENCES batches (id),  -- The import. NULL if it was made in this store
    item_id INTEGER NOT NULL REFERENCES items (id),  -- The item
    reviewer TEXT NOT NULL,  -- Who
    kind TEXT NOT NULL,  -- 'skip', 'unskip', 'seen' (the verdict), 'seen votes', 'seen models', 'asked' (by a handout)
        -- or 'note' (for the next vote)
    note TEXT,  -- The note, or the question that was asked
    marked_at TEXT NOT NULL,  -- When
    criterion TEXT NOT NULL DEFAULT ''  -- As in verdicts
) STRICT;

CREATE TABLE IF NOT EXISTS tags (
    -- What is wrong with an item, on any criterion. Append-only; the latest row for an item, reviewer and tag holds.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    batch_id INTEGER REFERENCES batches (id),  -- The import. NULL if it was given in this store
    item_id INTEGER NOT NULL REFERENCES items (id),  -- The single answer, even if it was read in a pair; or a whole pair
    listed_item_id INTEGER REFERENCES items (id),  -- As in verdicts
    reviewer TEXT NOT NULL,  -- Who gave it, or wrote the note that a model made it of
    tag TEXT NOT NULL,  -- As it was given. Renamings are in settings
    by_model INTEGER NOT NULL,  -- 1 if a model assigned it
    is_removed INTEGER NOT NULL,  -- 1 takes the tag off
    tagged_at TEXT NOT NULL  -- When
) STRICT;

CREATE TABLE IF NOT EXISTS exclusions (
    -- Prompts taken out of every figure and queue, and put back. Append-only; the latest row for a prompt holds.
    batch_id INTEGER REFERENCES batches (id),  -- The import. NULL if it was done in this store
    prompt_id INTEGER NOT NULL REFERENCES prompts (id),  -- The prompt
    reviewer TEXT NOT NULL,  -- Who. Empty if a file said so
    reason TEXT,  -- Why. NULL puts the prompt back
    changed_at TEXT NOT NULL  -- When
) STRICT;

CREATE TABLE IF NOT EXISTS tombstones (
    -- The prompts of forgotten cases. Their rows stay, without their words. Never taken back.
    prompt_id INTEGER PRIMARY KEY,  -- As in prompts, which may lack it if it was forgotten in another store
    case_key INTEGER NOT NULL,  -- The same for all the prompts of one case
    marks TEXT NOT NULL,  -- JSON array of hashes of its ids and its opening words, by which imports know the case
    forgotten_at TEXT NOT NULL  -- When
) STRICT;

CREATE TABLE IF NOT EXISTS claims (
    -- The item on each reviewer's screen, which no colleague is served meanwhile. Not merged.
    reviewer TEXT PRIMARY KEY,  -- Who
    item_id INTEGER NOT NULL REFERENCES items (id),  -- The item
    expires_at TEXT NOT NULL  -- A running app keeps moving this on
) STRICT;

CREATE TABLE IF NOT EXISTS judges (
    -- What each judge that ran here is. An imported judge has only its name.
    name TEXT PRIMARY KEY,  -- Ends in a hash of the definition
    definition TEXT NOT NULL  -- JSON: the model, parameters, parser and template
) STRICT;

CREATE TABLE IF NOT EXISTS lineage (
    -- Judges that `rejudge align` wrote, and edited versions of them. Each row is one use of the test half.
    judge TEXT NOT NULL,  -- As in judges
    criterion TEXT NOT NULL,  -- As in verdicts
    test_prompts INTEGER NOT NULL,  -- The voted prompts that it was tested on. 0 for an edited version
    file_id INTEGER NOT NULL,  -- From the text of the file that was written. 0 for an edited version
    parent TEXT NOT NULL,  -- The judge that it was made from
    PRIMARY KEY (judge, criterion, test_prompts, file_id, parent)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS learnt_prompts (
    -- The prompts whose votes a judge or its ancestors were written from. They cannot test it.
    judge TEXT NOT NULL,  -- As in judges
    prompt_id INTEGER NOT NULL,  -- As in prompts, which may lack it if the judge was aligned in another store
    PRIMARY KEY (judge, prompt_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS replies (
    -- Every reply that a model has sent, usable or not. Append-only. It is reused until its run is taken back.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The run
    request_id INTEGER NOT NULL,  -- From the request's model, messages and parameters
    reply_id INTEGER NOT NULL REFERENCES texts (id),  -- The reply's first choice as JSON, as in verdicts
    sent TEXT NOT NULL,  -- JSON: the parameters that were sent, after any that the model refused were changed
    served_model TEXT,  -- The model that the endpoint said it used
    tokens INTEGER,  -- Tokens in the request and the reply
    cost REAL,  -- In US dollars, if the prices were known
    seconds REAL,  -- Time that the request took
    received_at TEXT NOT NULL  -- When
) STRICT;

CREATE TABLE IF NOT EXISTS servers (
    -- Where each run's requests went, so that two servers with one model name are noticed.
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The run
    name TEXT NOT NULL,  -- The judge or the model
    address TEXT NOT NULL,  -- The base URL, without anything secret
    PRIMARY KEY (batch_id, name, address)
) STRICT;

CREATE TABLE IF NOT EXISTS failures (
    -- Requests that have failed at some time. A rerun tries them last.
    request_id INTEGER PRIMARY KEY,  -- As in replies
    cause TEXT NOT NULL  -- Why, the latest time
) STRICT;

CREATE TABLE IF NOT EXISTS submissions (
    -- Files of requests given to OpenAI's Batch API. Each is recorded before it is submitted.
    token TEXT PRIMARY KEY,  -- Also in the batch's metadata, by which it is found after a crash
    task TEXT NOT NULL,  -- The judge, or the model and turn
    address TEXT NOT NULL,  -- The service's URL
    remote_id TEXT,  -- The batch's id at the service
    sent TEXT NOT NULL,  -- As in replies
    requests INTEGER NOT NULL,  -- How many it holds
    submitted_at TEXT NOT NULL,  -- When
    collected_at TEXT,  -- NULL while it is out
    tokens INTEGER,  -- A guess at the tokens in its prompts
    token_cap INTEGER  -- If it exceeded the account's cap: the most tokens to queue from then on
) STRICT;

CREATE TABLE IF NOT EXISTS submitted (
    -- The requests of batches that are still out, which must not be sent again.
    request_id INTEGER PRIMARY KEY,  -- As in replies
    token TEXT NOT NULL REFERENCES submissions (token)  -- The batch
) STRICT;

CREATE TABLE IF NOT EXISTS settings (
    -- Choices that outlast a run of the app. Append-only; the latest row for a reviewer and name holds.
    batch_id INTEGER REFERENCES batches (id),  -- The merge. NULL if it was made in this store
    reviewer TEXT NOT NULL,  -- Whose choice it is. Empty for the whole project
    name TEXT NOT NULL,  -- Which choice
    value TEXT NOT NULL,  -- JSON
    changed_at TEXT NOT NULL  -- When
) STRICT;

CREATE TABLE IF NOT EXISTS indexed_items (
    -- The items in the full-text index, `item_words`. The app fills both when it first needs them. Derived.
    seq INTEGER PRIMARY KEY,  -- The item's rowid in that index
    item_id INTEGER NOT NULL UNIQUE REFERENCES items (id)  -- The item
) STRICT;

CREATE VIRTUAL TABLE IF NOT EXISTS item_words USING fts5(words, content='', tokenize='unicode61 remove_diacritics 2');

CREATE INDEX IF NOT EXISTS items_by_matchup ON items (model_a, model_b, prompt_id);
CREATE INDEX IF NOT EXISTS prompts_of_cases ON prompts (text_id) WHERE case_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS questions_by_category ON questions (category);
CREATE INDEX IF NOT EXISTS reference_answers ON batch_answers (variant) WHERE variant = 'reference';
CREATE INDEX IF NOT EXISTS undecided_by_pair ON undecided (item_id);
CREATE INDEX IF NOT EXISTS verdicts_by_pair ON verdicts (judge, item_id);
CREATE INDEX IF NOT EXISTS verdicts_as_listed ON verdicts (listed_item_id) WHERE listed_item_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS verdicts_by_batch ON verdicts (batch_id);
CREATE INDEX IF NOT EXISTS verdicts_derived ON verdicts (judge) WHERE is_derived;
CREATE INDEX IF NOT EXISTS verdicts_by_served_model ON verdicts (judge, served_model) WHERE served_model IS NOT NULL;
CREATE INDEX IF NOT EXISTS results_by_model ON results (model, benchmark);
CREATE INDEX IF NOT EXISTS votes_by_pair ON votes (item_id, reviewer);
CREATE INDEX IF NOT EXISTS votes_as_listed ON votes (listed_item_id) WHERE listed_item_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS votes_cast_here ON votes (reviewer) WHERE batch_id IS NULL;
CREATE INDEX IF NOT EXISTS votes_by_criterion ON votes (criterion) WHERE criterion != '';
CREATE INDEX IF NOT EXISTS retractions_by_vote ON retractions (vote_id);
CREATE INDEX IF NOT EXISTS draws_by_pair ON draws (item_id);
CREATE INDEX IF NOT EXISTS draws_by_walk ON draws (walk, position) WHERE walk IS NOT NULL;
CREATE INDEX IF NOT EXISTS replies_by_request ON replies (request_id);
CREATE INDEX IF NOT EXISTS marks_by_pair ON marks (item_id, reviewer, kind);
CREATE INDEX IF NOT EXISTS marks_by_kind ON marks (kind, reviewer);
CREATE INDEX IF NOT EXISTS tags_by_item ON tags (item_id);
CREATE INDEX IF NOT EXISTS settings_by_name ON settings (reviewer, name, changed_at);

-- The views that rejudge reads. Each holds every criterion, so a query must say which it wants.

CREATE VIEW held_batches AS
    -- Finished batches with the time at which each was taken back, if it was. A merge takes back what it brought.
    WITH merges AS (
        SELECT id FROM batches WHERE kind = 'merge' AND finished_at IS NOT NULL
            AND uid NOT IN (SELECT uid FROM take_backs)
    )
    SELECT *, (
        SELECT min(taken_at) FROM take_backs WHERE uid = batches.uid AND (batch_id IS NULL OR batch_id IN merges)
    ) AS taken_back_at
    FROM batches WHERE finished_at IS NOT NULL AND (merge_id IS NULL OR merge_id IN merges);

CREATE VIEW active_questions AS
    -- The questions of active imports.
    SELECT * FROM questions WHERE +batch_id IN active_batches;

CREATE VIEW column_names AS
    -- The names in column_values, found by leaping from each to the next.
    WITH RECURSIVE names (name) AS (
        SELECT min(name) FROM column_values
        UNION ALL
        SELECT (SELECT min(name) FROM column_values WHERE name > names.name) FROM names WHERE name IS NOT NULL
    )
    SELECT name FROM names WHERE name IS NOT NULL;

CREATE VIEW current_columns AS
    -- For each column of each prompt and answer, the values of the latest active import that has any.
    SELECT * FROM column_values AS c WHERE +batch_id IN active_batches AND NOT EXISTS (
        SELECT 1 FROM column_values AS later
        WHERE (later.name, later.prompt_id, later.answer_id) = (c.name, c.prompt_id, c.answer_id)
            AND later.batch_id != c.batch_id AND +later.batch_id IN active_batches
            AND (SELECT started_at FROM batches WHERE id = later.batch_id) > (SELECT started_at FROM batches WHERE id = c.batch_id)
    );

CREATE VIEW active_verdicts AS
    -- The verdicts of active batches, superseded or not.
    SELECT * FROM verdicts WHERE +batch_id IN active_batches;

CREATE VIEW current_verdicts AS
    -- The verdicts that results use.
    SELECT * FROM active_verdicts WHERE seq NOT IN (SELECT verdict_seq FROM superseded);

CREATE VIEW active_marks AS
    -- Every mark made here or in an active import.
    SELECT * FROM marks WHERE batch_id IS NULL OR batch_id IN active_batches;

CREATE VIEW current_skips AS
    -- Skips that were not undone.
    SELECT * FROM active_marks AS m WHERE kind = 'skip' AND NOT EXISTS (
        SELECT 1 FROM active_marks
        WHERE item_id = m.item_id AND reviewer = m.reviewer AND criterion = m.criterion AND kind = 'unskip'
            AND marked_at > m.marked_at
    );

CREATE VIEW excluded_prompts AS
    -- The prompts that are excluded now, or forgotten.
    WITH latest AS NOT MATERIALIZED (
        SELECT prompt_id, reviewer, reason, max(changed_at) AS changed_at FROM exclusions
        WHERE batch_id IS NULL OR batch_id IN active_batches GROUP BY prompt_id
    )
    SELECT * FROM latest WHERE reason IS NOT NULL
    UNION ALL
    SELECT prompt_id, '', '[forgotten]', forgotten_at FROM tombstones
    WHERE prompt_id NOT IN (SELECT prompt_id FROM latest WHERE reason IS NOT NULL);

CREATE VIEW active_draws AS
    -- Every draw made here or in an active import.
    SELECT * FROM draws WHERE batch_id IS NULL OR batch_id IN active_batches;

CREATE VIEW active_votes AS
    -- Every vote cast here or in an active import, with the time at which it was undone, if it was.
    SELECT *, (
        SELECT min(undone_at) FROM retractions AS r
        WHERE r.vote_id = votes.id AND (r.batch_id IS NULL OR r.batch_id IN active_batches)
    ) AS undone_at
    FROM votes WHERE batch_id IS NULL OR batch_id IN active_batches;

CREATE VIEW current_votes AS
    -- Each reviewer's latest vote on each item and criterion that was not undone, leaving adjudications aside.
    SELECT * FROM active_votes AS v WHERE undone_at IS NULL AND queue IS NOT 'disputed' AND NOT EXISTS (
        SELECT 1 FROM active_votes AS later
        WHERE later.item_id = v.item_id AND later.reviewer = v.reviewer AND later.criterion = v.criterion
            AND later.queue IS NOT 'disputed'
            AND (later.voted_at, later.seq) > (v.voted_at, v.seq) AND later.undone_at IS NULL
    );

CREATE VIEW adjudications AS
    -- For each item and criterion that was settled, the latest vote through the disputed queue that was not undone.
    SELECT * FROM active_votes AS v WHERE undone_at IS NULL AND queue = 'disputed' AND NOT EXISTS (
        SELECT 1 FROM active_votes AS later
        WHERE later.item_id = v.item_id AND later.criterion = v.criterion AND later.queue = 'disputed'
            AND (later.voted_at, later.seq) > (v.voted_at, v.seq) AND later.undone_at IS NULL
    );

CREATE VIEW disputes AS
    -- Where current votes differ, and nobody has settled the matter.
    SELECT item_id, criterion FROM current_votes
    GROUP BY item_id, criterion HAVING min(value) != max(value) AND NOT EXISTS (
        SELECT 1 FROM adjudications AS a WHERE a.item_id = current_votes.item_id AND a.criterion = current_votes.criterion
    );

-- The views that users read. They are promised, and docs/reference/views.md is generated from their comments, which SQLite keeps.

CREATE VIEW pairs AS
    -- Two answers to one prompt. Side a is the model whose name sorts first, whatever was shown or listed.
    SELECT
        id,  -- Files show it as printf('p%016x', id)
        prompt_id,  -- The prompt of both answers
        model_a,  -- The model of answer a
        model_b,  -- The model of answer b
        answer_a,  -- The id of answer a
        answer_b,  -- The id of answer b
        has_texts  -- 1 if the prompt and both answers have texts, so that it can be reviewed
    FROM items WHERE model_b != '';

CREATE VIEW all_answers AS
    -- Each answer with its prompt. Of a conversation, these are the last turn and the last reply.
    SELECT
        answers.id,  -- As `answer_a`, `answer_b` and `answer_id` give it
        prompt_id,  -- The same for every model's answer to the prompt
        case_id,  -- The id that a log gave the case, if any
        turn,  -- 1 for a single instruction
        model,  -- Who answered
        (SELECT text FROM texts WHERE id = prompts.text_id) AS instruction,  -- NULL if no file gave it
        (SELECT text FROM texts WHERE id = answers.text_id) AS output,  -- NULL if no file gave it
        chars  -- The output's length in Unicode characters
    FROM answers JOIN prompts ON prompts.id = prompt_id;

CREATE VIEW scores AS
    -- Each judge's overall preference on each pair, from the verdicts that results use.
    SELECT
        judge,  -- The judge's name
        item_id AS pair_id,  -- The pair
        CASE WHEN count(value) < count(*) THEN NULL
             WHEN max(must_agree) AND min(value) != max(value) THEN 0.5
             ELSE round(avg(value), 12) END AS score  -- The share won by answer a over all orders. NULL if any failed
    FROM current_verdicts WHERE criterion = '' GROUP BY judge, item_id;

CREATE VIEW all_verdicts AS
    -- Every judge's preference on a pair in one order, on any criterion.
    SELECT
        seq,  -- Order of arrival in this store
        batch_id,  -- The number that `rejudge imports` shows
        item_id AS pair_id,  -- The pair
        listed_item_id AS listed_pair_id,  -- If the row lacked texts: the pair as the row named it
        judge,  -- The judge's name
        value AS preference,  -- The share won by answer a: 0.5 is a tie, and NULL failed
        weight,  -- Its strength in the weighted win rate: 3 for Arena-Hard's "much better"
        listed_first,  -- The side that the row listed first
        shown_first,  -- The side that the judge saw first, if known
        baseline,  -- The side that is the baseline, if one is
        must_agree,  -- 1 if orders that disagree make a tie (MT-Bench), 0 if they are averaged
        failure,  -- Why it failed
        reasoning_id,  -- The id of `reasoning`
        reply_id,  -- The id of the judge's raw reply
        served_model,  -- The model that the endpoint said it used
        tokens,  -- Tokens in the request and the reply
        cost,  -- In US dollars
        seconds,  -- Time that the judge took
        recorded_at,  -- When it first entered a store
        fingerprint,  -- A hash of what the verdict says
        is_derived,  -- 1 if it follows from two grades
        criterion,  -- Empty for the overall preference
        (SELECT text FROM texts WHERE id = reasoning_id) AS reasoning,  -- The judge's explanation
        seq NOT IN (SELECT verdict_seq FROM superseded) AS is_current  -- 0 if a later verdict or answer has replaced it
    FROM active_verdicts WHERE criterion IN (SELECT name FROM criteria WHERE scale = 'preference');

CREATE VIEW all_grades AS
    -- Every judge's grade for a single answer, on any criterion.
    SELECT
        batch_id,  -- The number that `rejudge imports` shows
        item_id AS answer_id,  -- The answer
        judge,  -- The judge's name
        criterion,  -- 'overall-grade' unless its file named one
        round(low + value * (high - low), 10) AS grade,  -- On the criterion's scale. NULL if it failed
        failure,  -- Why it failed
        (SELECT text FROM texts WHERE id = reasoning_id) AS reasoning,  -- The judge's explanation
        cost,  -- In US dollars
        recorded_at,  -- When it first entered a store
        seq NOT IN (SELECT verdict_seq FROM superseded) AS is_current  -- 0 if a later grade or answer has replaced it
    FROM active_verdicts JOIN criteria ON name = criterion WHERE scale != 'preference';

CREATE VIEW all_votes AS
    -- Every reviewer's preference on a pair, on any criterion, with those that were undone or changed.
    SELECT
        seq,  -- Order of arrival, which decides between votes with the same time
        id,  -- A hash of the vote
        batch_id,  -- The number that `rejudge imports` shows. NULL if it was cast in this store
        item_id AS pair_id,  -- The pair
        listed_item_id AS listed_pair_id,  -- If the row lacked texts: the pair as the row named it
        reviewer,  -- Who voted
        value AS preference,  -- The share won by answer a
        note,  -- The reviewer's note
        voted_at,  -- When it was cast, or else imported
        queue,  -- The queue that served the pair. 'disputed' makes the vote an adjudication
        listed_first,  -- The side that the row listed first
        shown_first,  -- The side in pane 1, if known
        blind,  -- 1 if no verdict had been shown, 0 if one had, NULL if not known
        seen_judge,  -- The judge whose verdict had been shown
        seen_value AS seen_preference,  -- That verdict, as the share won by answer a
        seconds,  -- Time from showing the pair to the vote
        saw_colleagues,  -- 1 if another reviewer's vote on the pair had been shown
        saw_models,  -- 1 if a handout had told the reviewer the models' names
        criterion,  -- Empty for the overall preference
        undone_at,  -- When it was undone, if it was
        seq IN (SELECT seq FROM current_votes UNION ALL SELECT seq FROM adjudications) AS is_current  -- 0 if undone or changed
    FROM active_votes WHERE criterion IN (SELECT name FROM criteria WHERE scale = 'preference');

CREATE VIEW all_labels AS
    -- Every reviewer's grade for a single answer, on any criterion, with those that were undone or changed.
    SELECT
        batch_id,  -- The number that `rejudge imports` shows. NULL if it was given in this store
        item_id AS answer_id,  -- The answer
        reviewer,  -- Who gave it
        criterion,  -- As in all_grades, or 'overall-pass' for a pass or a fail on no criterion
        round(low + value * (high - low), 10) AS grade,  -- On the criterion's scale. A pass is 1, and a fail 0
        note,  -- The reviewer's note
        voted_at,  -- When it was given, or else imported
        queue,  -- As in all_votes
        blind,  -- 1 if no judge's grade had been shown, 0 if one had, NULL if not known
        undone_at,  -- When it was undone, if it was
        seq IN (SELECT seq FROM current_votes UNION ALL SELECT seq FROM adjudications) AS is_current  -- 0 if undone or changed
    FROM active_votes JOIN criteria ON name = criterion WHERE scale != 'preference';
