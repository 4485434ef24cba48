"""A widget that shows some of many rows, with a scrollbar.

It scrolls by itself. In Textual's `ScrollView`, each new content lays the whole screen out twice,
which takes three frames.
"""

from collections.abc import Iterable
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.strip import Strip

from rejudge.tui.widgets.box import Box

_WHEEL_ROWS = 3


class Scroller(Box):
    """A subclass has a `row_count`, and passes each line that it renders to `with_scrollbar`."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"scroller--thumb"}

    header_rows = 0
    """Rows at the top that do not scroll."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._wanted_top = 0
        # Every line needs these, so `render_lines` works them out once for the frame.
        self.frame_top = 0
        self.frame_row_count = 0
        self._frame_width = 0
        self._thumb = range(0)
        self._thumb_style = Style()

    @property
    def row_count(self) -> int:
        raise NotImplementedError

    @property
    def rows_in_view(self) -> int:
        return max(self.size.height - self.header_rows, 1)

    @property
    def rows_per_page(self) -> int:
        """How far a page key scrolls. One row stays in view, to keep the reader's place."""
        return max(self.rows_in_view - 1, 1)

    @property
    def top(self) -> int:
        """The first row in view."""
        max_top = self.row_count - self.rows_in_view
        return max(0, min(self._wanted_top, max_top))

    def set_top(self, row: int) -> None:
        self._wanted_top = row
        self.refresh()

    def scroll_rows(self, rows: int) -> bool:
        """Scroll down, or up if `rows` is negative. Return whether anything moved."""
        before = self.top
        self.set_top(before + rows)
        return self.top != before

    def handle_wheel(self, rows: int) -> bool:
        """Answer a turn of the mouse wheel. Return False to leave it to the parent."""
        return self.scroll_rows(rows)

    def render_lines(self, crop: Region) -> list[Strip]:
        self.frame_top = self.top
        self.frame_row_count = self.row_count
        self._frame_width = self.size.width
        self._thumb = self._thumb_lines()
        if self._thumb:
            self._thumb_style = self.get_component_rich_style("scroller--thumb")
        return super().render_lines(crop)

    def _thumb_lines(self) -> range:
        """Return the lines that the scrollbar's thumb covers: none, if every row is in view."""
        height = self.rows_in_view
        hidden_rows = self.frame_row_count - height
        if hidden_rows <= 0:
            return range(0)
        length = max(1, height * height // self.frame_row_count)
        start = self.header_rows + round(self.frame_top * (height - length) / hidden_rows)
        return range(start, start + length)

    def with_scrollbar(self, segments: Iterable[Segment], y: int, style: Style) -> Strip:
        """Return a line at the widget's full width, ending in its part of the scrollbar."""
        # Under NO_COLOR, Textual fails on a segment without a style.
        line = list(Segment.apply_style(segments, style))
        if y in self._thumb:
            line = Segment.adjust_line_length(line, self._frame_width - 1, style)
            line.append(Segment("▐", self._thumb_style))
        else:
            line = Segment.adjust_line_length(line, self._frame_width, style)
        return Strip(line, self._frame_width)

    def is_on_scrollbar(self, event: events.MouseEvent) -> bool:
        """Return whether the pointer is on the scrollbar, or in the blank column before it."""
        if not self._thumb:
            return False
        return event.x >= self.region.width - self.gutter.right - 2

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.is_on_scrollbar(event):
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self.app.mouse_captured is not self:
            return
        y = event.y - self.gutter.top - self.header_rows
        fraction = y / max(self.rows_in_view - 1, 1)
        self.set_top(round(fraction * (self.row_count - self.rows_in_view)))

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._turn_wheel(event, _WHEEL_ROWS)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._turn_wheel(event, -_WHEEL_ROWS)

    def _turn_wheel(self, event: events.MouseEvent, rows: int) -> None:
        if self.handle_wheel(rows):
            event.prevent_default()
            event.stop()
