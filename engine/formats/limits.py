"""Limits on how much a file may hold.

Each is far above real use, and keeps a wrong file from exhausting memory.
"""

from typing import IO

from rejudge.db.errors import RejudgeError

MAX_TEXT_LENGTH = 10_000_000
"""Characters in one prompt, answer or other cell."""

MAX_LINE_LENGTH = 100_000_000
"""Characters in one line of JSON Lines or of a table."""

MAX_UNSTREAMED_BYTES = 500_000_000
"""Unpacked bytes in a file that cannot be streamed.

That is a JSON array, or a zip or Parquet file inside an archive.
"""

MAX_DEPTH = 100
"""Levels of lists and objects in a row."""

MAX_ARCHIVE_DEPTH = 4
"""Levels of packing. A .tar.gz is two."""

_CHUNK_SIZE = 16 * 1024 * 1024


class TooLarge(RejudgeError):
    """A file is past one of the limits. The message says which."""


def read_all(stream: IO[bytes]) -> bytearray:
    """Read a stream to its end, or raise `TooLarge` as soon as it passes the limit."""
    data = bytearray()
    while chunk := stream.read(_CHUNK_SIZE):
        data += chunk
        if len(data) > MAX_UNSTREAMED_BYTES:
            raise TooLarge(
                f"it is over {MAX_UNSTREAMED_BYTES // 10**6:,} MB and must be read whole. "
                "JSON Lines and CSV have no limit"
            )
    return data


def is_too_deep(value: object, allowed: int = MAX_DEPTH) -> bool:
    """Return whether a value has more than `allowed` levels of lists and objects."""
    if not isinstance(value, dict | list):
        return False
    if allowed == 0:
        return True
    children = value.values() if isinstance(value, dict) else value
    return any(is_too_deep(child, allowed - 1) for child in children)
