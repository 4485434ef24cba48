"""The keys, as they are mapped now."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from rejudge.tui.actions import ACTIONS, PLACES
from rejudge.tui.dialogs.base import Dialog
from rejudge.tui.keymap import Keymap

_ABOUT = {
    "review": "Votes from the audit queue are a random sample, and calibrate the leaderboard. Tie means that neither "
    "answer is better, skip is for you and for now, and exclude is for a broken prompt.",
    "pairs": 'Every word of a search must occur; put a phrase in "quotes". Any list can be reviewed as a queue.',
    "leaderboard": "LC is the win rate at equal length. Reviewed puts votes in place of their verdicts. Calibrated "
    "estimates what reviewers would say of every pair. Bars and ± are 95% intervals.",
    "agreement": "Agreement between reviewers is the ceiling for any judge. Each cell opens the pairs behind it.",
}


class HelpDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q,f1", "cancel")]

    def __init__(self, first: Sequence[str], keys: Keymap) -> None:
        super().__init__()
        self._places, self._keys = list(dict.fromkeys([*first, "app", *PLACES])), keys

    def _line(self, action: str, help: str) -> Content:
        keys = " ".join(self.app.get_key_display(Binding(key, "")) for key in self._keys[action])
        return Content.assemble((f"{keys:>14}  ", "bold $accent"), help)

    def compose(self) -> ComposeResult:
        with self.framed(
            VerticalScroll(),
            "Keys · `rejudge keys` shows how to change them",
            {"pagedown": "More", "escape": "Close"},
        ):
            for place in self._places:
                about = (
                    [Content.styled(_ABOUT[place], "$foreground 70%")] if place in _ABOUT else []
                )
                lines = [
                    self._line(action.id, action.help)
                    for action in ACTIONS
                    if action.place == place
                ]
                yield Static(
                    Content("\n").join([Content.styled(PLACES[place], "bold"), *about, *lines]),
                    classes="section",
                )
