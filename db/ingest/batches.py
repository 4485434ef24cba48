"""Batches: starting one, copying staged rows into it, listing them, and taking one back."""

import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Literal

from rejudge.db import connection
from rejudge.db.connection.open import LOCK_TIMEOUT
from rejudge.db.connection.store import LOCK_POLL, Store
from rejudge.db.derived.precompute import change_and_refresh
from rejudge.db.errors import RejudgeError, StoreError
from rejudge.db.ingest.staging import Stage
from rejudge.db.records import now_after, timestamp
from rejudge.db.tables import AttachmentRow, BatchRow, Table, TakeBackRow, imported_tables

_COPY_BATCH_SIZE = 2000
"""Rows that one statement copies."""
_IMAGE_BATCH_SIZE = 5

_LOCK_SECONDS = 0.4
"""How long a copy holds the write lock at a time, not counting its commit."""

_IMPORT_POLL_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class Batch:
    """A finished import, run or merge."""

    number: int
    source: str
    summary: str
    finished_at: str
    taken_back_at: str | None


def begin_batch(
    store: Store, kind: Literal["import", "run", "merge"], source: str, summary: str
) -> int:
    """Record a batch that does not count yet, and return its number."""
    with store.writing():
        latest_start = store.value("SELECT max(started_at) FROM batches")
        row = BatchRow(
            uid=secrets.randbits(63),
            kind=kind,
            source=source,
            summary=summary,
            started_at=now_after(latest_start),
        )
        return insert_batch(store, row)


def insert_batch(store: Store, row: BatchRow) -> int:
    """Insert a batch's row, and return the number that it was given."""
    store.insert(row)
    return int(store.value("SELECT last_insert_rowid()"))


@contextmanager
def only_import(store: Store) -> Iterator[None]:
    """Wait until no other import or merge is being written, and keep them out during the block."""
    store.check_writable()
    deadline = time.monotonic() + LOCK_TIMEOUT
    while time.monotonic() < deadline:
        with connection.try_lock(store.path, "import") as is_locked:
            if is_locked:
                yield
                return
        time.sleep(_IMPORT_POLL_SECONDS)
    raise StoreError(f"Another import is still writing to {store.path}. Try again when it ends.")


def publish(stage: Stage, source: str, summary: str) -> int:
    """Copy a staged import into the store, and return its number. Call it in `only_import`."""
    number = begin_batch(stage.store, "import", source, summary)
    copy_staged(stage.store, number, imported_tables(), batch_id_sql=str(number))
    return number


def copy_staged(store: Store, number: int, tables: Iterable[Table], *, batch_id_sql: str) -> None:
    """Copy tables from the schema `staged` into the store, and finish batch `number`.

    `batch_id_sql` is the expression that gives each row its `batch_id` in the store.

    The copy lets go of the write lock twice a second, so that a vote never waits long. Readers
    see none of it until the last transaction.
    """
    steps = _copy_steps(store, tables, batch_id_sql)
    # The staged rows refer only to each other and to rows already stored, and checking each
    # would cost a third of the copy.
    with store.without_foreign_keys():
        while not _copy_for_a_while(store, steps):
            time.sleep(3 * LOCK_POLL)
        change_and_refresh(store, partial(_mark_finished, number=number))


def list_batches(store: Store) -> list[Batch]:
    """Return the finished batches, oldest first."""
    rows = store.rows(
        """
        SELECT id, source, summary, finished_at, taken_back_at
        FROM held_batches
        ORDER BY id
        """
    )
    return [Batch(*row) for row in rows]


def take_back(store: Store, number: int) -> Batch:
    """Stop a batch's rows from counting, and return the batch.

    The rows stay in the file, and so do votes cast on its pairs.
    """
    batches = {batch.number: batch for batch in list_batches(store)}
    batch = batches.get(number)
    if batch is None:
        raise RejudgeError(f"There is no import {number}. `rejudge imports` lists them.")
    if batch.taken_back_at:
        raise RejudgeError(
            f"Import {number} was already taken back. Import its files again to restore it."
        )
    change_and_refresh(store, partial(_mark_taken_back, number=number))
    return batch


def _copy_for_a_while(store: Store, steps: Iterator[None]) -> bool:
    """Take steps in one transaction until its time is up, and return whether they ran out."""
    with store.writing():
        deadline = time.monotonic() + _LOCK_SECONDS
        return all(time.monotonic() <= deadline for _step in steps)


def _mark_finished(store: Store, *, number: int) -> None:
    """Make a batch count, with any batches that it brought as a merge."""
    store.run(
        "UPDATE batches SET finished_at = :now WHERE :number IN (id, merge_id)",
        {"now": timestamp(), "number": number},
    )


def _mark_taken_back(store: Store, *, number: int) -> None:
    uid = store.value("SELECT uid FROM batches WHERE id = ?", [number])
    store.insert(TakeBackRow(uid=uid, taken_at=timestamp()))


def _copy_steps(store: Store, tables: Iterable[Table], batch_id_sql: str) -> Iterator[None]:
    """Copy the staged tables, pausing after each statement."""
    # The store numbers the rows afresh as they arrive.
    replacements = {"batch_id": batch_id_sql, "seq": "NULL"}
    for table in tables:
        values = [replacements.get(column, column) for column in table.columns]
        # With OR ROLLBACK a statement is never undone alone, so SQLite keeps no journal for it.
        sql = f"""
            INSERT OR ROLLBACK INTO main.{table.name} ({table.column_list()})
            SELECT {", ".join(values)}
            FROM staged.{table.name}
            WHERE rowid > :after AND rowid <= :last
            ORDER BY rowid
            ON CONFLICT DO NOTHING
        """
        for after, last in _rowid_ranges(store, table):
            store.run(sql, {"after": after, "last": last})
            yield


def _rowid_ranges(store: Store, table: Table) -> Iterator[tuple[int, int]]:
    """Split a staged table into chunks. Yield the rowid before each chunk, and its last one."""
    sql = f"""
        SELECT max(rowid)
        FROM (SELECT rowid FROM staged.{table.name} WHERE rowid > ? ORDER BY rowid LIMIT ?)
    """
    size = _IMAGE_BATCH_SIZE if table is AttachmentRow.table else _COPY_BATCH_SIZE
    after = -1
    while True:
        last = store.value(sql, [after, size])
        if last is None:
            return
        yield after, last
        after = last
