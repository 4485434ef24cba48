"""The review screen: one key votes, saves and shows the next pair."""

from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Static

from rejudge.engine import RejudgeError
from rejudge.engine.review.card import Card
from rejudge.engine.review.desk import Desk
from rejudge.engine.review.ranked_queue import RankedQueue
from rejudge.engine.review.session import NotNow, Review
from rejudge.engine.text import one_line
from rejudge.tui.actions import bindings
from rejudge.tui.screens.base import MainScreen
from rejudge.tui.widgets.bars import KeyBar, Line, TopBar
from rejudge.tui.widgets.pair import PairView

_REFIT_EVERY = 10


def _saved(card: Card) -> Content:
    """What was voted, now with the models' names."""
    winner, loser = (card.pair.b, card.pair.a) if card.vote == 0 else (card.pair.a, card.pair.b)
    said = f"{one_line(winner.model)} {'ties' if card.vote == 0.5 else 'beats'} {one_line(loser.model)}"
    if card.is_override:
        return Content.assemble(("≠ Overrode  ", "bold $warning"), said)
    has_pick = card.opinion is not None and card.opinion.pick is not None
    return Content.assemble(("✓ Accepted  " if has_pick else "✓ Saved  ", "bold $success"), said)


class ReviewScreen(MainScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("review", "read")

    def __init__(self) -> None:
        super().__init__()
        self.pair = PairView()
        self.message = Line("message")
        self.empty = Static(id="empty", markup=False)
        self._changes = 0
        self._learnt_at: tuple[RankedQueue | None, int] = (None, 0)

    @property
    def review(self) -> Review:
        return self.rejudge.review

    def compose(self) -> ComposeResult:
        yield TopBar()
        yield self.pair
        yield self.empty
        yield self.message
        yield KeyBar()

    def on_screen_resume(self) -> None:
        notice, self.rejudge.notice = self.rejudge.notice, None
        self._show(Content.styled(notice, "$warning") if notice else None)

    def _show(self, said: Content | None = None) -> None:
        review, card = self.review, self.review.card
        self.pair.display, self.empty.display = card is not None, card is None
        if card:
            self.pair.show(card, review.verdict_in_view)
            self.pair.prompt.border_subtitle = Content(review.reason and f"Why: {one_line(review.reason)}")
        else:
            self.empty.update(review.why_empty())
        parts = [said] if said else []
        if review.reconsidering:
            parts = [
                Content.styled("Saved, but the judge disagrees. Keep your vote, or accept after all.", "bold $warning")
            ]
        elif review.is_looking_back:
            parts.append(Content.styled("An earlier pair; voting again changes your vote.", "$foreground 60%"))
        if card and card.note:
            parts.insert(0, Content.assemble(("Note  ", "bold $accent"), one_line(card.note)))
        self.message.update(Content("   ").join(parts))
        self.refresh_bars()
        self._changes += 1
        self.rejudge.guard.changing()
        self.call_after_refresh(self._painted, self._changes)

    def _painted(self, change: int) -> None:
        if change == self._changes:
            self.rejudge.guard.painted(monotonic())
            with suppress(RejudgeError):  # Looking ahead only saves time. The real read will report any trouble.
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
            queue.picks = await self.rejudge.background.call(Desk.doubtful, **self.rejudge.selection)

    def _step(self, step: Callable[[], Content | None], *, guarded: bool = True) -> None:
        """Take a step and show where it leads, or say why it was not taken."""
        if guarded and not self.rejudge.guard.is_meant:
            self.message.update(
                Content.styled("Ignored a key that was held down or came before this pair.", "$warning")
            )
            return
        try:
            self._show(step())
        except NotNow as reason:
            self.message.update(Content.styled(one_line(str(reason)), "$warning"))
        except RejudgeError as error:
            self.message.update(Content.styled("NOT SAVED. This pair stays here; try again.", "bold reverse $error"))
            self.notify(one_line(str(error)), title="Not saved", severity="error", timeout=15, markup=False)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        review = self.review
        if action == "keep":
            return review.reconsidering
        if action == "forward":
            return review.can_go_forward
        if action == "skip":
            return review.card is not None and not review.reconsidering
        if action == "accept":
            return review.verdict_in_view
        return review.card is not None or action in ("undo", "back")

    def action_vote(self, preference: float) -> None:
        self._step(lambda: _saved(self.review.vote(preference)))

    def action_accept(self) -> None:
        self._step(lambda: _saved(self.review.accept()))

    def action_keep(self) -> None:
        if self.review.card and self.review.card.vote is not None:
            self.action_vote(self.review.card.vote)

    def action_skip(self) -> None:
        def skip() -> Content:
            self.review.skip()
            return Content.styled("Skipped. It comes back at the end.", "bold")

        self._step(skip)

    def action_undo(self) -> None:
        def undo() -> Content:
            self.review.undo()
            stands = self.review.card is not None and self.review.card.vote is not None
            return Content.styled(
                "↶ Undone. " + ("Your vote before that stands." if stands else "This pair is open again."), "bold"
            )

        self._step(undo)

    def action_back(self) -> None:
        self._step(self.review.back, guarded=False)

    def action_forward(self) -> None:
        self._step(self.review.forward, guarded=False)

    def action_blind(self) -> None:
        def switch() -> None:
            self.review.set_blind(not self.review.blind)
            self.rejudge.remember("blind", self.review.blind)

        self._step(switch)

    def action_note(self) -> None:
        from rejudge.tui.screens.ask import AskScreen

        def save(text: str | None) -> None:
            if text is not None:
                self._step(lambda: self.review.write_note(text), guarded=False)

        if card := self.review.card:
            self.app.push_screen(AskScreen("Note on this pair", card.note or ""), save)

    def action_scroll(self, rows: int) -> None:
        self.pair.move(rows)

    def action_page(self, pages: int) -> None:
        self.pair.move(pages=pages)

    def action_next_pane(self) -> None:
        self.pair.next_pane()

    def action_markdown(self) -> None:
        self.pair.toggle_markdown()
