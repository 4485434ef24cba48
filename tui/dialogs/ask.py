"""A dialog that asks for one line of text."""

from textual.app import ComposeResult
from textual.widgets import Input

from rejudge.engine.support import one_line
from rejudge.tui.dialogs.base import Dialog


class AskDialog(Dialog[str]):
    def __init__(self, question: str, default: str = "", *, select_default: bool = False) -> None:
        """Ask a question. With `select_default`, typing replaces the default answer."""
        super().__init__()
        self._question = question
        self._default = default
        self._select_default = select_default

    def compose(self) -> ComposeResult:
        field = Input(one_line(self._default), select_on_focus=self._select_default)
        yield self.add_frame(field, self._question, {"enter": "OK", "escape": "Cancel"})

    def on_input_submitted(self, message: Input.Submitted) -> None:
        # The field shows the default on one line. If it was not edited, its line breaks stay.
        is_unedited = message.value == one_line(self._default)
        self.finish(self._default if is_unedited else message.value)
