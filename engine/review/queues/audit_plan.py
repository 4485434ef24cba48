"""The order of the audit: which match-up is drawn from next, and which of its pairs.

Nothing here looks at a verdict or a vote, which is what makes the draws a random sample.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set

from rejudge.db.ids import content_id
from rejudge.db.records import Matchup


def _scrambler(seed: int) -> Callable[[int], int]:
    """Ids are hashes, so any seeded one-to-one map of them is a random order, at far less cost than hashing again."""
    mask, multiplier = content_id("mask", seed), content_id("multiplier", seed) | 1
    return lambda key: ((key ^ mask) * multiplier) % 2**64


class AuditPlan:
    """Shares draws out so that each model gets about as many, whatever its number of pairs or opponents.

    Each match-up has a quota and a random head start, and the one furthest behind its quota goes next. So a model
    that is added later catches up, and a small audit is not biased toward large match-ups.
    """

    def __init__(
        self, sizes: Mapping[Matchup, int], pairs_of: Callable[[Matchup], list[int]], seed: int
    ) -> None:
        per_model: Counter[str] = Counter()
        for matchup, size in sizes.items():
            for model in matchup:
                per_model[model] += size
        self._quota = {
            (a, b): size * (1 / per_model[a] + 1 / per_model[b]) for (a, b), size in sizes.items()
        }
        self._scramble, self._pairs_of = _scrambler(seed), pairs_of
        keys = {model: content_id(model) for model in per_model}
        self._start = {
            (a, b): self._scramble(keys[a] * keys[b] % (2**61 - 1)) / 2**64 for a, b in sizes
        }
        self._orders: dict[Matchup, list[int]] = {}

    def _order(self, matchup: Matchup) -> list[int]:
        if matchup not in self._orders:
            self._orders[matchup] = sorted(self._pairs_of(matchup), key=self._scramble)
        return self._orders[matchup]

    def draws(
        self, drawn: Mapping[Matchup, Set[int]], wanted: Callable[[Matchup], bool]
    ) -> Iterator[tuple[Matchup, int]]:
        """The pairs that follow those already drawn, in order, among the `wanted` match-ups."""
        heap = [
            ((len(drawn.get(m, ())) + start) / self._quota[m], m)
            for m, start in self._start.items()
            if wanted(m)
        ]
        heapq.heapify(heap)
        rest: dict[Matchup, Iterator[int]] = {}
        while heap:
            due, matchup = heapq.heappop(heap)
            if matchup not in rest:
                taken = drawn.get(matchup, ())
                rest[matchup] = iter([pair for pair in self._order(matchup) if pair not in taken])
            if (pair := next(rest[matchup], None)) is not None:
                yield matchup, pair
                heapq.heappush(heap, (due + 1 / self._quota[matchup], matchup))
