"""Reads settings from environment variables and from a `.env` file."""

import io
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from dotenv import dotenv_values, find_dotenv

from rejudge.engine.support.encoding import read_text

_ALTERNATIVES = (
    ("OPENAI_API_BASE", "OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT"),
    ("OPENAI_API_KEYS", "OPENAI_API_KEY"),
    ("OPENAI_ORGANIZATION_IDS", "OPENAI_ORG_ID"),
    ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
)
"""Each group is several names for one setting."""
_LOCK = threading.Lock()
"""Held while variables are hidden. Another thread's run would otherwise fall back to OpenAI."""


def read_environment() -> Mapping[str, str]:
    """Return the variables that are not empty.

    A setting that the process has, under any of its names, takes precedence over that of a `.env`
    file in this folder or above it.
    """
    path = find_dotenv(usecwd=True)
    text = read_text(Path(path)) if path else ""
    in_file = dotenv_values(stream=io.StringIO(text))
    in_process = _process_variables()
    for names in _ALTERNATIVES:
        if any(in_process.get(name) for name in names):
            in_file |= dict.fromkeys(names)
    variables = {**in_file, **in_process}
    return {name: value for name, value in variables.items() if value}


def describe_variable(name: str) -> str:
    """Name a variable that is set, and say where."""
    place = "the environment" if name in _process_variables() else find_dotenv(usecwd=True)
    return f"{name} in {place}"


@contextmanager
def openai_variables_hidden() -> Iterator[None]:
    """Hide the environment's key, organisation and headers, which the library sends anywhere."""
    with _LOCK:
        names = [name for name in os.environ if name.startswith(("OPENAI_", "AZURE_OPENAI_"))]
        hidden = {name: os.environ.pop(name) for name in names}
        try:
            yield
        finally:
            os.environ.update(hidden)


def _process_variables() -> dict[str, str]:
    with _LOCK:
        return dict(os.environ)
