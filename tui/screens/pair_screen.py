"""What can be done with a pair in view, whether it is under review or in a preview."""

from typing import ClassVar

from textual import events
from textual.binding import BindingType

from rejudge.engine.support import pluralize
from rejudge.tui.actions import bindings
from rejudge.tui.screens.base import MainScreen
from rejudge.tui.widgets.pair import PairView
from rejudge.tui.widgets.pane import Pane
from rejudge.tui.widgets.source import Passage

_NEED_A_PAIR = {
    "scroll",
    "page",
    "next_pane",
    "zoom",
    "diff",
    "verdicts",
    "history",
    "copy",
    "markdown",
}


class PairScreen(MainScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("read")

    def __init__(self) -> None:
        super().__init__()
        self.pair = PairView()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "match":
            return self.pair.display and bool(self.pair.marks.stops)
        return self.pair.display or action not in _NEED_A_PAIR

    def pane_changed(self) -> None:
        self.key_bar.refresh()

    def _read(self, title: str, *passages: Passage) -> None:
        from rejudge.tui.dialogs.text import TextDialog

        self.app.push_screen(TextDialog(title, *passages))

    def on_click(self, event: events.Click) -> None:
        if (
            isinstance(event.widget, Pane)
            and event.chain == 2
            and not event.widget.is_on_scrollbar(event)
        ):
            self.pair.toggle_zoom(event.widget)
            self.pane_changed()

    def action_scroll(self, rows: int) -> None:
        self.pair.move(rows)

    def action_page(self, pages: int) -> None:
        self.pair.move(pages=pages)

    def action_next_pane(self) -> None:
        self.pair.next_pane()
        self.pane_changed()

    def action_zoom(self) -> None:
        self.pair.toggle_zoom()
        self.pane_changed()
        self.say(
            f"{self.rejudge.key_for('read.pane')} shows the next pane."
            if self.pair.is_zoomed
            else ""
        )

    def action_markdown(self) -> None:
        self.pair.markdown = not self.pair.markdown
        self.pair.show_again()

    def action_diff(self) -> None:
        self.pair.marks.shows_differences = (
            self.pair.markdown or not self.pair.marks.shows_differences
        )
        self.pair.markdown = False  # Marks are on the source.
        self.pair.show_again()
        self.key_bar.refresh()

    def action_match(self, step: int) -> None:
        if self.pair.markdown:
            self.action_markdown()
        if found := self.pair.marks.step(step):
            if self.pair.is_zoomed:
                self.pair.single_out(found[0], zoomed=True)
            self.say(found[1])

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(text := self.pair.text())
        self.say(
            f"Copied {pluralize(len(text), 'character')}. In tmux, this needs `set-clipboard on`."
        )

    def action_verdicts(self) -> None:
        if not self.pair.verdict_in_view:
            self.say("Verdicts are hidden until you vote.", "$warning")
        elif self.pair.item:
            sections = self.workspace.services.pairs.verdicts_on(self.pair.item)
            passages = [Passage(text, judge) for judge, text in sections]
            self._read(
                "Every judge's verdict", *passages or [Passage("No judge has seen this pair.")]
            )

    def action_history(self) -> None:
        if item := self.pair.item:
            pairs, reviewer = self.workspace.services.pairs, self.workspace.reviewer
            text = pairs.history_of(item, reviewer, verdict_in_view=self.pair.verdict_in_view)
            self._read(f"History of {item.name}, in UTC", Passage(text))
