"""An open store, and its transactions."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rejudge.db.connection.backup import back_up, copy_store
from rejudge.db.connection.migrations import migrations
from rejudge.db.connection.mounts import is_on_network
from rejudge.db.connection.open import (
    LOCK_TIMEOUT,
    applied_formats,
    connect,
    is_read_only,
    translate_errors,
)
from rejudge.db.errors import StoreError

LOCK_POLL = 0.002
"""Seconds between tries. SQLite's own waiting backs off to 100 ms, and would miss an import's short pauses."""

PAGE_SIZE = 16384
"""For a new store. Most answers then fit within a page."""

Parameters = Sequence[object] | dict[str, Any]


class Store:
    """One connection to a rejudge database. It belongs to the thread that opened it."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        if path.is_dir():
            raise StoreError(
                f"{path} is a folder. Name a file with --db, such as {path / 'rejudge.db'}."
            )
        with self.translate_errors():
            if (formats := applied_formats(path)) is None and not create:
                raise StoreError(
                    f"There is no store at {path}. Start one with `rejudge import PATH`, name another "
                    "with --db, or look around with `rejudge demo`."
                )
            self._resources = ExitStack()
            try:
                if formats and is_read_only(path):
                    self._connect(self._snapshot(), "mode=ro")
                else:
                    self._connect(path)
                    self._prepare(is_new=formats is None)
            except BaseException:
                self.close()
                raise

    def _connect(self, path: Path, how: str = "mode=rwc") -> None:
        self.db = self._resources.enter_context(closing(connect(path, how)))
        self._execute = self.db.conn.execute
        for pragma in (
            "foreign_keys = ON",
            "synchronous = FULL",
            "cache_size = -65536",
            f"page_size = {PAGE_SIZE}",
        ):
            self._execute(f"PRAGMA {pragma}")

    def _snapshot(self) -> Path:
        """Without the right to write, the store could be neither locked against its owner nor upgraded."""
        copy = Path(self._resources.enter_context(TemporaryDirectory(prefix="rejudge-")), "copy.db")
        copy_store(self.path, copy)
        with closing(connect(copy)) as db:
            migrations.apply(db)
        return copy

    def _prepare(self, *, is_new: bool) -> None:
        if migrations.pending(self.db):
            with ExitStack() as on_failure, self.writing():
                if not is_new and migrations.pending(
                    self.db
                ):  # Another process may have got here first.
                    on_failure.callback(back_up(self.path, label="before-upgrade").unlink)
                migrations.apply(self.db)
                on_failure.pop_all()
        mode = "delete" if is_on_network(self.path) else "wal"
        if self.value("PRAGMA journal_mode") != mode:
            self._when_free(f"PRAGMA journal_mode = {mode}")

    def close(self) -> None:
        self._resources.close()

    def translate_errors(self) -> AbstractContextManager[None]:
        return translate_errors(self.path)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several queries that see one state of the store."""
        with self.translate_errors(), self.db.atomic():
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that is on disk when the block ends. Inside another, it joins that one."""
        if self.db.conn.in_transaction:
            yield
            return
        with self.translate_errors():
            self._when_free("BEGIN IMMEDIATE")
            try:
                yield
                self.db.commit()
            finally:
                self.db.rollback()

    def _when_free(self, statement: str) -> None:
        deadline = time.monotonic() + LOCK_TIMEOUT
        self.db.conn.execute("PRAGMA busy_timeout = 0")
        try:
            while True:
                try:
                    self.db.conn.execute(statement)
                    return
                except sqlite3.OperationalError as error:
                    if (
                        error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY
                        or time.monotonic() > deadline
                    ):
                        raise
                    time.sleep(LOCK_POLL)
        finally:
            self.db.conn.execute(f"PRAGMA busy_timeout = {LOCK_TIMEOUT * 1000:.0f}")

    def run(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        try:
            return self._execute(sql, parameters)
        except sqlite3.Error:
            with (
                self.translate_errors()
            ):  # Entered only now, because it costs as much as a small query.
                raise

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        try:
            return self.run(sql, parameters).fetchall()
        except sqlite3.Error:
            with self.translate_errors():
                raise

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, parameters)]

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first value of the first row, or None if there is no row."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def add(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        """Insert whole rows, passing over those whose key is already there."""
        if rows:
            marks = f"({', '.join('?' * len(rows[0]))})"
            start = 0
            for size in (
                100,
                10,
                1,
            ):  # Many rows a statement is a third faster. Few sizes keep statements cached.
                sql = (
                    f"INSERT INTO {table} VALUES {', '.join([marks] * size)} ON CONFLICT DO NOTHING"
                )
                while start + size <= len(rows):
                    self.db.conn.execute(sql, list(chain.from_iterable(rows[start : start + size])))
                    start += size
