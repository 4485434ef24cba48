"""Limits on how much a file may hold.

Each is far above real use, and keeps a wrong file from exhausting memory.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import IO, Any, AnyStr, TextIO

from rejudge.db.errors import RejudgeError

MAX_TEXT_LENGTH = 10_000_000
"""Characters in one prompt, answer or other cell."""

MAX_LIST_LENGTH = 100_000
"""Items in a list in a cell that a format reads."""

MAX_LINE_LENGTH = 100_000_000
"""Characters in one line of JSON Lines or of a table."""

MAX_UNSTREAMED_BYTES = 500_000_000
"""Unpacked bytes in a file that cannot be streamed.

That is a JSON array, or a zip or Parquet file inside an archive.
"""

MAX_CELL_LENGTH = 32_767
"""Characters in a cell of a workbook. Excel counts them in UTF-16 units."""

MAX_DEPTH = 100
"""Levels of lists and objects in a row."""

MAX_ARCHIVE_DEPTH = 4
"""Levels of packing. A .tar.gz is two."""

_CONTAINERS = (dict, list)
_CHUNK_SIZE = 1 << 20


class TooLarge(RejudgeError):
    """A file is past one of the limits. The message says which."""


def read_lines(text: TextIO) -> Iterator[str]:
    """Yield each line with its ending, and refuse one that is over the limit."""
    for number in count(1):
        line = text.readline(MAX_LINE_LENGTH + 1)
        if not line:
            return
        if len(line) > MAX_LINE_LENGTH:
            raise TooLarge(
                f"line {number} has over {MAX_LINE_LENGTH:,} characters, which is the limit"
            )
        yield line


def read_chunks(stream: IO[AnyStr]) -> Iterator[AnyStr]:
    """Yield the rest of a stream that is needed whole, and refuse it once it is over the limit."""
    size = 0
    while chunk := stream.read(_CHUNK_SIZE):
        size += len(chunk)
        if size > MAX_UNSTREAMED_BYTES:
            raise TooLarge(
                f"it is over {MAX_UNSTREAMED_BYTES // 10**6:,} MB and must be read whole. "
                "JSON Lines and CSV have no limit"
            )
        yield chunk


def is_too_deep(value: object) -> bool:
    """Return whether a value has more than `MAX_DEPTH` levels of lists and objects."""
    level: list[Any] = [value] if isinstance(value, _CONTAINERS) else []
    for _ in range(MAX_DEPTH):
        if not level:
            return False
        filled = filter(None, level)
        children = chain.from_iterable(map(_children, filled))
        level = [child for child in children if isinstance(child, _CONTAINERS)]
    return bool(level)


def _children(container: dict[str, object] | list[object]) -> Iterable[object]:
    return container.values() if isinstance(container, dict) else container
