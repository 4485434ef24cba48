"""Laying out a text as highlighted source. Every character stays; only styles and line breaks are added."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from rejudge.engine.review import PANE_TAG
from rejudge.engine.support import escape_controls, one_line

_FENCE = re.compile(r"\s*(```|~~~)")
_HANGING = re.compile(r" *(?:(?:[-*+•>]|\d{1,3}[.)]) +)?")
_HEADING = re.compile(r"#{1,6} ")
_INLINE = re.compile(
    r"(?P<code>`[^`]+`)|(?P<strong>\*\*[^*]+\*\*)|(?P<marker>^ *(?:[-*+•>]|\d{1,3}[.)])(?= ))"
    rf"|(?P<tag>{PANE_TAG.pattern})"
)
_SYMBOL = re.compile(r"[␀-␟]|<U\+[0-9A-F]{4,6}>")

Span = tuple[int, int, str]


@dataclass(frozen=True, slots=True)
class Passage:
    """Part of what a pane shows, such as one turn of a conversation."""

    text: str
    heading: str = ""
    is_context: bool = False
    """Shown faintly: an earlier turn, or a remark of ours."""


class SourceLine(NamedTuple):
    text: str
    kind: str
    """The style of the whole line: `heading`, `code`, `context`, `rule`, or none."""


class ScreenRow(NamedTuple):
    line: int
    start: int
    end: int
    indent: int


@dataclass(frozen=True, slots=True)
class Layout:
    lines: list[SourceLine]
    rows: list[ScreenRow]
    anchor: int
    """The row at which the last passage starts."""

    @property
    def last_passage(self) -> range:
        """The numbers of its lines, without its heading."""
        first = self.rows[self.anchor].line
        return range(first + (self.lines[first].kind == "rule"), len(self.lines))


def _lines(passage: Passage, width: int) -> Iterator[SourceLine]:
    if passage.heading:
        yield SourceLine(
            set_cell_size(f"── {one_line(passage.heading)} {'─' * width}", width), "rule"
        )
    in_code = False
    for text in escape_controls(passage.text).expandtabs(4).split("\n"):
        is_fence = _FENCE.match(text) is not None and text.count("```") < 2
        in_code ^= is_fence
        kind = "code" if in_code or is_fence else "heading" if _HEADING.match(text) else ""
        yield SourceLine(text, "context" if passage.is_context else kind)


def _wrap(number: int, text: str, width: int) -> Iterator[ScreenRow]:
    """Breaks after spaces where it can. Rich's own wrapping takes a quarter of a second for 100 KB."""
    lead = _HANGING.match(text)
    hanging = min(lead.end() if lead else 0, width // 3)
    start = indent = 0
    while True:
        piece = text[start : start + width - indent]
        if not piece.isascii() and cell_len(piece) > width - indent:
            piece = chop_cells(piece, width - indent)[0] or piece[0]
        end = start + len(piece)
        if end >= len(text):
            yield ScreenRow(number, start, end, indent)
            return
        if text[end] == " ":
            end += 1  # The break stands for this space.
        elif (space := piece.rfind(" ")) > (0 if start else hanging) and cell_len(
            piece[space:]
        ) < 25:
            end = start + space + 1
        yield ScreenRow(number, start, end, indent)
        if end >= len(text):
            return
        start, indent = end, hanging


@lru_cache(32)
def lay_out(passages: tuple[Passage, ...], width: int) -> Layout:
    width = max(width, 4)
    lines: list[SourceLine] = []
    rows: list[ScreenRow] = []
    anchor = 0
    for passage in passages:
        anchor = len(rows)
        for line in _lines(passage, width):
            rows += _wrap(len(lines), line.text, width)
            lines.append(line)
    return Layout(lines, rows, anchor)


@lru_cache(512)
def spans(line: SourceLine) -> list[Span]:
    found = (
        []
        if line.kind
        else [(*match.span(), match.lastgroup or "") for match in _INLINE.finditer(line.text)]
    )
    return found + [(*match.span(), "symbol") for match in _SYMBOL.finditer(line.text)]
