"""The counts that are stored beside an answer, so that statistics never read texts."""

import re
from typing import NamedTuple

# Each pattern starts with a literal, which lets the regex engine skip ahead: twice as fast as ^ with MULTILINE.
_HEADING = re.compile(r"\n#{1,6}[ \t]")
_LIST_ITEM = re.compile(r"\n[ \t]*(?:[-*+]|\d+\.)[ \t]")
_BOLD = re.compile(r"\*\*[^*\n]+\*\*|__[^_\n]+__")
_ANY_LIST = re.compile(r"\n[ \t]*+(?:[*\-•]|\d++[.)]|[A-Za-z][.)]\s)[^\w\n]*+\w")


class Measures(NamedTuple):
    chars: int
    headings: int
    list_items: int
    bold: int
    has_list: bool
    """By AlpacaEval's looser rule, under which a line that starts with `**Bold**` counts."""


def measure(text: str) -> Measures:
    lines = "\n" + text
    prose = "".join(lines.split("```")[::2]) if "`" in text else lines
    return Measures(
        len(text),
        len(_HEADING.findall(prose)) if "#" in prose else 0,
        len(_LIST_ITEM.findall(prose)),
        len(_BOLD.findall(prose)) if "*" in prose or "_" in prose else 0,
        _ANY_LIST.search(lines) is not None,
    )
