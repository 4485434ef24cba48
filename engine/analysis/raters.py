"""Who does the judging, and how: each judge against the reviewers, each reviewer's pace, and why they override."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import arrays, reviews, summary
from rejudge.db.records import Filters
from rejudge.engine.analysis.drill_down import HasPairs
from rejudge.engine.analysis.matches import Matches, count_matches
from rejudge.engine.analysis.pair_data import PairData
from rejudge.engine.stats.arrays import Mask, to_outcomes

NO_REASON = "(none given)"


@dataclass(frozen=True, slots=True)
class JudgeRow(Matches):
    name: str
    n_failed: int
    """Votes on pairs where this judge's verdict failed."""
    cost_per_1000_pairs: float | None


@dataclass(frozen=True, slots=True)
class ReviewTime:
    name: str
    n: int
    median_seconds: float


@dataclass(frozen=True, slots=True)
class OverrideReason(HasPairs):
    name: str
    n: int
    share: float
    """The percentage of overrides. One can have several reasons."""


def judge_rows(store: Store, filters: Filters, reviewers: Sequence[str]) -> list[JudgeRow]:
    rows = []
    for judge in summary.judges(store):
        votes, names = arrays.votes_with_scores(store, judge, filters)
        votes = votes[np.isin(names, reviewers)[votes["reviewer"]]]
        scored, cost = votes[votes["score"] >= 0], arrays.cost_per_pair(store, judge)
        matches = count_matches(
            to_outcomes(scored["score"]),
            scored["preference"],
            scored["prompt_id"],
            scored["pair_id"],
        )
        failed, price = len(votes) - len(scored), None if cost is None else 1000 * cost
        rows.append(JudgeRow(**matches, name=judge, n_failed=failed, cost_per_1000_pairs=price))
    return sorted(rows, key=lambda row: -row.agreement.value if row.agreement else 1)


def review_times(store: Store, evidence: PairData, reviewers: Sequence[str]) -> list[ReviewTime]:
    table, names = arrays.review_times(store)
    table = table[np.isin(table["pair_id"], evidence.pair_ids[evidence.votes.rows])]
    times = {
        name: table["seconds"][table["reviewer"] == code]
        for code, name in enumerate(names)
        if name in reviewers
    }
    return [
        ReviewTime(name, len(seconds), float(np.median(seconds)))
        for name, seconds in times.items()
        if len(seconds)
    ]


def override_reasons(store: Store, evidence: PairData, chosen: Mask) -> list[OverrideReason]:
    """Over the `chosen` votes, commonest first. Empty until some override has a reason."""
    votes = evidence.votes
    overrides = chosen & (np.abs(votes.scores - to_outcomes(evidence.scores[votes.rows])) > 0)
    given = {(pair_id, reviewer): tags for pair_id, reviewer, tags in reviews.all_reasons(store)}
    pairs = defaultdict(list)
    for pair_id, code in zip(
        evidence.pair_ids[votes.rows[overrides]].tolist(), votes.reviewers[overrides], strict=True
    ):
        for tag in given.get((pair_id, votes.reviewer_names[code])) or [NO_REASON]:
            pairs[tag].append(pair_id)
    reasons = [
        OverrideReason(tag, len(ids), 100 * len(ids) / int(overrides.sum()), _pairs=np.array(ids))
        for tag, ids in pairs.items()
    ]
    return (
        []
        if pairs.keys() == {NO_REASON}
        else sorted(reasons, key=lambda one: (one.name == NO_REASON, -one.n, one.name))
    )
