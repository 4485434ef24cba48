"""Small helpers for text that people read."""

import json
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

# Controls other than tab and newline, direction controls, zero-width spaces, line separators and surrogates.
# Joiners stay: scripts and emoji need them.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e007f]"
)
SURROGATE = re.compile("[\ud800-\udfff]")


def _symbol(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else f"<U+{code:04X}>"


def escape_controls(text: str) -> str:
    """Text in which every character that would hide, or steer a terminal, is a symbol instead."""
    return _HIDDEN.sub(_symbol, text)


def one_line(text: str) -> str:
    """`visible`, for a name or a table cell."""
    return escape_controls(text).replace("\n", "␊").replace("\t", "␉")


def replace_surrogates(value: Any) -> Any:
    """Parsed JSON with U+FFFD in place of each half of an emoji, which SQLite could not hold."""
    return json.loads(SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))


def normalize_name(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def pluralize(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def join_truncated(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def unknown_name_message(kind: str, name: str, known: Sequence[str]) -> str:
    """The message for a name that the store does not have."""
    if close := get_close_matches(name, known, 3):
        return f"There is no {kind} '{name}'. Did you mean {' or '.join(close)}?"
    return f"There is no {kind} '{name}'. The store has {join_truncated(known, 12) or 'none'}."
