"""A widget of one line, on which the bars and the messages are built."""

from collections.abc import Callable

from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.style import Style
from textual.widget import Widget

from rejudge.engine.support import one_line

_MAX_LENGTH = 500


def short_line(text: str) -> str:
    """Return outside text on one line, cut with an ellipsis if it is far too long for one."""
    if len(text) > _MAX_LENGTH:
        return one_line(text[:_MAX_LENGTH]) + "…"
    return one_line(text)


def clickable(content: Content, action: str) -> Content:
    """Return content that runs a Textual action when it is clicked."""
    return content.stylize(Style.from_meta({"@click": action}))


class Line(Widget):
    """One line of ready-made content. Changing it never lays the screen out again."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self.content = Content()
        self._draw_callback: Callable[[], None] | None = None

    def update(self, content: Content) -> None:
        if not content.is_same(self.content):
            self.content = content
            self.refresh()

    def call_when_drawn(self, callback: Callable[[], None]) -> None:
        """Draw the line again, and call back before that frame is sent to the terminal."""
        self._draw_callback = callback
        self.refresh()

    def render(self) -> Content:
        return self.content

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._draw_callback:
            self._draw_callback()
            self._draw_callback = None
        return super().render_lines(crop)
