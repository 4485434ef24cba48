"""Queues that are a list: one that statistics have put in order, the disputes, or the reviewer's own pick."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rejudge.db.queries import queues
from rejudge.db.records import DISPUTED
from rejudge.engine.review.queues.base import SKIPPED, Queue, QueueItem, Scope

PICKED = "picked"


def _skipped_last(scope: Scope, picks: Iterable[QueueItem]) -> Iterator[QueueItem]:
    skips, later = queues.skips(scope.store, scope.reviewer), []
    for pick in picks:
        if pick.pair_id in skips:
            later.append(pick.pair_id)
        else:
            yield pick
    yield from (QueueItem(pair_id, SKIPPED) for pair_id in sorted(later, key=skips.__getitem__))


class RankedQueue(Queue):
    """With `revisits`, a pair comes up even if it has votes, until the reviewer votes on it through this queue."""

    def __init__(
        self, scope: Scope, name: str, picks: list[QueueItem], *, revisits: bool = False
    ) -> None:
        super().__init__(scope)
        self.name, self.picks, self._revisits = name, picks, revisits

    def _is_open(self, pick: QueueItem) -> bool:
        scope = self.scope
        is_done = queues.is_done(
            scope.store, pick.pair_id, scope.reviewer, self.name if self._revisits else None
        )
        return not is_done and queues.can_serve(
            scope.store, pick.pair_id, need_texts=scope.need_texts
        )

    def _open(self, *, record: bool) -> Iterator[QueueItem]:
        return _skipped_last(self.scope, filter(self._is_open, self.picks))


class DisputedQueue(Queue):
    """Pairs on which reviewers differ. A vote here settles the pair."""

    name = DISPUTED

    def _open(self, *, record: bool) -> Iterator[QueueItem]:
        scope = self.scope
        pair_ids = queues.disputes(scope.store, scope.filters, need_texts=scope.need_texts)
        return _skipped_last(
            scope, (QueueItem(pair_id, "reviewers differ") for pair_id in pair_ids)
        )


class Picked(NamedTuple):
    pair_ids: Sequence[int]
    by_verdict: bool
    """Whether they were listed by what the judge said, so that no vote on them is blind."""


class PickedQueue(Queue):
    """Pairs that the reviewer has listed, each once, with or without votes."""

    name = PICKED

    def __init__(self, scope: Scope, picked: Picked) -> None:
        super().__init__(scope)
        self._pair_ids, self.tells_verdict, self._place = picked.pair_ids, picked.by_verdict, 0

    def _held(self) -> dict[int, str]:
        return {}  # The reviewer asked for these very pairs.

    def _open(self, *, record: bool) -> Iterator[QueueItem]:
        for place in range(self._place, len(self._pair_ids)):
            if queues.can_serve(
                self.scope.store, pair_id := self._pair_ids[place], need_texts=True
            ):
                if record:
                    self._place = place
                yield QueueItem(pair_id, f"your pick, {place + 1:,} of {len(self._pair_ids):,}")

    def leave(self, pair_id: int) -> None:
        if self._place < len(self._pair_ids) and self._pair_ids[self._place] == pair_id:
            self._place += 1
