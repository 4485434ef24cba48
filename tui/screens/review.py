"""The review screen: one key votes, saves and shows the next pair."""

from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import ClassVar, TypeVar

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Static

from rejudge.engine import RejudgeError
from rejudge.engine.review import NotApplicable, RankedQueue, ReviewItem, ReviewSession
from rejudge.engine.services import Services
from rejudge.engine.support import one_line
from rejudge.tui.actions import bindings
from rejudge.tui.screens.pair_screen import PairScreen
from rejudge.tui.screens.welcome import welcome
from rejudge.tui.widgets.bars import key_hint

T = TypeVar("T")

_REFIT_EVERY = 10


def _saved(item: ReviewItem) -> Content:
    """What was voted, now with the models' names."""
    winner, loser = (item.pair.b, item.pair.a) if item.vote == 0 else (item.pair.a, item.pair.b)
    said = f"{one_line(winner.model)} {'ties' if item.vote == 0.5 else 'beats'} {one_line(loser.model)}"
    if item.is_adjudicating:
        return Content.assemble(("✓ Settled  ", "bold $success"), said)
    if item.is_override:
        return Content.assemble(("≠ Overrode  ", "bold $warning"), said)
    has_pick = item.judge_summary is not None and item.judge_summary.pick is not None
    return Content.assemble(("✓ Accepted  " if has_pick else "✓ Saved  ", "bold $success"), said)


