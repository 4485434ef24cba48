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

_UNCHOSEN = {
    "judge": "The one with most verdicts",
    "baseline": "The recorded one",
    "confidence": "Any",
}


class FilterDialog(Dialog[dict[str, Any]]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f", "apply"), Binding("r", "reset")]

    def __init__(self, choices: Mapping[str, Sequence[Any]], current: Mapping[str, Any]) -> None:
        super().__init__()
        self._choices = choices
        listed = {
            name: tuple(value) for name, value in current.items() if isinstance(value, list | tuple)
        }
        self._current = {
            **current,
            **{name: many[0] if len(many) == 1 else many for name, many in listed.items()},
        }

    def compose(self) -> ComposeResult:
        keys = {"tab": "Next", "enter": "Choose", "r": "Reset", "f": "Apply", "escape": "Cancel"}
        with self.framed(Grid(classes="form"), "Filter", keys):
            for name, values in self._choices.items():
                current = self._current.get(name)
                if len(values) < 2 and current is None:
                    continue
                options = [(Content(one_line(str(value))), value) for value in values]
                if (
                    current is not None and current not in values
                ):  # Several or a glob, from the command line.
                    options.insert(
                        0,
                        (
                            Content(
                                one_line(
                                    current if isinstance(current, str) else ", ".join(current)
                                )
                            ),
                            current,
                        ),
                    )
                yield Label(name.title())
                yield Select(
                    options,
                    prompt=_UNCHOSEN.get(name, "All"),
                    allow_blank=name != "queue",
                    value=Select.NULL if current is None else current,
                    name=name,
                    compact=True,
                )

    def action_reset(self) -> None:
        for field in self.query(Select):
            field.value = self._choices["queue"][0] if field.name == "queue" else Select.NULL

    def action_apply(self) -> None:
        self.finish(
            {str(field.name): field.value for field in self.query(Select) if not field.is_blank()}
        )
