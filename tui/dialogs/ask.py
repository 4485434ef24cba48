"""A dialog that asks for one line of text."""

from textual.app import ComposeResult
from textual.widgets import Input

from rejudge.engine.support import one_line
from rejudge.tui.dialogs.base import Dialog


class AskDialog(Dialog[str]):
    def __init__(self, question: str, answer: str = "", *, replace: bool = False) -> None:
        """With `replace`, typing takes the place of the `answer` that is offered."""
        super().__init__()
        self._question, self._answer, self._replace = question, answer, replace

    def compose(self) -> ComposeResult:
        field = Input(one_line(self._answer), select_on_focus=self._replace)
        yield self.framed(field, self._question, {"enter": "OK", "escape": "Cancel"})

    def on_input_submitted(self, message: Input.Submitted) -> None:
        self.finish(self._answer if message.value == one_line(self._answer) else message.value)
