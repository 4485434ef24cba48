"""Small helpers for text that people read."""

import json
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

# Controls other than tab and newline, direction controls, zero-width spaces, line separators and
# surrogates. Joiners stay, because scripts and emoji need them.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069"
    "\ud800-\udfff\ufeff\U000e0000-\U000e007f]"
)
_CONTROL_PICTURES = 0x2400
"""Where Unicode's symbols for the 32 ASCII controls start."""
SURROGATE = re.compile("[\ud800-\udfff]")
_THINKING = re.compile(
    r"\s*<think>(?P<think>.*?)(</think>|\Z)"
    r"|\s*<thinking>(?P<thinking>.*?)</thinking>"
    # Some servers send only the closing tag. In a sentence or in quotes, it is being talked about.
    r"|(?P<untagged>((?!<think>).)*?)(</think>(?=\n)|(?<![^\W\d] )</think>(?![`'\"*,.)]))",
    re.DOTALL,
)


def _symbol(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code < 0x20:
        return chr(_CONTROL_PICTURES + code)
    return f"<U+{code:04X}>"


def escape_controls(text: str) -> str:
    """Replace each character that would hide, or steer a terminal, with a visible symbol."""
    return _HIDDEN.sub(_symbol, text)


def one_line(text: str) -> str:
    """Escape controls, newlines and tabs, for a name or a table cell."""
    return escape_controls(text).replace("\n", "␊").replace("\t", "␉")


def replace_surrogates(value: Any) -> Any:
    """Return parsed JSON with U+FFFD for each half of an emoji, which SQLite could not hold."""
    source = json.dumps(value, ensure_ascii=False)
    return json.loads(SURROGATE.sub("\ufffd", source))


def normalize_name(name: str) -> str:
    """Strip a name of its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def pluralize(count: int, noun: str) -> str:
    """Return a count with its noun, such as `1 vote` or `1,200 votes`."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def shorten(text: str, width: int, tail: int = 0) -> str:
    """Return a text on one line of at most `width` characters, which keeps its last `tail`."""
    text = one_line(" ".join(text.split()))
    if len(text) <= width:
        return text
    return f"{text[: width - tail - 1]}…{text[len(text) - tail :]}"


def join_truncated(names: Sequence[str], most: int = 5) -> str:
    """List at most `most` names, and say how many more there are."""
    shown = ", ".join(names[:most])
    if len(names) <= most:
        return shown
    return f"{shown} and {len(names) - most:,} more"


def unknown_name_message(kind: str, name: str, known: Sequence[str]) -> str:
    """Say that the store has no such name, and suggest those that it has."""
    similar = get_close_matches(name, known, n=3)
    if similar:
        return f"There is no {kind} '{name}'. Did you mean {' or '.join(similar)}?"
    return f"There is no {kind} '{name}'. The store has {join_truncated(known, 12) or 'none'}."


def format_cost(dollars: float) -> str:
    """Write an amount of US dollars, with more decimals the smaller it is."""
    if 0 < dollars < 0.0001:
        return f"${dollars:.6f}"
    return f"${dollars:,.2f}" if dollars >= 1 else f"${dollars:.4f}"


def split_thinking(text: str) -> tuple[str, str]:
    """Return the thinking that a model's text opens with, and the rest as it is."""
    match = _THINKING.match(text) if "think" in text else None
    if match is None:
        return "", text
    thinking = match["think"] or match["thinking"] or match["untagged"] or ""
    return thinking.strip(), text[match.end() :]


def without_thinking(text: str) -> str:
    """Remove the thinking that a model's text opens with."""
    return split_thinking(text)[1]
