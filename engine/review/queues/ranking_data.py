"""The arrays from which the doubtful queue and the queue of disagreements are ranked."""

from dataclasses import dataclass

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import queues, summary
from rejudge.engine.analysis.pair_data import PairData, find_rows, load_pair_data
from rejudge.engine.analysis.scores import read_scores
from rejudge.engine.review.queues.base import QueueItem, Scope
from rejudge.engine.stats.arrays import Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class RankingData:
    """One judge's pairs, and what the other judges made of them."""

    pairs: PairData
    other_judges: dict[str, Floats]
    """Each other judge's scores on the same pairs, in order of name. NaN where it has none."""
    unreadable: set[int]
    """The ids of the pairs that cannot be served, because they came without their texts."""

    def readable(self, items: list[QueueItem]) -> list[QueueItem]:
        """Return the items whose pairs can be served."""
        return [item for item in items if item.pair_id not in self.unreadable]


def load_ranking_data(scope: Scope) -> RankingData:
    """Read the scores and votes on the pairs in a scope, all as of one moment."""
    store = scope.store
    with store.reading():
        pairs = load_pair_data(store, scope.judge, scope.filters)
        names = sorted(summary.judges(store).keys() - {pairs.judge})
        other_judges = {name: _aligned_scores(store, name, pairs) for name in names}
        unreadable = queues.pairs_without_texts(store) if scope.need_texts else set()
    return RankingData(pairs=pairs, other_judges=other_judges, unreadable=unreadable)


def _aligned_scores(store: Store, judge: str, pairs: PairData) -> Floats:
    """Read a judge's scores, with the same rows and sides as `pairs`."""
    stored = read_scores(store, judge)
    rows, is_shared = find_rows(pairs.pair_ids, stored.pair_ids)
    shared_scores = stored.scores[is_shared]
    aligned = np.full(len(pairs.scores), np.nan)
    aligned[rows] = np.where(pairs.swapped[rows], 1 - shared_scores, shared_scores)
    return aligned
