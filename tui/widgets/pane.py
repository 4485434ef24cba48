"""A scrolling pane of text, which draws only the rows in view.

It scrolls by itself. In a `ScrollView`, each new text lays the whole screen out twice, which takes three frames.
"""

from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from rich.theme import Theme
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from rejudge.engine.text import visible
from rejudge.tui.widgets.source import Layout, Passage, lay_out, spans

LONGEST_RENDERED = 30_000
"""Characters. Rendering more than this as Markdown would stall the screen, so it stays source."""

_KINDS = ("heading", "code", "strong", "marker", "symbol", "context", "rule", "tag", "thumb")


class Pane(Widget):
    COMPONENT_CLASSES: ClassVar[set[str]] = {f"pane--{kind}" for kind in _KINDS}

    class Wheel(Message):
        def __init__(self, pane: "Pane", rows: int) -> None:
            super().__init__()
            self.pane, self.rows = pane, rows

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.passages: tuple[Passage, ...] = ()
        self.is_rendered = False
        self._source = Layout([], [], 0)
        self._rendered: list[Strip] = []
        self._styles_by_kind: dict[str, Style] = {}
        self._laid_out_for = 0
        self._wanted_top = 0
        self._view = (0, 0, range(0))

    @property
    def text_width(self) -> int:
        """The last column is the scrollbar's, and one stays free before it."""
        return max(self.size.width - 2, 4)

    @property
    def row_count(self) -> int:
        return len(self._rendered if self.is_rendered else self._source.rows)

    @property
    def top(self) -> int:
        """The first row in view."""
        self._lay_out()
        return max(0, min(self._wanted_top, self.row_count - self.size.height))

    def go_to(self, row: int) -> None:
        self._wanted_top = row
        self.refresh()

    def show(self, passages: tuple[Passage, ...], *, rendered: bool = False) -> None:
        rendered = rendered and sum(len(passage.text) for passage in passages) <= LONGEST_RENDERED
        if (passages, rendered) != (self.passages, self.is_rendered):
            self.passages, self.is_rendered = passages, rendered
            self._laid_out_for = 0
            self.refresh()

    def _lay_out(self) -> None:
        """Done when the rows are first needed, by which time the pane has its width."""
        if self._laid_out_for == (width := self.text_width):
            return
        self._laid_out_for = width
        if self.is_rendered:
            self._wanted_top = self._render_markdown(width)
        else:
            self._source = lay_out(self.passages, width)
            self._wanted_top = self._source.anchor

    def _render_markdown(self, width: int) -> int:
        from rich.markdown import Markdown  # Slow to import, and most reviews never ask for it.

        console, self._rendered, anchor = self.app.console, [], 0
        code_theme = "ansi_dark" if self.app.current_theme.dark else "ansi_light"
        for passage in self.passages:
            anchor = len(self._rendered)
            if passage.heading:
                rule = Text(f"── {passage.heading} ".ljust(width, "─"), "dim")
                self._rendered.append(Strip(rule.render(console)))
            markdown = Markdown(visible(passage.text), code_theme, hyperlinks=False)
            with console.use_theme(Theme({"markdown.code": self._style("code")})):  # Rich's own is on black.
                lines = console.render_lines(markdown, console.options.update(width=width, height=None))
            for segments in lines:
                # An entity such as &#x202e; becomes a control character only now.
                self._rendered.append(Strip(one._replace(text=visible(one.text)) for one in segments))
        return anchor

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styles_by_kind = {}

    def _style(self, kind: str) -> Style:
        if not self._styles_by_kind:  # Looking a style up for each row took a third of the time to paint.
            self._styles_by_kind = {name: self.get_component_rich_style(f"pane--{name}") for name in _KINDS}
            self._styles_by_kind[""] = self.rich_style
        return self._styles_by_kind[kind]

    def _row(self, index: int) -> Strip:
        if self.is_rendered:
            return self._rendered[index].apply_style(self._style(""))
        number, start, end, indent = self._source.rows[index]
        line = self._source.lines[number]
        text = Text(" " * indent + line.text[start:end])
        text.stylize(self._style(line.kind))
        for first, last, kind in spans(line):
            if first < end and last > start:
                text.stylize(self._style(kind), max(first, start) - start + indent, last - start + indent)
        return Strip(text.render(self.app.console))

    def render_lines(self, crop: Region) -> list[Strip]:
        (width, height), top, count = self.size, self.top, self.row_count
        length = max(1, height * height // count) if count > height else 0
        start = round(top * (height - length) / (count - height)) if length else 0
        self._view = (width, top, range(start, start + length))  # Worked out once a frame, not once a row.
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width, top, thumb = self._view
        row = self._row(top + y) if top + y < self.row_count else Strip([])
        if y not in thumb:
            return row.adjust_cell_length(width, self._style(""))
        return Strip([*row.adjust_cell_length(width - 1, self._style("")), Segment("▐", self._style("thumb"))], width)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.x >= self.region.width - 3:
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self.app.mouse_captured is self:
            height = self.size.height
            self.go_to(round((event.y - self.gutter.top) / max(height - 1, 1) * (self.row_count - height)))

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _wheel(self, event: events.MouseEvent, rows: int) -> None:
        event.prevent_default()
        event.stop()
        self.post_message(self.Wheel(self, rows))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, 3)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -3)
