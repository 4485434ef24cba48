"""A dialog for the queue, the judge and the filters, which hold on every screen."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Label, Select

from rejudge.engine.review.queues import Queue
from rejudge.engine.text import one_line


class FilterScreen(ModalScreen[dict[str, Any] | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)"), Binding("f", "apply")]

    def __init__(self, choices: dict[str, list[Any]], queue: Queue) -> None:
        super().__init__()
        self._choices = choices
        filters = queue.scope.filters
        several = {"model": filters.models, "category": filters.categories}
        self._current: dict[str, Any] = {
            "queue": queue.name,
            "judge": queue.scope.judge,
            "turn": filters.turn,
            **{name: values[0] if len(values) == 1 else values or None for name, values in several.items()},
        }

    def compose(self) -> ComposeResult:
        with Grid(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Filter", "tab Next · enter Open · f Apply · esc Cancel"
            for name, values in self._choices.items():
                current = self._current.get(name)
                if len(values) < 2 and current is None:
                    continue
                options = [(Content(one_line(str(value))), value) for value in values]
                if isinstance(current, tuple):  # Several, from the command line.
                    options.insert(0, (Content(one_line(", ".join(current))), current))
                yield Label(name.title())
                yield Select(
                    options,
                    prompt="All",
                    allow_blank=name not in ("queue", "judge"),
                    value=Select.NULL if current is None else current,
                    name=name,
                    compact=True,
                )
            yield Label()
            yield Button("Apply", variant="primary", compact=True)

    def on_button_pressed(self) -> None:
        self.action_apply()

    def action_apply(self) -> None:
        self.dismiss({str(field.name): field.value for field in self.query(Select) if not field.is_blank()})
