"""Lays a text out as highlighted Markdown source.

Every character stays; only styles and line breaks are added. A *line* is a line of the text, and a
*row* is the part of a line that fits across the screen.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from rejudge.engine.review import PANE_TAG
from rejudge.engine.support import escape_controls, one_line

MIN_WIDTH = 4
_MAX_UNBROKEN_WORD = 25
"""A word that takes this many cells at the end of a row is broken there, not moved to the next."""

_FENCE = re.compile(r"\s*(```|~~~)")
_LIST_PREFIX = re.compile(r" *(?:(?:[-*+•>]|\d{1,3}[.)]) +)?")
_HEADING = re.compile(r"#{1,6} ")
_INLINE = re.compile(
    r"(?P<code>`[^`]+`)"
    r"|(?P<strong>\*\*[^*]+\*\*)"
    r"|(?P<marker>^ *(?:[-*+•>]|\d{1,3}[.)])(?= ))"
    rf"|(?P<tag>{PANE_TAG.pattern})"
)
_ESCAPED_CONTROL = re.compile(r"[␀-␟]|<U\+[0-9A-F]{4,6}>")


@dataclass(frozen=True, slots=True)
class Passage:
    """Part of what a pane shows, such as one turn of a conversation."""

    text: str
    heading: str = ""
    is_context: bool = False
    """Whether it is shown faintly, as an earlier turn or a remark of ours is."""


class SourceLine(NamedTuple):
    text: str
    kind: str
    """The style of the entire line: `heading`, `code`, `context`, `rule`, or none."""


class ScreenRow(NamedTuple):
    """The characters of a line that go on one row, after `indent` spaces."""

    line: int
    start: int
    end: int
    indent: int


class TextRange(NamedTuple):
    """Some characters of one line."""

    line: int
    start: int
    end: int


class StyledSpan(NamedTuple):
    """Some characters of a line, with the kind of style that they get."""

    start: int
    end: int
    kind: str


@dataclass(frozen=True, slots=True)
class Layout:
    lines: list[SourceLine]
    rows: list[ScreenRow]
    last_passage_row: int
    """The row at which the last passage starts."""

    @property
    def last_passage_lines(self) -> range:
        """The numbers of the last passage's lines, without its heading."""
        first = self.rows[self.last_passage_row].line
        if self.lines[first].kind == "rule":
            first += 1
        return range(first, len(self.lines))

    def row_of(self, line: int, character: int) -> int:
        """Return the row that shows a character of a line."""
        return bisect_right(self.rows, (line, character), key=lambda row: (row.line, row.start)) - 1


@lru_cache(32)
def lay_out(passages: tuple[Passage, ...], width: int) -> Layout:
    """Split passages into lines, and wrap those into rows of this width."""
    width = max(width, MIN_WIDTH)
    lines: list[SourceLine] = []
    rows: list[ScreenRow] = []
    last_passage_row = 0
    for passage in passages:
        last_passage_row = len(rows)
        for line in _split_lines(passage, width):
            rows += _wrap(len(lines), line.text, width)
            lines.append(line)
    return Layout(lines, rows, last_passage_row)


@lru_cache(512)
def syntax_spans(line: SourceLine) -> list[StyledSpan]:
    """Return a line's inline Markdown, and the symbols that stand for control characters."""
    spans = []
    if not line.kind:
        for match in _INLINE.finditer(line.text):
            spans.append(StyledSpan(match.start(), match.end(), match.lastgroup or ""))
    for match in _ESCAPED_CONTROL.finditer(line.text):
        spans.append(StyledSpan(match.start(), match.end(), "symbol"))
    return spans


def _split_lines(passage: Passage, width: int) -> Iterator[SourceLine]:
    if passage.heading:
        rule = f"── {one_line(passage.heading)} {'─' * width}"
        yield SourceLine(set_cell_size(rule, width), "rule")

    in_code_block = False
    for text in escape_controls(passage.text).expandtabs(4).split("\n"):
        is_fence = _FENCE.match(text) is not None and text.count("```") < 2
        if is_fence:
            in_code_block = not in_code_block

        if passage.is_context:
            kind = "context"
        elif in_code_block or is_fence:
            kind = "code"
        elif _HEADING.match(text):
            kind = "heading"
        else:
            kind = ""
        yield SourceLine(text, kind)


def _wrap(line_number: int, text: str, width: int) -> Iterator[ScreenRow]:
    """Break a line into rows, after spaces where it can. A list item's later rows are indented.

    Rich's own wrapping takes a quarter of a second for 100 KB.
    """
    prefix = _LIST_PREFIX.match(text)
    prefix_length = prefix.end() if prefix else 0
    hanging_indent = min(prefix_length, width // 3)
    start = 0
    indent = 0
    while True:
        room = width - indent
        piece = text[start : start + room]
        if not piece.isascii() and cell_len(piece) > room:
            piece = chop_cells(piece, room)[0] or piece[0]
        end = start + len(piece)

        if end < len(text):
            if text[end] == " ":
                end += 1  # The break stands for this space.
            else:
                space = piece.rfind(" ")
                # A break right after the list marker would leave it alone on its row.
                earliest_break = hanging_indent if start == 0 else 0
                if space > earliest_break and cell_len(piece[space:]) < _MAX_UNBROKEN_WORD:
                    end = start + space + 1

        yield ScreenRow(line_number, start, end, indent)
        if end >= len(text):
            return
        start = end
        indent = hanging_indent
