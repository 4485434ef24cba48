"""Keeping what an import cannot use yet, without running out of memory."""

import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

from rejudge.db.errors import RejudgeError

T = TypeVar("T")

_MAX_BYTES_IN_MEMORY = 20_000_000


class Spool(Generic[T]):
    """Items in their order. Many go to a temporary file."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY)  # noqa: SIM115
        self._places: list[int] = []

    def close(self) -> None:
        # Closing tries once more to write whatever did not fit on the disk.
        with suppress(OSError):
            self._file.close()

    def add(self, item: T) -> int:
        """Keep an item for later, and return its place."""
        try:
            self._places.append(self._file.seek(0, os.SEEK_END))
            pickle.dump(item, self._file)
            self._file.flush()
        except OSError as error:
            raise RejudgeError(
                f"Cannot write a temporary file: {error.strerror}. Nothing was imported."
            ) from None
        return self._places[-1]

    def get(self, place: int) -> T:
        self._file.seek(place)
        item: T = pickle.load(self._file)
        return item

    def __iter__(self) -> Iterator[T]:
        return map(self.get, self._places)
