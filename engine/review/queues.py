"""Queues: the order in which pairs come up."""

from dataclasses import dataclass

from rejudge.db import queues
from rejudge.db.records import Filters
from rejudge.db.store import Store

QUEUES = ("audit", "doubtful", "disagreements", "all")


@dataclass(frozen=True, slots=True)
class Scope:
    """Who is reviewing which pairs."""

    store: Store
    reviewer: str
    judge: str | None
    filters: Filters
    need_texts: bool = True


@dataclass(frozen=True, slots=True)
class Pick:
    pair_id: int
    reason: str = ""
    """Why this pair, in words for the reviewer."""
    hints_at_verdict: bool = False
    queue: str | None = None
    """The queue to record, if it is not the one that served the pair."""


class Queue:
    """Every pair, shuffled, and then those that were skipped. A reviewer's place follows from their votes."""

    name = "all"

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._passed = -1

    def upcoming(self, count: int) -> list[Pick]:
        """The next pairs, without moving on or recording anything."""
        scope = self.scope
        whose = (scope.store, scope.reviewer, scope.judge, scope.filters)
        found = queues.open_pairs(*whose, after=self._passed, limit=count, need_texts=scope.need_texts)
        if len(found) < count and self._passed >= 0:  # An undo or an import may have opened an earlier pair.
            found = list(
                dict.fromkeys(found + queues.open_pairs(*whose, after=-1, limit=count, need_texts=scope.need_texts))
            )
        picks = [Pick(pair_id) for pair_id in found]
        if len(picks) < count:
            picks += [Pick(pair_id, "skipped earlier") for pair_id in queues.skipped_pairs(*whose)]
        return picks[:count]

    def take(self, count: int = 1) -> list[Pick]:
        """The pairs to vote on now. Each comes up again until it has a vote or is skipped."""
        if picks := self.upcoming(count):
            self._passed = picks[0].pair_id - 1
        return picks
