"""Changing the words in a text that may be JSON, so that it stays JSON."""

import json
import re
from collections.abc import Callable

_STRING_OR_NUMBER = re.compile(r'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*')


def change_words(text: str, change: Callable[[str], str]) -> str:
    """Apply a change to a text, or to each string and number of it if it is JSON, at any depth.

    What does not change keeps its spelling, and a number that does becomes a string.
    """
    if not _is_json(text):
        return change(text)

    def change_token(token: re.Match[str]) -> str:
        words = json.loads(token[0], strict=False) if token[0].startswith('"') else token[0]
        changed = change_words(words, change)
        if changed == words:
            return token[0]
        # Half of a surrogate pair can only be written as an escape.
        return json.dumps(changed, ensure_ascii=False).encode(errors="backslashreplace").decode()

    return _STRING_OR_NUMBER.sub(change_token, text)


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True
