"""What every dialog does: it closes on escape or a click outside, and its keys can be clicked."""

from typing import TYPE_CHECKING, ClassVar, TypeVar, cast

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget

from rejudge.engine.support import one_line
from rejudge.tui.widgets.bars import key_hint

if TYPE_CHECKING:
    from rejudge.tui.app import Rejudge

T = TypeVar("T")
W = TypeVar("W", bound=Widget)


class Dialog(ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel")]

    @property
    def rejudge(self) -> "Rejudge":
        return cast("Rejudge", self.app)

    def framed(self, box: W, title: str, keys: dict[str, str]) -> W:
        box.add_class("dialog").auto_links = False
        box.border_title = Content(one_line(title))
        hints = (
            key_hint(key, self.app.get_key_display(Binding(key, "")), label)
            for key, label in keys.items()
        )
        box.border_subtitle = Content("").join(hints)
        return box

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_cancel()

    def action_cancel(self) -> None:
        self.finish(None)

    def finish(self, result: T | None) -> None:
        if self.is_current:  # Two keys may have been on their way.
            self.dismiss(result)
