"""Every pair, with search, filters and a preview."""

from collections.abc import Callable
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

from rejudge.engine import RejudgeError
from rejudge.engine.review import CONFIDENCE_BANDS, OUTCOMES, STATES, Picked, Search, search_terms
from rejudge.engine.selection import Selection
from rejudge.engine.services import Services
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.actions import bindings
from rejudge.tui.dialogs.ask import AskDialog
from rejudge.tui.screens.pair_screen import PairScreen
from rejudge.tui.widgets.pair_list import PairList


class _Drill(NamedTuple):
    title: str
    origin: str
    before: Search


def _next(values: list[str], current: str | None) -> str | None:
    cycle = [None, *values]
    return cycle[(cycle.index(current) + 1) % len(cycle)]


class PairsScreen(PairScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("pairs")
    PLACES = ("pairs", "list", "read")
    AUTO_FOCUS = "PairList"

    def __init__(self) -> None:
        super().__init__()
        self.search = Search()
        self.box = Input(
            placeholder="Search prompts and answers", compact=True, select_on_focus=False
        )
        self.box.cursor_blink = False  # Each blink is a frame over SSH.
        self.list = PairList(self.workspace)
        self.found = Static(id="found")
        self.pair.add_class("-preview").display = False
        self._drill: _Drill | None = None
        self._wants_preview, self._is_complete, self._is_stale = True, False, False
        self._indexing, self._indexed_for = False, object()
        self._asked: object = None
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield Horizontal(
            Static(Content.styled(" ⌕ ", "bold $accent")), self.box, self.found, id="search"
        )
        yield from (self.list, self.pair, self.message, self.key_bar)

    def on_screen_resume(self) -> None:
        self.refresh_bars()
        self._find()
        self.catch_up(changed=False)

    def catch_up(self, *, changed: bool) -> None:
        self._is_stale |= changed
        if self._is_stale and self._is_complete:
            self._find()
        revision = self.workspace.services.revision().verdicts
        if (
            not self._indexing
            and revision != self._indexed_for
            and self.workspace.services.has_pairs()
        ):
            self._indexing, self._indexed_for = True, revision
            self._index()

    def redraw(self) -> None:
        self.list.redraw()

    def drill(self, title: str, search: Search, origin: str) -> None:
        self._drill = _Drill(title, origin, self._drill.before if self._drill else self.search)
        self.pair.single_out(None)
        self._set(search)
        self.pane_changed()

    def _set(self, search: Search) -> None:
        self.search = search
        with self.box.prevent(Input.Changed):
            self.box.value = search.text
        self._find()

    @work(group="index")
    async def _index(self) -> None:
        after: int | None = -1
        try:
            while after is not None:
                after = await self.workspace.background.call(Services.extend_index, after)
                if after is not None and self.is_active:
                    self.say(
                        f"Building the search index, once: {after / 2**63:.0%}. Until then, results are partial."
                    )
                self._is_stale |= bool(self.search.text)
        except RejudgeError as error:
            self.rejudge.complain(error, "Search will miss some pairs")
        self._indexing = False
        self.say("")
        if self.search.text:
            self._find()

    def _find(self) -> None:
        """A new search starts at the top. The same one again keeps the list until it has all of the new."""
        selection = self.workspace.selection
        asked = (replace(self.search, only_judged=selection.judge is not None), selection)
        self._asked, self._is_complete, self._is_stale = asked, False, False
        self._run_search(asked, asked != self._shown)

    @work(thread=True, exclusive=True, group="search")
    def _run_search(self, asked: tuple[Search, Selection], is_new: bool) -> None:
        worker, pair_ids = get_current_worker(), list[int]()
        show = partial(self.app.call_from_thread, self._show, asked)
        try:
            with Services(self.workspace.services.path) as services:
                for page in services.pairs.find(*asked):
                    if worker.is_cancelled:
                        return
                    if is_new and not pair_ids:
                        show(page, is_complete=False, from_the_top=True)
                    pair_ids += page
        except RejudgeError as error:
            self.app.call_from_thread(self.rejudge.complain, error)
        if not worker.is_cancelled:
            show(pair_ids, is_complete=True, from_the_top=False)

    def _show(
        self, asked: object, pair_ids: list[int], *, is_complete: bool, from_the_top: bool
    ) -> None:
        if asked != self._asked:
            return
        self._shown = asked
        search, under_cursor, self._is_complete = self.search, self.list.current, is_complete
        self.list.list_pairs(pair_ids, search.model)
        self.pair.marks.find(search_terms(search.text))
        if from_the_top:
            self.list.move_to(0)
        elif under_cursor not in (None, self.list.current) and under_cursor in pair_ids:
            self.list.move_to(pair_ids.index(under_cursor or 0))
        else:
            self.on_grid_moved()
        facts = [self._drill and self._drill.title, search.outcome, search.state, search.confidence]
        about = Content.styled("".join(f"{one_line(fact)} · " for fact in facts if fact), "$accent")
        count = pluralize(len(pair_ids), "pair") if is_complete else "counting…"
        room = self.size.width * 3 // 4 - len(count) - 2
        if about.cell_length > room:
            about = Content.styled("…" + about.plain[1 - room :], "$accent")
        self.found.update(about + Content.styled(count, "bold"))
        if is_complete and not pair_ids:
            self.say(self._why_empty(), "$warning")
        elif not self._indexing:
            self.say("")

    def _why_empty(self) -> str:
        key = self.rejudge.key_for
        if not self.workspace.services.has_pairs():
            return f"There are no pairs yet. Press {key('app.import')} to import some."
        if self._indexing and self.search.text:
            return "Nothing yet: the search index is still being built."
        return f"No pair fits. {key('pairs.leave')} clears the search, and {key('app.filter')} changes the filters."

    def on_grid_moved(self) -> None:
        workspace, pair_id = self.workspace, self.list.current
        self.pair.display = pair_id is not None and self._wants_preview
        if pair_id is not None and self._wants_preview:
            blind = workspace.review.blind
            item = workspace.services.pairs.preview(
                pair_id, workspace.reviewer, workspace.review.scope.judge, blind=blind
            )
            self.pair.show(item, not blind or item.vote is not None, names_in_view=not blind)
        self.key_bar.refresh()

    def on_grid_opened(self) -> None:
        self._attempt(self._review)

    def _review(self) -> None:
        pair_ids = self.list.pair_ids[self.list.row :]
        if reason := self.workspace.services.pairs.why_not_reviewable(pair_ids[0]):
            raise RejudgeError(reason)
        self.workspace.pick(Picked(pair_ids, self.search.goes_by_verdict))
        self.app.switch_mode("review")

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except RejudgeError as error:
            self.say(str(error), "$warning")

    def on_input_changed(self, message: Input.Changed) -> None:
        self.search = replace(self.search, text=message.value)
        self._find()

    def on_input_submitted(self) -> None:
        self.list.focus()

    def on_key(self, event: events.Key) -> None:
        if self.focused is self.box and event.key in ("down", "tab"):
            event.stop()
            self.list.focus()

    def on_descendant_focus(self) -> None:
        if self.pair.alone:
            self.pair.single_out(None)
            self.pane_changed()
        self.key_bar.refresh()

    def pane_changed(self) -> None:
        """While a pane is singled out, the keys scroll it and not the list."""
        self.list.display = not self.pair.is_zoomed
        if self.pair.alone or self.focused is None:
            self.set_focus(None if self.pair.alone else self.list)
        super().pane_changed()

    def own_fields(self) -> dict[str, tuple[list[Any], Any]]:
        return {
            "show": (list(STATES), self.search.state),
            "confidence": (list(CONFIDENCE_BANDS), self.search.confidence),
        }

    def set_own_fields(self, values: dict[str, Any]) -> None:
        self.search = replace(self.search, state=values["show"], confidence=values["confidence"])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "leave":
            return bool(
                self.pair.alone
                or self._drill
                or self.search != Search()
                or self.focused is self.box
            )
        if action in ("search", "next_pane") and self.focused is self.box:
            return False
        if action == "outcome":
            return self.search.model is not None and not self.workspace.review.blind
        return (
            self.list.current is not None
            if action == "exclude"
            else super().check_action(action, parameters)
        )

    def action_search(self) -> None:
        self.box.focus()

    def action_state(self) -> None:
        self._set(replace(self.search, state=_next(list(STATES), self.search.state)))

    def action_outcome(self) -> None:
        self._set(replace(self.search, outcome=_next(list(OUTCOMES), self.search.outcome)))

    def action_preview(self) -> None:
        self._wants_preview = not self._wants_preview
        self.pair.single_out(None)
        self.pane_changed()
        self.on_grid_moved()

    def action_exclude(self) -> None:
        workspace = self.workspace
        item = workspace.services.pairs.preview(
            self.list.current or 0, workspace.reviewer, None, blind=True
        )

        def exclude(reason: str | None) -> None:
            if reason is not None:
                self._attempt(
                    lambda: workspace.services.project.exclude(
                        item.name, reason, reviewer=workspace.reviewer
                    )
                )

        if item.pair.prompt.excluded:
            self._attempt(
                lambda: workspace.services.project.restore(item.name, reviewer=workspace.reviewer)
            )
            self._find()
        else:
            self.app.push_screen(
                AskDialog("Exclude this prompt for everyone. What is wrong with it?"), exclude
            )

    def action_leave(self) -> None:
        if self.pair.alone:
            self.pair.single_out(None)
            self.pane_changed()
        elif self.search.text or self.focused is self.box:
            self._set(replace(self.search, text=""))
            self.list.focus()
        elif drill := self._drill:
            self._drill = None
            self._set(drill.before)
            self.app.switch_mode(drill.origin)
        else:
            self._set(Search())
