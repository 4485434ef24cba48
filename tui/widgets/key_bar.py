"""The bar at the bottom of each screen: the keys that apply now, as many as fit."""

from typing import NamedTuple, cast

from textual.content import Content

from rejudge.tui import screens
from rejudge.tui.actions import ACTIONS, Action
from rejudge.tui.widgets.line import Line, clickable
from rejudge.tui.widgets.pair_view import MIN_SIDE_BY_SIDE_WIDTH

_STACKED_LABELS = {"Left": "Top", "Right": "Bottom"}

_LIST_ACTIONS_FIRST = sorted(ACTIONS, key=lambda action: action.place != "list")


def key_hint(key: str, shown_as: str, label: str) -> Content:
    """Return a key with what it does. Clicking it presses the key."""
    hint = Content.assemble((f" {shown_as}", "bold $accent"), f" {label} ")
    return clickable(hint, f"app.simulate_key({key!r})")


class _Hint(NamedTuple):
    action: Action
    key: str
    label: str


class KeyBar(Line):
    def __init__(self) -> None:
        super().__init__()
        self._drawn_hints: list[_Hint] = []

    def refresh_keys(self) -> None:
        """Draw the bar again, unless the same keys apply as when it was last drawn."""
        if self._hints() != self._drawn_hints:
            self.refresh()

    def render(self) -> Content:
        self._drawn_hints = self._hints()
        screen = cast("screens.MainScreen", self.screen)
        hints = {
            action: key_hint(key, screen.key_label_of(action, key), label)
            for action, key, label in self._drawn_hints
        }
        while hints and sum(hint.cell_length for hint in hints.values()) > self.size.width:
            # Of the actions with the highest rank, the one furthest right goes.
            least_useful = max(reversed(hints), key=lambda action: action.rank)
            del hints[least_useful]
        return Content("").join(hints.values())

    def _hints(self) -> list[_Hint]:
        # An action has a binding for each of its keys. In reverse, its first key is the one kept.
        active_bindings = reversed(self.screen.active_bindings.values())
        keys = {active.binding.id: active.binding.key for active in active_bindings}
        return [
            _Hint(action, keys[action.id], self._label(action))
            for action in _LIST_ACTIONS_FIRST
            if action.rank and action.id in keys
        ]

    def _label(self, action: Action) -> str:
        if action.id == "list.open":
            return str(getattr(self.screen.focused, "open_label", action.label))
        label = cast("screens.MainScreen", self.screen).label_of(action)
        if label in _STACKED_LABELS and self.size.width < MIN_SIDE_BY_SIDE_WIDTH:
            return _STACKED_LABELS[label]
        return label
