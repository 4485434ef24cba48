"""How much a file may hold. Each is far above real use, and keeps a wrong file from exhausting memory."""

from typing import IO

from rejudge.db.errors import RejudgeError

TEXT = 10_000_000
"""Characters in one prompt, answer or other cell."""

LINE = 100_000_000
"""Characters in one line of JSON Lines or of a table."""

WHOLE = 500_000_000
"""Bytes, unpacked, of a file that cannot be streamed: a JSON array, or a zip or Parquet file inside an archive."""

DEPTH = 100
"""Levels of lists and objects in a row."""


ARCHIVES = 4
"""Levels of packing. A .tar.gz is two."""


class TooLarge(RejudgeError):
    """The message says which limit the file is past."""


def read_whole(stream: IO[bytes]) -> bytearray:
    data = bytearray()
    while piece := stream.read(1 << 24):
        data += piece
        if len(data) > WHOLE:
            raise TooLarge(
                f"it is over {WHOLE // 10**6:,} MB and must be read whole. JSON Lines and CSV have no limit"
            )
    return data


def is_too_deep(value: object, allowed: int = DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return False
    return not allowed or any(
        is_too_deep(one, allowed - 1)
        for one in (value.values() if isinstance(value, dict) else value)
    )
