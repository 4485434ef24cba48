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
    queue /* 'audit', or 'compare' for a head-to-head draw, which has no judge */
    TEXT NOT NULL DEFAULT 'audit';

CREATE INDEX verdicts_by_served_model ON verdicts (judge, served_model) WHERE served_model IS NOT NULL;

DROP VIEW live_draws;
CREATE VIEW live_draws AS
    -- Every audit draw made here or in a live import.
    SELECT * FROM draws WHERE queue = 'audit' AND (batch_id IS NULL OR batch_id IN live_batches);

CREATE TABLE servers (
    -- Where each run's requests went, so that two servers with one model name are noticed.
    batch_id INTEGER NOT NULL REFERENCES batches (id),  -- The run
    name TEXT NOT NULL,  -- The judge or the model
    address TEXT NOT NULL,  -- The base URL, without anything secret
    PRIMARY KEY (batch_id, name, address)
) STRICT;
ALTER TABLE submissions ADD COLUMN
    tokens /* A guess at the tokens in its prompts */ INTEGER;
ALTER TABLE submissions ADD COLUMN
    token_cap /* If it exceeded the account's cap: the most tokens to queue from then on */ INTEGER;
