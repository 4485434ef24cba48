"""Settings from the environment."""

import io
import json
import os
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values, find_dotenv

from rejudge.db.errors import RejudgeError


def environment() -> Mapping[str, str]:
    """The process's variables, over those of a `.env` file here or above."""
    text = ""
    if path := find_dotenv(usecwd=True):
        try:
            data = Path(path).read_bytes()
            text = data.decode(json.detect_encoding(data))
        except (OSError, UnicodeError):
            raise RejudgeError(
                f"Cannot read {path}. It must be readable, and in UTF-8 or UTF-16."
            ) from None
    return {
        name: value
        for name, value in {**dotenv_values(stream=io.StringIO(text)), **os.environ}.items()
        if value
    }
