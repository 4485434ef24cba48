"""A pane of text, which draws only the rows in view."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from rich.theme import Theme
from textual.message import Message
from textual.strip import Strip

from rejudge.engine.review import Stretch
from rejudge.engine.support import escape_controls
from rejudge.tui.widgets.scroller import Scroller
from rejudge.tui.widgets.source import Layout, Passage, lay_out, spans

LONGEST_RENDERED = 30_000
"""Characters. Rendering more than this as Markdown would stall the screen, so it stays source."""

_KINDS = (
    "heading",
    "code",
    "strong",
    "marker",
    "symbol",
    "context",
    "rule",
    "tag",
    "match",
    "current",
    "changed",
)


class Pane(Scroller):
    COMPONENT_CLASSES: ClassVar[set[str]] = {f"pane--{kind}" for kind in _KINDS}

    class Wheel(Message):
        def __init__(self, pane: "Pane", rows: int) -> None:
            super().__init__()
            self.pane, self.rows = pane, rows

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.passages: tuple[Passage, ...] = ()
        self.is_rendered = self._from_the_top = False
        self._source = Layout([], [], 0)
        self._rendered: list[Strip] = []
        self._styles_by_kind: dict[str, Style] = {}
        self._laid_out_for = 0
        self._marks: dict[str, dict[int, list[tuple[int, int]]]] = {}

    @property
    def text_width(self) -> int:
        """The last column is the scrollbar's, and one stays free before it."""
        return max(self.size.width - 2, 4)

    @property
    def row_count(self) -> int:
        self._lay_out()
        return len(self._rendered if self.is_rendered else self._source.rows)

    @property
    def source(self) -> Layout:
        """Its lines are the same at any width, so marks outlast a resize."""
        return lay_out(self.passages, self._laid_out_for or self.text_width)

    def mark(self, kind: str, stretches: Iterable[Stretch]) -> None:
        by_line = defaultdict(list)
        for line, start, end in stretches:
            by_line[line].append((start, end))
        if by_line != self._marks.get(kind, {}):
            self._marks[kind] = by_line
            self.refresh()

    def reveal(self, stretch: Stretch) -> None:
        top, rows = self.top, self._source.rows
        row = bisect_right(rows, stretch[:2], key=lambda row: row[:2]) - 1
        if not top <= row < top + self.size.height:
            self.go_to(row - self.size.height // 3)

    def show(
        self, passages: tuple[Passage, ...], *, rendered: bool = False, from_the_top: bool = False
    ) -> None:
        """It opens at the last passage, unless `from_the_top`."""
        self._from_the_top = from_the_top
        rendered = rendered and sum(len(passage.text) for passage in passages) <= LONGEST_RENDERED
        if (passages, rendered) != (self.passages, self.is_rendered):
            self.passages, self.is_rendered = passages, rendered
            self._laid_out_for, self._marks = 0, {}
            self.refresh()

    def _lay_out(self) -> None:
        """Done when the rows are first needed, by which time the pane has its width."""
        if self._laid_out_for == (width := self.text_width):
            return
        is_resize, self._laid_out_for = self._laid_out_for > 0, width
        if self.is_rendered:
            self._wanted_top = self._render_markdown(width)
            return
        before, self._source = self._source.rows, lay_out(self.passages, width)
        if is_resize and before:  # The words at the top stay there.
            place = before[max(0, min(self._wanted_top, len(before) - 1))][:2]
            self._wanted_top = bisect_right(self._source.rows, place, key=lambda row: row[:2]) - 1
        else:
            self._wanted_top = 0 if self._from_the_top else self._source.anchor

    def _render_markdown(self, width: int) -> int:
        from rich.markdown import Markdown  # Slow to import, and most reviews never ask for it.

        console, self._rendered, anchor = self.app.console, [], 0
        code_theme = "ansi_dark" if self.app.current_theme.dark else "ansi_light"
        for passage in self.passages:
            anchor = len(self._rendered)
            if passage.heading:
                rule = Text(f"── {passage.heading} ".ljust(width, "─"), "dim")
                self._rendered.append(Strip(rule.render(console)))
            markdown = Markdown(escape_controls(passage.text), code_theme, hyperlinks=False)
            with console.use_theme(
                Theme({"markdown.code": self._style("code")})
            ):  # Rich's own is on black.
                lines = console.render_lines(
                    markdown, console.options.update(width=width, height=None)
                )
            for segments in lines:
                # An entity such as &#x202e; becomes a control character only now.
                self._rendered.append(
                    Strip(one._replace(text=escape_controls(one.text)) for one in segments)
                )
        return anchor

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styles_by_kind = {}

    def _style(self, kind: str) -> Style:
        if (
            not self._styles_by_kind
        ):  # Looking a style up for each row took a third of the time to paint.
            self._styles_by_kind = {
                name: self.get_component_rich_style(f"pane--{name}") for name in _KINDS
            }
            self._styles_by_kind[""] = self.rich_style
        return self._styles_by_kind[kind]

    def _row(self, index: int) -> Strip:
        if self.is_rendered:
            return self._rendered[index]
        number, start, end, indent = self._source.rows[index]
        line = self._source.lines[number]
        text = Text(" " * indent + line.text[start:end])
        text.stylize(self._style(line.kind))
        marks = [
            (*span, kind)
            for kind, by_line in self._marks.items()
            for span in by_line.get(number, ())
        ]
        for first, last, kind in spans(line) + sorted(marks, key=lambda mark: mark[2] == "current"):
            if first < end and last > start:
                text.stylize(
                    self._style(kind), max(first, start) - start + indent, last - start + indent
                )
        return Strip(text.render(self.app.console))

    def render_line(self, y: int) -> Strip:
        index = self.first_in_frame + y
        return self.with_scrollbar(
            self._row(index) if index < self.rows_in_frame else Strip([]), y, self._style("")
        )

    def wheel(self, rows: int) -> bool:
        if self.id is None:
            return super().wheel(rows)
        return self.post_message(
            self.Wheel(self, rows)
        )  # Its pair decides whether both answers move.
