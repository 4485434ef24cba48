"""The store as it was at an earlier moment."""

import re

from rejudge.db.settling import settle
from rejudge.db.store import Store

_CAST_HERE = {"votes": "voted_at", "retractions": "undone_at", "draws": "drawn_at"}
_SETTLED = ("verdicts", "undecided", "superseded", "matchups")


def latest_change(store: Store) -> str | None:
    """When anything that figures depend on last changed."""
    moments = [
        f"SELECT max({column}) AS at FROM {table} WHERE batch_id IS NULL" for table, column in _CAST_HERE.items()
    ]
    moments += [f"SELECT max({column}) FROM batches" for column in ("finished_at", "extended_at", "withdrawn_at")]
    moments.append("SELECT max(marked_at) FROM marks WHERE kind IN ('skip', 'unskip')")
    latest: str | None = store.value(f"SELECT max(at) FROM ({' UNION ALL '.join(moments)})")
    return latest


def _shadow(store: Store, name: str, where: str = "true", moment: str | None = None) -> None:
    """Copy a table or a view into the temporary schema, in which SQLite looks for a name first."""
    for kind, sql in store.rows("SELECT type, sql FROM main.sqlite_master WHERE tbl_name = ? AND sql NOT NULL", [name]):
        store.run(re.sub(r"^CREATE (\w+) ", r"CREATE \1 temp.", sql))
        if kind == "table":
            store.run(f"INSERT INTO temp.{name} SELECT * FROM main.{name} WHERE {where}", {"moment": moment})


def rewind(store: Store, moment: str) -> None:
    """Make this connection see the store as it was, and write nothing. Every query then works unchanged."""
    store.run("PRAGMA foreign_keys = OFF")
    with store.reading():
        _shadow(store, "batches")
        changed = store.run("UPDATE temp.batches SET finished_at = NULL WHERE finished_at > ?", [moment]).rowcount
        changed += store.run("UPDATE temp.batches SET withdrawn_at = NULL WHERE withdrawn_at > ?", [moment]).rowcount
        runs = store.column("SELECT id FROM temp.batches WHERE extended_at > ?", [moment])
        changed += len(runs)
        for table, column in _CAST_HERE.items():
            _shadow(store, table, f"batch_id IS NOT NULL OR {column} <= :moment", moment)
        _shadow(store, "marks", "marked_at <= :moment", moment)
        for name in [
            *(_SETTLED if changed else ()),
            *store.column("SELECT name FROM main.sqlite_master WHERE type = 'view'"),
        ]:
            _shadow(store, name)
        for run in runs:
            store.run("DELETE FROM temp.verdicts WHERE batch_id = ? AND recorded_at > ?", [run, moment])
            latest = "(SELECT max(recorded_at) FROM temp.verdicts WHERE batch_id = :run)"
            store.run(f"UPDATE temp.batches SET extended_at = {latest} WHERE id = :run", {"run": run})
        if changed:
            settle(store)
    store.run("PRAGMA query_only = ON")
