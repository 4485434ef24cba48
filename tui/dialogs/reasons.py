"""A dialog for the reasons behind an override."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList

from rejudge.engine.support import one_line
from rejudge.tui.dialogs.base import Dialog


class ReasonsDialog(Dialog[list[str]]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "save", priority=True),
        Binding("space", "tick"),
    ]

    def __init__(self, title: str, offered: Sequence[str], given: Sequence[str]) -> None:
        super().__init__()
        self._title, self._tags, self._ticked = (
            title,
            list(dict.fromkeys([*offered, *given])),
            set(given),
        )
        self._list = OptionList(
            *map(self._label, range(len(self._tags)))
        )  # A SelectionList ticks by colour alone.

    def _label(self, index: int) -> Content:
        tag = self._tags[index]
        return Content(f"{index + 1} [{'✓' if tag in self._ticked else ' '}] {one_line(tag)}")

    def compose(self) -> ComposeResult:
        yield self.framed(
            self._list,
            self._title,
            {"space": "or a digit: Tick", "enter": "Save", "escape": "Cancel"},
        )

    def _tick(self, index: int) -> None:
        self._ticked ^= {self._tags[index]}
        self._list.replace_option_prompt_at_index(index, self._label(index))

    def on_key(self, event: events.Key) -> None:
        if event.key in map(str, range(1, len(self._tags) + 1)):
            self._tick(int(event.key) - 1)

    def on_option_list_option_selected(self, message: OptionList.OptionSelected) -> None:
        self._tick(message.option_index)

    def action_tick(self) -> None:
        self._tick(self._list.highlighted or 0)

    def action_save(self) -> None:
        self.finish([tag for tag in self._tags if tag in self._ticked])
