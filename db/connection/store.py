"""An open store: its connection, its transactions, and short ways to query and insert."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import astuple

from rejudge.db import ids
from rejudge.db.connection.backup import back_up, copy_store
from rejudge.db.connection.checkpoints import MAX_LOG_BYTES, Checkpointer
from rejudge.db.connection.damage import is_damaged, refuse_zeros
from rejudge.db.connection.migrations import migrations
from rejudge.db.connection.mounts import is_on_network
from rejudge.db.connection.open import (
    LOCK_TIMEOUT,
    applied_formats,
    connect,
    connect_readonly,
    damage_error,
    error_code,
    is_read_only,
    sync_fully,
    translate_errors,
)
from rejudge.db.errors import Option, StoreError
from rejudge.db.tables import Row, RowT, Table

LOCK_POLL = 0.002
"""Seconds between tries for the lock.

SQLite's own waiting backs off to 100 ms, and would miss an import's short pauses.
"""

PAGE_SIZE = 16384
"""Bytes in a page of a new store. Most answers then fit within a page."""

_ROWS_PER_INSERT = (100, 10, 1)
"""Many rows in one statement is a third faster. Using few sizes keeps the statements cached."""

Parameters = Sequence[object] | dict[str, Any]


class Store:
    """One connection to a rejudge database. It belongs to the thread that opened it."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        """Open the store at `path`, and upgrade it if it is of an older format."""
        self.path = path
        if path.is_dir():
            raise StoreError(
                f"{path} is a folder. Name a file with ",
                Option("path"),
                f", such as {path / 'rejudge.db'}.",
            )
        with self.translate_errors():
            formats = applied_formats(path)
            if formats is None and not create:
                raise StoreError(
                    f"There is no store at {path}. Start one with `rejudge import PATH`, "
                    "name another with ",
                    Option("path"),
                    ", or look around with `rejudge demo`.",
                )
            self._resources = ExitStack()
            self._checkpointer: Checkpointer | None = None
            try:
                if formats and is_read_only(path):
                    self._connect(self._make_snapshot(), "mode=ro")
                else:
                    self._connect(path)
                    self._migrate(is_new=formats is None)
                    self._set_journal_mode()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        """Close the connection, and delete the snapshot if there is one."""
        self._resources.close()

    def translate_errors(self) -> AbstractContextManager[None]:
        """Return a context in which SQLite's errors about this file become `StoreError`."""
        return translate_errors(self.path)

    def verify(self, *, with_texts: bool = False) -> None:
        """Raise `StoreError` if the file is damaged. Any thread may call this.

        Texts are most of the file, so by default they are left to `verified_text`.
        """
        if is_damaged(self._file, with_texts=with_texts):
            raise damage_error(self.path)

    @contextmanager
    def verifying(self) -> Iterator[None]:
        """Verify the file on another thread during the block. Damage replaces the block's error."""
        with ThreadPoolExecutor(max_workers=1) as pool:
            verification = pool.submit(self.verify)
            try:
                yield
            finally:
                verification.result()

    def verified_text(self, text_id: int | None, text: str | None) -> str | None:
        """Return the text that a query gave for an id. Raise `StoreError` if any of it is lost."""
        if text_id is None:
            return None
        # Hashing every text would slow exports, and a lost block leaves zeros.
        if text is None or ("\0" in text and ids.text_id(text) != text_id):
            raise damage_error(self.path)
        return text

    def image_reader(self) -> Callable[[int], bytes]:
        """Return what reads an image's bytes by its id, on any thread and after this is closed."""
        return partial(_read_image, self._file)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Make every query in the block see one state of the store."""
        with self.translate_errors(), self.db.atomic():
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Run the block as a transaction that is on disk when it ends.

        Inside another transaction, it joins that one.
        """
        if self.db.conn.in_transaction:
            yield
            return
        with self.translate_errors():
            self._run_when_unlocked("BEGIN IMMEDIATE")
            try:
                yield
                self.db.commit()
            finally:
                self.db.rollback()
        if self._checkpointer:
            self._checkpointer.after_commit()

    @contextmanager
    def without_sync(self) -> Iterator[None]:
        """Let the block's commits return before the disk has them, so a power cut may undo them.

        This makes up for the extra sync with which the log starts again after each checkpoint.
        A rollback journal needs its syncs, and a transaction that is already open keeps them.
        """
        if self._checkpointer is None or self.db.conn.in_transaction:
            yield
            return
        self.run("PRAGMA synchronous = NORMAL")
        try:
            yield
        finally:
            self.run("PRAGMA synchronous = FULL")

    @contextmanager
    def without_foreign_keys(self) -> Iterator[None]:
        """Leave foreign keys unchecked during the block, which must be outside any transaction."""
        self.run("PRAGMA foreign_keys = OFF")
        try:
            yield
        finally:
            self.run("PRAGMA foreign_keys = ON")

    def check_writable(self) -> None:
        """Raise `StoreError` now if a write would, such as before paying for something to store."""
        with self.writing():
            self.run("DELETE FROM failures WHERE false")

    def enlarge_cache(self) -> None:
        """Keep up to 200 MB of pages, for work that looks up rows all over a large store."""
        self.run("PRAGMA main.cache_size = -200000")

    def shrink(self) -> None:
        """Rewrite the file without its free pages, if it has any."""
        if not self.value("PRAGMA freelist_count"):
            return
        self.run("VACUUM")
        if self._checkpointer:
            self._checkpointer.checkpoint(wait=True)

    def purge(self) -> None:
        """Rewrite the file and empty its log, so that neither has anything that was deleted."""
        self.run("VACUUM")
        deadline = time.monotonic() + LOCK_TIMEOUT
        # SQLite waits for readers and writers, but not for another checkpoint.
        while self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                raise StoreError(f"Another program is still reading {self.path}. Close it.")
            time.sleep(LOCK_POLL)

    def run(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        """Run one statement, and return its cursor."""
        try:
            return self._execute(sql, parameters)
        except sqlite3.Error:
            # The context is entered only now, because it costs as much as a small query.
            with self.translate_errors():
                raise

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """Return every row of a query."""
        try:
            return self.run(sql, parameters).fetchall()
        except sqlite3.Error:
            with self.translate_errors():
                raise

    def row(self, sql: str, parameters: Parameters = ()) -> Any:
        """Return the first row of a query, or None if there is no row."""
        rows = self.rows(sql, parameters)
        return rows[0] if rows else None

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """Return the first value of every row of a query."""
        return [row[0] for row in self.rows(sql, parameters)]

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """Return the first value of the first row of a query, or None if there is no row."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def select(
        self, row_class: type[RowT], clauses: str, parameters: Parameters = ()
    ) -> list[RowT]:
        """Return complete rows of one table. `clauses` is the query from `FROM` on."""
        sql = f"SELECT {row_class.table.column_list()} {clauses}"
        return [row_class(*values) for values in self.rows(sql, parameters)]

    def insert(self, *rows: Row, schema: str | None = None) -> None:
        """Insert rows of one table, passing over those whose key is already there."""
        if rows:
            packed = [astuple(row) for row in rows]
            refuse_zeros(rows[0].table.name, chain.from_iterable(packed))
            self.insert_packed(rows[0].table, packed, schema=schema)

    def insert_packed(
        self, table: Table, rows: Sequence[tuple[object, ...]], *, schema: str | None = None
    ) -> None:
        """Insert rows that have been packed into tuples, in the order of `table.columns`."""
        # With no schema named, a temporary copy of the table is written to if there is one.
        target = f"{schema}.{table.name}" if schema else table.name
        placeholders = ["?"] * len(table.columns)
        if len(rows) >= _ROWS_PER_INSERT[0]:
            placeholders, rows = _without_null_columns(rows)
        row_sql = f"({', '.join(placeholders)})"
        start = 0
        for size in _ROWS_PER_INSERT:
            if start + size > len(rows):
                continue
            sql = f"""
                INSERT INTO {target} ({table.column_list()})
                VALUES {", ".join([row_sql] * size)}
                ON CONFLICT DO NOTHING
            """
            while start + size <= len(rows):
                values = list(chain.from_iterable(rows[start : start + size]))
                self._execute(sql, values)
                start += size

    def _connect(self, path: Path, uri_options: str = "mode=rwc") -> None:
        self._file = path.absolute()
        self.db = self._resources.enter_context(closing(connect(path, uri_options)))
        self._execute = self.db.conn.execute
        self._execute("PRAGMA foreign_keys = ON")
        sync_fully(self.db)
        self._execute("PRAGMA wal_autocheckpoint = 0")
        self._execute(f"PRAGMA journal_size_limit = {MAX_LOG_BYTES}")
        self._execute("PRAGMA cache_size = -65536")
        self._execute(f"PRAGMA page_size = {PAGE_SIZE}")

    def _make_snapshot(self) -> Path:
        """Copy a read-only store to a temporary file in the present format, and return its path.

        Without the right to write, the store could be neither locked against its owner nor
        upgraded.
        """
        folder = self._resources.enter_context(TemporaryDirectory(prefix="rejudge-"))
        snapshot = Path(folder, "copy.db")
        copy_store(self.path, snapshot)
        with closing(connect(snapshot)) as db:
            if migrations.pending(db) and is_damaged(snapshot, with_texts=True):
                raise damage_error(self.path)
            migrations.apply(db)
        return snapshot

    def _migrate(self, *, is_new: bool) -> None:
        """Apply any pending migrations, and keep a backup of a store that they change."""
        if not migrations.pending(self.db):
            return
        if not is_new:
            # An upgrade would copy damaged rows into tables that look sound.
            self.verify(with_texts=True)
        with ExitStack() as on_failure, self.without_foreign_keys(), self.writing():
            # Another process may have upgraded the store while this one waited for the lock.
            if not is_new and migrations.pending(self.db):
                backup = back_up(self.path, label="before-upgrade")
                on_failure.callback(backup.unlink)
            migrations.apply(self.db)
            on_failure.pop_all()

    def _set_journal_mode(self) -> None:
        mode = "delete" if is_on_network(self.path) else "wal"
        if self.value("PRAGMA journal_mode") != mode:
            self._run_when_unlocked(f"PRAGMA journal_mode = {mode}")
        if mode == "wal":
            self._checkpointer = self._resources.enter_context(closing(Checkpointer(self.path)))

    def _run_when_unlocked(self, statement: str) -> None:
        """Run a statement that needs the write lock, trying often until `LOCK_TIMEOUT` passes."""
        deadline = time.monotonic() + LOCK_TIMEOUT
        with self._without_waiting():
            while True:
                try:
                    self._execute(statement)
                    return
                except sqlite3.OperationalError as error:
                    is_busy = error_code(error) == sqlite3.SQLITE_BUSY
                    if not is_busy or time.monotonic() > deadline:
                        raise
                    time.sleep(LOCK_POLL)

    @contextmanager
    def _without_waiting(self) -> Iterator[None]:
        """Turn off SQLite's own waiting for locks during the block."""
        self._execute("PRAGMA busy_timeout = 0")
        try:
            yield
        finally:
            self._execute(f"PRAGMA busy_timeout = {LOCK_TIMEOUT * 1000:.0f}")


def _read_image(path: Path, image_id: int) -> bytes:
    with translate_errors(path), closing(connect_readonly(path)) as db:
        row = db.execute("SELECT bytes FROM attachments WHERE id = ?", [image_id]).fetchone()
    if row is None or ids.bytes_id(row[0]) != image_id:
        raise damage_error(path)
    return bytes(row[0])


def _without_null_columns(
    rows: Sequence[tuple[object, ...]],
) -> tuple[list[str], list[tuple[object, ...]]]:
    """Return the SQL for each column's value, and the rows without the columns that are all NULL.

    Python takes several times as long to bind None as to bind a number.
    """
    placeholders = []
    filled_columns = []
    for column in zip(*rows, strict=True):
        if column[0] is None and column.count(None) == len(rows):
            placeholders.append("NULL")
        else:
            placeholders.append("?")
            filled_columns.append(column)
    return placeholders, list(zip(*filled_columns, strict=True))
