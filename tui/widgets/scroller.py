"""A widget that shows some of many rows, with a scrollbar.

It scrolls by itself. In a `ScrollView`, each new content lays the whole screen out twice, which takes three frames.
"""

from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

_WHEEL_ROWS = 3


class Scroller(Widget):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"scroller--thumb"}

    header_rows = 0
    """Rows at the top that do not scroll."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._wanted_top = self.first_in_frame = self.rows_in_frame = self._width = 0
        self._thumb, self._thumb_style = range(0), Style()

    @property
    def row_count(self) -> int:
        raise NotImplementedError

    @property
    def rows_in_view(self) -> int:
        return max(self.size.height - self.header_rows, 1)

    @property
    def top(self) -> int:
        """The first row in view."""
        last = self.row_count - self.rows_in_view
        return max(0, min(self._wanted_top, last))

    def go_to(self, row: int) -> None:
        self._wanted_top = row
        self.refresh()

    def wheel(self, rows: int) -> bool:
        """Returns whether it has used the turn."""
        before = self.top
        self.go_to(before + rows)
        return self.top != before

    def render_lines(self, crop: Region) -> list[Strip]:
        """What every row needs is worked out once a frame."""
        height, top, count = self.rows_in_view, self.top, self.row_count
        length = max(1, height * height // count) if count > height else 0
        start = self.header_rows + (
            round(top * (height - length) / (count - height)) if length else 0
        )
        self.first_in_frame, self.rows_in_frame, self._width = top, count, self.size.width
        self._thumb = range(start, start + length)
        if length:
            self._thumb_style = self.get_component_rich_style("scroller--thumb")
        return super().render_lines(crop)

    def with_scrollbar(self, row: Strip, y: int, style: Style) -> Strip:
        row = row.apply_style(style)  # Under NO_COLOR, Textual fails on a segment without one.
        if y not in self._thumb:
            return row.adjust_cell_length(self._width, style)
        return Strip(
            [*row.adjust_cell_length(self._width - 1, style), Segment("▐", self._thumb_style)],
            self._width,
        )

    def is_on_scrollbar(self, event: events.MouseEvent) -> bool:
        return bool(self._thumb) and event.x >= self.region.width - self.gutter.right - 2

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.is_on_scrollbar(event):
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self.app.mouse_captured is self:
            share = (event.y - self.gutter.top - self.header_rows) / max(self.rows_in_view - 1, 1)
            self.go_to(round(share * (self.row_count - self.rows_in_view)))

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _turned(self, event: events.MouseEvent, rows: int) -> None:
        if self.wheel(rows):
            event.prevent_default()
            event.stop()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._turned(event, _WHEEL_ROWS)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._turned(event, -_WHEEL_ROWS)
