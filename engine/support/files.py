"""Writing a file whole or not at all."""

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

_STORE_SUFFIXES = ("", "-wal", "-shm", "-journal")


def is_part_of_store(path: Path, store: Path) -> bool:
    parts = [Path(f"{store.resolve()}{suffix}") for suffix in _STORE_SUFFIXES]
    return path.resolve() in parts or (path.exists() and store.exists() and path.samefile(store))


def extension(path: Path) -> str:
    """The part of a file's name that says its format: `csv` for `votes.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix.lstrip(".")


@contextmanager
def atomic_write(path: Path, *, store: Path) -> Iterator[TextIO]:
    """A UTF-8 stream whose contents take the place of `path` once the block has ended without an error."""
    try:
        if is_part_of_store(path, store) or is_database(path):
            raise RejudgeError(
                f"{path} is a store, and will not be overwritten. Give -o another name."
            )
        if (
            path.exists() and not path.is_file()
        ):  # A pipe or a device cannot be replaced, only written to.
            with path.open("w", encoding="utf-8", newline="") as direct:
                yield direct
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".rejudge-{secrets.token_hex(4)}.part")
        try:
            with draft.open("xb") as raw:
                packed = (
                    gzip.GzipFile(path.stem, "wb", fileobj=raw)
                    if path.suffix.lower() == ".gz"
                    else None
                )
                stream = io.TextIOWrapper(packed or raw, encoding="utf-8", newline="")
                yield stream
                stream.detach()
                if packed:
                    packed.close()
                raw.flush()
                os.fsync(raw.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RejudgeError(f"Cannot write {path}: {error.strerror or error}.") from error
