-- The second format of the store. SQLite keeps a comment on an added column only if it stands between the
-- column's name and its type. Every new column is empty in old rows, and enters an id only where it is not.

ALTER TABLE prompts ADD COLUMN
    case_id /* The id that names the case, where equal words can be different prompts */ TEXT;
ALTER TABLE prompts ADD COLUMN
    trace_id /* The system prompt and context that every model is given, as a JSON array of steps */
    INTEGER REFERENCES texts (id);
ALTER TABLE answers ADD COLUMN
    trace_id /* All that the model saw and did before its last reply, as a JSON array of steps */
    INTEGER REFERENCES texts (id);
ALTER TABLE draws ADD COLUMN
    queue /* 'audit', 'against', or 'compare' for a head-to-head draw, which has no judge */
    TEXT NOT NULL DEFAULT 'audit';
ALTER TABLE draws ADD COLUMN
    against /* For 'against', the other judge. The population is then all pairs on which the two differ */
    TEXT;

CREATE INDEX verdicts_by_served_model ON verdicts (judge, served_model) WHERE served_model IS NOT NULL;

DROP VIEW live_draws;
CREATE VIEW live_draws AS
    -- Every audit draw made here or in a live import.
    SELECT * FROM draws WHERE queue = 'audit' AND (batch_id IS NULL OR batch_id IN live_batches);
