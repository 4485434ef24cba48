"""Where reviewers and other judges differ from a judge: the arrays, and the order of that queue."""

from dataclasses import dataclass

import numpy as np

from rejudge.db.queries import queues, summary
from rejudge.engine.data.pair_data import PairData, aligned_scores, load_pair_data
from rejudge.engine.data.scores import disagree
from rejudge.engine.review.queues.base import QueueItem, Scope
from rejudge.engine.stats.arrays import Floats


def rank_disagreements(scope: Scope) -> list[QueueItem]:
    """List the pairs on which reviewers differ from the judge, then those where other judges do."""
    data = load_ranking_data(scope)
    scores_by_reason = {"reviewers disagree with the judge": data.pairs.mean_votes()}
    for judge, scores in data.other_judges.items():
        scores_by_reason[f"{judge} disagrees with the judge"] = scores

    items: dict[int, QueueItem] = {}
    for reason, scores in scores_by_reason.items():
        for pair_id in _differing_pairs(data.pairs, scores):
            if pair_id not in items:
                items[pair_id] = QueueItem(pair_id, reason=reason, hints_at_verdict=True)
    return data.readable(list(items.values()))


def _differing_pairs(pairs: PairData, other_scores: Floats) -> list[int]:
    """Return the ids of the pairs whose outcomes differ, with the widest gap in score first.

    So a pair with opposite winners comes before one that only one side calls a tie.
    """
    differs = disagree(other_scores, pairs.scores, pairs.scale)
    gaps = np.abs(other_scores - pairs.scores)[differs]
    widest_first = np.argsort(-gaps, kind="stable")
    pair_ids: list[int] = pairs.pair_ids[differs][widest_first].tolist()
    return pair_ids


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
        names = sorted(summary.judges(store, scope.criterion).keys() - {pairs.judge})
        other_judges = {name: aligned_scores(store, name, pairs) for name in names}
        unreadable = queues.pairs_without_texts(store) if scope.need_texts else set()
    return RankingData(pairs=pairs, other_judges=other_judges, unreadable=unreadable)
