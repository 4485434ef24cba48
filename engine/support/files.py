"""Writing a file whole or not at all, and never over a store."""

import gzip
import io
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from rejudge.db.connection.open import is_database
from rejudge.db.errors import RejudgeError
from rejudge.engine.support.text import escape_controls

_STORE_SUFFIXES = ("", "-wal", "-shm", "-journal")


class _EscapingStream(io.StringIO):
    """A stream that passes text on with its control characters escaped."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(escape_controls(text))


def escaping_on_terminal(stream: TextIO) -> TextIO:
    """Return a stream for data. A terminal gets it escaped, and a file or a pipe exactly."""
    return _EscapingStream(stream) if stream.isatty() else stream


def is_part_of_store(path: Path, store: Path) -> bool:
    """Say whether `path` is the store, a link to it, or a file that SQLite keeps beside it."""
    store_files = [Path(f"{store.resolve()}{suffix}") for suffix in _STORE_SUFFIXES]
    if path.resolve() in store_files:
        return True
    return path.exists() and store.exists() and path.samefile(store)


def extension(path: Path) -> str:
    """Return the part of a file's name that says its format: `csv` for `votes.CSV.gz`."""
    unpacked_name = path.name.lower().removesuffix(".gz")
    return Path(unpacked_name).suffix.lstrip(".")


@contextmanager
def atomic_write(path: Path, *, store: Path) -> Iterator[TextIO]:
    """Open a UTF-8 stream whose contents replace `path` if the block ends without an error.

    A name that ends in `.gz` is compressed.
    """
    try:
        if is_part_of_store(path, store) or is_database(path):
            raise RejudgeError(
                f"{path} is a store, and will not be overwritten. Give another name."
            )
        if path.exists() and not path.is_file():
            # A pipe or a device cannot be replaced, only written to.
            with path.open("w", encoding="utf-8", newline="") as device:
                yield escaping_on_terminal(device)
        else:
            with _replace_through_draft(path) as stream:
                yield stream
    except OSError as error:
        raise RejudgeError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def _replace_through_draft(path: Path) -> Iterator[TextIO]:
    """Write a hidden file beside `path`, and rename it once all of it is on the disk."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".rejudge-{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb", buffering=1 << 20) as raw:
            compressor = None
            if path.suffix.lower() == ".gz":
                compressor = gzip.GzipFile(path.stem, "wb", fileobj=raw)
            stream = io.TextIOWrapper(compressor or raw, encoding="utf-8", newline="")
            yield stream
            # Detaching flushes the text, and leaves the file open to be synced.
            stream.detach()
            if compressor:
                compressor.close()
            raw.flush()
            os.fsync(raw.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
