"""One reviewer working through a queue.

A session holds the pair in view, and has a method for each thing that the reviewer can do with it.
Whatever a method saves is on disk before the next pair is served.
"""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from rejudge.db.errors import RejudgeError
from rejudge.db.queries import draws, exclusions, queues, reviews
from rejudge.db.records import AGAINST, AUDIT, COMPARE, DISPUTED, Vote, share_of
from rejudge.engine import privacy
from rejudge.engine.review.empty_queue import explain_empty_queue
from rejudge.engine.review.item import ReviewItem, overrides, read_item
from rejudge.engine.review.questions import Questions
from rejudge.engine.review.queues.audit import AuditQueue
from rejudge.engine.review.queues.base import ALL, Queue, QueueItem
from rejudge.engine.review.trail import MAX_TRAIL_LENGTH, Trail
from rejudge.engine.selection.settings import one_setting

_SEEN_BEFORE = "drawn as a check, but you have seen its verdict"


class NotApplicable(RejudgeError):
    """A step that does not apply to the pair in view. Nothing was changed."""


class _Step(NamedTuple):
    """Something that the reviewer did in this session, and may undo."""

    kind: Literal["vote", "skip", "exclusion"]
    pair_id: int
    question: int = 0
    """Its position among the session's questions."""


class ReviewSession:
    """A reviewer's way through a queue. It starts with the queue's first pair in view.

    Attributes:
        item: The pair in view, or None when the queue is empty.
        blind: Whether every verdict is hidden until the reviewer has voted. A check's always is.
        stops_to_reconsider: Whether a blind vote against a judge that makes a case keeps the pair
            up, with the verdict revealed.
        reconsidering: Whether that has just happened.
        questions: What is asked about each pair.
    """

    def __init__(self, queue: Queue, *, blind: bool | None) -> None:
        """`blind` hides every verdict, or none. With None, the audit mixes in blind checks."""
        self.queue = queue
        self.scope = queue.scope
        self.item: ReviewItem | None = None
        self.blind = False
        self.stops_to_reconsider = True
        self.reconsidering = False

        self.questions = Questions(self.scope)

        self._store = self.scope.store
        self._reviewer = self.scope.reviewer
        self._wants_blind = blind
        # This is set while the pair in view is one that the queue has served and is waiting for.
        self._served: QueueItem | None = None
        self._queue_by_pair: dict[int, str] = {}
        self._checks: set[int] = set()
        self._claimed_pair_id: int | None = None
        self._shown_at = 0.0
        self._last_voted: ReviewItem | None = None
        self._undo_stack: list[_Step] = []
        criterion = self.scope.criterion
        self._trail = Trail(
            reviews.recent_pairs(self._store, criterion, self._reviewer, MAX_TRAIL_LENGTH)
        )

        # This has an entry for each pair on which the reviewer has a vote.
        votes = reviews.votes_and_scores(self._store, criterion, self._reviewer, self.scope.judge)
        scale = self.scope.scale
        self._is_override = {
            pair_id: overrides(vote, score, scale) for pair_id, vote, score in votes
        }
        self.advance()

    # What the screen shows

    @property
    def voted(self) -> int:
        """The number of pairs on which the reviewer has a vote, from any session."""
        return len(self._is_override)

    @property
    def overridden(self) -> int:
        """The number of those votes that go against the judge."""
        return sum(self._is_override.values())

    @property
    def verdict_in_view(self) -> bool:
        if self.item is None or self.queue.hides_identities:
            return False
        return not self.hides_verdict or self.item.vote is not None

    @property
    def is_check(self) -> bool:
        """Whether the pair in view was drawn at random to check the judge."""
        return self.item is not None and self.item.pair_id in self._checks

    @property
    def has_checks(self) -> bool:
        """Whether the queue serves checks, as every pair or among others."""
        return isinstance(self.queue, AuditQueue) and self.queue.blind is not False

    @property
    def has_seen_verdict(self) -> bool:
        """Whether the reviewer has ever been shown the verdict on the pair in view."""
        item = self._require_item()
        return reviews.has_seen_verdict(self._store, item.pair_id, item.criterion, self._reviewer)

    @property
    def hides_verdict(self) -> bool:
        """Whether the verdict on the pair in view is shown only once it has a vote."""
        return self.blind or self.is_check

    @property
    def is_looking_back(self) -> bool:
        return self._trail.is_looking_back

    @property
    def can_go_forward(self) -> bool:
        if self.is_looking_back:
            return True
        return self.item is not None and self.item.vote is not None and self._served is None

    @property
    def reason(self) -> str:
        """Why the queue served this pair, unless that would give a hidden verdict away."""
        if self._served is None:
            return ""
        if self._served.hints_at_verdict and not self.verdict_in_view:
            return ""
        return self._served.reason

    @property
    def last_voted(self) -> ReviewItem | None:
        """The item that was just voted on and left, unless the one in view has a vote itself."""
        return self._last_voted if self.item is None or self.item.vote is None else None

    def why_empty(self) -> str:
        """Say why there is no pair in view."""
        return explain_empty_queue(self.queue)

    def peek(self) -> ReviewItem | None:
        """Read the pair that will probably come next, so that it can be laid out ahead."""
        for upcoming in self.queue.upcoming(2):
            if self.item is None or upcoming.pair_id != self.item.pair_id:
                return self._read(upcoming.pair_id)
        return None

    def pending_checks(self) -> set[int]:
        """Return the pairs whose verdicts and models the reviewer must not come across elsewhere.

        They are those that were drawn for the reviewer's blind vote, and the next that will be.
        """
        pending = {
            step.pair_id
            for criterion in self.scope.criteria
            for step in draws.drawn_pairs(self._store, criterion, (AUDIT, COMPARE, AGAINST))
            if step.is_open and step.reviewer == self._reviewer
        }
        if isinstance(self.queue, AuditQueue):
            pending |= self.queue.next_checks()
        return pending

    # Moving between pairs

    def advance(self) -> None:
        """Go to the queue's next open pair, and claim it."""
        self._refresh_blind()
        # The draw reaches the disk with the pair's vote at the latest.
        with self._store.without_sync(), self._store.writing():
            taken = self.queue.take()
            served = taken[0] if taken else None
            pair_id = served.pair_id if served else None
            queues.claim(self._store, self._reviewer, pair_id)
        is_new = pair_id not in self._queue_by_pair
        if served:
            self._queue_by_pair[served.pair_id] = served.queue or self.queue.name
            served = self._note_check(served)
        self._claimed_pair_id = pair_id
        self._trail.stop_looking_back()
        self.questions.position = 0
        if pair_id is not None and is_new and self.questions.are_several:
            # A pair comes back for the questions that it lacks. If it comes again, it needs all.
            while not self.questions.is_last and self._read(pair_id).vote is not None:
                self.questions.position += 1
        self._show(pair_id, served)

    def _note_check(self, served: QueueItem) -> QueueItem:
        """Remember a check as one, unless the reviewer has seen its verdict and it cannot be."""
        if not served.is_check:
            return served
        pair_id = served.pair_id
        if all(
            reviews.has_seen_verdict(self._store, pair_id, criterion, self._reviewer)
            for criterion in self.scope.criteria
        ):
            self._checks.discard(pair_id)
            return replace(served, reason=_SEEN_BEFORE)
        self._checks.add(pair_id)
        return served

    def _move_on(self) -> None:
        """Ask the next question about the pair in view, or else go to the queue's next pair."""
        if self.item is None or self.questions.is_last:
            self.advance()
        else:
            self.questions.position += 1
            self._show(self.item.pair_id)

    def back(self) -> None:
        """Look at the pair before this one. Its vote stands unless it is changed."""
        if self.item and self.questions.position:
            self.questions.position -= 1
            self._show(self.item.pair_id)
            return
        pair_id = self._trail.step_back(self.item.pair_id if self.item else None)
        if pair_id is None:
            raise NotApplicable(f"There is no earlier {self.scope.scale.noun}.")
        self._show(pair_id)

    def forward(self) -> None:
        """Return towards the open pair, after `back` or after a revealed verdict."""
        pair_id = self._trail.step_forward()
        if pair_id is not None:
            self.questions.position = 0
            self._show(pair_id)
        elif self.can_go_forward:
            self._move_on()
        else:
            raise NotApplicable("This is the newest one. Vote on it, or skip it.")

    def catch_up(self) -> bool:
        """Take in what has happened elsewhere, and return whether the screen must be redrawn.

        An empty queue may have gained a pair, or there may be news of the pair in view.
        """
        old_item = self.item
        was_blind = self.blind
        self._refresh_blind()
        if old_item is None:
            self.advance()
        elif self.reconsidering:
            self.item = replace(old_item, tags=self._read(old_item.pair_id).tags)
        else:
            # The pair in view is never swapped for another, because a key may be on its way.
            self.item = replace(self._read(old_item.pair_id), note=old_item.note)
            self._record_what_is_seen()
        return self.item != old_item or self.blind != was_blind

    def renew_claim(self) -> None:
        """Renew the claim that keeps the open pair out of colleagues' queues."""
        # If this fails, the worst outcome is that a colleague votes on the pair too.
        with suppress(RejudgeError):
            queues.claim(self._store, self._reviewer, self._claimed_pair_id)

    def close(self) -> None:
        """Give up the claim."""
        self._claimed_pair_id = None
        self.renew_claim()

    # Acting on the pair in view

    def vote(self, preference: float) -> ReviewItem:
        """Cast the value of one of the scale's choices, and return the item with its vote."""
        item = self._require_item()
        was_hidden = not self.verdict_in_view
        if preference != item.vote or self._queue_awaits_vote:
            item = replace(item, vote=preference)
            self._save_vote(item)
            self.item = item
            self._served = None
        self._leave(item.pair_id)
        self._last_voted = item

        # The judge's case on one question would sway the answers to those that follow.
        may_stop = self.stops_to_reconsider and self.questions.is_last
        if was_hidden and may_stop and item.is_worth_reconsidering:
            self.item = item.without_colleagues()
            self.reconsidering = True
            return item

        # The next draw is a separate commit, so that trouble with it cannot cost the vote.
        try:
            self._move_on()
        except RejudgeError as error:
            raise NotApplicable(
                f"Your vote is saved, but the next one could not be drawn. {error}"
            ) from error
        return item

    def accept(self) -> ReviewItem:
        """Vote as the judge did, and return the pair with its vote."""
        judge_summary = self._require_item().judge_summary
        if self.is_check and not self.verdict_in_view:
            raise NotApplicable("This is a blind check, so its verdict is hidden until you vote.")
        if not self.verdict_in_view:
            raise NotApplicable("The verdict is hidden until you vote.")
        if judge_summary is None or judge_summary.pick is None:
            raise NotApplicable("There is no verdict to accept here. Cast a vote of your own.")
        return self.vote(judge_summary.pick)

    def skip(self) -> None:
        """Pass over the pair for now. If it has a vote, it keeps it."""
        item = self._require_item()
        revisited_without_vote = self._served is None and item.vote is None
        if self._queue_awaits_vote or revisited_without_vote:
            self._add_mark(item.pair_id, "skip")
            self._undo_stack.append(_Step("skip", item.pair_id, self.questions.position))
        self._leave(item.pair_id)
        # A pair that is skipped at its first question comes back, with all of them.
        if self.questions.position:
            self._move_on()
        else:
            self.advance()

    def exclude(self, reason: str) -> None:
        """Take the prompt in view out of every result and queue, for everyone."""
        item = self._require_item()
        reason = privacy.redact_typed(self._store, reason.strip())
        if not reason:
            raise NotApplicable("The prompt was not excluded: that needs a reason.")
        exclusions.set_excluded(self._store, item.pair_id, self._reviewer, reason=reason)
        self._undo_stack.append(_Step("exclusion", item.pair_id))
        self._last_voted = None
        self.advance()

    def write_note(self, text: str) -> None:
        """Save a note on the pair now. It also goes with the pair's vote, past or future."""
        item = self._require_item()
        note = privacy.redact_typed(self._store, text.strip()) or None
        if note == item.note:
            return
        item = replace(item, note=note)
        with self._store.writing():
            self._add_mark(item.pair_id, "note", note)
            if item.vote is not None:
                self._save_vote(item)
            self.item = item

    def set_blind(self, blind: bool) -> None:
        """Hide every verdict or only those of checks, unless the project requires all hidden."""
        if self.queue.hides_identities:
            raise NotApplicable("A head to head is always blind.")
        if self.queue.is_always_blind:
            raise NotApplicable("This queue is always blind.")
        if one_setting(self._store, "require_blind") and not blind:
            raise NotApplicable("This project requires blind review.")
        self._wants_blind = blind or None
        self._refresh_blind()
        self._record_what_is_seen()

    def undo(self) -> None:
        """Take back the latest vote, skip or exclusion, and show its pair.

        Once this session's steps are all undone, it goes on to the votes of earlier sessions.
        """
        self.questions.position = self._undo_stack[-1].question if self._undo_stack else 0
        if self._undo_stack:
            pair_id = self._take_back(self._undo_stack[-1])
            self._undo_stack.pop()
        else:
            # Among disputes, only an adjudication is taken back, and elsewhere only a plain vote.
            pair_id = self._retract_vote(adjudication=self.queue.name == DISPUTED)
        self._last_voted = None
        self._claimed_pair_id = pair_id
        self.renew_claim()
        self._trail.remove(pair_id)
        self._trail.stop_looking_back()
        self._show(pair_id)
        self._update_counts(self._require_item())

    def _take_back(self, step: _Step) -> int:
        """Reverse a step in the store, and return the id of its pair."""
        if step.kind == "vote":
            return self._retract_vote(adjudication=None)
        if step.kind == "skip":
            self._add_mark(step.pair_id, "unskip")
            return step.pair_id
        # A colleague may have put the prompt back already.
        if self._read(step.pair_id).shown.prompt.excluded:
            exclusions.set_excluded(self._store, step.pair_id, self._reviewer, reason=None)
        return step.pair_id

    def _retract_vote(self, *, adjudication: bool | None) -> int:
        """Retract the reviewer's latest vote, and return the id of its pair.

        `adjudication` says whether it must be one or must not. With None, either will do.
        """
        retracted = reviews.retract_latest(
            self._store, self.questions.criterion, self._reviewer, adjudication=adjudication
        )
        if retracted is None:
            raise NotApplicable("There is nothing to undo.")
        pair_id, queue_name = retracted
        self._queue_by_pair[pair_id] = queue_name
        return pair_id

    # Shared steps

    @property
    def _queue_awaits_vote(self) -> bool:
        """Whether the queue would serve the pair again, even if it has the reviewer's vote."""
        return self._served is not None and self.queue.repeats_until_voted

    def _require_item(self) -> ReviewItem:
        if self.item is None:
            raise NotApplicable(f"There is no {self.scope.scale.noun} in view.")
        return self.item

    def _refresh_blind(self) -> None:
        is_required = self.queue.hides_identities or one_setting(self._store, "require_blind")
        self.blind = self._wants_blind or is_required or self.queue.is_always_blind
        self.queue.blind = self.blind or self._wants_blind

    def _queue_of(self, pair_id: int) -> str:
        """Name the queue to record with a vote on a pair.

        A changed vote belongs to the queue that brought the pair up, whichever queue is open now.
        """
        if pair_id in self._queue_by_pair:
            return self._queue_by_pair[pair_id]
        queue = reviews.latest_queue(self._store, pair_id, self.questions.criterion, self._reviewer)
        return queue or ALL

    def _read(self, pair_id: int) -> ReviewItem:
        item = self._read_in_full(pair_id)
        return item.anonymous() if self.queue.hides_identities else item

    def _read_in_full(self, pair_id: int) -> ReviewItem:
        return read_item(
            self._store,
            pair_id,
            self.questions.criterion,
            reviewer=self._reviewer,
            judge=self.questions.judge,
            is_adjudicating=self._queue_of(pair_id) == DISPUTED,
        )

    def _show(self, pair_id: int | None, served: QueueItem | None = None) -> None:
        self.item = None if pair_id is None else self._read(pair_id)
        self._served = served
        self.reconsidering = False
        self._shown_at = time.monotonic()
        self._record_what_is_seen()

    def _leave(self, pair_id: int) -> None:
        self.queue.leave(pair_id)
        self._trail.add(pair_id)

    def _add_mark(self, pair_id: int, kind: reviews.MarkKind, note: str | None = None) -> None:
        reviews.add_mark(
            self._store, pair_id, self.questions.criterion, self._reviewer, kind=kind, note=note
        )

    def _record_what_is_seen(self) -> None:
        """Record a verdict or colleagues' votes in view, since they may sway a later vote."""
        item = self.item
        if item is None:
            return
        is_revealed = self.verdict_in_view or self.queue.reveals_verdict
        reviews.record_seen(
            self._store,
            item.pair_id,
            item.criterion,
            self._reviewer,
            verdict=item.judge_summary is not None and is_revealed,
            votes=bool(item.votes),
        )

    def _save_vote(self, item: ReviewItem) -> None:
        """Store an item's vote, along with what the reviewer could see when they cast it."""
        vote_for_pane_1 = item.vote
        assert vote_for_pane_1 is not None
        pair_id = item.pair_id
        saw_verdict = not self.hides_verdict or self.has_seen_verdict
        saw_colleagues = reviews.has_seen_votes(
            self._store, pair_id, item.criterion, self._reviewer
        )
        seen_judge = None
        seen_value = None
        if saw_verdict and self.queue.hides_identities:
            item = replace(self._read_in_full(pair_id), vote=item.vote, note=item.note)
        if saw_verdict and item.judge_summary:
            seen_judge = item.judge_summary.judge
            if item.judge_summary.score is not None:
                seen_value = share_of(item.first, item.judge_summary.score)

        vote = Vote(
            item=item.stored,
            reviewer=self._reviewer,
            value=share_of(item.first, vote_for_pane_1),
            note=item.note,
            queue=self._queue_of(pair_id),
            shown_first=item.first if item.scale.arity == 2 else None,
            blind=seen_value is None,
            seen_judge=seen_judge,
            seen_value=seen_value,
            seconds=round(time.monotonic() - self._shown_at, 2),
            saw_colleagues=saw_colleagues,
            saw_models=reviews.has_seen_models(
                self._store, pair_id, item.criterion, self._reviewer
            ),
            criterion=item.criterion,
            scale=item.scale,
        )
        reviews.add_vote(self._store, pair_id, vote)
        self._undo_stack.append(_Step("vote", pair_id, self.questions.position))
        self._update_counts(item)

    def _update_counts(self, item: ReviewItem) -> None:
        """Bring `voted` and `overridden` up to date. Only the first question's votes count."""
        if item.is_adjudicating or self.questions.position:
            return
        if item.vote is None:
            self._is_override.pop(item.pair_id, None)
        else:
            self._is_override[item.pair_id] = item.is_override
