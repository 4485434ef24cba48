"""What can be done with a pair in view, whether it is under review or in a preview."""

from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.content import Content

from rejudge.engine import RejudgeError
from rejudge.engine.review import Image, ReviewItem, TagsByPart
from rejudge.engine.support import pluralize
from rejudge.tui import dialogs
from rejudge.tui.actions import Action, bindings
from rejudge.tui.screens.base import MainScreen
from rejudge.tui.widgets.images import open_file
from rejudge.tui.widgets.line import short_line
from rejudge.tui.widgets.pair_view import Disclosure, PairView
from rejudge.tui.widgets.pane import Pane
from rejudge.tui.widgets.text_layout import Passage

EXCLUDE_QUESTION = "Exclude this prompt for everyone. What is wrong with it?"

_ACTIONS_THAT_NEED_A_PAIR = {
    "scroll",
    "page",
    "next_pane",
    "zoom",
    "verdicts",
    "history",
    "tag",
    "copy",
    "markdown",
}


class PairScreen(MainScreen):
    """A subclass yields `pair` among its widgets, and hides it when there is no pair."""

    BINDINGS: ClassVar[list[BindingType]] = bindings("read")

    def __init__(self) -> None:
        super().__init__()
        self.pair = PairView()
        self._last_image: Image | None = None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "match":
            return self.pair.display and self.pair.highlights.has_stops
        if action in ("steps", "open_step"):
            return self.pair.display and self.pair.has_steps
        if action == "image":
            return self.pair.display and bool(self._images())
        if action == "diff":
            return self.pair.display and self.workspace.scale.arity == 2
        if action == "names":
            return self.workspace.review.blind
        if action in _ACTIONS_THAT_NEED_A_PAIR:
            return self.pair.display
        return True

    def label_of(self, action: Action) -> str:
        if action.id == "read.steps" and self.pair.has_open_steps:
            return "Fold"
        return super().label_of(action)

    def show_pair(self, item: ReviewItem, disclosure: Disclosure) -> None:
        self.pair.show(item, disclosure, markdown=self.workspace.choices["markdown"])

    def after_names_change(self) -> None:
        """Show or hide the models' names wherever this screen has them."""

    def on_pane_folded(self) -> None:
        self.key_bar.refresh_keys()

    def after_pane_change(self) -> None:
        """Update what depends on the selected pane and the zoom."""
        self.key_bar.refresh_keys()

    def _open_text(self, title: str, *passages: Passage) -> None:
        self.app.push_screen(dialogs.TextDialog(title, *passages))

    def on_click(self, event: events.Click) -> None:
        """Zoom a pane on a double click."""
        pane = event.widget
        if isinstance(pane, Pane) and event.chain == 2 and not pane.is_on_scrollbar(event):
            self.pair.toggle_zoom(pane)
            self.after_pane_change()

    def action_scroll(self, rows: int) -> None:
        self.pair.scroll_panes(rows=rows)

    def action_page(self, pages: int) -> None:
        self.pair.scroll_panes(pages=pages)

    def action_next_pane(self) -> None:
        self.pair.select_next_pane()
        self.after_pane_change()

    def action_zoom(self) -> None:
        self.pair.toggle_zoom()
        self.after_pane_change()
        if self.pair.is_zoomed:
            self.show_message(f"{self.rejudge.key_for('read.pane')} shows the next pane.")
        else:
            self.show_message("")

    def action_markdown(self) -> None:
        self.pair.renders_markdown = not self.pair.renders_markdown
        self.workspace.choose("markdown", is_on=self.pair.renders_markdown)
        self.pair.show_again()

    def action_steps(self) -> None:
        left_folded = self.pair.toggle_steps()
        if left_folded:
            keys = " and ".join(map(self.rejudge.key_for, ["read.next_step", "read.previous_step"]))
            self.show_warning(
                f"Too much to open at once: {left_folded:,} left folded. {keys} open one at a time."
            )
        else:
            self.show_message("")

    def action_open_step(self, direction: int) -> None:
        place = self.pair.open_next_step(direction)
        self.show_message(f"{place}. {self.rejudge.key_for('read.zoom')} zooms in.")

    def _images(self) -> list[Image]:
        """Return the images whose steps are open, or else all of them."""
        images = []
        opened = []
        for pane in (self.pair.prompt, *self.pair.answers):
            for index, passage in enumerate(pane.passages):
                if passage.image:
                    images.append(passage.image)
                if passage.image and index in pane.opened:
                    opened.append(passage.image)
        return list(dict.fromkeys(opened or images))

    def action_image(self) -> None:
        images = self._images()
        last = images.index(self._last_image) if self._last_image in images else -1
        index = (last + 1) % len(images)
        self._last_image = images[index]
        try:
            place = open_file(self.workspace.file_of(images[index]))
        except (RejudgeError, OSError) as error:
            self.show_warning(f"Cannot open the image: {error}")
            return
        self.show_message(f"Image {index + 1} of {len(images)}, until you quit: {place}")

    def action_names(self) -> None:
        is_on = not self.workspace.choices["names"]
        self.workspace.choose("names", is_on=is_on)
        self.after_names_change()
        if is_on:
            self.show_message("The models' names now show after each blind vote.")
        else:
            self.show_message("The models' names now stay hidden after a blind vote.")

    def action_diff(self) -> None:
        highlights = self.pair.highlights
        if self.pair.renders_markdown:
            self.pair.renders_markdown = False  # Highlights are on the source.
            highlights.shows_differences = True
        else:
            highlights.shows_differences = not highlights.shows_differences
        self.pair.show_again()
        self.key_bar.refresh_keys()

    def action_match(self, step: int) -> None:
        if self.pair.renders_markdown:
            self.pair.renders_markdown = False  # Highlights are on the source.
            self.pair.show_again()
        pane = self.pair.highlights.go_to_stop(step)
        if pane is None:
            return
        if self.pair.is_zoomed:
            self.pair.select_pane(pane, zoomed=True)
        self.show_message(self.pair.highlights.describe_stop())

    def action_tag(self) -> None:
        if self.pair.item:
            self.ask_for_tags(self.pair.item, "Tag what is wrong, with commas between tags")

    def ask_for_tags(self, item: ReviewItem, title: str) -> None:
        browser, reviewer = self.workspace.browser, self.workspace.reviewer

        def save(tags: TagsByPart | None) -> None:
            if tags is None:
                return
            try:
                browser.set_tags(item, reviewer, tags)
            except RejudgeError as error:
                self.rejudge.show_error(error, "Not saved")
                return
            listed = ", ".join(dict.fromkeys(tag for part in tags for tag in part)) or "none"
            self.after_tagging(Content.assemble(("Tagged  ", "bold $accent"), short_line(listed)))

        tags = browser.tags_of(item, reviewer)
        self.app.push_screen(dialogs.TagDialog(title, item, tags, browser.offered_tags()), save)

    def after_tagging(self, outcome: Content) -> None:
        """Say what was tagged, where the item may no longer be in view."""

    def action_copy(self) -> None:
        text = self.pair.text_to_copy()
        self.app.copy_to_clipboard(text)
        characters = pluralize(len(text), "character")
        self.show_message(f"Copied {characters}. In tmux, this needs `set-clipboard on`.")

    def action_verdicts(self) -> None:
        if not self.pair.disclosure.verdict:
            self.show_warning("Verdicts are hidden until you vote.")
            return
        if self.pair.item is None:
            return
        verdicts = self.workspace.browser.verdicts_on(self.pair.item)
        passages = [Passage(text, heading=judge) for judge, text in verdicts]
        if not passages:
            passages = [Passage("No judge has seen this one.")]
        self._open_text("Every judge's verdict", *passages)

    def action_history(self) -> None:
        item = self.pair.item
        if item is None:
            return
        history = self.workspace.browser.history_of(
            item, self.workspace.reviewer, verdict_in_view=self.pair.disclosure.verdict
        )
        self._open_text(f"History of {item.name}, in UTC", Passage(history))
