"""One reviewer working through a queue. Whatever a method saves is on disk before the next pair is served."""

import time
from contextlib import suppress
from dataclasses import replace

from rejudge.db import contents, reviewing
from rejudge.db.errors import RejudgeError
from rejudge.db.reading import Reader
from rejudge.db.records import Vote, cut, share_of
from rejudge.engine.review.card import Card, read_card
from rejudge.engine.review.queues import Pick, Queue
from rejudge.engine.text import one_line

_TRAIL = 200


class NotNow(RejudgeError):
    """A step that does not apply to the pair in view. Nothing was changed."""


class Review:
    def __init__(self, queue: Queue, *, blind: bool) -> None:
        self.queue = queue
        self.scope = scope = queue.scope
        self.must_be_blind = bool(reviewing.setting(scope.store, reviewing.PROJECT, "require_blind"))
        self.blind = blind or self.must_be_blind
        self.card: Card | None = None
        """The pair in view; None when the queue is empty."""
        self._pick: Pick | None = None
        """Set while the pair in view is one that the queue has served and is waiting for."""
        self.reconsidering = False
        """A blind vote went against the judge, and the pair stays up with the verdict revealed."""
        self._overrides: dict[int, bool] = {}
        """For each pair with a vote of this reviewer's, whether it goes against the judge."""
        reader = Reader(scope.store)
        for pair_id, vote in reviewing.standing_votes_of(scope.store, scope.reviewer):
            score = reader.score(scope.judge, pair_id) if scope.judge else None
            self._overrides[pair_id] = score is not None and cut(score) != vote
        self._trail = reviewing.recent_pairs(scope.store, scope.reviewer, _TRAIL)
        self._steps_back = 0
        self._undoable: list[int | None] = []
        """This run's steps: the id of a skipped pair, or None for a vote."""
        self._served_by: dict[int, str] = {}
        self._shown_at = 0.0
        self.advance()

    @property
    def voted(self) -> int:
        return len(self._overrides)

    @property
    def overridden(self) -> int:
        return sum(self._overrides.values())

    @property
    def verdict_in_view(self) -> bool:
        return self.card is not None and (not self.blind or self.card.vote is not None)

    @property
    def is_looking_back(self) -> bool:
        return self._steps_back > 0

    @property
    def can_go_forward(self) -> bool:
        return self.is_looking_back or (self.card is not None and self.card.vote is not None and not self._pick)

    @property
    def reason(self) -> str:
        """Why the queue served this pair, unless that would give a hidden verdict away."""
        return self._pick.reason if self._pick and (self.verdict_in_view or not self._pick.hints_at_verdict) else ""

    def why_empty(self) -> str:
        scope = self.scope
        totals = contents.totals(scope.store)
        if not totals.pairs:
            return "The store has no pairs yet.\n\nAdd a judge's verdicts with `rejudge import PATH`."
        if totals.pairs_without_texts == totals.pairs:
            return "These pairs came without their texts.\n\nReviewing needs both the questions and the answers."
        among = f" among {one_line(str(scope.filters))}" if str(scope.filters) else ""
        return f"The {self.queue.name} queue has nothing left{among}.\n\nFilter has other queues."

    def peek(self) -> Card | None:
        """The pair that will probably come next, so that it can be laid out ahead."""
        picks = [pick for pick in self.queue.upcoming(2) if not self.card or pick.pair_id != self.card.pair_id]
        return self._read(picks[0].pair_id) if picks else None

    def advance(self) -> None:
        """Go to the queue's next open pair."""
        pick = next(iter(self.queue.take()), None)
        if pick:
            self._served_by[pick.pair_id] = pick.queue or self.queue.name
        self._steps_back = 0
        self._show(pick.pair_id if pick else None, pick)

    def vote(self, preference: float) -> Card:
        """Vote 1 for pane 1, 0 for pane 2 or 0.5 for a tie. Returns the pair with its vote."""
        card = self._in_view()
        was_hidden = not self.verdict_in_view
        if preference != card.vote or self._pick:
            # The vote and the next draw are separate commits, so that trouble with the draw cannot cost the vote.
            self.card, self._pick = (card := self._save(replace(card, vote=preference))), None
        self._leave(card.pair_id)
        if was_hidden and card.is_override:
            self.reconsidering = True
            return card
        try:
            self.advance()
        except RejudgeError as error:
            raise NotNow(f"Your vote is saved, but the next pair could not be drawn. {error}") from error
        return card

    def accept(self) -> Card:
        opinion = self._in_view().opinion
        if not self.verdict_in_view:
            raise NotNow("The verdict is hidden until you vote.")
        if opinion is None or opinion.pick is None:
            raise NotNow("There is no verdict to accept on this pair. Vote for an answer, or a tie.")
        return self.vote(opinion.pick)

    def skip(self) -> None:
        """Pass over the pair for now. One that has a vote keeps it."""
        card = self._in_view()
        if card.vote is None or self._pick:
            reviewing.add_mark(self.scope.store, card.pair_id, self.scope.reviewer, "skip")
            self._undoable.append(card.pair_id)
        self._leave(card.pair_id)
        self.advance()

    def undo(self) -> None:
        """Take back the latest vote or skip, also from an earlier run, and show its pair."""
        scope = self.scope
        pair_id = self._undoable[-1] if self._undoable else None
        if pair_id is None:
            if (pair_id := reviewing.retract_latest(scope.store, scope.reviewer)) is None:
                raise NotNow("There is nothing to undo.")
        else:
            reviewing.add_mark(scope.store, pair_id, scope.reviewer, "unskip")
        del self._undoable[-1:]
        self._trail = [earlier for earlier in self._trail if earlier != pair_id]
        self._steps_back = 0
        self._show(pair_id)
        self._count(self._in_view())

    def back(self) -> None:
        """Look at the pair before this one. Its vote stands unless it is changed."""
        steps = self._steps_back + 1
        if steps <= len(self._trail) and self.card and self._trail[-steps] == self.card.pair_id:
            steps += 1
        if steps > len(self._trail):
            raise NotNow("There is no earlier pair.")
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
            raise NotNow("This is the newest pair. Vote on it, or skip it.")

    def write_note(self, text: str) -> None:
        """The note is saved now, and goes with the pair's vote."""
        card = self._in_view()
        noted = replace(card, note=text.strip() or None)
        if noted.note == card.note:
            return
        with self.scope.store.writing():
            reviewing.add_mark(self.scope.store, card.pair_id, self.scope.reviewer, "note", noted.note)
            self.card = noted if card.vote is None else self._save(noted)

    def set_blind(self, blind: bool) -> None:
        if self.must_be_blind and not blind:
            raise NotNow("This project requires blind review.")
        self.blind = blind
        self._note_what_is_seen()

    def _in_view(self) -> Card:
        if self.card is None:
            raise NotNow("There is no pair in view.")
        return self.card

    def _read(self, pair_id: int) -> Card:
        return read_card(self.scope.store, pair_id, self.scope.reviewer, self.scope.judge)

    def _show(self, pair_id: int | None, pick: Pick | None = None) -> None:
        self.card = None if pair_id is None else self._read(pair_id)
        self._pick, self.reconsidering, self._shown_at = pick, False, time.monotonic()
        self._note_what_is_seen()

    def _note_what_is_seen(self) -> None:
        if self.card and self.card.opinion and self.verdict_in_view and not self._has_seen(self.card):
            with suppress(RejudgeError):  # If the store cannot be written, the vote will say so.
                reviewing.add_mark(self.scope.store, self.card.pair_id, self.scope.reviewer, "seen")

    def _has_seen(self, card: Card) -> bool:
        return reviewing.has_seen_verdict(self.scope.store, card.pair_id, self.scope.reviewer)

    def _queue_of(self, card: Card) -> str:
        """A second thought belongs to the queue that first brought the pair up, whichever queue is open now."""
        served = self._served_by.get(card.pair_id)
        return served or reviewing.latest_queue(self.scope.store, card.pair_id, self.scope.reviewer) or Queue.name

    def _count(self, card: Card) -> None:
        self._overrides[card.pair_id] = card.is_override
        if card.vote is None:
            del self._overrides[card.pair_id]

    def _leave(self, pair_id: int) -> None:
        self._trail = [*(earlier for earlier in self._trail[-_TRAIL:] if earlier != pair_id), pair_id]

    def _save(self, card: Card) -> Card:
        assert card.vote is not None
        seen = card.opinion if not self.blind or self._has_seen(card) else None
        seen_score = seen.score if seen else None
        vote = Vote(
            card.pair if card.first == "a" else card.pair.swapped(),
            self.scope.reviewer,
            share_of(card.first, card.vote),
            card.note,
            queue=self._queue_of(card),
            shown_first=card.first,
            blind=seen_score is None,
            seen_judge=seen.judge if seen else None,
            seen_preference=None if seen_score is None else share_of(card.first, seen_score),
            seconds=round(time.monotonic() - self._shown_at, 2),
        )
        reviewing.add_vote(self.scope.store, card.pair_id, vote)
        self._undoable.append(None)
        self._count(card)
        return card
