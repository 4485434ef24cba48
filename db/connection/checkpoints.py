"""Moving commits from the write-ahead log into the store's file, so that the file alone is whole.

These are the only checkpoints while a store is open. SQLite's automatic ones are turned off, since
before 3.51.3 one that starts as another connection resets the log can lose commits.
"""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Thread
from weakref import WeakMethod

from rejudge.db.connection.open import connect, sync_fully

INTERVAL = 1.0
"""Seconds between checkpoints."""

MAX_LOG_BYTES = 16 * 2**20
"""The size past which a writer waits for a checkpoint, so that the log can start again."""


class Checkpointer:
    """Checkpoints one store on a thread of its own, whichever process has written to it.

    It never takes the write lock, and waits for nobody. What a reader holds back, it tries again.
    """

    def __init__(self, path: Path) -> None:
        self._log = Path(f"{path.resolve()}-wal")
        self._reader = connect(path, "mode=rw", timeout=0, any_thread=True)
        self._copier = connect(path, "mode=rw", timeout=0, any_thread=True)
        self._has_written = False
        self._lock = Lock()
        self._closed = Event()
        # With a weak reference, a store that is dropped without being closed still ends.
        arguments = (WeakMethod(self.checkpoint), self._closed)
        Thread(target=_repeat, args=arguments, name="checkpoints", daemon=True).start()

    def checkpoint(self, *, wait: bool = False) -> None:
        """Copy what the readers allow into the file. If that is being done, `wait` or leave it."""
        if self._lock.acquire(blocking=wait):
            try:
                self._copy_log()
            finally:
                self._lock.release()

    def after_commit(self) -> None:
        """Checkpoint now if the log is long. The thread never catches up with a busy writer."""
        self._has_written = True
        if self._log_bytes() > MAX_LOG_BYTES:
            self.checkpoint()

    def close(self) -> None:
        """Stop. A writer checkpoints first, which SQLite does only for the last connection."""
        with self._lock:
            if self._has_written:
                self._copy_log()
            self._closed.set()
            self._reader.close()
            self._copier.close()

    def _copy_log(self) -> None:
        if self._closed.is_set() or not self._log_bytes():
            return
        # After a failure, such as a full disk, the commits are still safe in the log.
        with suppress(sqlite3.Error), self._reader.atomic():
            # An open read rules the race out. If it uses the log, nobody can reset the log. If it
            # uses only the file, no checkpoint can write to the file or record any progress.
            self._reader.execute("PRAGMA user_version").fetchall()
            sync_fully(self._copier)
            self._copier.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def _log_bytes(self) -> int:
        try:
            return self._log.stat().st_size
        except OSError:
            return 0


def _repeat(method: WeakMethod[Callable[[], None]], closed: Event) -> None:
    while not closed.wait(INTERVAL):
        checkpoint = method()
        if checkpoint is None:
            return
        checkpoint()
        del checkpoint
