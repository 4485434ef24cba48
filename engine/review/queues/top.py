"""The best of several models, from their answers alone: head to heads around the likeliest winner.

A model is the best once it has beaten each of the others by the test of `compare`. That test holds
at every look, so the choice of the next match-up cannot bias it. A wrong claim needs a false win
over the true best, which is why the number of models needs no correction.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from rejudge.db.errors import RejudgeError
from rejudge.db.queries import draws, summary
from rejudge.db.records import COMPARE, Matchup
from rejudge.engine.review.queues.base import DecisionProgress, Queue, QueueItem, Scope
from rejudge.engine.review.queues.head_to_head import HeadToHeadQueue
from rejudge.engine.sampling.head_to_head import counted_noun
from rejudge.engine.support.text import join_truncated, one_line, pluralize

_PRIOR_VOTES = 10
"""A lead is taken as if so many ties had come first, so that one vote changes no leader."""


class _Standing(NamedTuple):
    """How one model stands against another."""

    votes: int = 0
    lead: float = 0.0
    has_won: bool = False
    has_lost: bool = False
    is_open: bool = True
    progress: float = 0.0

    def mirrored(self) -> "_Standing":
        return self._replace(lead=-self.lead, has_won=self.has_lost, has_lost=self.has_won)


class TopQueue(Queue):
    """Serves the leader against each model that it has yet to beat, the least voted on first."""

    name = COMPARE
    hides_identities = True

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        counts = summary.answer_counts(scope.store)
        # Missing answers count against the first of two, so those with the fewest come first.
        self._models = sorted(scope.filters.models or counts, key=lambda name: counts.get(name, 0))
        if len(self._models) < 2:
            raise RejudgeError("Finding the best takes the answers of at least two models.")
        self._queues: dict[Matchup, HeadToHeadQueue | None] = {}
        self._standings: dict[Matchup, tuple[object, _Standing]] = {}

    def leave(self, pair_id: int) -> None:
        for queue in filter(None, self._queues.values()):
            queue.leave(pair_id)

    def decision_progress(self) -> DecisionProgress:
        with self.scope.store.reading():
            table = self._table()
        total = sum(each.votes for row in table.values() for each in row.values()) // 2
        votes = pluralize(total, counted_noun(self.scope.scale))
        leader = _leader(table)
        if leader is None:
            text = f"No model is the best: after {votes}, each has lost to another."
            return DecisionProgress(1.0, is_decided=True, text=text)
        row = table[leader]
        unbeaten = [model for model, standing in row.items() if not standing.has_won]
        if not unbeaten:
            text = f"{one_line(leader)} is the best: it has beaten every other after {votes}."
            return DecisionProgress(1.0, is_decided=True, text=text)
        if not any(standing.is_open for standing in row.values()):
            names = one_line(join_truncated(sorted([leader, *unbeaten]), 3))
            return DecisionProgress(1.0, True, f"After {votes}, nothing tells {names} apart.")
        share = sum(standing.progress for standing in row.values()) / len(row)
        contenders = len(_contenders(table))
        return DecisionProgress(share, False, f"{votes}; {contenders} could still be first")

    def _candidates(self, *, record: bool) -> Iterator[QueueItem]:
        table = self._table()
        leader = _leader(table)
        row = table[leader] if leader else {}
        heap = sorted((each.votes, model) for model, each in row.items() if each.is_open)
        streams: dict[str, Iterator[QueueItem]] = {}
        while heap:
            votes, model = heapq.heappop(heap)
            if model not in streams:
                first, second = (name for name in self._models if name in (leader, model))
                queue = self._queue((first, second))
                streams[model] = queue._candidates(record=record) if queue else iter(())
            if item := next(streams[model], None):
                yield item
                heapq.heappush(heap, (votes + 1, model))

    def _queue(self, matchup: Matchup) -> HeadToHeadQueue | None:
        """Return two models' head to head, or None if they have nothing to vote on."""
        if matchup not in self._queues:
            try:
                self._queues[matchup] = HeadToHeadQueue(self.scope, matchup)
            except RejudgeError:
                self._queues[matchup] = None
        return self._queues[matchup]

    def _table(self) -> dict[str, dict[str, _Standing]]:
        """Return how each model stands against each other. Only what has changed is read again."""
        store = self.scope.store
        activity = draws.activity(store, self.scope.criterion)
        revision = summary.verdict_revision(store)
        table: dict[str, dict[str, _Standing]] = {model: {} for model in self._models}
        for a, b in combinations(self._models, 2):
            keys = [(min(a, b), max(a, b))] if self.scope.scale.arity == 2 else [(a, ""), (b, "")]
            state = (revision, *map(activity.get, keys))
            standing = _Standing(is_open=self._queues.get((a, b), True) is not None)
            if all(state[1:]):
                if self._standings.get((a, b), [None])[0] != state:
                    self._standings[a, b] = (state, self._read_standing((a, b)))
                _, standing = self._standings[a, b]
            table[a][b] = standing
            table[b][a] = standing.mirrored()
        return table

    def _read_standing(self, matchup: Matchup) -> _Standing:
        queue = self._queue(matchup)
        if queue is None:
            return _Standing(is_open=False)
        votes = queue.votes()
        decision = votes.decide(queue.margin)
        scores = list(votes.scores.values())
        return _Standing(
            votes=votes.voted_cases,
            lead=(sum(scores) - len(scores) / 2) / (len(scores) + _PRIOR_VOTES),
            has_won=decision == "a",
            has_lost=decision == "b",
            is_open=decision == "open" and votes.cases_left > 0,
            progress=votes.progress(queue.margin) if decision == "open" else 1.0,
        )


def _contenders(table: dict[str, dict[str, _Standing]]) -> Sequence[str]:
    return [
        model for model, row in table.items() if not any(each.has_lost for each in row.values())
    ]


def _leader(table: dict[str, dict[str, _Standing]]) -> str | None:
    """Return the unbeaten model whose worst match-up is going best."""

    def worst_lead(model: str) -> float:
        return min(standing.lead for standing in table[model].values())

    return max(_contenders(table), key=worst_lead, default=None)
