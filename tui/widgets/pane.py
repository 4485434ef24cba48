"""A pane of text, as source or as rendered Markdown, which draws only the rows in view."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from rich.theme import Theme
from textual.message import Message
from textual.strip import Strip

from rejudge.engine.support import escape_controls
from rejudge.tui.widgets.scroller import Scroller
from rejudge.tui.widgets.text_layout import (
    MIN_WIDTH,
    Layout,
    Passage,
    StyledSpan,
    TextRange,
    lay_out,
    syntax_spans,
)

BORDER_ROWS = 2
_FRAME_WIDTH = 5
"""Columns of a pane that hold no text: its borders, padding and scrollbar."""

_MAX_RENDERED_CHARACTERS = 30_000
"""Rendering more than this as Markdown would stall the screen, so it stays source."""

_SYNTAX_KINDS = ("heading", "code", "strong", "marker", "symbol", "context", "rule", "tag")
_HIGHLIGHT_KINDS = ("match", "current", "changed")
_KINDS = _SYNTAX_KINDS + _HIGHLIGHT_KINDS
"""Each has a style in `app.tcss`."""


class Pane(Scroller):
    """The panes of a pair have an id. One in a dialog has none."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {f"pane--{kind}" for kind in _KINDS}

    @dataclass
    class Wheel(Message):
        """The mouse wheel was turned over one of a pair's panes."""

        pane: "Pane"
        rows: int

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.passages: tuple[Passage, ...] = ()
        self.is_rendered = False
        """Whether it shows rendered Markdown, and not source."""
        self._from_the_top = False
        self._source_layout = Layout(lines=[], rows=[], last_passage_row=0)
        self._markdown_rows: list[Strip] = []
        self._laid_out_width = 0
        """Zero until the current passages have been laid out."""
        self._styles_by_kind: dict[str, Style] = {}
        self._highlights: dict[str, dict[int, list[TextRange]]] = {}
        """By kind, and then by line."""

    @property
    def text_width(self) -> int:
        """The width for text. The last column is the scrollbar's, and one stays free before it."""
        return max(self.size.width - 2, MIN_WIDTH)

    @property
    def row_count(self) -> int:
        self._ensure_laid_out()
        if self.is_rendered:
            return len(self._markdown_rows)
        return len(self._source_layout.rows)

    @property
    def source(self) -> Layout:
        """The text as source. Its lines are the same at any width, so highlights stay put."""
        return lay_out(self.passages, self._laid_out_width or self.text_width)

    def rows_needed(self, outer_width: int) -> int:
        """Return how many rows the source takes if the pane, with its border, is this wide."""
        return len(lay_out(self.passages, outer_width - _FRAME_WIDTH).rows)

    def show(
        self, passages: tuple[Passage, ...], *, rendered: bool = False, from_the_top: bool = False
    ) -> None:
        """Show passages, starting at the last one unless `from_the_top`."""
        self._from_the_top = from_the_top
        if rendered:
            rendered = sum(len(passage.text) for passage in passages) <= _MAX_RENDERED_CHARACTERS
        if passages == self.passages and rendered == self.is_rendered:
            return
        self.passages = passages
        self.is_rendered = rendered
        self._laid_out_width = 0
        self._highlights = {}
        self.refresh()

    def highlight(self, kind: str, ranges: Iterable[TextRange]) -> None:
        """Replace the highlights of one kind."""
        by_line = defaultdict(list)
        for text_range in ranges:
            by_line[text_range.line].append(text_range)
        if by_line != self._highlights.get(kind, {}):
            self._highlights[kind] = by_line
            self.refresh()

    def reveal(self, text_range: TextRange) -> None:
        """Scroll a range to a third of the way down, unless it is in view already."""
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
        width = self.text_width
        if width == self._laid_out_width:
            return
        is_resize = self._laid_out_width > 0
        self._laid_out_width = width
        if self.is_rendered:
            self._lay_out_markdown(width)
            return

        old_rows = self._source_layout.rows
        self._source_layout = lay_out(self.passages, width)
        if is_resize and old_rows:
            # The words at the top stay there.
            old_top = old_rows[max(0, min(self._wanted_top, len(old_rows) - 1))]
            self._wanted_top = self._source_layout.row_of(old_top.line, old_top.start)
        elif self._from_the_top:
            self._wanted_top = 0
        else:
            self._wanted_top = self._source_layout.last_passage_row

    def _lay_out_markdown(self, width: int) -> None:
        """Render the passages, and scroll to the last one."""
        self._markdown_rows = []
        self._wanted_top = 0
        for passage in self.passages:
            self._wanted_top = len(self._markdown_rows)
            if passage.heading:
                rule = Text(f"── {passage.heading} ".ljust(width, "─"), "dim")
                self._markdown_rows.append(Strip(rule.render(self.app.console)))
            self._markdown_rows += self._render_markdown(passage.text, width)

    def _render_markdown(self, text: str, width: int) -> list[Strip]:
        from rich.markdown import Markdown  # Slow to import, and most reviews never ask for it.

        console = self.app.console
        code_theme = "ansi_dark" if self.app.current_theme.dark else "ansi_light"
        markdown = Markdown(escape_controls(text), code_theme, hyperlinks=False)
        # Rich's own style for inline code is on black.
        with console.use_theme(Theme({"markdown.code": self._style_of("code")})):
            lines = console.render_lines(markdown, console.options.update(width=width, height=None))

        rows = []
        for segments in lines:
            # An entity such as &#x202e; becomes a control character only now.
            escaped = [segment._replace(text=escape_controls(segment.text)) for segment in segments]
            rows.append(Strip(escaped))
        return rows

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

    def render_line(self, y: int) -> Strip:
        index = self.frame_top + y
        if index >= self.frame_row_count:
            strip = Strip([])
        elif self.is_rendered:
            strip = self._markdown_rows[index]
        else:
            strip = self._render_source_row(index)
        return self.with_scrollbar(strip, y, self._style_of(""))

    def _render_source_row(self, index: int) -> Strip:
        row = self._source_layout.rows[index]
        line = self._source_layout.lines[row.line]
        text = Text(" " * row.indent + line.text[row.start : row.end])
        text.stylize(self._style_of(line.kind))
        shift = row.indent - row.start
        for span in syntax_spans(line) + self._highlight_spans(row.line):
            if span.start < row.end and span.end > row.start:
                start = max(span.start, row.start)
                text.stylize(self._style_of(span.kind), start + shift, span.end + shift)
        return Strip(text.render(self.app.console))

    def _highlight_spans(self, line: int) -> list[StyledSpan]:
        """Return a line's highlights, with the current one last so that it is drawn on top."""
        spans = []
        for kind, by_line in self._highlights.items():
            for text_range in by_line.get(line, ()):
                spans.append(StyledSpan(text_range.start, text_range.end, kind))
        return sorted(spans, key=lambda span: span.kind == "current")
