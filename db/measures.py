"""The counts that are stored beside an answer, so that statistics never read texts."""

import re
from typing import NamedTuple

# Each pattern starts with a literal, which lets the regex engine skip ahead. That is twice as
# fast as ^ with MULTILINE.
_HEADING = re.compile(r"\n#{1,6}[ \t]")
_LIST_ITEM = re.compile(r"\n[ \t]*(?:[-*+]|\d+\.)[ \t]")
_BOLD = re.compile(r"\*\*[^*\n]+\*\*|__[^_\n]+__")
_ANY_LIST = re.compile(r"\n[ \t]*+(?:[*\-•]|\d++[.)]|[A-Za-z][.)]\s)[^\w\n]*+\w")


class Measures(NamedTuple):
    """The length of a text, and its Markdown outside code blocks."""

    chars: int
    headings: int
    list_items: int
    bold: int
    has_list: bool
    """By AlpacaEval's looser rule, under which a line that starts with `**Bold**` counts."""


def measure(text: str) -> Measures:
    """Count a text's characters and Markdown."""
    lines = "\n" + text
    # Looking for one character first is much quicker than a pattern that finds nothing.
    prose = _without_code_blocks(lines) if "`" in text else lines
    headings = len(_HEADING.findall(prose)) if "#" in prose else 0
    bold = len(_BOLD.findall(prose)) if "*" in prose or "_" in prose else 0
    list_items = len(_LIST_ITEM.findall(prose))
    has_list = _ANY_LIST.search(lines) is not None
    return Measures(len(text), headings, list_items, bold, has_list)


def _without_code_blocks(text: str) -> str:
    outside_fences = text.split("```")[::2]
    return "".join(outside_fences)
