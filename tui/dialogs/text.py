"""A dialog that shows text to read, with the same keys as a pair."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from rejudge.tui.actions import bindings
from rejudge.tui.dialogs.base import Dialog
from rejudge.tui.widgets.pane import BORDER_ROWS, Pane
from rejudge.tui.widgets.text_layout import Passage

_MAX_WIDTH = 110


class TextDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [*bindings("read"), Binding("q,enter", "cancel")]
    KEY_LABELS: ClassVar[dict[str, str]] = {"escape": "Close"}

    def __init__(self, title: str, *passages: Passage) -> None:
        super().__init__()
        self._title = title
        self.pane = Pane()
        self.pane.show(passages, from_the_top=True)

    def compose(self) -> ComposeResult:
        yield self.add_frame(self.pane, self._title, self.KEY_LABELS)

    def on_resize(self) -> None:
        width = min(self.size.width, _MAX_WIDTH)
        self.pane.styles.width = width
        self.pane.styles.height = self.pane.rows_needed(width) + BORDER_ROWS

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Turn off the reading keys that only make sense on a pair."""
        return hasattr(self, f"action_{action}")

    def action_scroll(self, rows: int) -> None:
        self.pane.scroll_rows(rows)

    def action_page(self, pages: int) -> None:
        self.pane.scroll_rows(pages * self.pane.rows_per_page)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard("\n\n".join(passage.text for passage in self.pane.passages))
        self.notify("Copied.")
