"""Reads settings from environment variables and from a `.env` file."""

import io
import os
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values, find_dotenv

from rejudge.engine.support.encoding import read_text


def read_environment() -> Mapping[str, str]:
    """Return the variables that are not empty.

    The process's own take precedence over those of a `.env` file in this folder or above it.
    """
    path = find_dotenv(usecwd=True)
    text = read_text(Path(path)) if path else ""
    variables = {**dotenv_values(stream=io.StringIO(text)), **os.environ}
    return {name: value for name, value in variables.items() if value}
