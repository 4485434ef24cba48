"""A dialog for ticking any number of items, such as the models in a filter."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList

from rejudge.engine.support import one_line
from rejudge.tui.dialogs.base import Dialog


class TicksDialog(Dialog[list[str]]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "save", priority=True),
        Binding("space", "tick"),
    ]

    def __init__(self, title: str, *, offered: Sequence[str], ticked: Sequence[str]) -> None:
        super().__init__()
        self._title = title
        self._items = list(dict.fromkeys([*offered, *ticked]))
        self._ticked = set(ticked)
        # Textual's SelectionList would show a tick by colour alone.
        labels = [self._label(index) for index in range(len(self._items))]
        self._options = OptionList(*labels)

    def compose(self) -> ComposeResult:
        key_labels = {"space": "or a digit: Tick", "enter": "Save", "escape": "Cancel"}
        yield self.add_frame(self._options, self._title, key_labels)

    def _label(self, index: int) -> Content:
        item = self._items[index]
        tick = "✓" if item in self._ticked else " "
        return Content(f"{index + 1} [{tick}] {one_line(item)}")

    def _toggle(self, index: int) -> None:
        item = self._items[index]
        if item in self._ticked:
            self._ticked.remove(item)
        else:
            self._ticked.add(item)
        self._options.replace_option_prompt_at_index(index, self._label(index))

    def on_key(self, event: events.Key) -> None:
        digits = [str(index + 1) for index in range(len(self._items))]
        if event.key in digits:
            self._toggle(digits.index(event.key))

    def on_option_list_option_selected(self, message: OptionList.OptionSelected) -> None:
        self._toggle(message.option_index)

    def action_tick(self) -> None:
        self._toggle(self._options.highlighted or 0)

    def action_save(self) -> None:
        self.finish([item for item in self._items if item in self._ticked])
