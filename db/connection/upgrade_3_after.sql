-- From the second format to the third: filling what schema_3.sql has made.

INSERT INTO items SELECT * FROM old_items;
DROP TABLE old_items;
INSERT INTO votes SELECT *, 0 FROM old_votes;
DROP TABLE old_votes;

-- What one reviewer drew from one stratum becomes a walk. Audit draws whose verdict was in view make one of their own.
-- A declared sample has no population, and is no walk.
INSERT INTO draws (
    seq, batch_id, item_id, listed_item_id, model_a, model_b, reviewer, criterion, drawn_at, queue, slice, turn,
    population, walk, position, passed
)
SELECT seq, batch_id, pair_id, listed_pair_id, model_a, model_b, reviewer, criterion, drawn_at, kind,
    (SELECT json_group_array(json_array('category', value)) FROM json_each(categories)), turn,
    iif(queue = 'compare', NULL, population), walk,
    iif(walk IS NULL, NULL, row_number() OVER (PARTITION BY walk ORDER BY drawn_at, seq) - 1), '[]'
FROM (
    SELECT *, iif(population IS NULL, NULL, walk_id(
        reviewer, kind, criterion, categories, turn, judge, against, iif(queue = 'against', '', model_a || ' ' || model_b)
    )) AS walk
    FROM (
        SELECT *, iif(
            queue = 'audit' AND population IS NOT NULL AND NOT EXISTS (
                SELECT 1 FROM votes WHERE item_id = pair_id AND criterion = old_draws.criterion AND blind IS NOT 0
            ) AND (
                EXISTS (SELECT 1 FROM votes WHERE item_id = pair_id AND criterion = old_draws.criterion)
                OR EXISTS (SELECT 1 FROM marks WHERE item_id = pair_id AND reviewer = old_draws.reviewer AND kind = 'seen')
            ),
            'audit in view', queue
        ) AS kind
        FROM old_draws
    )
);
DROP TABLE old_draws;

-- The reasons for an override become tags on its pair. Each list of them takes off those of the list before.
INSERT INTO tags (batch_id, item_id, listed_item_id, reviewer, tag, by_model, is_removed, tagged_at)
WITH lists AS (
    SELECT *, lag(note, 1, '[]') OVER (PARTITION BY item_id, reviewer, criterion ORDER BY marked_at) AS before
    FROM marks WHERE kind = 'reasons'
)
SELECT batch_id, item_id, listed_pair_id, reviewer, value, 0, 0, marked_at FROM lists, json_each(note)
UNION ALL
SELECT batch_id, item_id, listed_pair_id, reviewer, value, 0, 1, marked_at FROM lists, json_each(before)
WHERE value NOT IN (SELECT value FROM json_each(note));
DELETE FROM marks WHERE kind = 'reasons';
ALTER TABLE marks DROP listed_pair_id;

INSERT OR IGNORE INTO criteria
SELECT criterion, 'preference', 0, 1
FROM (SELECT criterion FROM verdicts UNION SELECT criterion FROM votes UNION SELECT criterion FROM draws);

-- A grade was on its answer paired with itself. It becomes a verdict on that answer alone.
INSERT INTO items (id, prompt_id, model_a, model_b, answer_a, answer_b, has_texts)
SELECT answer_a, prompt_id, model_a, '', answer_a, NULL, has_texts
FROM items WHERE id IN (SELECT pair_id FROM grades UNION SELECT listed_pair_id FROM grades);

CREATE TEMP TABLE old_grades AS
SELECT (SELECT coalesce(max(seq), 0) FROM verdicts) + grades.seq AS new_seq, grades.*,
    item.prompt_id, item.model_a, item.has_texts, item.answer_a AS item_id, listed.answer_a AS listed_item_id
FROM grades
JOIN items AS item ON item.id = pair_id
LEFT JOIN items AS listed ON listed.id = listed_pair_id;
DROP TABLE grades;

INSERT INTO verdicts (
    seq, batch_id, item_id, listed_item_id, judge, value, weight, listed_first, must_agree, failure, reasoning_id,
    reply_id, served_model, tokens, cost, seconds, recorded_at, fingerprint, is_derived, criterion
)
SELECT new_seq, batch_id, item_id, listed_item_id, judge, grade_value(grade), 1, 'a', 0, failure, reasoning_id,
    reply_id, served_model, tokens, cost, seconds, recorded_at,
    grade_fingerprint(judge, grade, failure, reasoning_id, reply_id), 0, 'overall-grade'
FROM old_grades;

-- Of a judge's active grades for one model on one prompt, the latest is current.
INSERT INTO superseded (verdict_seq, batch_id)
SELECT new_seq, latest_batch FROM (
    SELECT new_seq, row_number() OVER latest_first AS recency, first_value(batch_id) OVER latest_first AS latest_batch
    FROM old_grades JOIN batches ON batches.id = batch_id
    WHERE batch_id IN active_batches
    WINDOW latest_first AS (
        PARTITION BY prompt_id, judge, model_a
        ORDER BY recorded_at DESC, started_at DESC, uid DESC, grade IS NULL, new_seq DESC
    )
) WHERE recency > 1;

DROP TABLE old_grades;

INSERT INTO matchups (judge, model_a, model_b, criterion, items, with_texts, digest, latest_at)
SELECT judge, model_a, model_b, criterion, count(*), sum(has_texts), sum(items.id >> 34), max(latest_at)
FROM (
    SELECT judge, item_id, criterion, max(recorded_at) AS latest_at FROM current_verdicts GROUP BY +item_id, +judge, criterion
)
CROSS JOIN items ON items.id = item_id
GROUP BY judge, model_a, model_b, criterion;
