"""Named locks that hold across processes, and that end with their process however it ends.

A lock is an empty SQLite file beside the store, so it works wherever the store's own locks do.
"""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from rejudge.db.connection.open import error_code, translate_errors
from rejudge.db.ids import text_id


@contextmanager
def try_lock(store: Path, name: str) -> Iterator[bool]:
    """Hold a store's lock of this name during the block if it is free, and say whether it was."""
    path = Path(f"{store.resolve()}-lock-{text_id(name):016x}")
    with translate_errors(store):
        connection = sqlite3.connect(path, timeout=0, isolation_level=None)
    with closing(connection):
        with translate_errors(store):
            is_locked = _lock(connection, path)
        if not is_locked:
            yield False
            return
        # A killed run leaves its file behind, and a colleague must be able to lock it.
        with suppress(OSError):
            shutil.copymode(store, path)
        try:
            yield True
        finally:
            with suppress(OSError):
                path.unlink()


def _lock(connection: sqlite3.Connection, path: Path) -> bool:
    try:
        opened = path.stat().st_ino
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN IMMEDIATE")
        # The last holder may have deleted the file between our opening and our locking it.
        return path.stat().st_ino == opened
    except FileNotFoundError:
        return False
    except sqlite3.OperationalError as error:
        if error_code(error) == sqlite3.SQLITE_BUSY or not path.exists():
            return False
        raise
