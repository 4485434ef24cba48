"""Queues that someone or something has put in order, such as the doubtful one."""

from itertools import islice

from rejudge.db import queues
from rejudge.engine.review.queues import Pick, Queue, Scope


class RankedQueue(Queue):
    """With `revisits`, a pair comes up even if the reviewer has voted on it, until they do so through this queue."""

    def __init__(self, scope: Scope, name: str, picks: list[Pick], *, revisits: bool = False) -> None:
        super().__init__(scope)
        self.name, self.picks, self._revisits = name, picks, revisits

    def upcoming(self, count: int) -> list[Pick]:
        scope = self.scope
        closed, skipped = queues.closed_and_skipped(scope.store, scope.reviewer, self.name if self._revisits else None)
        passed = closed | skipped.keys()
        picks = list(islice((pick for pick in self.picks if pick.pair_id not in passed), count))
        if len(picks) < count:
            again = [pick for pick in self.picks if pick.pair_id in skipped and pick.pair_id not in closed]
            picks += [
                Pick(pick.pair_id, "skipped earlier") for pick in sorted(again, key=lambda pick: skipped[pick.pair_id])
            ]
        return picks[:count]

    def take(self, count: int = 1) -> list[Pick]:
        return self.upcoming(count)