class ReviewScreen(PairScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("review")
    PLACES = ("review", "read")

    def __init__(self) -> None:
        super().__init__()
        self.empty = Static(id="empty")
        self.empty.auto_links = False
        self._changes = 0
        self._said: Content | None = None
        """What a dialog's result has to say, for when this screen is uncovered."""
        self._learnt_at: tuple[RankedQueue | None, int] = (None, 0)

    @property
    def review(self) -> ReviewSession:
        return self.workspace.review

    def compose(self) -> ComposeResult:
        yield from (self.top_bar, self.pair, self.empty, self.message, self.key_bar)

    def on_mount(self) -> None:
        if notice := self.rejudge.notice:
            self._said = Content.styled(notice, "$warning")
        elif self.workspace.is_resumed:
            key = self.rejudge.key_for("app.filter")
            self._said = Content.styled(
                f"Back in the queue and filter that you left. {key} changes them.", "$warning"
            )

    def on_screen_resume(self) -> None:
        with suppress(RejudgeError):  # The next step will report it.
            self.review.catch_up()
        self._show(self._said)
        self.call_after_refresh(setattr, self, "_said", None)

    def catch_up(self, *, changed: bool) -> None:
        """An empty queue is asked every time, because a colleague's claim runs out without a change."""
        if changed or self.review.item is None:
            had_pair = self.pair.display and self.pair.item and self.pair.item.pair_id
            self.review.catch_up()
            if (item := self.review.item) is None:
                if had_pair or self._why_empty() != self.empty.content:
                    self._show(self.message.content)
            elif item.pair_id != had_pair:
                self._show(self.message.content)
            elif (item, self.review.verdict_in_view) != (self.pair.item, self.pair.verdict_in_view):
                self.pair.show(item, self.review.verdict_in_view)

    def _hint(self, action: str, label: str) -> Content:
        return key_hint(self.rejudge.keys[action][0], self.rejudge.key_for(action), label)

    def _why_empty(self) -> Content:
        if not self.workspace.services.has_pairs():
            return welcome(self.workspace, self._hint("app.import", "Import files"))
        hints = [
            self._hint("app.filter", "Another queue"),
            self._hint("app.leaderboard", "Leaderboard"),
        ]
        if self.workspace.is_picking:
            hints[0] = self._hint("review.leave", "Back to the list")
        return Content(self.review.why_empty() + "\n\n") + Content("  ").join(hints)

    def _show(self, said: Content | None = None) -> None:
        review, item = self.review, self.review.item
        self.pair.display, self.empty.display = item is not None, item is None
        if item:
            if self.pair.item is None or self.pair.item.pair_id != item.pair_id:
                self.pair.marks.find(())
            self.pair.show(item, review.verdict_in_view)
            self.pair.prompt.border_subtitle = Content(
                review.reason and f"Why: {one_line(review.reason)}"
            )
        elif (why := self._why_empty()) != self.empty.content:
            self.empty.update(why)
        parts = [said] if said else []
        if review.reconsidering:
            parts = [
                Content.styled(
                    "Saved, but the judge disagrees. Keep your vote, or accept after all.",
                    "bold $warning",
                )
            ]
        elif review.is_looking_back and not said:
            parts.append(
                Content.styled(
                    "An earlier pair; voting again changes your vote.", "$foreground 70%"
                )
            )
        elif self.workspace.is_picking and item and item.vote is not None:
            parts.append(
                Content.styled("You have voted here; voting again changes it.", "$foreground 70%")
            )
        if item and item.note and not (said and said.plain.startswith("Note  ")):
            parts.insert(0, Content.assemble(("Note  ", "bold $accent"), one_line(item.note)))
        self.message.update(Content("   ").join(parts))
        self.refresh_bars()
        self._changes += 1
        self.rejudge.guard.changing()
        self.call_after_refresh(self._painted, self._changes)

    def _painted(self, change: int) -> None:
        if change == self._changes:
            self.rejudge.guard.painted(monotonic())
            with suppress(
                RejudgeError
            ):  # Looking ahead only saves time. The real read will report any trouble.
                if upcoming := self.review.peek():
                    self.pair.prepare(upcoming)
            queue, learnt_at = self.review.queue, self._learnt_at
            if (
                isinstance(queue, RankedQueue)
                and queue.name == "doubtful"
                and (learnt_at[0] is not queue or self.review.voted >= learnt_at[1] + _REFIT_EVERY)
            ):
                self._learnt_at = (queue, self.review.voted)
                self._learn(queue)

    @work(exclusive=True)
    async def _learn(self, queue: RankedQueue) -> None:
        """Put the rest of the doubtful queue in the order that the votes so far suggest."""
        with suppress(RejudgeError):  # The present order will do.
            queue.picks = await self.workspace.background.call(
                Services.rank_doubtful, self.workspace.selection
            )

    def _step(self, step: Callable[[], Content | None], *, guarded: bool = True) -> None:
        """Take a step and show where it leads, or say why it was not taken."""
        if guarded and not self.rejudge.guard.is_meant:
            self.say("Ignored a key that was held down or came before this pair.", "$warning")
            return
        try:
            self._show(step())
        except NotApplicable as reason:
            self.say(str(reason), "$warning")
        except RejudgeError as error:
            self.say("NOT SAVED. This pair stays here; try again.", "bold reverse $error")
            self.rejudge.complain(error, "Not saved")

    def _after_dialog(self, step: Callable[[T], Content | None]) -> Callable[[T | None], None]:
        def done(result: T | None) -> None:
            if result is not None:
                self._step(lambda: step(result), guarded=False)
                self._said = self.message.content

        return done

    def _ask(
        self,
        question: str,
        answer: str,
        step: Callable[[str], Content | None],
        *,
        replace: bool = False,
    ) -> None:
        from rejudge.tui.dialogs.ask import AskDialog

        self.app.push_screen(AskDialog(question, answer, replace=replace), self._after_dialog(step))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        review, has_pair = self.review, self.review.item is not None
        applies = {
            "keep": review.reconsidering,
            "forward": review.can_go_forward,
            "skip": has_pair and not review.reconsidering,
            "accept": review.verdict_in_view,
            "reasons": review.to_explain is not None,
            "leave": self.workspace.is_picking
            or (has_pair and bool(self.pair.alone or self.pair.marks.terms)),
            **dict.fromkeys(("vote", "note", "blind", "find", "exclude"), has_pair),
        }
        return applies[action] if action in applies else super().check_action(action, parameters)

    def _voted(self, item: ReviewItem) -> Content:
        return _saved(item) + (
            Content("  ") + self._hint("review.reasons", "Say why")
            if self.review.to_explain
            else Content()
        )

    def action_vote(self, preference: float) -> None:
        self._step(lambda: self._voted(self.review.vote(preference)))

    def action_accept(self) -> None:
        self._step(lambda: self._voted(self.review.accept()))

    def action_keep(self) -> None:
        if self.review.item and self.review.item.vote is not None:
            self.action_vote(self.review.item.vote)

    def action_skip(self) -> None:
        def skip() -> Content:
            self.review.skip()
            return Content.styled(
                "Passed over."
                if self.workspace.is_picking
                else "Skipped. It comes back at the end.",
                "bold",
            )

        self._step(skip)

    def action_undo(self) -> None:
        def undo() -> Content:
            self.review.undo()
            stands = self.review.item is not None and self.review.item.vote is not None
            return Content.styled(
                "↶ Undone. "
                + ("Your vote before that stands." if stands else "This pair is open again."),
                "bold",
            )

        self._step(undo)

    def action_back(self) -> None:
        self._step(self.review.back, guarded=False)

    def action_forward(self) -> None:
        self._step(self.review.forward, guarded=False)

    def action_blind(self) -> None:
        self._step(lambda: self.workspace.set_blind(not self.review.blind))

    def action_note(self) -> None:
        self._ask(
            "Note on this pair",
            (self.review.item and self.review.item.note) or "",
            self.review.write_note,
        )

    def action_exclude(self) -> None:
        def exclude(reason: str) -> Content:
            self.review.exclude(reason)
            return Content.styled("Excluded that prompt for everyone. ", "bold") + self._hint(
                "review.undo", "Undo"
            )

        self._ask("Exclude this prompt for everyone. What is wrong with it?", "", exclude)

    def action_reasons(self) -> None:
        from rejudge.tui.dialogs.reasons import ReasonsDialog

        def explain(reasons: list[str]) -> Content:
            self.review.explain(reasons)
            return Content.assemble(
                ("Reasons  ", "bold $accent"), one_line(", ".join(reasons) or "none")
            )

        if item := self.review.to_explain:
            title = f"Why did you override {'this' if item is self.review.item else 'the last'} verdict?"
            self.app.push_screen(
                ReasonsDialog(
                    title, self.workspace.services.project.settings().reasons, item.reasons
                ),
                self._after_dialog(explain),
            )

    def action_find(self) -> None:
        def find(words: str) -> Content:
            self.pair.marks.find([words] if words.strip() else ())
            self.pair.markdown = False  # Marks are on the source.
            self.pair.show_again()
            if not (words.strip() and self.pair.marks.stops):
                return Content.styled(
                    f"'{one_line(words)}' is not in this pair." if words.strip() else "", "$warning"
                )
            self.call_after_refresh(self.action_match, 1)
            return Content()

        self._ask("Find in this pair", "".join(self.pair.marks.terms), find, replace=True)

    def action_leave(self) -> None:
        if self.review.item and self.pair.alone:
            self.pair.single_out(None)
        elif self.review.item and self.pair.marks.terms:
            self.pair.marks.find(())
        else:
            self._step(self.workspace.stop_picking, guarded=False)
            self.app.switch_mode("pairs")
        self._step(lambda: None, guarded=False)
