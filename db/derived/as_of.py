"""The store as it was at an earlier moment."""

from rejudge.db.connection.store import Store
from rejudge.db.derived.refresh import refresh_derived
from rejudge.db.derived.temp_copies import REFRESHED_TABLES, copy_derived_to_temp, copy_to_temp

_CAST_HERE = {
    "votes": "voted_at",
    "retractions": "undone_at",
    "draws": "drawn_at",
    "marks": "marked_at",
    "exclusions": "changed_at",
    "take_backs": "taken_at",
    "settings": "changed_at",
}
_MATTERS = {
    "marks": " AND kind IN ('skip', 'unskip', 'reasons')",
    "settings": " AND name GLOB 'alias *'",
}


def latest_change(store: Store) -> str | None:
    """When anything that figures depend on last changed."""
    moments = [
        f"SELECT max({column}) AS at FROM batches" for column in ("finished_at", "extended_at")
    ]
    moments += [
        f"SELECT max({column}) FROM {table} WHERE batch_id IS NULL" + _MATTERS.get(table, "")
        for table, column in _CAST_HERE.items()
    ]
    latest: str | None = store.value(f"SELECT max(at) FROM ({' UNION ALL '.join(moments)})")
    return latest


def open_as_of(store: Store, moment: str) -> None:
    """Make this connection see the store as it was, and write nothing. Every query then works unchanged."""
    store.run("PRAGMA foreign_keys = OFF")
    with store.reading():
        copy_to_temp(store, "batches")
        changed = store.run(
            "UPDATE temp.batches SET finished_at = NULL WHERE finished_at > ?", [moment]
        ).rowcount
        changed += store.value("SELECT count(*) FROM take_backs WHERE taken_at > ?", [moment])
        runs = store.column("SELECT id FROM temp.batches WHERE extended_at > ?", [moment])
        changed += len(runs)
        for table, column in _CAST_HERE.items():
            copy_to_temp(store, table, f"batch_id IS NOT NULL OR {column} <= :moment", moment)
        copy_derived_to_temp(store, REFRESHED_TABLES if changed else ())
        for run in runs:
            for table in ("verdicts", "grades"):
                store.run(
                    f"DELETE FROM temp.{table} WHERE batch_id = ? AND recorded_at > ?",
                    [run, moment],
                )
            store.run(
                """UPDATE temp.batches SET extended_at = (SELECT max(recorded_at) FROM (
                       SELECT batch_id, recorded_at FROM verdicts UNION ALL SELECT batch_id, recorded_at FROM grades
                   ) WHERE batch_id = :run) WHERE id = :run""",
                {"run": run},
            )
        if changed:
            refresh_derived(store, everything=True)
    store.run("PRAGMA query_only = ON")
