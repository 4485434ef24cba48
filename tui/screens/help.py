"""The keys, as they are mapped now."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from rejudge.tui.actions import ACTIONS, PLACES, Action


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,question_mark,q,f1", "dismiss")]

    def __init__(self, first: str) -> None:
        super().__init__()
        self._places = sorted(PLACES, key=lambda place: place != first)

    def _keys(self, action: Action) -> str:
        return " ".join(self.app.get_key_display(Binding(key, "")) for key in action.keys.split(","))

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Keys", "↑ ↓ Scroll · ^p All commands · esc Close"
            for place in self._places:
                lines = [
                    Content.assemble((f"{self._keys(action):>14}  ", "bold $accent"), action.help)
                    for action in ACTIONS
                    if action.place == place
                ]
                if lines:
                    yield Static(Content("\n").join([Content.styled(PLACES[place], "bold"), *lines]), classes="section")
