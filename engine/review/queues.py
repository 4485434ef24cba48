"""Queues: the order in which pairs come up."""

from dataclasses import dataclass

from rejudge.db import queues
from rejudge.db.records import Filters
from rejudge.db.store import Store


@dataclass(frozen=True, slots=True)
class Scope:
    """Who is reviewing which pairs."""

    store: Store
    reviewer: str
    judge: str | None
    filters: Filters


@dataclass(frozen=True, slots=True)
class Pick:
    pair_id: int
    reason: str = ""
    """Why this pair, in words for the reviewer."""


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
        found = queues.open_pairs(*whose, after=self._passed, limit=count)
        if len(found) < count and self._passed >= 0:  # An undo or an import may have opened an earlier pair.
            found = list(dict.fromkeys(found + queues.open_pairs(*whose, after=-1, limit=count)))
        picks = [Pick(pair_id) for pair_id in found]
        if len(picks) < count:
            picks += [Pick(pair_id, "skipped earlier") for pair_id in queues.skipped_pairs(*whose)]
        return picks[:count]

    def take(self) -> Pick | None:
        """The pair to show now. It comes up again until it has a vote or is skipped."""
        pick = next(iter(self.upcoming(1)), None)
        if pick:
            self._passed = pick.pair_id - 1
        return pick
