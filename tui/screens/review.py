"""The review screen: one key votes, saves and shows the next pair."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import ClassVar, TypeVar

from textual import events, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Static

from rejudge.engine import RejudgeError
from rejudge.engine.review import (
    DOUBTFUL,
    AuditQueue,
    Browser,
    NotApplicable,
    RankedQueue,
    ReviewItem,
    ReviewSession,
)
from rejudge.tui import dialogs
from rejudge.tui.actions import Action, actions_in, bindings
from rejudge.tui.flags import with_flags
from rejudge.tui.keymap import DEFAULTS
from rejudge.tui.screens.pair_screen import EXCLUDE_QUESTION, PairScreen
from rejudge.tui.screens.review_goal import GoalTracker
from rejudge.tui.screens.review_messages import (
    describe_blind_vote,
    describe_check,
    describe_disabled,
    describe_vote,
    message_line,
    welcome_text,
)
from rejudge.tui.themes import MUTED
from rejudge.tui.widgets.goal_line import GoalLine
from rejudge.tui.widgets.key_bar import key_hint
from rejudge.tui.widgets.line import short_line
from rejudge.tui.widgets.pair_view import Disclosure

T = TypeVar("T")

_VOTING_ACTIONS = {"preference": "vote", "pass-fail": "grade", "score": "score"}
_VOTES_BETWEEN_RERANKS = 10
_UNDONE_CHECK = "↶ Undone. You saw the verdict, so calibration will keep your first vote."


class ReviewScreen(PairScreen):
    """Each action is a *step*: a function that changes the review, and may return its outcome."""

    BINDINGS: ClassVar[list[BindingType]] = bindings("grade", "review", "app")
    """Those of the app are here again, since they share `f` with a fail."""
    PLACES = ("review", "grade", "read")

    def __init__(self) -> None:
        super().__init__()
        self.placeholder = Static(id="empty")
        self.placeholder.auto_links = False
        self.question = Static(id="question")
        self.goal = GoalLine()
        self._goal_tracker = GoalTracker(self, self.goal)
        self._update_count = 0
        self._resume_message: Content | None = None
        """A notice or a dialog's outcome, for when this screen is uncovered."""
        self._reranked_queue: RankedQueue | AuditQueue | None = None
        self._votes_at_rerank = 0

    @property
    def review(self) -> ReviewSession:
        return self.workspace.review

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield self.question
        yield self.pair
        yield self.placeholder
        yield self.goal
        yield self.message
        yield self.key_bar

    def on_mount(self) -> None:
        notice = self.rejudge.notice
        if not notice and self.workspace.is_resumed:
            notice = (
                f"Back where you left off. {self.rejudge.key_for('app.jobs')} lists other jobs."
            )
        if notice:
            self._resume_message = Content.styled(notice, "$warning")

    def on_screen_resume(self) -> None:
        with suppress(RejudgeError):  # The next step will report it.
            self.review.catch_up()
        self._show_review(self._resume_message)
        self.call_after_refresh(self._clear_resume_message)

    def _clear_resume_message(self) -> None:
        self._resume_message = None

    def catch_up(self, *, changed: bool) -> None:
        # An empty queue is asked every time, because a colleague's claim runs out without a change.
        if not changed and self.review.item is not None:
            return
        shown = self.pair.item if self.pair.display else None
        self.review.catch_up()
        if changed:
            self._goal_tracker.show()
        item = self.review.item
        if item is None:
            if shown or self._why_empty() != self.placeholder.content:
                self._show_review(self.message.content)
        elif shown is None or item.pair_id != shown.pair_id:
            self._show_review(self.message.content)
        elif item != shown or self._disclosure(item) != self.pair.disclosure:
            self.show_pair(item, self._disclosure(item))

    def _disclosure(self, item: ReviewItem) -> Disclosure:
        review = self.review
        # With several questions, a check may still have one to come.
        hides_names = self.workspace.hides_names or (
            review.is_check and review.questions.are_several
        )
        return Disclosure(
            verdict=review.verdict_in_view,
            names=item.vote is not None and not hides_names,
            metadata=not review.hides_verdict,
            reasoning_first=review.reconsidering,
            is_check=review.is_check,
        )

    def after_names_change(self) -> None:
        self._show_review()

    @property
    def _has_blind_vote(self) -> bool:
        """Whether the key that accepts keeps the vote instead, so that habit cannot change it."""
        item = self.review.item
        return self.review.hides_verdict and item is not None and item.vote is not None

    def label_of(self, action: Action) -> str:
        if action.id == "review.accept" and self._has_blind_vote:
            return "Keep my vote"
        return super().label_of(action)

    def _show_review(self, outcome: Content | None = None) -> None:
        """Show the review's pair, or why it has none. No key votes until that has been drawn."""
        guard = self.rejudge.guard
        guard.pair_changed()
        self.top_bar.call_when_drawn(lambda: guard.pair_drawn(at=monotonic()))

        item = self.review.item
        self._show_question(self.review.questions.describe() if item else "")
        self.pair.display = item is not None
        self.placeholder.display = item is None
        if item:
            self._show_pair(item)
        else:
            why_empty = self._why_empty()
            if why_empty != self.placeholder.content:
                self.placeholder.update(why_empty)
        message = message_line(self.review, outcome, is_picking=self.workspace.is_picking)
        if self.review.reconsidering:
            message += Content(" ") + self._hint("review.stops", "Don't stop again")
        self.message.update(message)
        self._goal_tracker.pair_changed()
        self.refresh_bars()

        self._update_count += 1
        self.call_after_refresh(self._work_ahead, self._update_count)

    def _show_question(self, question: str) -> None:
        self.question.display = bool(question)
        content = Content.styled(short_line(question), "bold $accent")
        if question and content != self.question.content:  # An update lays the screen out again.
            self.question.update(content)

    def _show_pair(self, item: ReviewItem) -> None:
        if self.pair.item is None or self.pair.item.pair_id != item.pair_id:
            self.pair.highlights.set_terms(())
        self.show_pair(item, self._disclosure(item))
        reason = self.review.reason
        self.pair.prompt.border_subtitle = Content(f"Why: {short_line(reason)}" if reason else "")

    def _hint(self, action_id: str, label: str) -> Content:
        key = self.rejudge.keys[action_id][0]
        return key_hint(key, self.rejudge.key_label(key), label)

    @property
    def _noun(self) -> str:
        return self.workspace.scale.noun

    def _why_empty(self) -> Content:
        if not self.workspace.browser.has_pairs(self.workspace.criterion):
            hints = self._hint("app.jobs", "Jobs") + self._hint("app.import", "Import files")
            return welcome_text(self.workspace, hints)
        if self.workspace.is_picking:
            next_queue = self._hint("review.leave", "Back to the list")
        else:
            next_queue = self._hint("app.jobs", "Another job")
        title = "Leaderboard" if self.workspace.scale.arity == 2 else "Grades"
        leaderboard = self._hint("app.leaderboard", title)
        return Content.assemble(
            with_flags(self.review.why_empty()), "\n\n", next_queue, "  ", leaderboard
        )

    def _work_ahead(self, update_count: int) -> None:
        """Prepare for the next pair while the reviewer reads this one."""
        if update_count != self._update_count:
            return  # A later update has its own call coming.
        with suppress(RejudgeError):  # This only saves time. The real read will report any trouble.
            upcoming = self.review.peek()
            if upcoming:
                self.pair.prepare(upcoming)

        queue = self._queue_with_doubtful_pairs()
        if queue is None:
            return
        new_votes = self.review.voted - self._votes_at_rerank
        if queue is not self._reranked_queue or new_votes >= _VOTES_BETWEEN_RERANKS:
            self._reranked_queue = queue
            self._votes_at_rerank = self.review.voted
            self._rerank(queue)

    def _queue_with_doubtful_pairs(self) -> RankedQueue | AuditQueue | None:
        queue = self.review.queue
        if isinstance(queue, AuditQueue) and queue.blind is None:
            return queue
        if isinstance(queue, RankedQueue) and queue.name == DOUBTFUL:
            return queue
        return None

    @work(exclusive=True)
    async def _rerank(self, queue: RankedQueue | AuditQueue) -> None:
        """Put a queue's doubtful pairs in the order that the votes so far suggest."""
        with suppress(RejudgeError):  # The current order will do.
            queue.picks = await self.workspace.background.browse(
                Browser.rank_doubtful, self.workspace.selection
            )

    def _take_step(self, step: Callable[[], Content | None], *, guarded: bool = True) -> None:
        """Take a step and show where it leads, or say why it was not taken."""
        if guarded and not self.rejudge.guard.allows_key:
            self.show_warning(f"Ignored a key that was held down or came before this {self._noun}.")
            return
        try:
            outcome = step()
            self._show_review(outcome)
        except NotApplicable as reason:
            self.show_warning(reason)
        except RejudgeError as error:
            self.show_message(
                f"NOT SAVED. This {self._noun} stays here; try again.", "bold reverse $error"
            )
            self.rejudge.show_error(error, "Not saved")

    def _after_dialog(self, step: Callable[[T], Content | None]) -> Callable[[T | None], None]:
        """Return a callback that takes a step with a dialog's result, unless it was cancelled."""

        def on_close(result: T | None) -> None:
            if result is not None:
                self._take_step(lambda: step(result), guarded=False)
                self._resume_message = self.message.content

        return on_close

    def _ask(
        self,
        question: str,
        step: Callable[[str], Content | None],
        *,
        default: str = "",
        select_default: bool = False,
    ) -> None:
        dialog = dialogs.AskDialog(question, default, select_default=select_default)
        self.app.push_screen(dialog, self._after_dialog(step))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        review = self.review
        has_pair = review.item is not None
        match action:
            case "vote" | "grade" | "score":
                return has_pair and _VOTING_ACTIONS[review.questions.scale.kind] == action
            case "note" | "find" | "exclude":
                return has_pair
            case "blind":
                return has_pair and not (
                    review.queue.hides_identities or review.queue.is_always_blind
                )
            case "accept":
                return review.verdict_in_view or self._has_blind_vote
            case "stops":
                has_blind_votes = review.blind or review.has_checks
                return has_blind_votes and not review.queue.hides_identities
            case "names" if review.queue.hides_identities:
                return False
            case "keep":
                return self._has_blind_vote
            case "skip":
                return has_pair and not review.reconsidering
            case "forward":
                return review.can_go_forward
            case "reasons":
                return has_pair or review.last_voted is not None
            case "leave":
                has_pane_or_find = bool(self.pair.selected_pane or self.pair.highlights.terms)
                return self.workspace.is_picking or (has_pair and has_pane_or_find)
        return super().check_action(action, parameters)

    def explain_if_disabled(self, key: str) -> None:
        """Say why a review key does nothing now. Textual drops such a key in silence."""
        if key in self.active_bindings:
            return
        for action in actions_in("review"):
            if key in self.rejudge.keys[action.id]:
                name, _, _ = action.run.partition("(")
                if self.check_action(name, parameters=()):
                    continue
                if name == "accept" and self.review.is_check and self.review.scope.judge:
                    self.show_warning(describe_check(self._voting_keys()))
                elif name == "vote" and self.review.item:
                    self.show_warning(f"Ignored that key. Vote {self._voting_keys()}.")
                else:
                    self.show_warning(describe_disabled(action.id, self.review))

    def _score_keys(self) -> dict[str, float]:
        """Return the value that each key gives on the scale that is up, as the keys are mapped."""
        mapped = dict(zip(DEFAULTS["grade.score"], self.rejudge.keys["grade.score"], strict=False))
        choices = self.review.questions.scale.choices
        return {mapped.get(choice.key, choice.key): choice.value for choice in choices}

    def _voting_keys(self) -> str:
        """Name the keys that vote on the question that is up."""
        kind = self.review.questions.scale.kind
        if kind == "score":
            first, *_, last = self._score_keys()
            return f"{first}–9 t" if last == "t" else f"{first}–{last}"
        actions = ("review.first", "review.second", "review.tie")
        *others, last = map(
            self.rejudge.key_for, actions if kind == "preference" else ("grade.pass", "grade.fail")
        )
        return f"{', '.join(others)} or {last}"

    def key_label_of(self, action: Action, key: str) -> str:
        if action.id == "grade.score":
            return self._voting_keys()
        return super().key_label_of(action, key)

    def on_paste(self, event: events.Paste) -> None:
        self.show_warning("Ignored pasted text.")

    def _vote(self, cast: Callable[[], ReviewItem]) -> Content:
        """Cast a vote, and return its outcome. That of a blind vote says what the judge chose."""
        review = self.review
        was_blind = review.hides_verdict
        was_check = review.is_check
        has_more_questions = not review.questions.is_last
        item = cast()
        if was_blind and has_more_questions:
            # The verdict or the names would sway the answers that are still to come.
            return describe_vote(item.anonymous(), with_names=False)
        if was_blind:
            outcome = describe_blind_vote(
                item, is_check=was_check, with_names=not self.workspace.hides_names
            )
        else:
            outcome = describe_vote(item, with_names=not self.workspace.hides_names)
        return outcome + Content("  ") + self._hint("review.reasons", "Tag it")

    def action_vote(self, preference: float) -> None:
        self._take_step(lambda: self._vote(partial(self.review.vote, preference)))

    def action_grade(self, value: float) -> None:
        self.action_vote(value)

    def action_score(self) -> None:
        value = self._score_keys().get(self.rejudge.guard.last_key)
        if value is None:
            self.show_warning(f"That is off the scale. Vote {self._voting_keys()}.")
        else:
            self.action_vote(value)

    def action_accept(self) -> None:
        if self._has_blind_vote:
            self.action_keep()
        else:
            self._take_step(lambda: self._vote(self.review.accept))

    def action_stops(self) -> None:
        is_on = not self.workspace.choices["stops"]
        self.workspace.choose("stops", is_on=is_on)
        if is_on:
            self.show_message("A blind vote now stops when the judge disagrees and says why.")
        else:
            key = self.rejudge.key_for("review.stops")
            self.show_message(
                f"A blind vote will not stop for the judge. {key} turns that back on."
            )

    def action_keep(self) -> None:
        item = self.review.item
        if item and item.vote is not None:
            self.action_vote(item.vote)

    def action_skip(self) -> None:
        def skip() -> Content:
            self.review.skip()
            if self.workspace.is_picking:
                return Content.styled(f"Passed over the last {self._noun}.", "bold")
            return Content.styled(
                f"Skipped the last {self._noun}. It comes back at the end.", "bold"
            )

        self._take_step(skip)

    def action_undo(self) -> None:
        def undo() -> Content:
            self.review.undo()
            item = self.review.item
            if item and item.vote is not None:
                return Content.styled("↶ Undone. Your vote before that stands.", "bold")
            if self.review.is_check and self.review.has_seen_verdict:
                return Content.styled(_UNDONE_CHECK, "bold")
            return Content.styled(f"↶ Undone. This {self._noun} is open again.", "bold")

        self._take_step(undo)

    def action_back(self) -> None:
        self._take_step(self.review.back, guarded=False)

    def action_forward(self) -> None:
        self._take_step(self.review.forward, guarded=False)

    def action_blind(self) -> None:
        def toggle() -> Content | None:
            self.workspace.set_blind(not self.review.blind)
            if not self.review.has_checks:
                return None
            share = (
                f"Every {self._noun} is"
                if self.review.blind
                else f"About half of the {self._noun}s are"
            )
            return Content.styled(f"{share} now blind.", MUTED)

        self._take_step(toggle)

    def action_note(self) -> None:
        note = self.review.item.note if self.review.item else None
        self._ask(f"Note on this {self._noun}", self.review.write_note, default=note or "")

    def action_exclude(self) -> None:
        def exclude(reason: str) -> Content:
            self.review.exclude(reason)
            outcome = Content.styled("Excluded the last prompt for everyone. ", "bold")
            return outcome + self._hint("review.undo", "Undo")

        self._ask(EXCLUDE_QUESTION, exclude)

    def action_reasons(self) -> None:
        if item := self.review.last_voted:
            self.ask_for_tags(item, f"Tag the last {self._noun}")
        else:
            self.action_tag()

    def after_tagging(self, outcome: Content) -> None:
        self._resume_message = outcome

    def action_find(self) -> None:
        last_words = "".join(self.pair.highlights.terms)
        self._ask(
            f"Find in this {self._noun}", self._find_words, default=last_words, select_default=True
        )

    def _find_words(self, words: str) -> Content | None:
        terms = (words,) if words.strip() else ()
        self.pair.highlights.set_terms(terms)
        self.pair.renders_markdown = False  # Highlights are on the source.
        self.pair.show_again()
        if not terms:
            return None
        if not self.pair.highlights.has_stops:
            return Content.styled(f"'{short_line(words)}' is not in this {self._noun}.", "$warning")
        self.call_after_refresh(self.action_match, 1)
        return None

    def action_leave(self) -> None:
        """End one thing: the selected pane, the find, or the queue of picked pairs."""
        if self.review.item and self.pair.selected_pane:
            self.pair.select_pane(pane=None)
        elif self.review.item and self.pair.highlights.terms:
            self.pair.highlights.set_terms(())
        else:
            self._take_step(self.workspace.stop_picking, guarded=False)
            self.app.switch_mode("pairs")
        self._take_step(lambda: None, guarded=False)  # An empty step shows the change.
