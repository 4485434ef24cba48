"""The order of the audit: which match-up is drawn from next, and which of its pairs.

Within a match-up the order owes nothing to a verdict or a vote, which is what makes the draws a
random sample. The salts and the arithmetic decide which pairs a seed draws, so they must stay.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set

from rejudge.db.ids import content_id
from rejudge.db.records import Matchup

_KEY_RANGE = 2**64
_PRIME = 2**61 - 1
_EVEN_SHARE = 0.1
"""The share of a focused audit that is still spread over all models."""


def _make_scrambler(seed: int) -> Callable[[int], int]:
    """Return a function that maps ids one to one onto sort keys below `_KEY_RANGE`.

    Ids are hashes, so any seeded one-to-one map of them is a random order, at far less cost than
    hashing again.
    """
    mask = content_id("mask", seed)
    odd_multiplier = content_id("multiplier", seed) | 1

    def scramble(key: int) -> int:
        return ((key ^ mask) * odd_multiplier) % _KEY_RANGE

    return scramble


class AuditPlan:
    """Shares draws out so that each model gets about as many, however many pairs it has.

    Each match-up has a quota and a random head start, and the one furthest behind its quota goes
    next. So a model that is added later catches up, and a small audit is not biased toward large
    match-ups.

    `sizes` gives the number of pairs in each match-up, and `pairs_of` reads a match-up's pair ids.
    """

    def __init__(
        self, sizes: Mapping[Matchup, int], pairs_of: Callable[[Matchup], list[int]], seed: int
    ) -> None:
        self._pairs_of = pairs_of
        self._scramble = _make_scrambler(seed)
        self._shuffled: dict[Matchup, list[int]] = {}

        model_sizes: Counter[str] = Counter()
        for matchup, size in sizes.items():
            for model in matchup:
                model_sizes[model] += size
        model_keys = {model: content_id(model) for model in model_sizes}

        self._sizes = sizes
        self._model_sizes = model_sizes
        self._even_quotas: dict[Matchup, float] = {}
        self._head_starts: dict[Matchup, float] = {}
        for matchup, size in sizes.items():
            model_a, model_b = matchup
            # The quota is the match-up's share of one model's pairs plus its share of the other's.
            self._even_quotas[matchup] = size * (
                1 / model_sizes[model_a] + 1 / model_sizes[model_b]
            )
            matchup_key = model_keys[model_a] * model_keys[model_b] % _PRIME
            self._head_starts[matchup] = self._scramble(matchup_key) / _KEY_RANGE
        self._quotas = self._even_quotas

    def focus(self, model_weights: Mapping[str, float] | None) -> None:
        """Share most draws out among these models by their weights, or with None evenly again."""
        self._quotas = self._even_quotas
        if not model_weights:
            return
        focused = {}
        for matchup, size in self._sizes.items():
            shares = [model_weights.get(model, 0) / self._model_sizes[model] for model in matchup]
            focused[matchup] = size * sum(shares)
        even_total = sum(self._even_quotas.values())
        focused_total = sum(focused.values()) or 1
        self._quotas = {
            matchup: _EVEN_SHARE * self._even_quotas[matchup] / even_total
            + (1 - _EVEN_SHARE) * focused[matchup] / focused_total
            for matchup in self._sizes
        }

    def draws(
        self, drawn: Mapping[Matchup, Set[int]], wanted: Callable[[Matchup], bool]
    ) -> Iterator[tuple[Matchup, int]]:
        """Yield the match-up and pair id of each next draw, among the `wanted` match-ups.

        `drawn` has the ids of the pairs that were drawn already.
        """
        heap = []
        for matchup, head_start in self._head_starts.items():
            if wanted(matchup):
                draw_count = len(drawn.get(matchup, ()))
                progress = (draw_count + head_start) / self._quotas[matchup]
                heap.append((progress, matchup))
        heapq.heapify(heap)

        undrawn: dict[Matchup, Iterator[int]] = {}
        while heap:
            progress, matchup = heapq.heappop(heap)
            if matchup not in undrawn:
                undrawn[matchup] = iter(self._undrawn_pairs(matchup, drawn))
            pair_id = next(undrawn[matchup], None)
            if pair_id is not None:
                yield matchup, pair_id
                heapq.heappush(heap, (progress + 1 / self._quotas[matchup], matchup))

    def _undrawn_pairs(self, matchup: Matchup, drawn: Mapping[Matchup, Set[int]]) -> list[int]:
        """Return the ids of a match-up's pairs that are yet to be drawn, in their random order."""
        if matchup not in self._shuffled:
            self._shuffled[matchup] = sorted(self._pairs_of(matchup), key=self._scramble)
        drawn_ids = drawn.get(matchup, ())
        return [pair_id for pair_id in self._shuffled[matchup] if pair_id not in drawn_ids]
