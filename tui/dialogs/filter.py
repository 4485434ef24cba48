"""A dialog that chooses one value, or none, for each of some fields."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.content import Content
from textual.widgets import Label, Select

from rejudge.engine.support import one_line
from rejudge.tui.dialogs.base import Dialog

_KEY_LABELS = {"tab": "Next", "enter": "Choose", "r": "Reset", "f": "Apply", "escape": "Cancel"}

_BLANK_LABELS = {
    "judge": "The default",
    "baseline": "The recorded one",
    "confidence": "Any",
}
"""What it means to choose nothing, for the fields where that is not "All"."""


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
                yield _dropdown(name, values, current)

    def action_reset(self) -> None:
        default_queue = self._choices["queue"][0]
        for field in self.query(Select):
            field.value = default_queue if field.name == "queue" else Select.NULL

    def action_apply(self) -> None:
        filled = [field for field in self.query(Select) if not field.is_blank()]
        self.finish({str(field.name): field.value for field in filled})
