"""Connecting to a file, telling whether it is a store, and saying what is wrong with it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlite_utils import Database

from rejudge.db.connection.migrations import APPLICATION_ID, known_formats, migrations
from rejudge.db.errors import StoreError

LOCK_TIMEOUT = 60.0
"""Seconds that a write waits for another process before it gives up."""

_OLDEST_SQLITE = (3, 37)
_TROUBLE = {
    sqlite3.SQLITE_BUSY: "another program has held its lock for too long. Close that program and try again",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Check that the folder exists and that you may write to it",
    sqlite3.SQLITE_CORRUPT: "it is damaged. Restore a backup, or try `sqlite3 FILE .recover | sqlite3 NEW`",
    sqlite3.SQLITE_FULL: "the disk is full (or the one with the temporary folder). Free space and try again",
    sqlite3.SQLITE_IOERR: "the disk reported an error. Check that it is connected and has free space",
    sqlite3.SQLITE_NOTADB: "it is not a SQLite database, and was left untouched. Name another file with --db",
    sqlite3.SQLITE_READONLY: "it or its folder is read-only. Copy it to a folder that you may write to",
}


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    """Turn SQLite's complaints about the file or the disk into a message. Our own bugs pass through."""
    try:
        yield
    except sqlite3.Error as error:
        is_garbled = str(error).startswith(
            "Could not decode"
        )  # Python's own complaint, which has no code.
        trouble = _TROUBLE.get(
            sqlite3.SQLITE_CORRUPT if is_garbled else getattr(error, "sqlite_errorcode", 0) & 0xFF
        )
        if trouble is None:
            raise
        raise StoreError(f"Cannot use the store {path}: {trouble}.") from error


def is_database(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError:
        return False


def is_read_only(path: Path) -> bool:
    return path.exists() and not (
        os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)
    )


def connect(path: Path, how: str = "mode=rwc") -> Database:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StoreError(
            f"rejudge needs SQLite 3.37 or newer; this Python has {sqlite3.sqlite_version}."
        )
    uri = f"{path.absolute().as_uri()}?{how}"
    # No transaction may begin unasked: later writes would join it, and never be committed.
    connection = sqlite3.connect(uri, uri=True, timeout=LOCK_TIMEOUT, isolation_level=None)
    return Database(connection, execute_plugins=False)


def connect_readonly(path: Path) -> Database:
    """A short connection for reading, which leaves the file and its folder as they were."""
    has_log, has_journal = (
        Path(f"{path.resolve()}-{name}").exists() for name in ("wal", "journal")
    )
    if has_log:  # Closing a writable connection would fold another program's log into its file.
        return connect(path, "mode=ro")
    if not is_read_only(
        path
    ):  # A read-only one could neither undo a half-done write nor tidy its own files away.
        return connect(path, "mode=rw")
    return connect(
        path, "mode=ro" if has_journal else "mode=ro&immutable=1"
    )  # Or it would need a new file.


def applied_formats(path: Path) -> set[str] | None:
    """The formats that a store has been through, or None if there is nothing there yet. Refuses what is not ours."""
    if not path.exists():
        return None
    with translate_errors(path), closing(connect_readonly(path)) as db, db.atomic():
        owner = db.execute("PRAGMA application_id").fetchone()[0]
        if owner == 0 and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return None
        if owner != APPLICATION_ID:
            raise StoreError(
                f"{path} is another program's database, not a rejudge store, and was left untouched."
            )
        formats = {migration.name for migration in migrations.applied(db)}
    if formats - known_formats():
        raise StoreError(
            f"{path} was written by a newer rejudge, and was left untouched. Upgrade rejudge."
        )
    return formats
