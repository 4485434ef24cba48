-- The first format of the store. The comments inside each statement are kept by SQLite, and docs/schema.md
-- is generated from them. A table WITHOUT ROWID lists its key first, or SQLite 3.40's quick_check takes it for damaged.

CREATE TABLE texts (
    -- Every text, stored once.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    id INTEGER NOT NULL UNIQUE,  -- The first 63 bits of the SHA-256 of the text in UTF-8
    text TEXT NOT NULL  -- The text, unchanged
) STRICT;

CREATE TABLE prompts (
    -- An instruction, or the user's turns up to the one being judged.
    id INTEGER PRIMARY KEY,  -- From the texts; without texts, from the data set, question id and turn
    turn INTEGER NOT NULL,  -- 1 for a single instruction
    text_id INTEGER REFERENCES texts (id),  -- The last turn. NULL if the file gave only a question id
    earlier TEXT,  -- JSON array with the text ids of the turns before it
    dataset TEXT,  -- Only without a text: the data set that the question id belongs to
    question_id TEXT  -- Only without a text: the id that the file gave
) STRICT;

CREATE TABLE answers (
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
    has_list INTEGER  -- 1 if it has a list by AlpacaEval's rule
) STRICT;

CREATE TABLE pairs (
    -- Two answers to one prompt. Side a is the model whose name sorts first, whatever was shown or listed.
    id INTEGER PRIMARY KEY,  -- From the two answers. Files show it as printf('p%016x', id)
    prompt_id INTEGER NOT NULL REFERENCES prompts (id),  -- The prompt of both answers
    model_a TEXT NOT NULL,  -- The model of answer a
    model_b TEXT NOT NULL,  -- The model of answer b
    answer_a INTEGER NOT NULL REFERENCES answers (id),  -- Answer a
    answer_b INTEGER NOT NULL REFERENCES answers (id),  -- Answer b
    has_texts INTEGER NOT NULL  -- 1 if the prompt and both answers have texts, so that it can be reviewed
) STRICT;

