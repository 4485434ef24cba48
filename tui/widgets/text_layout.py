"""Lays a text out as highlighted Markdown source.

Every character stays; only styles and line breaks are added. A *line* is a line of the text, and a
*row* is the part of a line that fits across the screen. A folded passage takes one row, and shows
its start in any that are spare. Its lines keep their numbers, so highlights stay put when it opens.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from rejudge.engine.review import PANE_TAG, Image
from rejudge.engine.support import escape_controls
from rejudge.tui.widgets.images import preview_rows
from rejudge.tui.widgets.line import short_line

MIN_WIDTH = 4
_FOLD_INDENT = 2
_MIN_ROWS_OF_START = 2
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
_FIELD_NAME = re.compile(r" *(?:- )*([\w$@.-]{1,60}:)(?: |$)")
_ESCAPED_CONTROL = re.compile(r"[␀-␟]|<U\+[0-9A-F]{4,6}>")


@dataclass(frozen=True, slots=True)
class Passage:
    """Part of what a pane shows, such as one turn of a conversation."""

    text: str
    heading: str = ""
    is_context: bool = False
    """Whether it is shown faintly, as an earlier turn or a remark of ours is."""
    fold: Literal["", "text", "outline", "rest"] = ""
    """What it holds, if it folds to its heading: a step, or the rest of a very long text."""
    summary: str = ""
    """What follows its heading while it is folded."""
    is_aside: bool = False
    """Whether it only helps with the text before it, as a reference answer does."""
    image: Image | None = None
    """What it shows in place of its text."""
    has_thumbnail: bool = False
    """Whether its image shows, though small, even while it is folded."""

    @property
    def is_step(self) -> bool:
        return self.fold in ("text", "outline")


class SourceLine(NamedTuple):
    text: str
    kind: str
    """The style of the entire line: `heading`, `code`, `context`, `rule`, `step`, or none."""
    has_fields: bool = False
    """Whether it is part of an outline of JSON, and so is not Markdown."""
    preview: tuple[Image, int, int] | None = None
    """An image with its columns and rows, if the line is that. Each row's `start` counts them."""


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
    lines: dict[int, SourceLine]
    """The lines that are not folded away, by their numbers."""
    rows: list[ScreenRow]
    first_rows: list[int]
    """The row at which each passage starts."""
    first_lines: list[int]
    """The number of each passage's first line, which is its heading if it has one."""

    def passage_of(self, line: int) -> int:
        """Return the index of the passage that a line belongs to."""
        return bisect_right(self.first_lines, line) - 1

    def row_of(self, line: int, character: int) -> int:
        """Return the row that shows a character of a line."""
        return bisect_right(self.rows, (line, character), key=lambda row: (row.line, row.start)) - 1


@lru_cache(32)
def lay_out(
    passages: tuple[Passage, ...], width: int, opened: frozenset[int] = frozenset(), spare: int = 0
) -> Layout:
    """Split passages into lines, and wrap those into rows of this width.

    `opened` has the indexes of the passages that could be folded and are not. The others share
    `spare` more rows.
    """
    width = max(width, MIN_WIDTH)
    layout = Layout(lines={}, rows=[], first_rows=[], first_lines=[])
    starts = _starts_that_fit(passages, width, opened, spare)
    number = 0
    for index, passage in enumerate(passages):
        layout.first_rows.append(len(layout.rows))
        layout.first_lines.append(number)
        is_folded = bool(passage.fold) and index not in opened
        if passage.heading:
            heading = _heading_line(passage, width, is_folded=is_folded)
            if index in starts:
                rest = "" if starts[index].is_whole else "  (the start)"
                heading = SourceLine(fold_heading(passage, is_folded=True) + rest, "step")
            layout.lines[number] = heading
            layout.rows.extend(_wrap(number, heading.text, width))
            number += 1
        if passage.image and (passage.has_thumbnail or not is_folded):
            columns = width - _FOLD_INDENT
            rows = preview_rows(passage.image, columns, is_folded=is_folded)
            layout.lines[number] = SourceLine("", "", preview=(passage.image, columns, rows))
            layout.rows.extend(ScreenRow(number, row, row, _FOLD_INDENT) for row in range(rows))
        elif index in starts:
            for line, row in starts[index].rows:
                layout.lines[number + row.line] = line
                layout.rows.append(row._replace(line=number + row.line))
        elif not is_folded:
            margin = _FOLD_INDENT if passage.is_step else 0
            for offset, line in enumerate(split_lines(passage)):
                layout.lines[number + offset] = line
                layout.rows.extend(_wrap(number + offset, line.text, width, margin))
        number += passage.text.count("\n") + 1
    return layout


