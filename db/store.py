"""Opening a store, and its transactions."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from rejudge.db.errors import StoreError
from rejudge.db.migrations import APPLICATION_ID, known_formats, migrations

LOCK_PATIENCE = 60.0
"""Seconds that a write waits for another process before it gives up."""
LOCK_POLL = 0.002
"""Seconds between tries. SQLite's own waiting backs off to 100 ms, and would miss an import's short pauses."""

PAGE_SIZE = 16384
"""For a new store. Most answers then fit within a page."""

_OLDEST_SQLITE = (3, 37)
_TROUBLE = {
    sqlite3.SQLITE_BUSY: "another program has held its lock for too long. Close that program and try again",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Check that the folder exists and that you may write to it",
    sqlite3.SQLITE_CORRUPT: "it is damaged. Restore a backup, or try `sqlite3 FILE .recover` on a copy",
    sqlite3.SQLITE_FULL: "the disk is full (or the one with the temporary folder). Free space and try again",
    sqlite3.SQLITE_IOERR: "the disk reported an error. Check that it is connected and has free space",
    sqlite3.SQLITE_NOTADB: "it is not a SQLite database, and was left untouched. Name another file with --db",
    sqlite3.SQLITE_READONLY: "it or its folder is read-only. Copy it to a folder that you may write to",
}

Parameters = Sequence[object] | Mapping[str, object]


class Store:
    """One connection to a rejudge database. It belongs to the thread that opened it."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StoreError(f"rejudge needs SQLite 3.37 or newer; this Python has {sqlite3.sqlite_version}.")
        self.path = path
        if path.is_dir():
            raise StoreError(f"{path} is a folder. Name a file with --db, such as {path / 'rejudge.db'}.")
        with self.explained():
            if self._is_blank() and not create:
                raise StoreError(
                    f"There is no store at {path}. Start one with `rejudge import PATH`, name another "
                    "with --db, or look around with `rejudge demo`."
                )
            self.db = self._connect("rwc")
            try:
                self._prepare()
            except BaseException:
                self.db.close()
                raise

    def _connect(self, mode: str) -> Database:
        uri = f"{self.path.absolute().as_uri()}?mode={mode}"
        return Database(sqlite3.connect(uri, uri=True, timeout=LOCK_PATIENCE), execute_plugins=False)

    def _is_blank(self) -> bool:
        """Whether there is nothing here yet. Refuses a database that is not ours to write to."""
        if not self.path.exists():
            return True
        # Closing a writable connection would fold another program's write-ahead log into its file.
        with closing(self._connect("ro" if Path(f"{self.path}-wal").exists() else "rw")) as db, db.atomic():
            owner = db.execute("PRAGMA application_id").fetchone()[0]
            if owner == 0 and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                return True
            if owner != APPLICATION_ID:
                raise StoreError(
                    f"{self.path} is another program's database, and was left untouched. Name another file with --db."
                )
            if {migration.name for migration in migrations.applied(db)} - known_formats():
                raise StoreError(
                    f"{self.path} was written by a newer rejudge, and was left untouched. Upgrade rejudge."
                )
        return False

    def _prepare(self) -> None:
        for pragma in ("foreign_keys = ON", "synchronous = FULL", "cache_size = -65536", f"page_size = {PAGE_SIZE}"):
            self.db.execute(f"PRAGMA {pragma}")
        if migrations.pending(self.db):
            with self.writing():
                migrations.apply(self.db)
        if self.value("PRAGMA journal_mode") != "wal":
            self._when_free("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn SQLite's complaints about the file or the disk into a message. Our own bugs pass through."""
        try:
            yield
        except sqlite3.Error as error:
            trouble = _TROUBLE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if trouble is None:
                raise
            raise StoreError(f"Cannot use the store {self.path}: {trouble}.") from error

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several queries that see one state of the store."""
        with self.explained(), self.db.atomic():
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that is on disk when the block ends. Inside another, it joins that one."""
        if self.db.conn.in_transaction:
            yield
            return
        with self.explained():
            self._when_free("BEGIN IMMEDIATE")
            try:
                yield
                self.db.commit()
            finally:
                self.db.rollback()

    def _when_free(self, statement: str) -> None:
        deadline = time.monotonic() + LOCK_PATIENCE
        self.db.conn.execute("PRAGMA busy_timeout = 0")
        try:
            while True:
                try:
                    self.db.conn.execute(statement)
                    return
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(LOCK_POLL)
        finally:
            self.db.conn.execute(f"PRAGMA busy_timeout = {LOCK_PATIENCE * 1000:.0f}")

    def run(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        with self.explained():
            return self.db.execute(sql, dict(parameters) if isinstance(parameters, Mapping) else parameters)

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        with self.explained():
            return self.run(sql, parameters).fetchall()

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
            for size in (100, 10, 1):  # Many rows a statement is a third faster. Few sizes keep statements cached.
                sql = f"INSERT INTO {table} VALUES {', '.join([marks] * size)} ON CONFLICT DO NOTHING"
                while start + size <= len(rows):
                    self.db.conn.execute(sql, list(chain.from_iterable(rows[start : start + size])))
                    start += size
