"""One reviewer working through a queue. Whatever a method saves is on disk before the next pair is served."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from rejudge.db.errors import RejudgeError
from rejudge.db.queries import claims, exclusions, queues, reviews, summary
from rejudge.db.records import DISPUTED, Vote, share_of, to_outcome
from rejudge.engine.review.item import ReviewItem, read_item
from rejudge.engine.review.queues.base import ALL, Queue, QueueItem
from rejudge.engine.review.queues.ranked import PickedQueue
from rejudge.engine.settings import read_settings
from rejudge.engine.support.text import join_truncated, one_line, pluralize

_TRAIL = 200


class NotApplicable(RejudgeError):
    """A step that does not apply to the pair in view. Nothing was changed."""


class ReviewSession:
    def __init__(self, queue: Queue, *, blind: bool) -> None:
        self.queue = queue
        self.scope = scope = queue.scope
        self._wants_blind = blind
        self.blind = blind or read_settings(scope.store).require_blind
        self.item: ReviewItem | None = None
        """The pair in view; None when the queue is empty."""
        self._pick: QueueItem | None = None
        """Set while the pair in view is one that the queue has served and is waiting for."""
        self.reconsidering = False
        """A blind vote went against the judge, and the pair stays up with the verdict revealed."""
        self._overrides = {
            pair_id: score is not None and to_outcome(score) != vote
            for pair_id, vote, score in reviews.votes_and_scores(
                scope.store, scope.reviewer, scope.judge
            )
        }
        """For each pair with a vote of this reviewer's, whether it goes against the judge."""
        self._last_vote: ReviewItem | None = None
        self._trail = reviews.recent_pairs(scope.store, scope.reviewer, _TRAIL)
        self._steps_back = 0
        self._undoable: list[tuple[int, Callable[[], None]] | None] = []
        """This run's steps: None for a vote, else the pair and how to take the step back."""
        self._served_by: dict[int, str] = {}
        self._shown_at = 0.0
        self._claimed: int | None = None
        self.advance()

    @property
    def voted(self) -> int:
        return len(self._overrides)

    @property
    def overridden(self) -> int:
        return sum(self._overrides.values())

    @property
    def verdict_in_view(self) -> bool:
        return self.item is not None and (not self.blind or self.item.vote is not None)

    @property
    def is_looking_back(self) -> bool:
        return self._steps_back > 0

    @property
    def can_go_forward(self) -> bool:
        return self.is_looking_back or (
            self.item is not None and self.item.vote is not None and not self._pick
        )

    @property
    def reason(self) -> str:
        """Why the queue served this pair, unless that would give a hidden verdict away."""
        return (
            self._pick.reason
            if self._pick and (self.verdict_in_view or not self._pick.hints_at_verdict)
            else ""
        )

    @property
    def to_explain(self) -> ReviewItem | None:
        """The override that reasons would go on: the pair in view, else the one just voted on."""
        item = self.item if self.item and self.item.vote is not None else self._last_vote
        return item if item and item.is_override and not item.is_adjudicating else None

    def why_empty(self) -> str:
        scope = self.scope
        among = f" among {one_line(str(scope.filters))}" if str(scope.filters) else ""
        if holders := self.queue.holders():
            return (
                f"What is left of the {self.queue.name} queue is held by {one_line(join_truncated(holders))}.\n\n"
                f"A pair comes free when they leave it, or {claims.CLAIM_SECONDS / 60:.0f} minutes after their app has died."
            )
        if not queues.has_reviewable_pairs(scope.store):
            return "These pairs came without their texts.\n\nTo review them, import both the questions and the answers."
        if self.queue.name == DISPUTED:
            return f"No dispute is left to settle{among}."
        disputes = summary.disputes(scope.store)
        more = (
            f"\n\nReviewers differ on {pluralize(disputes, 'pair')}: see the disputed queue."
            if disputes
            else ""
        )
        return f"The {self.queue.name} queue is done{among}.{more}"

    def peek(self) -> ReviewItem | None:
        """The pair that will probably come next, so that it can be laid out ahead."""
        picks = [
            pick
            for pick in self.queue.upcoming(2)
            if not self.item or pick.pair_id != self.item.pair_id
        ]
        return self._read(picks[0].pair_id) if picks else None

    def advance(self) -> None:
        """Go to the queue's next open pair, and claim it."""
        with self.scope.store.writing():
            pick = next(iter(self.queue.take()), None)
            claims.claim(self.scope.store, self.scope.reviewer, pick.pair_id if pick else None)
        if pick:
            self._served_by[pick.pair_id] = pick.queue or self.queue.name
        self.blind = self._wants_blind or read_settings(self.scope.store).require_blind
        self._claimed, self._steps_back = pick.pair_id if pick else None, 0
        self._show(self._claimed, pick)

    def keep_claim(self) -> None:
        with suppress(RejudgeError):  # At worst, a colleague votes on the pair too.
            claims.claim(self.scope.store, self.scope.reviewer, self._claimed)

    def close(self) -> None:
        self._claimed = None
        self.keep_claim()

    def catch_up(self) -> bool:
        """Take in what has happened elsewhere: a pair for an empty queue, or news of this one. True if that shows."""
        before, was_blind = self.item, self.blind
        self.blind = self._wants_blind or read_settings(self.scope.store).require_blind
        if before is None:
            self.advance()
        elif (
            not self.reconsidering
        ):  # The pair in view is never swapped for another: a key may be on its way.
            self.item = replace(self._read(before.pair_id), note=before.note)
            self._note_what_is_seen()
        return (self.item, self.blind) != (before, was_blind)

    def vote(self, preference: float) -> ReviewItem:
        """Vote 1 for pane 1, 0 for pane 2 or 0.5 for a tie. Returns the pair with its vote."""
        item = self._in_view()
        was_hidden = not self.verdict_in_view
        if preference != item.vote or self._awaits_a_vote:
            # The vote and the next draw are separate commits, so that trouble with the draw cannot cost the vote.
            self.item, self._pick = (item := self._save(replace(item, vote=preference))), None
        self._leave(item.pair_id)
        self._last_vote = item
        if was_hidden and item.is_override and not item.is_adjudicating:
            self.item, self.reconsidering = item.without_colleagues(), True
            return item
        try:
            self.advance()
        except RejudgeError as error:
            raise NotApplicable(
                f"Your vote is saved, but the next pair could not be drawn. {error}"
            ) from error
        return item

    def accept(self) -> ReviewItem:
        judge_summary = self._in_view().judge_summary
        if not self.verdict_in_view:
            raise NotApplicable("The verdict is hidden until you vote.")
        if judge_summary is None or judge_summary.pick is None:
            raise NotApplicable(
                "There is no verdict to accept on this pair. Vote for an answer, or a tie."
            )
        return self.vote(judge_summary.pick)

    def skip(self) -> None:
        """Pass over the pair for now. One that has a vote keeps it."""
        item = self._in_view()
        if self._awaits_a_vote or (item.vote is None and not self._pick):
            mark = partial(reviews.add_mark, self.scope.store, item.pair_id, self.scope.reviewer)
            mark("skip")
            self._undoable.append((item.pair_id, partial(mark, "unskip")))
        self._leave(item.pair_id)
        self.advance()

    def exclude(self, reason: str) -> None:
        """Take the prompt in view out of every figure and queue, for everyone."""
        item = self._in_view()
        if not reason.strip():
            raise NotApplicable("The prompt was not excluded: that needs a reason.")
        change = partial(
            exclusions.set_excluded, self.scope.store, item.pair_id, self.scope.reviewer
        )
        change(reason.strip())

        def restore() -> None:
            if self._read(
                item.pair_id
            ).pair.prompt.excluded:  # A colleague may have put it back already.
                change(None)

        self._undoable.append((item.pair_id, restore))
        self._last_vote = None
        self.advance()

    def explain(self, reasons: Sequence[str]) -> None:
        """Tag the override in `to_explain`."""
        if (item := self.to_explain) is None:
            raise NotApplicable("Reasons go on an override, and your latest vote was not one.")
        if tuple(reasons) != item.reasons:
            reviews.add_mark(
                self.scope.store, item.pair_id, self.scope.reviewer, "reasons", json.dumps(reasons)
            )
        self._last_vote = replace(item, reasons=tuple(reasons))
        if item is self.item:
            self.item = self._last_vote

    def undo(self) -> None:
        """Take back the latest skip, exclusion or vote (that also from an earlier run), and show its pair."""
        settling = None if self._undoable else self.queue.name == DISPUTED
        if self._undoable and (step := self._undoable[-1]):
            pair_id, take_back = step
            take_back()
        elif retracted := reviews.retract_latest(
            self.scope.store, self.scope.reviewer, settling=settling
        ):
            pair_id, self._served_by[retracted[0]] = retracted
        else:
            raise NotApplicable("There is nothing to undo.")
        self._last_vote, self._claimed = None, pair_id
        self.keep_claim()
        del self._undoable[-1:]
        self._trail = [earlier for earlier in self._trail if earlier != pair_id]
        self._steps_back = 0
        self._show(pair_id)
        self._count(self._in_view())

    def back(self) -> None:
        """Look at the pair before this one. Its vote stands unless it is changed."""
        steps = self._steps_back + 1
        if steps <= len(self._trail) and self.item and self._trail[-steps] == self.item.pair_id:
            steps += 1
        if steps > len(self._trail):
            raise NotApplicable("There is no earlier pair.")
        self._steps_back = steps
        self._show(self._trail[-steps])

    def forward(self) -> None:
        """Return towards the open pair, after `back` or after a revealed verdict."""
        if self._steps_back > 1:
            self._steps_back -= 1
            self._show(self._trail[-self._steps_back])
        elif self.can_go_forward:
            self.advance()
        else:
            raise NotApplicable("This is the newest pair. Vote on it, or skip it.")

    def write_note(self, text: str) -> None:
        """The note is saved now, and goes with the pair's vote."""
        item = self._in_view()
        noted = replace(item, note=text.strip() or None)
        if noted.note == item.note:
            return
        with self.scope.store.writing():
            reviews.add_mark(
                self.scope.store, item.pair_id, self.scope.reviewer, "note", noted.note
            )
            self.item = noted if item.vote is None else self._save(noted)

    def set_blind(self, blind: bool) -> None:
        if read_settings(self.scope.store).require_blind and not blind:
            raise NotApplicable("This project requires blind review.")
        self.blind = self._wants_blind = blind
        self._note_what_is_seen()

    @property
    def _awaits_a_vote(self) -> bool:
        """Whether the queue would serve the pair again, even though it may have the reviewer's vote."""
        return self._pick is not None and not isinstance(self.queue, PickedQueue)

    def _in_view(self) -> ReviewItem:
        if self.item is None:
            raise NotApplicable("There is no pair in view.")
        return self.item

    def _read(self, pair_id: int) -> ReviewItem:
        scope = self.scope
        return read_item(
            scope.store,
            pair_id,
            scope.reviewer,
            scope.judge,
            is_adjudicating=self._queue_of(pair_id) == DISPUTED,
        )

    def _show(self, pair_id: int | None, pick: QueueItem | None = None) -> None:
        self.item = None if pair_id is None else self._read(pair_id)
        self._pick, self.reconsidering, self._shown_at = pick, False, time.monotonic()
        self._note_what_is_seen()

    def _note_what_is_seen(self) -> None:
        if item := self.item:
            verdict = bool(item.judge_summary) and (
                self.verdict_in_view or self.queue.tells_verdict
            )
            reviews.record_seen(
                self.scope.store,
                item.pair_id,
                self.scope.reviewer,
                verdict=verdict,
                votes=bool(item.votes),
            )

    def _has_seen(self, item: ReviewItem) -> bool:
        return reviews.has_seen_verdict(self.scope.store, item.pair_id, self.scope.reviewer)

    def _queue_of(self, pair_id: int) -> str:
        """A second thought belongs to the queue that first brought the pair up, whichever queue is open now."""
        served = self._served_by.get(pair_id)
        return served or reviews.latest_queue(self.scope.store, pair_id, self.scope.reviewer) or ALL

    def _count(self, item: ReviewItem) -> None:
        if item.is_adjudicating:
            return
        self._overrides[item.pair_id] = item.is_override
        if item.vote is None:
            del self._overrides[item.pair_id]

    def _leave(self, pair_id: int) -> None:
        if isinstance(self.queue, PickedQueue):
            self.queue.leave(pair_id)
        self._trail = [
            *(earlier for earlier in self._trail[-_TRAIL:] if earlier != pair_id),
            pair_id,
        ]

    def _save(self, item: ReviewItem) -> ReviewItem:
        assert item.vote is not None
        seen = item.judge_summary if not self.blind or self._has_seen(item) else None
        seen_score = seen.score if seen else None
        vote = Vote(
            item.stored_pair,
            self.scope.reviewer,
            share_of(item.first, item.vote),
            item.note,
            queue=self._queue_of(item.pair_id),
            shown_first=item.first,
            blind=seen_score is None,
            seen_judge=seen.judge if seen else None,
            seen_preference=None if seen_score is None else share_of(item.first, seen_score),
            seconds=round(time.monotonic() - self._shown_at, 2),
            saw_colleagues=reviews.has_seen_votes(
                self.scope.store, item.pair_id, self.scope.reviewer
            ),
        )
        reviews.add_vote(self.scope.store, item.pair_id, vote)
        self._undoable.append(None)
        self._count(item)
        return item
