"""Turning a user's bytes into text. Every file that a user gives is decoded here."""

import io
import json
from pathlib import Path

from rejudge.db.errors import RejudgeError

NOT_UNICODE = "it is not UTF-8 or UTF-16 text. Save the file as UTF-8 (in Excel: CSV UTF-8)"


def open_text(stream: io.BufferedReader) -> io.TextIOWrapper:
    """Read a stream as UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    return io.TextIOWrapper(stream, json.detect_encoding(stream.peek()))


def read_text(path: Path) -> str:
    """Read a whole file, such as a template or a config. Lines end in `\\n`."""
    try:
        with path.open("rb") as stream:
            return open_text(stream).read()
    except OSError as error:
        raise RejudgeError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise RejudgeError(f"Cannot read {path}: {NOT_UNICODE}.") from None
