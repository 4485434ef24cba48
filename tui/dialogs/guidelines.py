"""The project's review guidelines: reading them, and editing them."""

from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import TextArea

from rejudge.engine import RejudgeError
from rejudge.engine.support import escape_controls
from rejudge.tui.dialogs.base import Dialog
from rejudge.tui.dialogs.text import TextDialog
from rejudge.tui.widgets.source import Passage
from rejudge.tui.workspace import Workspace

_NONE_YET = Passage(
    "There are none yet. Write down what makes one answer better, and when to call a tie. Every reviewer is shown "
    "the text once, and again whenever it changes.",
    is_context=True,
)


class _Editor(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "save")]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._field = (
            workspace,
            TextArea(escape_controls(workspace.services.project.settings().guidelines)),
        )

    def compose(self) -> ComposeResult:
        yield self.framed(
            self._field, "Guidelines, for everyone", {"ctrl+s": "Save", "escape": "Discard"}
        )

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # A stray click must not cost the text.

    def action_save(self) -> None:
        try:
            self.finish(
                self._workspace.services.project.settings(guidelines=self._field.text).guidelines
            )
        except RejudgeError as error:
            self.rejudge.complain(error, "Not saved")


class GuidelinesDialog(TextDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("e", "edit")]
    KEYS: ClassVar[dict[str, str]] = {"e": "Edit", "escape": "Close"}

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Guidelines")
        self._workspace = workspace
        self._show(workspace.services.project.settings().guidelines)

    def _show(self, text: str | None) -> None:
        if text is not None:
            self.pane.show((Passage(text.rstrip()) if text.strip() else _NONE_YET,))
            self._workspace.remember("has_read", text)
            self.call_later(self.on_resize)

    def action_edit(self) -> None:
        if self._workspace.services.path == self._workspace.path:
            self.app.push_screen(_Editor(self._workspace), self._show)
        else:
            self.rejudge.complain("There is no store to keep them in yet. Import something first.")
