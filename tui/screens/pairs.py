"""The pairs screen: a list of every pair, with search, filters and a preview."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

from textual import events, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Static
from textual.worker import get_current_worker

from rejudge.engine import Project, RejudgeError
from rejudge.engine.review import (
    CONFIDENCE_BANDS,
    OUTCOMES,
    STATES,
    Browser,
    Picked,
    Search,
    gives_away_checks,
    search_terms,
)
from rejudge.engine.selection import Selection
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.actions import bindings
from rejudge.tui.dialogs.ask import AskDialog
from rejudge.tui.screens.base import FilterField
from rejudge.tui.screens.pair_screen import EXCLUDE_QUESTION, PairScreen
from rejudge.tui.widgets.pair_list import PairList
from rejudge.tui.widgets.pair_view import Disclosure
from rejudge.tui.widgets.text_layout import Passage

_ID_RANGE = 2**63
"""Ids are hashes spread evenly over this range, so the latest one indexed gives the progress."""

_CHECKS_LEFT_OUT = "Your next blind checks are left out of this list, which would give them away."
_IS_CHECK = "This is one of your next blind checks. It comes up in the review."


class _Query(NamedTuple):
    search: Search
    selection: Selection


class _DrillDown(NamedTuple):
    """A visit to the pairs behind a result on another screen."""

    title: str
    origin_mode: str
    previous_search: Search


def _next_in_cycle(values: list[str], current: str | None) -> str | None:
    """Return the value after the current one. None comes between the last and the first."""
    cycle = [None, *values]
    index = cycle.index(current) + 1
    return cycle[index % len(cycle)]


class PairsScreen(PairScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("pairs")
    PLACES = ("pairs", "list", "read")
    AUTO_FOCUS = "PairList"

    def __init__(self) -> None:
        super().__init__()
        self.search = Search()
        self.search_box = Input(
            placeholder="Search prompts, steps, answers, notes and tags",
            compact=True,
            select_on_focus=False,
        )
        self.search_box.cursor_blink = False  # Each blink is a frame over SSH.
        self.count_label = Static(id="count")
        self.pair_list = PairList(self.workspace)
        self.pair.add_class("-preview")
        self.pair.display = False
        self._wants_preview = True
        self._drill_down: _DrillDown | None = None
        self._latest_query: _Query | None = None
        self._shown_query: _Query | None = None
        self._is_list_complete = False
        self._is_list_stale = False
        self._is_indexing = False
        self._indexed_revision = object()
        self._checks_found_in = object()

    def compose(self) -> ComposeResult:
        yield self.top_bar
        with Horizontal(id="search"):
            yield Static(Content.styled(" ⌕ ", "bold $accent"))
            yield self.search_box
            yield self.count_label
        yield self.pair_list
        yield self.pair
        yield self.message
        yield self.key_bar

    def on_screen_resume(self) -> None:
        self.refresh_bars()
        self._start_search()
        self.after_names_change()  # Blind mode may have begun on the review screen.
        self.catch_up(changed=False)

    def catch_up(self, *, changed: bool) -> None:
        if changed:
            self._is_list_stale = True
        if self._is_list_stale and self._is_list_complete:
            self._start_search()

        browser = self.workspace.browser
        revision = browser.revision().verdicts
        if (
            not self._is_indexing
            and revision != self._indexed_revision
            and browser.has_pairs(self.workspace.criterion)
        ):
            self._is_indexing = True
            self._indexed_revision = revision
            self._build_index()

    def redraw(self) -> None:
        self.pair_list.redraw()

    def after_names_change(self) -> None:
        self.pair_list.redraw()
        self._update_preview()

    def drill_down(self, title: str, search: Search, origin_mode: str) -> None:
        """List the pairs behind a result. Leaving goes back to the screen of `origin_mode`."""
        previous_search = self._drill_down.previous_search if self._drill_down else self.search
        self._drill_down = _DrillDown(title, origin_mode, previous_search)
        self._set_search(search)
        self._deselect_pane()

    @work(group="index")
    async def _build_index(self) -> None:
        """Extend the search index a step at a time, so that other background work gets a turn."""
        last_id: int | None = -1
        try:
            while last_id is not None:
                last_id = await self.workspace.background.browse(Browser.extend_index, last_id)
                if last_id is not None and self.is_active:
                    self.show_message(
                        f"Building the search index, once: {last_id / _ID_RANGE:.0%}. "
                        "Until then, results are partial."
                    )
                if self.search.text:
                    self._is_list_stale = True
        except RejudgeError as error:
            self.rejudge.show_error(error, "Search will miss some pairs")
        self._is_indexing = False
        self.show_message(self._standing_message)
        if self.search.text:
            self._start_search()

    def _set_search(self, search: Search) -> None:
        self.search = search
        with self.search_box.prevent(Input.Changed):
            self.search_box.value = search.text
        self._start_search()

    def _start_search(self) -> None:
        selection = self.workspace.selection
        search = replace(
            self.search, only_judged=selection.judge is not None, reader=self.workspace.reviewer
        )
        query = _Query(search, selection)
        self._latest_query = query
        self._is_list_complete = False
        self._is_list_stale = False
        self._find_pending_checks()
        left_out = self.workspace.pending_checks if gives_away_checks(search) else set()
        self._run_search(query, left_out, is_new=query != self._shown_query)

    def _find_pending_checks(self) -> None:
        """Find them again if the review or the store has moved on, but not for each typed key."""
        review = self.workspace.review
        state = (review, review.item, review.blind, self.workspace.browser.revision())
        if state != self._checks_found_in:
            self._checks_found_in = state
            self.workspace.find_pending_checks()

    @work(thread=True, exclusive=True, group="search")
    def _run_search(self, query: _Query, left_out: set[int], *, is_new: bool) -> None:
        """Find the pairs, on a connection of this thread's own.

        A new search shows its first page at once. The same one again keeps the old list until it
        has all of the new.
        """
        worker = get_current_worker()
        show = partial(self.app.call_from_thread, self._show_results, query)
        pair_ids: list[int] = []
        try:
            with Project(self.workspace.project.path) as project:
                for found in project.browser.find(query.search, query.selection):
                    if worker.is_cancelled:
                        return
                    page = [pair_id for pair_id in found if pair_id not in left_out]
                    if is_new and not pair_ids:
                        show(page, is_complete=False)
                    pair_ids += page
        except RejudgeError as error:
            self.app.call_from_thread(self.rejudge.show_error, error)
        if not worker.is_cancelled:
            show(pair_ids, is_complete=True)

    def _show_results(self, query: _Query, pair_ids: list[int], *, is_complete: bool) -> None:
        """Show a first page from its top, or a complete list with the cursor on the same pair."""
        if query != self._latest_query:
            return
        self._shown_query = query
        self._is_list_complete = is_complete
        cursor_pair_id = self.pair_list.current_pair_id
        self.pair_list.list_pairs(pair_ids, self.search.model)
        self.pair.highlights.set_terms(search_terms(self.search.text))
        if is_complete:
            self._keep_cursor_on(cursor_pair_id)
        else:
            self.pair_list.move_to(0)

        self._show_count(
            pluralize(len(pair_ids), self.workspace.scale.noun) if is_complete else "counting…"
        )
        if is_complete and not pair_ids and not self._standing_message:
            self.show_warning(self._why_empty())
        elif not self._is_indexing:
            self.show_message(self._standing_message)

    @property
    def _standing_message(self) -> str:
        """That checks are left out. To say so only when this list lost one would give it away."""
        is_narrowed = self.workspace.pending_checks and gives_away_checks(self.search)
        return _CHECKS_LEFT_OUT if is_narrowed else ""

    def _keep_cursor_on(self, pair_id: int | None) -> None:
        pair_ids = self.pair_list.pair_ids
        has_moved = pair_id != self.pair_list.current_pair_id
        if pair_id is not None and has_moved and pair_id in pair_ids:
            self.pair_list.move_to(pair_ids.index(pair_id))
        else:
            self._update_preview()

    def _show_count(self, count: str) -> None:
        """Show the count beside the search box, after as much of the filters as fits."""
        title = self._drill_down.title if self._drill_down else None
        filters = [title, self.search.outcome, self.search.state, self.search.confidence]
        text = "".join(f"{one_line(name)} · " for name in filters if name)
        room = self.size.width * 3 // 4 - len(count) - 2
        if Content(text).cell_length > room:
            text = "…" + text[1 - room :]
        self.count_label.update(Content.styled(text, "$accent") + Content.styled(count, "bold"))

    def _why_empty(self) -> str:
        if not self.workspace.browser.has_pairs(self.workspace.criterion):
            import_key = self.rejudge.key_for("app.import")
            return f"There are no pairs yet. Press {import_key} to import some."
        if self._is_indexing and self.search.text:
            return "Nothing yet: the search index is still being built."
        leave_key = self.rejudge.key_for("pairs.leave")
        filter_key = self.rejudge.key_for("app.filter")
        return f"Nothing fits. {leave_key} clears the search, and {filter_key} changes the filters."

    def _update_preview(self) -> None:
        pair_id = self.pair_list.current_pair_id if self._wants_preview else None
        self.pair.display = pair_id is not None
        if pair_id is not None:
            review = self.workspace.review
            is_hidden = self.workspace.hides_verdict(pair_id)
            item = self.workspace.browser.preview(
                pair_id,
                self.workspace.criterion,
                self.workspace.reviewer,
                review.scope.judge,
                blind=is_hidden,
            )
            is_revealed = not is_hidden or item.vote is not None
            disclosure = Disclosure(
                verdict=is_revealed,
                names=is_revealed and not self.workspace.hides_names,
                metadata=not is_hidden,
                is_check=pair_id in self.workspace.pending_checks,
            )
            self.show_pair(item, disclosure)
        self.key_bar.refresh_keys()

    def on_grid_moved(self) -> None:
        self._update_preview()

    def on_grid_opened(self) -> None:
        """Review the list as a queue, from the cursor down."""
        pair_ids = self.pair_list.pair_ids[self.pair_list.row :]
        if pair_ids[0] in self.workspace.pending_checks:
            self.show_warning(_IS_CHECK)
            return
        try:
            reason = self.workspace.browser.why_not_reviewable(
                pair_ids[0], self.workspace.criterion
            )
            if reason:
                self.show_warning(reason)
                return
            self.workspace.pick(Picked(pair_ids, self.search.reveals_verdict))
        except RejudgeError as error:
            self.show_warning(error)
        else:
            self.app.switch_mode("review")

    def on_input_changed(self, message: Input.Changed) -> None:
        self.search = replace(self.search, text=message.value)
        self._start_search()

    def on_input_submitted(self) -> None:
        self.pair_list.focus()

    @property
    def _is_typing(self) -> bool:
        return self.focused is self.search_box

    def on_key(self, event: events.Key) -> None:
        if self._is_typing and event.key in ("down", "tab"):
            event.stop()
            self.pair_list.focus()

    def on_descendant_focus(self) -> None:
        if self.pair.selected_pane:
            self._deselect_pane()
        self.key_bar.refresh_keys()

    def _deselect_pane(self) -> None:
        self.pair.select_pane(pane=None)
        self.after_pane_change()

    def after_pane_change(self) -> None:
        """Take the focus from the list while a pane is selected, so that the keys scroll that."""
        self.pair_list.display = not self.pair.is_zoomed
        if self.pair.selected_pane:
            self.set_focus(widget=None)
        elif self.focused is None:
            self.set_focus(self.pair_list)
        super().after_pane_change()

    def own_filters(self) -> dict[str, FilterField]:
        return {
            "show": FilterField(list(STATES), self.search.state),
            "confidence": FilterField(list(CONFIDENCE_BANDS), self.search.confidence),
        }

    def set_own_filters(self, values: dict[str, Any]) -> None:
        self.search = replace(self.search, state=values["show"], confidence=values["confidence"])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "leave":
            is_narrowed = self._drill_down is not None or self.search != Search()
            return is_narrowed or self._is_typing or self.pair.selected_pane is not None
        if action in ("search", "next_pane") and self._is_typing:
            return False
        if action == "outcome":
            return self.search.model is not None and not self.workspace.review.blind
        if action == "exclude":
            return self.pair_list.current_pair_id is not None
        return super().check_action(action, parameters)

    def action_search(self) -> None:
        self.search_box.focus()

    def action_state(self) -> None:
        state = _next_in_cycle(list(STATES), self.search.state)
        self._set_search(replace(self.search, state=state))

    def action_outcome(self) -> None:
        outcome = _next_in_cycle(list(OUTCOMES), self.search.outcome)
        self._set_search(replace(self.search, outcome=outcome))

    def action_preview(self) -> None:
        self._wants_preview = not self._wants_preview
        self._deselect_pane()
        self._update_preview()

    def action_reveal(self) -> None:
        pair_id = self.pair_list.current_pair_id
        if pair_id is None:
            return
        workspace = self.workspace
        if pair_id in workspace.pending_checks:
            self.show_warning(_IS_CHECK)
            return
        if workspace.project.settings().require_blind and self._lacks_my_vote(pair_id):
            self.show_warning("This project requires blind review, so vote on the pair first.")
            return
        sections = workspace.browser.reveal(
            pair_id, workspace.criterion, workspace.reviewer, workspace.review.scope.judge
        )
        passages = [Passage(text, heading=heading) for heading, text in sections]
        self._open_text("Votes and verdicts", *passages)

    def _lacks_my_vote(self, pair_id: int) -> bool:
        line = self.workspace.browser.line(
            pair_id, self.workspace.criterion, self.workspace.reviewer, judge=None
        )
        return line.vote is None

    def action_exclude(self) -> None:
        """Exclude the prompt under the cursor, or put it back if it is excluded."""
        pair_id = self.pair_list.current_pair_id
        if pair_id is None:
            return
        reviewer = self.workspace.reviewer
        item = self.workspace.browser.preview(
            pair_id, self.workspace.criterion, reviewer, judge=None, blind=True
        )
        if item.shown.prompt.excluded:
            self._restore_prompt(item.name)
        else:
            exclude = partial(self._exclude_prompt, item.name)
            self.app.push_screen(AskDialog(EXCLUDE_QUESTION), exclude)

    def _exclude_prompt(self, pair_name: str, reason: str | None) -> None:
        if reason is None:
            return
        project = self.workspace.project
        try:
            project.exclude(pair_name, reason, reviewer=self.workspace.reviewer)
        except RejudgeError as error:
            self.show_warning(error)

    def _restore_prompt(self, pair_name: str) -> None:
        try:
            self.workspace.project.restore(pair_name, reviewer=self.workspace.reviewer)
        except RejudgeError as error:
            self.show_warning(error)
        self._start_search()

    def action_leave(self) -> None:
        """Undo one thing: the selected pane, the search's words, the drill-down or the filters."""
        drill_down = self._drill_down
        if self.pair.selected_pane:
            self._deselect_pane()
        elif self.search.text or self._is_typing:
            self._set_search(replace(self.search, text=""))
            self.pair_list.focus()
        elif drill_down:
            self._drill_down = None
            self._set_search(drill_down.previous_search)
            self.app.switch_mode(drill_down.origin_mode)
        else:
            self._set_search(Search())
