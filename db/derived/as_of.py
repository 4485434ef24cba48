"""The store as it was at an earlier moment, or with some models' earlier runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from rejudge.db.connection.store import Store
from rejudge.db.derived.refresh import refresh_derived
from rejudge.db.derived.temp_copies import copy_table_to_temp, copy_views_to_temp
from rejudge.db.records import Moment
from rejudge.db.tables import TABLES, BatchRow, Table, refreshed_tables

_SECONDS = len("2026-01-31T09:30:00.")


def latest_change(store: Store) -> Moment | None:
    """Return when anything that results depend on last changed."""
    latest: str | None = store.value(f"SELECT max(changed_at) FROM ({_changes()})")
    if latest is None:
        return None
    earlier = [each for each in _changes_within(store, latest[:_SECONDS]) if each < latest]
    digits = _SECONDS - 1
    while earlier and earlier[-1].startswith(latest[:digits]):
        digits += 1
    moment = Moment(latest)
    moment.short = f"{latest[:digits]}Z"
    return moment


def resolve_moment(store: Store, moment: str) -> str:
    """Return the first change that a `Moment.short` could stand for, or else the moment itself."""
    return next(iter(_changes_within(store, moment.rstrip("0Z"))), moment)


def _changes() -> str:
    """Return a query for the time of each change, except those in the course of a run."""
    queries = [
        "SELECT finished_at AS changed_at FROM batches",
        "SELECT extended_at FROM batches",
        "SELECT forgotten_at FROM tombstones",
    ]
    for table in _dated_tables():
        queries.append(
            f"SELECT {table.dated_by} FROM {table.name} "
            f"WHERE batch_id IS NULL AND ({table.affects_results_if})"
        )
    return " UNION ALL ".join(queries)


def _changes_within(store: Store, prefix: str) -> list[str]:
    """Return the times of the changes that start with `prefix`, in order."""
    pattern = f"{prefix}*"
    times = store.column(f"SELECT * FROM ({_changes()}) WHERE changed_at GLOB ?", [pattern])
    for run in store.column("SELECT id FROM batches WHERE extended_at >= ?", [prefix]):
        for table in TABLES.values():
            if column := table.run_dated_by:
                query = f"SELECT {column} FROM {table.name} WHERE batch_id = ? AND {column} GLOB ?"
                times += store.column(query, [run, pattern])
    return sorted(times)


def open_as_of(store: Store, moment: str) -> None:
    """Make this connection see the store as it was at `moment`, and refuse to write.

    Every query then works unchanged.
    """
    store.run("PRAGMA foreign_keys = OFF")
    with store.reading():
        copy_table_to_temp(store, BatchRow.table)
        later_batches = store.run(
            "UPDATE temp.batches SET finished_at = NULL WHERE finished_at > ?", [moment]
        ).rowcount
        later_take_backs = store.value(
            "SELECT count(*) FROM take_backs WHERE taken_at > ?", [moment]
        )
        extended_runs = store.column("SELECT id FROM temp.batches WHERE extended_at > ?", [moment])
        needs_refresh = bool(later_batches or later_take_backs or extended_runs)

        # A row that came with a batch dates from that batch, whatever time the row itself gives.
        for table in _dated_tables():
            existed = f"batch_id IS NOT NULL OR {table.dated_by} <= ?"
            copy_table_to_temp(store, table, existed, [moment])
        if needs_refresh:
            for table in refreshed_tables():
                if not table.dated_by:
                    copy_table_to_temp(store, table)
        copy_views_to_temp(store)

        for run in extended_runs:
            _cut_run_short(store, run, moment)
        if needs_refresh:
            refresh_derived(store, everything=True)
    store.run("PRAGMA query_only = ON")


@contextmanager
def with_runs(store: Store, chosen_runs: Mapping[str, int]) -> Iterator[None]:
    """Make the block see the store as if these runs were their models' latest. It must only read.

    Every query then works unchanged. Enter it outside any transaction.
    """
    if not chosen_runs:
        yield
        return
    query_only = store.value("PRAGMA query_only")
    store.run("PRAGMA query_only = OFF")
    with store.without_foreign_keys(), store.translate_errors():
        store.run("BEGIN")
        try:
            copied = store.column("SELECT name FROM temp.sqlite_master")
            for table in refreshed_tables():
                if table.name not in copied:
                    copy_table_to_temp(store, table)
            copy_views_to_temp(store)
            refresh_derived(store, chosen_runs=chosen_runs)
            yield
        finally:
            store.db.rollback()
            store.run(f"PRAGMA query_only = {query_only}")


def _dated_tables() -> list[Table]:
    """Return the tables that can have rows outside any batch."""
    return [table for table in TABLES.values() if table.dated_by]


def _cut_run_short(store: Store, run: int, moment: str) -> None:
    """Delete from the temporary copies what a run added after `moment`."""
    parameters = {"run": run, "moment": moment}
    remaining = []
    for table in TABLES.values():
        if not table.run_dated_by:
            continue
        run_rows = f"FROM temp.{table.name} WHERE batch_id = :run"
        store.run(f"DELETE {run_rows} AND {table.run_dated_by} > :moment", parameters)
        remaining.append(f"SELECT {table.run_dated_by} AS added_at {run_rows}")
    store.run(
        f"""
        UPDATE temp.batches
        SET extended_at = (SELECT max(added_at) FROM ({" UNION ALL ".join(remaining)}))
        WHERE id = :run
        """,
        parameters,
    )
