"""A pane of text, as source or as rendered Markdown, which draws only the rows in view."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from rejudge.tui import widgets
from rejudge.tui.widgets.images import half_blocks
from rejudge.tui.widgets.scroller import Scroller
from rejudge.tui.widgets.text_layout import (
    MIN_WIDTH,
    Layout,
    Passage,
    ScreenRow,
    StyledSpan,
    TextRange,
    lay_out,
    syntax_spans,
)

BORDER_ROWS = 2
_FRAME_WIDTH = 5
"""Columns of a pane that hold no text: its borders, padding and scrollbar."""

_SYNTAX_KINDS = ("heading", "code", "strong", "marker", "symbol", "context", "rule", "tag", "step")
_HIGHLIGHT_KINDS = ("changed", "match", "current")
"""In the order that they are drawn."""

_KINDS = _SYNTAX_KINDS + _HIGHLIGHT_KINDS
"""Each has a style in `app.tcss`."""


def _spans_on_row(spans: list[StyledSpan], row: ScreenRow) -> Iterator[StyledSpan]:
    """Yield the spans that reach a row. They are in order, and a long line has thousands."""
    index = bisect_right(spans, row.start, key=lambda span: span.end)
    while index < len(spans) and spans[index].start < row.end:
        yield spans[index]
        index += 1


class Pane(Scroller):
    """The panes of a pair have an id. One in a dialog has none."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {f"pane--{kind}" for kind in _KINDS}

    @dataclass
    class Wheel(Message):
        """The mouse wheel was turned over one of a pair's panes."""

        pane: "Pane"
        rows: int

    @dataclass
    class Folded(Message):
        """A passage was opened or folded."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.passages: tuple[Passage, ...] = ()
        self.is_rendered = False
        """Whether it shows rendered Markdown, and not source."""
        self.opened: frozenset[int] = frozenset()
        """The indexes of the passages that fold, and are open."""
        self._spare = 0
        self._from_the_top = False
        self._has_scrolled = False
        self._source_layout = lay_out((), MIN_WIDTH)
        self._markdown_rows: list[Strip | int] = []
        """A step is never rendered, so its rows are indexes into the source's."""
        self._first_rows: list[int] = []
        """The row at which each passage starts, as it is shown."""
        self._laid_out_width = 0
        """Zero until the current passages have been laid out."""
        self._styles_by_kind: dict[str, Style] = {}
        self._highlights: dict[str, dict[int, list[StyledSpan]]] = {}
        """By kind, and then by line."""

    @property
    def text_width(self) -> int:
        """The width for text. The last column is the scrollbar's, and one stays free before it."""
        width = self.size.width or self.app.size.width  # It has no size until it is laid out.
        return max(width - 2, MIN_WIDTH)

    @property
    def row_count(self) -> int:
        self._ensure_laid_out()
        if self.is_rendered:
            return len(self._markdown_rows)
        return len(self._source_layout.rows)

    @property
    def source(self) -> Layout:
        """The text as source. Its lines are the same at any width, so highlights stay put."""
        width = self._laid_out_width or self.text_width
        return lay_out(self.passages, width, self.opened, self._spare)

    @property
    def main_index(self) -> int:
        """The index of the passage to judge, which is the last that is no fold and no aside."""
        main = (n for n, each in enumerate(self.passages) if not (each.fold or each.is_aside))
        return max(main, default=0)

    @property
    def foldable(self) -> list[int]:
        """The indexes of the passages that fold."""
        return [index for index, passage in enumerate(self.passages) if passage.fold]

    def rows_needed(self, outer_width: int, spare: int = 0) -> int:
        """Return how many rows the source takes if the pane, with its border, is this wide."""
        return len(lay_out(self.passages, outer_width - _FRAME_WIDTH, self.opened, spare).rows)

    def use_spare_rows(self, spare: int) -> None:
        """Let the folded steps show their starts, in this many rows in all."""
        spare = spare if self.foldable else 0
        if spare != self._spare:
            self._spare = spare
            self._laid_out_width = 0
            self.refresh()

    def show(
        self, passages: tuple[Passage, ...], *, rendered: bool = False, from_the_top: bool = False
    ) -> None:
        """Show passages, starting at the main one unless `from_the_top`."""
        self._from_the_top = from_the_top
        if rendered:
            rendered = widgets.can_render(
                [passage.text for passage in passages if not passage.fold]
            )
        if passages == self.passages and rendered == self.is_rendered:
            return
        if passages != self.passages:
            self.opened = frozenset()
        self.passages = passages
        self._has_scrolled = False
        self.is_rendered = rendered
        self._laid_out_width = 0
        self._highlights = {}
        self.refresh()

    def set_top(self, row: int) -> None:
        self._has_scrolled = True
        super().set_top(row)

    def open_only(self, indexes: Iterable[int], *, scroll_to: int | None = None) -> None:
        """Open these passages and fold the rest. Scroll to one, or else back to the main one."""
        self.opened = frozenset(indexes)
        self._laid_out_width = 0
        self._has_scrolled = False
        if scroll_to is not None:
            self._ensure_laid_out()
            self.set_top(self._first_rows[scroll_to])
        self.refresh()
        self.post_message(self.Folded())

    def on_click(self, event: events.Click) -> None:
        """Open or fold the passage whose heading was clicked."""
        offset = event.get_content_offset(self)
        if offset is None or self.is_on_scrollbar(event):
            return
        top = self.top
        row = top + offset.y
        index = bisect_right(self._first_rows, row) - 1
        if index < 0 or self._first_rows[index] != row or not self.passages[index].fold:
            return
        event.stop()
        self.open_only(self.opened ^ {index}, scroll_to=index)
        if index not in self.opened or offset.y < self.rows_in_view // 2:
            self.set_top(top)  # The heading stays under the pointer, if there is room below it.

    def highlight(self, kind: str, ranges: Iterable[TextRange]) -> None:
        """Replace the highlights of one kind."""
        by_line = defaultdict(list)
        for line, start, end in ranges:
            by_line[line].append(StyledSpan(start, end, kind))
        if by_line != self._highlights.get(kind, {}):
            self._highlights[kind] = by_line
            self.refresh()

    def reveal(self, text_range: TextRange) -> None:
        """Scroll a range to a third of the way down, unless it is in view already.

        If it is in a folded passage, that opens.
        """
        index = self.source.passage_of(text_range.line)
        if self.passages[index].fold and index not in self.opened:
            self.open_only(self.opened | {index}, scroll_to=index)
        top = self.top
        row = self._source_layout.row_of(text_range.line, text_range.start)
        if not top <= row < top + self.size.height:
            self.set_top(row - self.size.height // 3)

    def handle_wheel(self, rows: int) -> bool:
        if self.id is None:
            return self.scroll_rows(rows)
        # Its pair decides whether both answers move.
        return self.post_message(self.Wheel(self, rows))

    def _ensure_laid_out(self) -> None:
        """Lay the text out when its rows are first needed, by which time the pane has its width."""
        if self.text_width != self._laid_out_width:
            self._lay_out(self.text_width)
        if not self._has_scrolled:
            self._wanted_top = self._opening_row()

    def _lay_out(self, width: int) -> None:
        is_resize = self._laid_out_width > 0
        old_rows = self._source_layout.rows
        self._laid_out_width = width
        self._source_layout = self.source
        self._first_rows = self._source_layout.first_rows
        if self.is_rendered:
            self._lay_out_markdown(width)
        elif is_resize and old_rows:
            # The words at the top stay there.
            old_top = old_rows[max(0, min(self._wanted_top, len(old_rows) - 1))]
            self._wanted_top = self._source_layout.row_of(old_top.line, old_top.start)

    def _opening_row(self) -> int:
        """Return the row to start at: the main passage's, less a few for the steps before it."""
        if self._from_the_top or not self.passages:
            return 0
        index = self.main_index
        row = self._first_rows[index]
        if index > 0 and not self.passages[index - 1].is_context:
            return row - self.rows_in_view // 3
        return row

    def _lay_out_markdown(self, width: int) -> None:
        source = self._source_layout
        source_rows = pairwise([*source.first_rows, len(source.rows)])
        self._markdown_rows = []
        self._first_rows = []
        for passage, (start, end) in zip(self.passages, source_rows, strict=True):
            self._first_rows.append(len(self._markdown_rows))
            if passage.fold:
                self._markdown_rows += range(start, end)
                continue
            if passage.heading:
                self._markdown_rows.append(start)
            self._markdown_rows += self._render_markdown(passage.text, width)

    def _render_markdown(self, text: str, width: int) -> list[Strip]:
        is_dark = self.app.current_theme.dark
        return widgets.render(
            text, self.app.console, width=width, code=self._style_of("code"), dark=is_dark
        )

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styles_by_kind = {}

    def _style_of(self, kind: str) -> Style:
        """Return the style of a kind of text, or the pane's own for an empty kind."""
        # They are cached, since looking them up for each row takes a third of the time to paint.
        if not self._styles_by_kind:
            self._styles_by_kind = {
                name: self.get_component_rich_style(f"pane--{name}") for name in _KINDS
            }
            self._styles_by_kind[""] = self.rich_style
        return self._styles_by_kind[kind]

    def render_lines(self, crop: Region) -> list[Strip]:
        """Render only the first of the blank rows below the text, since the rest are the same."""
        first_copy = max(self.gutter.top + self.row_count, crop.y) + 1
        end = min(self.gutter.top + self.size.height, crop.bottom)
        if first_copy >= end:
            return super().render_lines(crop)
        above = super().render_lines(crop._replace(height=first_copy - crop.y))
        below = super().render_lines(crop._replace(y=end, height=crop.bottom - end))
        return above + above[-1:] * (end - first_copy) + below

    def render_line(self, y: int) -> Strip:
        index = self.frame_top + y
        segments: Iterable[Segment]
        if index >= self.frame_row_count:
            segments = []
        elif self.is_rendered:
            row = self._markdown_rows[index]
            segments = row if isinstance(row, Strip) else self._render_source_row(row)
        else:
            segments = self._render_source_row(index)
        return self.with_scrollbar(segments, y, self._style_of(""))

    def _render_source_row(self, index: int) -> Iterable[Segment]:
        row = self._source_layout.rows[index]
        line = self._source_layout.lines[row.line]
        if line.preview:
            blocks = half_blocks(*line.preview)[row.start : row.start + 1]
            segments = [Segment(" " * row.indent), *chain(*blocks)]
            return Segment.apply_style(segments, self._style_of(""))
        plain = " " * row.indent + line.text[row.start : row.end]
        highlights = [self._highlights.get(kind, {}).get(row.line, []) for kind in _HIGHLIGHT_KINDS]
        layers = filter(None, syntax_spans(line) + highlights)
        spans = [span for layer in layers for span in _spans_on_row(layer, row)]
        if not spans:
            return [Segment(plain, self._style_of(line.kind))] if plain else []

        text = Text(plain)
        text.stylize(self._style_of(line.kind))
        shift = row.indent - row.start
        for span in spans:
            start = max(span.start, row.start)
            text.stylize(self._style_of(span.kind), start + shift, span.end + shift)
        return text.render(self.app.console)
