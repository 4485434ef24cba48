"""The store: its records, its tables, its migrations and all SQL.

Rows arrive in batches (an import, a run of a model, or a merge) and are never edited by a user.
A batch is active from when it finishes until it is taken back. `tables` describes every table.

The schema is frozen, and has two words of its own: `live_*` views hold the rows of active
batches, and `standing_*` views hold the current ones among those.

Two idioms steer SQLite's query planner throughout. `CROSS JOIN` is an inner join whose tables are
read in the order written, and a `+` before a column stops an index on it from being used.
"""