class _Start(NamedTuple):
    """The first rows of a folded step."""

    rows: list[tuple[SourceLine, ScreenRow]]
    is_whole: bool


def _starts_that_fit(
    passages: tuple[Passage, ...], width: int, opened: frozenset[int], spare: int
) -> dict[int, _Start]:
    """Share rows evenly among the folded steps that their one row cuts short, by their indexes."""
    cut_short = [
        index
        for index, passage in enumerate(passages if spare else ())
        if passage.summary and not passage.image and index not in opened
        if _heading_line(passage, width, is_folded=True).text.endswith("…")
    ]
    starts = {}
    # What a short step does not need is left for the longer ones.
    for done, index in enumerate(sorted(cut_short, key=lambda index: len(passages[index].text))):
        share = spare // (len(cut_short) - done)
        if share < _MIN_ROWS_OF_START:
            continue
        # No row takes more characters than this, and the rest may be long.
        start = replace(passages[index], text=passages[index].text[: (share + 1) * (width + 1)])
        every_row = (
            (line, row)
            for number, line in enumerate(split_lines(start))
            for row in _wrap(number, line.text, width, _FOLD_INDENT)
        )
        rows = list(islice(every_row, share))
        starts[index] = _Start(rows, is_whole=next(every_row, None) is None)
        spare -= len(rows)
    return starts


@lru_cache(512)
def syntax_spans(line: SourceLine) -> list[list[StyledSpan]]:
    """Return two layers of spans: a line's syntax, and the symbols for control characters."""
    syntax = []
    if line.kind == "step":
        heading, _, _ = line.text.partition("  ")
        syntax.append(StyledSpan(len(heading), len(line.text), "context"))
    elif line.has_fields:
        field = _FIELD_NAME.match(line.text)
        if field:
            syntax.append(StyledSpan(field.start(1), field.end(1), "code"))
    elif not line.kind:
        for match in _INLINE.finditer(line.text):
            syntax.append(StyledSpan(match.start(), match.end(), match.lastgroup or ""))
    controls = _ESCAPED_CONTROL.finditer(line.text)
    return [syntax, [StyledSpan(match.start(), match.end(), "symbol") for match in controls]]


def fold_heading(passage: Passage, *, is_folded: bool) -> str:
    """Return the heading of a passage that folds, after a mark for whether it is open."""
    return f"{'▸' if is_folded else '▾'} {short_line(passage.heading)}"


def _heading_line(passage: Passage, width: int, *, is_folded: bool) -> SourceLine:
    if not passage.fold:
        rule = f"── {short_line(passage.heading)} {'─' * width}"
        return SourceLine(set_cell_size(rule, width), "rule")
    text = fold_heading(passage, is_folded=is_folded)
    if is_folded:
        text = f"{text}  {short_line(passage.summary)}".rstrip()
        if cell_len(text) > width or len(text) > width:
            text = set_cell_size(text[: width - 1], width - 1).rstrip() + "…"
    return SourceLine(text, "step")


def split_lines(passage: Passage) -> Iterator[SourceLine]:
    """Yield the lines of a passage's text, without its heading."""
    in_code_block = False
    for text in escape_controls(passage.text).expandtabs(4).split("\n"):
        if passage.fold == "outline":
            yield SourceLine(text, "", has_fields=True)
            continue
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


def _wrap(line_number: int, text: str, width: int, margin: int = 0) -> Iterator[ScreenRow]:
    """Break a line into rows, after spaces where it can. A list item's later rows are indented.

    Rich's own wrapping takes a quarter of a second for 100 KB.
    """
    width -= margin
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

        yield ScreenRow(line_number, start, end, margin + indent)
        if end >= len(text):
            return
        start = end
        indent = hanging_indent
