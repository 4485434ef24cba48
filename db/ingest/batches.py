"""Imports as a whole: publishing a staged one, listing them, and taking one back."""

import secrets
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from rejudge.db.connection.store import LOCK_POLL, Store
from rejudge.db.derived.refresh import refresh_derived
from rejudge.db.errors import RejudgeError
from rejudge.db.ingest.staging import COPIED_TABLES, Stage
from rejudge.db.queries.claims import held_by_others
from rejudge.db.records import now_after, timestamp

_ROWS_AT_ONCE = 2000
_LOCK_SECONDS = 0.5
_LOCK_SECONDS_ALONE = 4.0
"""While nobody is reviewing. Each commit rewrites most pages of the indexes, so few commits are much quicker."""


@dataclass(frozen=True, slots=True)
class Batch:
    number: int
    source: str
    summary: str
    finished_at: str
    taken_back_at: str | None


def begin(store: Store, kind: Literal["import", "run", "merge"], source: str, summary: str) -> int:
    """Record a batch that does not count yet, and return its number."""
    with store.writing():
        started = now_after(store.value("SELECT max(started_at) FROM batches"))
        sql = "INSERT INTO batches (uid, kind, source, summary, started_at) VALUES (?, ?, ?, ?, ?)"
        return store.run(sql, [secrets.randbits(63), kind, source, summary, started]).lastrowid or 0


def publish(stage: Stage, source: str, summary: str) -> int:
    """Copy a staged import into the store, and return its number."""
    number = begin(stage.store, "import", source, summary)
    copy_in(stage.store, number, COPIED_TABLES, str(number))
    return number


def copy_in(store: Store, number: int, tables: Iterable[str], batch_id: str) -> None:
    """Copy tables of the database `staged`, with the SQL `batch_id` in that column, and finish batch `number`.

    While anyone is reviewing, the copy lets go of the lock twice a second, so that a vote never waits long.
    Readers see none of it until the last transaction.
    """
    steps = _copy_steps(store, tables, batch_id)
    # The staged rows refer only to each other and to rows already stored. Checking each costs a third of the copy.
    store.run("PRAGMA foreign_keys = OFF")
    try:
        while True:
            with store.writing():
                deadline = time.monotonic() + (
                    _LOCK_SECONDS if held_by_others(store, "") else _LOCK_SECONDS_ALONE
                )
                if not any(time.monotonic() > deadline for _ in steps):
                    store.run(
                        "UPDATE batches SET finished_at = ? WHERE ? IN (id, merge_id)",
                        [timestamp(), number],
                    )
                    refresh_derived(store)
                    return
            time.sleep(3 * LOCK_POLL)
    finally:
        store.run("PRAGMA foreign_keys = ON")


def _copy_steps(store: Store, tables: Iterable[str], batch_id: str) -> Iterator[None]:
    for table in tables:
        columns = [
            {"batch_id": batch_id, "seq": "NULL"}.get(name, name)
            for name in store.db[table].columns_dict
        ]
        last = -1
        while last := store.value(
            f"SELECT max(rowid) FROM (SELECT rowid FROM staged.{table} WHERE rowid > ? ORDER BY rowid LIMIT ?)",
            [start := last, _ROWS_AT_ONCE],
        ):
            store.run(  # With no need to undo it alone, SQLite keeps no journal for the statement.
                f"""INSERT OR ROLLBACK INTO main.{table} SELECT {", ".join(columns)} FROM staged.{table}
                    WHERE rowid > ? AND rowid <= ? ORDER BY rowid ON CONFLICT DO NOTHING""",
                [start, last],
            )
            yield


def list_batches(store: Store) -> list[Batch]:
    return [
        Batch(*row)
        for row in store.rows(
            "SELECT id, source, summary, finished_at, taken_back_at FROM held_batches ORDER BY id"
        )
    ]


def take_back(store: Store, number: int) -> Batch:
    """Stop an import's rows from counting. They stay in the file, and so do votes cast on its pairs."""
    with store.writing():
        batch = next((batch for batch in list_batches(store) if batch.number == number), None)
        if batch is None:
            raise RejudgeError(f"There is no import {number}. `rejudge imports` lists them.")
        if batch.taken_back_at:
            raise RejudgeError(
                f"Import {number} was already taken back. Import its files again to restore it."
            )
        store.run(
            "INSERT INTO take_backs SELECT NULL, uid, ? FROM batches WHERE id = ?",
            [timestamp(), number],
        )
        refresh_derived(store)
    return batch
