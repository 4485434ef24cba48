"""Queues: the order in which pairs come up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rejudge.db.connection.store import Store
from rejudge.db.queries import claims, queues
from rejudge.db.records import AUDIT, DISPUTED, Filters
from rejudge.engine.selection import Selection, choose_judge, default_reviewer
from rejudge.engine.settings import read_settings

ALL = "all"
QUEUES = (AUDIT, "doubtful", "disagreements", DISPUTED, ALL)
SKIPPED = "skipped earlier"

_PAGE = 8


@dataclass(frozen=True, slots=True)
class Scope:
    """Who is reviewing which pairs."""

    store: Store
    reviewer: str
    judge: str | None
    filters: Filters
    need_texts: bool = True


def make_scope(
    store: Store, reviewer: str | None, selection: Selection, *, need_texts: bool = True
) -> Scope:
    """Look a selection up in a store. With no `reviewer`, it is the default one."""
    filters = selection.filters(store)
    judge, _ = choose_judge(store, selection.judge)
    return Scope(store, reviewer or default_reviewer(), judge, filters, need_texts)


@dataclass(frozen=True, slots=True)
class QueueItem:
    pair_id: int
    reason: str = ""
    """Why this pair, in words for the reviewer."""
    hints_at_verdict: bool = False
    queue: str | None = None
    """The queue to record, if it is not the one that served the pair."""


class Queue:
    """A subclass says which pairs are open, and in what order. None is served while a colleague holds it."""

    name: str
    tells_verdict = False

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def _open(self, *, record: bool) -> Iterator[QueueItem]:
        raise NotImplementedError

    def _held(self) -> dict[int, str]:
        return claims.held_by_others(self.scope.store, self.scope.reviewer)

    def _free(self, count: int, *, record: bool) -> list[QueueItem]:
        held = self._held()
        return list(
            islice((pick for pick in self._open(record=record) if pick.pair_id not in held), count)
        )

    def upcoming(self, count: int) -> list[QueueItem]:
        """The next pairs, without moving on or recording anything."""
        with self.scope.store.reading():
            return self._free(count, record=False)

    def take(self, count: int = 1) -> list[QueueItem]:
        """The pairs to vote on now. Each comes up again until it has a vote or is skipped."""
        with self.scope.store.writing():
            return self._free(count, record=True)

    def holders(self) -> list[str]:
        """Once there is nothing to take: the colleagues who hold what is left."""
        with self.scope.store.reading():
            held = self._held()
            left = islice(self._open(record=False), len(held))
            return sorted({held[pick.pair_id] for pick in left if pick.pair_id in held})

    def _second_opinions(
        self, through: Sequence[str], *, skipped: bool = False
    ) -> Iterator[QueueItem]:
        scope, share = self.scope, read_settings(self.scope.store).overlap / 100
        found = queues.second_opinions(
            scope.store, scope.reviewer, scope.judge, scope.filters, share, through, skipped
        )
        return (QueueItem(pair_id, SKIPPED * skipped) for pair_id in found)


class AllQueue(Queue):
    """Second opinions, then every pair without a vote, shuffled, and then those that were skipped."""

    name = ALL

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._passed = -1

    def _after(self, after: int) -> Iterator[int]:
        scope = self.scope
        whose = (scope.store, scope.reviewer, scope.judge, scope.filters)
        while page := queues.open_pairs(
            *whose, after=after, limit=_PAGE, need_texts=scope.need_texts
        ):
            yield from page
            after = page[-1]

    def _open(self, *, record: bool) -> Iterator[QueueItem]:
        scope, start = self.scope, self._passed
        yield from self._second_opinions([ALL, AUDIT])
        for pair_id in self._after(start):
            if record:
                self._passed, record = pair_id - 1, False
            yield QueueItem(pair_id)
        if start >= 0:  # An undo or an import may have opened an earlier pair.
            yield from (QueueItem(pair_id) for pair_id in self._after(-1) if pair_id <= start)
        skipped = queues.skipped_pairs(scope.store, scope.reviewer, scope.judge, scope.filters)
        yield from (QueueItem(pair_id, SKIPPED) for pair_id in skipped)
        yield from self._second_opinions([ALL, AUDIT], skipped=True)
