"""A dialog that lists the keys, as they are mapped now."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from rejudge.tui.actions import PLACES, actions_in
from rejudge.tui.dialogs.base import Dialog
from rejudge.tui.keymap import Keymap
from rejudge.tui.themes import MUTED

_INTRODUCTIONS = {
    "review": (
        "Votes from the audit queue are a random sample, and calibrate the leaderboard. "
        "Tie means that neither answer is better, skip is for you and for now, "
        "and exclude is for a broken prompt."
    ),
    "read": "A line that starts with ▸ is a folded step: → is a call to a tool, and ← its result.",
    "pairs": (
        'Every word of a search must occur; put a phrase in "quotes". '
        "Any list can be reviewed as a queue."
    ),
    "leaderboard": (
        "LC is the win rate at equal length. Reviewed puts votes in place of their verdicts. "
        "Calibrated estimates what reviewers would say of every pair. "
        "Bars and ± are 95% intervals."
    ),
    "agreement": (
        "Agreement between reviewers is the ceiling for any judge. "
        "Each cell opens the pairs behind it."
    ),
}


class HelpDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q,f1", "cancel")]

    def __init__(self, first_places: Sequence[str], keys: Keymap) -> None:
        """List the keys of `first_places`, then those that work everywhere, then the rest."""
        super().__init__()
        self._places = list(dict.fromkeys([*first_places, "app", *PLACES]))
        self._keys = keys

    def compose(self) -> ComposeResult:
        title = "Keys · `rejudge keys` shows how to change them"
        with self.add_frame(VerticalScroll(), title, {"pagedown": "More", "escape": "Close"}):
            for place in self._places:
                yield Static(self._section(place), classes="section")

    def _section(self, place: str) -> Content:
        lines = [Content.styled(PLACES[place], "bold")]
        if place in _INTRODUCTIONS:
            lines.append(Content.styled(_INTRODUCTIONS[place], MUTED))
        for action in actions_in(place):
            keys = " ".join(self.rejudge.key_label(key) for key in self._keys[action.id])
            lines.append(Content.assemble((f"{keys:>14}  ", "bold $accent"), action.help))
        return Content("\n").join(lines)
