"""A dialog with text to read."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from rejudge.tui.actions import bindings
from rejudge.tui.dialogs.base import Dialog
from rejudge.tui.widgets.pair import PANE_FRAME
from rejudge.tui.widgets.pane import Pane
from rejudge.tui.widgets.source import Passage, lay_out

_WIDEST = 110


class TextDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [*bindings("read"), Binding("q,enter", "cancel")]
    KEYS: ClassVar[dict[str, str]] = {"escape": "Close"}

    def __init__(self, title: str, *passages: Passage) -> None:
        super().__init__()
        self._title, self.pane = title, Pane()
        self.pane.show(passages, from_the_top=True)

    def compose(self) -> ComposeResult:
        yield self.framed(self.pane, self._title, self.KEYS)

    def on_resize(self) -> None:
        self.pane.styles.width = width = min(self.size.width, _WIDEST)
        self.pane.styles.height = len(lay_out(self.pane.passages, width - PANE_FRAME).rows) + 2

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return hasattr(self, f"action_{action}")

    def action_scroll(self, rows: int) -> None:
        self.pane.wheel(rows)

    def action_page(self, pages: int) -> None:
        self.pane.wheel(pages * max(self.pane.rows_in_view - 1, 1))

    def action_copy(self) -> None:
        self.app.copy_to_clipboard("\n\n".join(passage.text for passage in self.pane.passages))
        self.notify("Copied.")
