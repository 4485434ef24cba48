"""Named locks that hold across processes, and that end with their process however it ends.

A lock is an empty file beside the store. We open it ourselves, since `FileLock` would leave it
behind, and in a sticky folder would refuse one that a colleague has left.
"""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor

from rejudge.db.errors import StoreError
from rejudge.db.ids import text_id


@contextmanager
def try_lock(store: Path, name: str) -> Iterator[bool]:
    """Hold a store's lock of this name during the block if it is free, and say whether it was."""
    path = Path(f"{store.resolve()}-lock-{text_id(name):016x}")
    with ExitStack() as stack:
        try:
            descriptor = stack.enter_context(path.open("ab")).fileno()
            is_locked = lock_descriptor(descriptor, blocking=False) and _is_at(descriptor, path)
        except OSError as error:
            raise StoreError(f"Cannot lock {path}: {error.strerror}.") from error
        if not is_locked:
            yield False
            return
        # A colleague must be able to wait for the file, and to lock one that a killed run leaves.
        with suppress(OSError):
            shutil.copymode(store, path)
        try:
            yield True
        finally:
            with suppress(OSError):
                path.unlink()


def is_any_lock_held(store: Path) -> bool:
    """Say whether some process holds a lock of a store, under any name."""
    for path in glob.glob(f"{glob.escape(str(store.resolve()))}-lock-*"):
        with suppress(OSError), open(path, "r+b") as file:
            if not lock_descriptor(file.fileno(), blocking=False):
                return True
    return False


def _is_at(descriptor: int, path: Path) -> bool:
    """Tell whether an open file is still there. Its last holder may just have deleted it."""
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False