CREATE TABLE batches (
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

CREATE TABLE take_backs (
    -- Batches that were taken back. Append-only.
    batch_id INTEGER REFERENCES batches (id),  -- The merge that brought the news. NULL if it was done in this store
    uid INTEGER NOT NULL,  -- As in batches
    taken_at TEXT NOT NULL  -- When
) STRICT;

CREATE TABLE live_batches (
    -- Batches that have finished and were not taken back. Derived.
    id INTEGER PRIMARY KEY  -- As in batches
) STRICT;

CREATE TABLE questions (
    -- What an import called a prompt, and which category it put it in.
    prompt_id INTEGER NOT NULL REFERENCES prompts (id),  -- The prompt
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    dataset TEXT NOT NULL,  -- From --dataset, or empty
    question_id TEXT NOT NULL,  -- Empty if the file gave none
    category TEXT NOT NULL,  -- Empty if the file gave none
    PRIMARY KEY (prompt_id, batch_id, dataset, question_id, category)
) STRICT, WITHOUT ROWID;

CREATE TABLE batch_answers (
    -- The answer texts that an import brought. Rows without texts attach to these.
    answer_id INTEGER NOT NULL REFERENCES answers (id),  -- The answer
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    variant TEXT NOT NULL,  -- Empty for a contestant's. 'reference' to show a judge, or a range of words such as '0-200'
    PRIMARY KEY (answer_id, batch_id, variant)
) STRICT, WITHOUT ROWID;

CREATE TABLE undecided (
    -- Pairs imported with an empty winner.
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    pair_id INTEGER NOT NULL REFERENCES pairs (id),  -- The pair
    listed_pair_id INTEGER REFERENCES pairs (id)  -- As in verdicts
) STRICT;

CREATE TABLE verdicts (
    -- A judge's preference on a pair, in one order.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    pair_id INTEGER NOT NULL REFERENCES pairs (id),  -- The pair
    listed_pair_id INTEGER REFERENCES pairs (id),  -- If the row lacked texts: the pair as the row named it
    judge TEXT NOT NULL,  -- The judge's name
    preference REAL CHECK (preference BETWEEN 0 AND 1),  -- Share won by answer a: 0.5 is a tie, NULL failed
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
    fingerprint INTEGER NOT NULL,  -- From what the verdict says. With pair_id, its identity
    is_derived INTEGER NOT NULL  -- 1 if it follows from two grades, and lasts only while they stand
) STRICT;

CREATE TABLE grades (
    -- A judge's mark for one answer.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    pair_id INTEGER NOT NULL REFERENCES pairs (id),  -- The answer paired with itself, so that it finds its texts as verdicts do
    listed_pair_id INTEGER REFERENCES pairs (id),  -- As in verdicts
    judge TEXT NOT NULL,  -- The judge's name
    grade REAL CHECK (grade BETWEEN 0 AND 10),  -- NULL if it failed
    failure TEXT,  -- Why it failed
    reasoning_id INTEGER REFERENCES texts (id),  -- The judge's explanation
    reply_id INTEGER REFERENCES texts (id),  -- The judge's raw reply
    served_model TEXT,  -- As in verdicts
    tokens INTEGER,  -- As in verdicts
    cost REAL,  -- As in verdicts
    seconds REAL,  -- As in verdicts
    recorded_at TEXT NOT NULL,  -- When it first entered a store
    fingerprint INTEGER NOT NULL  -- From what the grade says
) STRICT;

CREATE TABLE results (
    -- A model's figure on another benchmark, as a file gave it. The latest import's holds.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The import
    model TEXT NOT NULL,  -- As the file named it. Aliases are in settings
    benchmark TEXT NOT NULL,  -- With its metric, where the file has several
    value REAL NOT NULL  -- Accuracies run from 0 to 100
) STRICT;

CREATE TABLE superseded (
    -- Verdicts that a later one replaces in rankings. Derived from the live verdicts and their dates.
    verdict_seq INTEGER PRIMARY KEY REFERENCES verdicts (seq),  -- The older verdict
    batch_id INTEGER NOT NULL REFERENCES batches (id)  -- The import that replaces it
) STRICT;

CREATE TABLE matchups (
    -- Which models each judge has compared. Derived, so that nothing counts verdicts at launch.
    judge TEXT NOT NULL,  -- The judge's name
    model_a TEXT NOT NULL,  -- As in pairs
    model_b TEXT NOT NULL,  -- As in pairs
    pairs INTEGER NOT NULL,  -- Pairs with a standing verdict
    with_texts INTEGER NOT NULL,  -- Those of them that can be reviewed
    latest_at TEXT NOT NULL,  -- When the newest of their verdicts was recorded
    PRIMARY KEY (judge, model_a, model_b)
) STRICT, WITHOUT ROWID;

CREATE TABLE votes (
    -- A reviewer's preference on a pair. Append-only.
    seq INTEGER PRIMARY KEY,  -- Order of arrival, which decides between votes with the same time
    id INTEGER NOT NULL,  -- From the pair, reviewer, time, preference, queue and note
    batch_id INTEGER REFERENCES batches (id),  -- The import. NULL if it was cast in this store
    pair_id INTEGER NOT NULL REFERENCES pairs (id),  -- The pair
    listed_pair_id INTEGER REFERENCES pairs (id),  -- As in verdicts
    reviewer TEXT NOT NULL,  -- Who voted
    preference REAL NOT NULL CHECK (preference IN (0, 0.5, 1)),  -- Share won by answer a
    note TEXT,  -- The reviewer's note
    voted_at TEXT NOT NULL,  -- When it was cast, or else imported
    queue TEXT,  -- The queue that served the pair. 'disputed' makes the vote an adjudication
    listed_first TEXT NOT NULL CHECK (listed_first IN ('a', 'b')),  -- The side that the row listed first
    shown_first TEXT CHECK (shown_first IN ('a', 'b')),  -- The side in pane 1, if known
    blind INTEGER,  -- 1 if no verdict had been shown, 0 if one had, NULL if not known
    seen_judge TEXT,  -- The judge whose verdict had been shown
    seen_preference REAL,  -- That verdict, as the share won by answer a
    seconds REAL,  -- Time from showing the pair to the vote
    saw_colleagues INTEGER NOT NULL  -- 1 if another reviewer's vote on the pair had been shown
) STRICT;

CREATE TABLE retractions (
    -- Votes that were undone. Append-only.
    batch_id INTEGER REFERENCES batches (id),  -- The import. NULL if it was undone in this store
    vote_id INTEGER NOT NULL,  -- votes.id, which repeats if a vote is taken back and imported again
    undone_at TEXT NOT NULL  -- When
) STRICT;

CREATE TABLE draws (
    -- Pairs that chance chose for the audit, each with what it was drawn from. Append-only.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    batch_id INTEGER REFERENCES batches (id),  -- The import. NULL if it was drawn in this store
    pair_id INTEGER NOT NULL REFERENCES pairs (id),  -- The pair
    listed_pair_id INTEGER REFERENCES pairs (id),  -- As in verdicts
    model_a TEXT NOT NULL,  -- As in pairs. It is repeated here, so that launch need not look up every drawn pair
    model_b TEXT NOT NULL,  -- The same
    reviewer TEXT NOT NULL,  -- For whom it was drawn
    drawn_at TEXT NOT NULL,  -- When
    judge TEXT,  -- Whose pairs it was drawn from. NULL for a sample declared with --sample random
    categories TEXT NOT NULL,  -- JSON array of the categories that it was drawn from; empty for all
    turn INTEGER,  -- The turn that it was drawn from; NULL for all
    population INTEGER  -- How many such pairs its two models had then, excluded or not. NULL for a declared sample
) STRICT;

CREATE TABLE marks (
    -- What a reviewer did with a pair, short of voting. Append-only.
    seq INTEGER PRIMARY KEY,  -- Order of arrival in this store
    batch_id INTEGER REFERENCES batches (id),  -- The import. NULL if it was made in this store
    pair_id INTEGER NOT NULL REFERENCES pairs (id),  -- The pair
    listed_pair_id INTEGER REFERENCES pairs (id),  -- As in verdicts
    reviewer TEXT NOT NULL,  -- Who
    kind TEXT NOT NULL,  -- 'skip', 'unskip', 'seen' (the verdict), 'seen votes', 'note' (for the next vote) or 'reasons'
    note TEXT,  -- The note, or a JSON array of the reasons for an override
    marked_at TEXT NOT NULL  -- When
) STRICT;

CREATE TABLE exclusions (
    -- Prompts taken out of every figure and queue, and put back. Append-only; the latest row for a prompt holds.
    batch_id INTEGER REFERENCES batches (id),  -- The import. NULL if it was done in this store
    prompt_id INTEGER NOT NULL REFERENCES prompts (id),  -- The prompt
    reviewer TEXT NOT NULL,  -- Who. Empty if a file said so
    reason TEXT,  -- Why. NULL puts the prompt back
    changed_at TEXT NOT NULL  -- When
) STRICT;

CREATE TABLE claims (
    -- The pair on each reviewer's screen, which no colleague is served meanwhile. Not merged.
    reviewer TEXT PRIMARY KEY,  -- Who
    pair_id INTEGER NOT NULL REFERENCES pairs (id),  -- The pair
    expires_at TEXT NOT NULL  -- A running app keeps moving this on
) STRICT;

CREATE TABLE judges (
    -- What each judge that ran here is. An imported judge has only its name.
    name TEXT PRIMARY KEY,  -- Ends in a hash of the definition
    definition TEXT NOT NULL  -- JSON: the model, parameters, parser and template
) STRICT;

CREATE TABLE replies (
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

CREATE TABLE failures (
    -- Requests that have failed at some time. A rerun tries them last.
    request_id INTEGER PRIMARY KEY,  -- As in replies
    cause TEXT NOT NULL  -- Why, the latest time
) STRICT;

CREATE TABLE submissions (
    -- Files of requests given to OpenAI's Batch API. Each is recorded before it is submitted.
    token TEXT PRIMARY KEY,  -- Also in the batch's metadata, by which it is found after a crash
    task TEXT NOT NULL,  -- The judge, or the model and turn
    address TEXT NOT NULL,  -- The service's URL
    remote_id TEXT,  -- The batch's id at the service
    sent TEXT NOT NULL,  -- As in replies
    requests INTEGER NOT NULL,  -- How many it holds
    submitted_at TEXT NOT NULL,  -- When
    collected_at TEXT  -- NULL while it is out
) STRICT;

CREATE TABLE submitted (
    -- The requests of batches that are still out, which must not be sent again.
    request_id INTEGER PRIMARY KEY,  -- As in replies
    token TEXT NOT NULL REFERENCES submissions (token)  -- The batch
) STRICT;

CREATE TABLE settings (
    -- Choices that outlast a run of the app. Append-only; the latest row for a reviewer and name holds.
    batch_id INTEGER REFERENCES batches (id),  -- The merge. NULL if it was made in this store
    reviewer TEXT NOT NULL,  -- Whose choice it is. Empty for the whole project
    name TEXT NOT NULL,  -- Which choice
    value TEXT NOT NULL,  -- JSON
    changed_at TEXT NOT NULL  -- When
) STRICT;

CREATE TABLE indexed_pairs (
    -- The pairs in the full-text index, `pair_words`. The app fills both when it first needs them. Derived.
    seq INTEGER PRIMARY KEY,  -- The pair's rowid in that index
    pair_id INTEGER NOT NULL UNIQUE REFERENCES pairs (id)  -- The pair
) STRICT;

CREATE VIRTUAL TABLE pair_words USING fts5(words, content='', tokenize='unicode61 remove_diacritics 2');

CREATE INDEX pairs_by_matchup ON pairs (model_a, model_b, prompt_id);
CREATE INDEX questions_by_category ON questions (category);
CREATE INDEX undecided_by_pair ON undecided (pair_id);
CREATE INDEX verdicts_by_pair ON verdicts (judge, pair_id);
CREATE INDEX verdicts_as_listed ON verdicts (listed_pair_id) WHERE listed_pair_id IS NOT NULL;
CREATE INDEX verdicts_by_batch ON verdicts (batch_id);
CREATE INDEX verdicts_derived ON verdicts (judge) WHERE is_derived;
CREATE INDEX grades_by_pair ON grades (pair_id, judge);
CREATE INDEX results_by_model ON results (model, benchmark);
CREATE INDEX votes_by_pair ON votes (pair_id, reviewer);
CREATE INDEX votes_as_listed ON votes (listed_pair_id) WHERE listed_pair_id IS NOT NULL;
CREATE INDEX votes_cast_here ON votes (reviewer) WHERE batch_id IS NULL;
CREATE INDEX retractions_by_vote ON retractions (vote_id);
CREATE INDEX draws_by_pair ON draws (pair_id);
CREATE INDEX replies_by_request ON replies (request_id);
CREATE INDEX marks_by_pair ON marks (pair_id, reviewer, kind);
CREATE INDEX marks_by_kind ON marks (kind, reviewer);
CREATE INDEX settings_by_name ON settings (reviewer, name, changed_at);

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

CREATE VIEW live_questions AS
    -- The questions of live imports.
    SELECT * FROM questions WHERE +batch_id IN live_batches;

CREATE VIEW live_verdicts AS
    -- The verdicts of live imports, superseded or not.
    SELECT * FROM verdicts WHERE +batch_id IN live_batches;

CREATE VIEW standing_verdicts AS
    -- The verdicts that figures use.
    SELECT * FROM live_verdicts WHERE seq NOT IN (SELECT verdict_seq FROM superseded);

CREATE VIEW scores AS
    -- One row per judge and pair. `score` is the share won by answer a over all orders, or NULL if any failed.
    SELECT judge, pair_id,
        CASE WHEN count(preference) < count(*) THEN NULL
             WHEN max(must_agree) AND min(preference) != max(preference) THEN 0.5
             ELSE round(avg(preference), 12) END AS score
    FROM standing_verdicts GROUP BY judge, pair_id;

CREATE VIEW standing_grades AS
    -- Each judge's latest grade for each model on each prompt. Of several in one file, the last that did not fail.
    SELECT * FROM (
        SELECT g.*, prompt_id, model_a AS model, answer_a AS answer_id, has_texts, row_number() OVER (
            PARTITION BY prompt_id, judge, model_a ORDER BY recorded_at DESC, grade IS NULL, g.seq DESC
        ) AS recency
        FROM grades AS g CROSS JOIN pairs ON pairs.id = pair_id WHERE batch_id IN live_batches
    ) WHERE recency = 1;

CREATE VIEW live_marks AS
    -- Every mark made here or in a live import.
    SELECT * FROM marks WHERE batch_id IS NULL OR batch_id IN live_batches;

CREATE VIEW standing_skips AS
    -- Skips that were not undone.
    SELECT * FROM live_marks AS m WHERE kind = 'skip' AND NOT EXISTS (
        SELECT 1 FROM live_marks WHERE pair_id = m.pair_id AND reviewer = m.reviewer AND kind = 'unskip'
            AND marked_at > m.marked_at
    );

CREATE VIEW excluded_prompts AS
    -- The prompts that are excluded now.
    SELECT * FROM (
        SELECT prompt_id, reviewer, reason, max(changed_at) AS changed_at FROM exclusions
        WHERE batch_id IS NULL OR batch_id IN live_batches GROUP BY prompt_id
    ) WHERE reason IS NOT NULL;

CREATE VIEW live_draws AS
    -- Every draw made here or in a live import.
    SELECT * FROM draws WHERE batch_id IS NULL OR batch_id IN live_batches;

CREATE VIEW live_votes AS
    -- Every vote cast here or in a live import, with the time at which it was undone, if it was.
    SELECT *, (
        SELECT min(undone_at) FROM retractions AS r
        WHERE r.vote_id = votes.id AND (r.batch_id IS NULL OR r.batch_id IN live_batches)
    ) AS undone_at
    FROM votes WHERE batch_id IS NULL OR batch_id IN live_batches;

CREATE VIEW standing_votes AS
    -- Each reviewer's latest vote on each pair that was not undone, leaving adjudications aside.
    SELECT * FROM live_votes AS v WHERE undone_at IS NULL AND queue IS NOT 'disputed' AND NOT EXISTS (
        SELECT 1 FROM live_votes AS later
        WHERE later.pair_id = v.pair_id AND later.reviewer = v.reviewer AND later.queue IS NOT 'disputed'
            AND (later.voted_at, later.seq) > (v.voted_at, v.seq) AND later.undone_at IS NULL
    );

CREATE VIEW adjudications AS
    -- For each pair that was settled, the latest vote through the disputed queue that was not undone.
    SELECT * FROM live_votes AS v WHERE undone_at IS NULL AND queue = 'disputed' AND NOT EXISTS (
        SELECT 1 FROM live_votes AS later WHERE later.pair_id = v.pair_id AND later.queue = 'disputed'
            AND (later.voted_at, later.seq) > (v.voted_at, v.seq) AND later.undone_at IS NULL
    );

CREATE VIEW disputes AS
    -- Pairs on which standing votes differ, and which nobody has settled.
    SELECT pair_id FROM standing_votes WHERE pair_id NOT IN (SELECT pair_id FROM adjudications)
    GROUP BY pair_id HAVING min(preference) != max(preference);
