"""Copying a store while it may be in use."""

import os
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from rejudge.db.connection.open import connect_readonly, translate_errors
from rejudge.db.errors import StoreError


def copy_store(source: Path, target: Path) -> None:
    """Write one consistent state of `source` to a new file, which needs no -wal file beside it."""
    with (
        translate_errors(source),
        closing(connect_readonly(source)) as db,
        closing(sqlite3.connect(target)) as copy,
    ):
        db.conn.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def passes_quick_check(path: Path) -> bool:
    with closing(connect_readonly(path)) as db, suppress(sqlite3.DatabaseError):
        return bool(db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
    return False


def back_up(
    store: Path, target: Path | None = None, *, label: str = "backup", in_folder: bool = False
) -> Path:
    """Copy a store to a file that appears whole or not at all, and never replaces another."""
    if target is None or in_folder or target.is_dir():
        stem = (target or store.parent) / f"{store.stem}-{label}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
        names = (Path(f"{stem}{f'-{n}' * (n > 1)}{store.suffix}") for n in count(1))
        target = next(name for name in names if not name.exists())
    if target.exists():
        raise StoreError(
            f"{target} exists already, and will not be overwritten. Name another file."
        )
    draft = target.with_name(f".rejudge-{os.urandom(4).hex()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(store.stat().st_mode & 0o666 | 0o600)
        copy_store(store, draft)
        draft.replace(target)
    except OSError as error:
        raise StoreError(f"Cannot write {target}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
    return target
