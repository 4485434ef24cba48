"""The dialog that tags an item's answers, and the one that goes through a model's proposals."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Input, Static

from rejudge.engine.review import ReviewItem, TagsByPart, split_tags
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.dialogs.base import Dialog
from rejudge.tui.themes import MUTED
from rejudge.tui.widgets.line import Line, short_line

_MOVING_KEYS = (Binding("down", "app.focus_next"), Binding("up", "app.focus_previous"))


def _field(text: str) -> Input:
    field = Input(one_line(text), compact=True, select_on_focus=False)
    field.cursor_blink = False  # Each blink is a frame over SSH.
    return field


def _row(label: str, field: Input) -> Horizontal:
    return Horizontal(Static(Content(short_line(label))), field, classes="field")


class TagDialog(Dialog[TagsByPart]):
    """Has a line of tags for each answer. A pair has one for both, and one for any on no side."""

    BINDINGS: ClassVar[list[BindingType]] = [*_MOVING_KEYS, Binding("tab", "complete")]

    def __init__(self, title: str, item: ReviewItem, tags: TagsByPart, offered: list[str]) -> None:
        super().__init__()
        self._title = title
        self._offered = list(map(one_line, offered))
        self._fields = [_field("".join(f"{tag}, " for tag in part)) for part in tags]
        self._both = _field("")
        self._matches = Line("matches")
        starts = [" ".join(answer.replies[-1:]) for answer in item.answers]
        if len(starts) == 1:
            self._rows = [_row(starts[0], self._fields[0])]
        else:
            first, second, neither = self._fields
            self._rows = [_row(f"1 {starts[0]}", first), _row(f"2 {starts[1]}", second)]
            self._rows.append(_row("Both", self._both))
            if neither.value:
                self._rows.append(_row("The pair", neither))
        self._loser = self._fields[len(starts) == 2 and item.vote == 1]

    def compose(self) -> ComposeResult:
        keys = {"tab": "Complete, or next line", "enter": "Save", "escape": "Cancel"}
        yield self.add_frame(Vertical(*self._rows, self._matches), self._title, keys)

    def on_mount(self) -> None:
        self.set_focus(self._loser)

    def _completions(self, text: str) -> list[str]:
        """Return the tags with the letters after the last comma, first those that start so."""
        *done, last = (part.strip().lower() for part in text.split(","))
        found = [tag for tag in self._offered if last in tag.lower() and tag.lower() not in done]
        return sorted(found, key=lambda tag: not tag.lower().startswith(last))

    def on_input_changed(self) -> None:
        self.on_descendant_focus()

    def on_descendant_focus(self) -> None:
        if isinstance(self.focused, Input):
            found = " · ".join(self._completions(self.focused.value)) or "A new tag"
            self._matches.update(Content.styled(found, "$accent"))

    def action_complete(self) -> None:
        field = self.focused
        assert isinstance(field, Input)
        done, _, last = field.value.rpartition(",")
        if last.strip() and (found := self._completions(field.value)):
            field.value = "".join(f"{tag}, " for tag in (*split_tags(done), found[0]))
            field.action_end()
        else:
            self.focus_next()

    def on_input_submitted(self) -> None:
        answers = [split_tags(f"{field.value},{self._both.value}") for field in self._fields[:2]]
        self.finish((*answers, *(split_tags(field.value) for field in self._fields[2:])))


class ProposalDialog(Dialog[dict[str, str]]):
    """Its result gives the name to use for each proposed tag that was not dropped."""

    BINDINGS: ClassVar[list[BindingType]] = [*_MOVING_KEYS]

    def __init__(self, notes_by_tag: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        self._notes = notes_by_tag
        self._fields = {name: _field(name) for name in notes_by_tag}
        self._examples = Static(id="examples")

    def compose(self) -> ComposeResult:
        keys = {"ctrl+u": "Drop", "enter": "Accept the rest", "escape": "Cancel"}
        title = "Proposed tags: edit any. They will be marked model-labelled"
        with self.add_frame(VerticalScroll(can_focus=False), title, keys):
            for name, field in self._fields.items():
                yield _row(pluralize(len(self._notes[name]), "note"), field)
            yield self._examples

    def on_descendant_focus(self) -> None:
        for name, field in self._fields.items():
            if field is self.focused:
                lines = [f"“{short_line(note)}”" for note in self._notes[name]]
                self._examples.update(Content.styled("\n".join(lines), MUTED))

    def on_input_submitted(self) -> None:
        kept = {name: field.value for name, field in self._fields.items() if field.value.strip()}
        self.finish(kept)


class CostDialog(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "send")]

    def __init__(self, plan: Sequence[str]) -> None:
        super().__init__()
        self._text = Static(Content("\n".join(map(one_line, plan))))

    def compose(self) -> ComposeResult:
        yield self.add_frame(self._text, "Send the notes?", {"y": "Send", "escape": "Cancel"})

    def action_send(self) -> None:
        self.finish(result=True)
