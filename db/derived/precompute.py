"""Refreshing the derived tables of a large store without keeping votes waiting.

A refresh takes seconds there, and would hold the write lock throughout. So it is first run on
temporary copies, which needs no lock. Only the copying back is done under the lock.
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing

from rejudge.db.connection.open import error_code
from rejudge.db.connection.store import Store
from rejudge.db.derived.refresh import refresh_derived
from rejudge.db.derived.temp_copies import copy_table_to_temp, copy_views_to_temp
from rejudge.db.tables import TABLES, BatchRow, Scope, TakeBackRow, tables_in

_MIN_VERDICTS = 20_000
"""With fewer, a refresh is quick enough to run under the lock."""

_BATCH_TABLES = (BatchRow.table, TakeBackRow.table)
_WRITES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)

ChangeBatches = Callable[[Store], None]
"""Finishes or takes back batches, through the connection that it is given."""


def change_and_refresh(store: Store, change: ChangeBatches) -> None:
    """Change some batches and refresh the derived tables, so that readers see both or neither."""
    verdict_count = store.value("SELECT max(seq) FROM verdicts") or 0
    if verdict_count >= _MIN_VERDICTS:
        # The copies hide the real tables until their connection is closed.
        with closing(Store(store.path)) as connection:
            if _try_on_copies(connection, change):
                return
    with store.writing():
        change(store)
        refresh_derived(store)


def _try_on_copies(store: Store, change: ChangeBatches) -> bool:
    """Refresh copies of the derived tables and store them. Return False if that cannot be done."""
    store.run("PRAGMA foreign_keys = OFF")
    with store.reading():
        state = _batch_state(store)
        for table in [*_BATCH_TABLES, *tables_in(Scope.DERIVED)]:
            copy_table_to_temp(store, table)
        copy_views_to_temp(store)
        change(store)
        if not _refresh_copies(store):
            return False
        for table in _BATCH_TABLES:
            store.run(f"DROP TABLE temp.{table.name}")

    with store.writing():
        if _batch_state(store) != state:
            return False
        change(store)
        for table in tables_in(Scope.DERIVED):
            store.run(f"DELETE FROM main.{table.name}")
            store.run(
                f"""
                INSERT INTO main.{table.name} ({table.column_list()})
                SELECT {table.column_list()} FROM temp.{table.name}
                """
            )
    return True


def _batch_state(store: Store) -> object:
    """Return a value that changes when a batch starts or stops counting, or a run adds rows."""
    return store.rows("SELECT id, extended_at, taken_back_at FROM main.held_batches ORDER BY id")


def _refresh_copies(store: Store) -> bool:
    """Refresh the copies. Return False if rows must be linked anew, or verdicts derived anew."""
    # Those are the only writes that would miss the copies, so SQLite is told to refuse them.
    store.db.conn.set_authorizer(_deny_writes_to_main)
    try:
        refresh_derived(store)
    except sqlite3.DatabaseError as error:
        if error_code(error) != sqlite3.SQLITE_AUTH:
            raise
        return False
    finally:
        store.db.conn.set_authorizer(None)
    return True


def _deny_writes_to_main(
    action: int, table: str | None, _column: str | None, schema: str | None, _view: str | None
) -> int:
    if action in _WRITES and schema == "main" and table in TABLES:
        return sqlite3.SQLITE_DENY
    return sqlite3.SQLITE_OK
