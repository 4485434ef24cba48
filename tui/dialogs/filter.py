"""A dialog that chooses a value, or none, for each of some fields, and any number for others."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.content import Content
from textual.widgets import Button, Label, Select

from rejudge.engine.support import join_truncated, one_line
from rejudge.tui.dialogs.base import Dialog
from rejudge.tui.dialogs.ticks import TicksDialog

_KEY_LABELS = {"tab": "Next", "enter": "Choose", "r": "Reset", "f": "Apply", "escape": "Cancel"}

_BLANK_LABELS = {
    "judge": "The default",
    "criterion": "Overall",
    "baseline": "The recorded one",
    "confidence": "Any",
    "votes": "The default",
}
"""What it means to choose nothing, for the fields where that is not "All"."""
_TICKS_TITLES = {"model": "Models", "where": "Prompts with any of a column's ticked values"}


def _as_option(value: Any) -> Any:
    """Return a field's value as a `Select` holds it: a list of one is its only item."""
    if not isinstance(value, list | tuple):
        return value
    return value[0] if len(value) == 1 else tuple(value)


def _dropdown(name: str, values: Sequence[Any], current: Any) -> Select[Any]:
    options = [(Content(one_line(str(value))), value) for value in values]
    if current is not None and current not in values:
        # The command line can give several values, or a glob.
        label = current if isinstance(current, str) else ", ".join(current)
        options.insert(0, (Content(one_line(label)), current))
    return Select(
        options,
        prompt=_BLANK_LABELS.get(name, "All"),
        allow_blank=name != "queue",
        value=Select.NULL if current is None else current,
        name=name,
        compact=True,
    )


class TicksField(Button):
    """Shows the chosen items, and opens a list to tick them in."""

    def __init__(self, name: str, offered: Sequence[str], current: Any) -> None:
        super().__init__(name=name, compact=True)
        self.styles.line_pad = 0  # It lines up with the dropdowns. CSS refuses a zero here.
        self._offered = offered
        if isinstance(current, Mapping):
            current = [f"{key}={value}" for key in current for value in _as_list(current[key])]
        self.choose(_as_list(current))

    def choose(self, items: list[str] | None) -> None:
        """Take these items. None, from a list that was cancelled, changes nothing."""
        if items is not None:
            self.items = items
            self.label = Content(one_line(join_truncated(items, 3)) or "All")

    def on_button_pressed(self) -> None:
        title = _TICKS_TITLES[str(self.name)]
        dialog = TicksDialog(title, offered=self._offered, ticked=self.items)
        self.app.push_screen(dialog, self.choose)


def _as_list(value: str | Sequence[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


class FilterDialog(Dialog[dict[str, Any]]):
    """Its result has the value of each field that is not blank."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("f", "apply"), Binding("r", "reset")]

    def __init__(self, choices: Mapping[str, Sequence[Any]], current: Mapping[str, Any]) -> None:
        super().__init__()
        self._choices = choices
        self._current = current

    def compose(self) -> ComposeResult:
        with self.add_frame(Grid(classes="form"), "Filter", _KEY_LABELS):
            for name, values in self._choices.items():
                current = _as_option(self._current.get(name))
                if len(values) < 2 and current is None:
                    continue  # There is nothing to choose.
                yield Label(name.title())
                if name in _TICKS_TITLES:
                    yield TicksField(name, values, current)
                else:
                    yield _dropdown(name, values, current)

    def action_reset(self) -> None:
        default_queue = self._choices["queue"][0]
        for field in self.query(Select):
            field.value = default_queue if field.name == "queue" else Select.NULL
        for ticks in self.query(TicksField):
            ticks.choose([])

    def action_apply(self) -> None:
        filled = [field for field in self.query(Select) if not field.is_blank()]
        chosen: dict[str, Any] = {str(field.name): field.value for field in filled}
        chosen |= {str(ticks.name): tuple(ticks.items) for ticks in self.query(TicksField)}
        where: dict[str, list[str]] = {}
        for item in chosen.get("where", ()):
            column, _, value = item.partition("=")
            where.setdefault(column, []).append(value)
        chosen["where"] = where
        self.finish(chosen)
