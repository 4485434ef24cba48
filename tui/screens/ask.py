"""A dialog that asks for one line of text."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import Input

from rejudge.engine.text import one_line


class AskScreen(ModalScreen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)")]

    def __init__(self, question: str, answer: str = "") -> None:
        super().__init__()
        self._question, self._answer = question, answer

    def compose(self) -> ComposeResult:
        field = Input(one_line(self._answer), select_on_focus=False, classes="dialog")
        field.border_title, field.border_subtitle = self._question, "enter OK · esc Cancel"
        yield field

    def on_input_submitted(self, message: Input.Submitted) -> None:
        self.dismiss(self._answer if message.value == one_line(self._answer) else message.value)
