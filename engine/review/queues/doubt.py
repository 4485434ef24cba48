"""Finding the verdicts that a reviewer is most likely to override."""

from dataclasses import dataclass

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import summary
from rejudge.engine.analysis.pair_data import PairData, find_rows
from rejudge.engine.analysis.scores import read_scores
from rejudge.engine.review.queues.base import QueueItem
from rejudge.engine.stats.arrays import Floats, Mask, logistic, to_outcomes
from rejudge.engine.stats.pooled_length import length_advantage
from rejudge.engine.stats.strengths import fit_strengths

MIN_VOTES_TO_LEARN = 30
"""Votes, of which at least three must be overrides and three not."""


@dataclass(frozen=True, slots=True)
class _Sign:
    """A reason for doubt. Its weight, in log odds, is a guess that serves until there are votes to learn from."""

    reason: str
    weight: float
    values: Floats
    below: tuple[float, str] = (-np.inf, "")
    """Under this value the reason is a milder one."""

    def reason_for(self, row: int) -> str:
        return self.below[1] if self.values[row] < self.below[0] else self.reason


def other_judges(store: Store, evidence: PairData) -> dict[str, Floats]:
    """Every other judge's scores on the same pairs, NaN where it has none."""
    found = {}
    for judge in summary.judges(store).keys() - {evidence.judge}:
        said, scores = read_scores(store, judge), np.full(len(evidence.scores), np.nan)
        rows, here = find_rows(evidence.pair_ids, said.pair_ids)
        scores[rows] = np.where(evidence.swapped[rows], 1 - said.scores[here], said.scores[here])
        found[judge] = scores
    return dict(sorted(found.items()))


def _signs(evidence: PairData, others: dict[str, Floats], scored: Mask) -> list[_Sign]:
    design, scores = evidence.design.only(scored), evidence.scores[scored]
    longer = np.nan_to_num(length_advantage(evidence.length_a, evidence.length_b)[scored])
    fit = fit_strengths(design, scores, longer[:, None], ridge=0.25).coefficients
    gap, pull = fit[design.a] - fit[design.b], fit[-1] * longer
    pick = np.sign(scores - 0.5)
    theirs = np.array([to_outcomes(their[scored]) for their in others.values()]).reshape(
        len(others), len(scores)
    )
    apart = np.nansum(np.abs(theirs - to_outcomes(scores)), axis=0) / np.maximum(
        (~np.isnan(theirs)).sum(axis=0), 1
    )
    flips = np.abs(to_outcomes(evidence.a_first) - to_outcomes(evidence.b_first))[scored] > 0
    expected = 2 * logistic(gap) - 1
    return [
        _Sign("the judge is unsure", 1.5, (pick != 0) * (1 - 2 * np.abs(scores - 0.5))),
        _Sign("the verdict flips with the order", 0.7, flips.astype(float)),
        _Sign("another judge disagrees", 1.0, apart),
        # One scale runs from a favourite's win to an upset, so that a few votes are enough to learn its weight.
        _Sign("an upset", 1.5, -pick * expected, below=(0.15, "the models are close")),
        _Sign("a tie between unequal models", 1.5, (pick == 0) * np.abs(expected)),
        _Sign("the judge called a tie", 0.0, (pick == 0).astype(float)),
        _Sign(
            "length alone explains the win",
            0.3,
            ((pick * gap <= 0) & (pick * (gap + pull) > 0)).astype(float),
        ),
        _Sign("the longer answer won", 0.0, pick * longer, below=(0, "the shorter answer won")),
    ]


def _learn(features: Floats, guesses: Floats, overridden: Mask) -> tuple[Floats, float]:
    """Weights and an intercept. The guesses together are one more feature, so that few votes only rescale them."""
    from sklearn.linear_model import LogisticRegression  # Two seconds to import.

    model = LogisticRegression(C=0.3).fit(
        np.column_stack([features, 2 * features @ guesses]), overridden
    )
    return model.coef_[0, :-1] + 2 * model.coef_[0, -1] * guesses, float(model.intercept_[0])


def doubtful(
    evidence: PairData, others: dict[str, Floats], *, learn: bool = True
) -> list[QueueItem]:
    """Scored pairs that nobody has voted on, the likeliest override first."""
    scored = ~np.isnan(evidence.scores)
    if not scored.any():
        return []
    signs = _signs(evidence, others, scored)
    features, weights = (
        np.column_stack([sign.values for sign in signs]),
        np.array([sign.weight for sign in signs]),
    )
    votes = evidence.votes
    used = votes.standing & scored[votes.rows]
    overridden = votes.scores[used] != to_outcomes(evidence.scores[votes.rows[used]])
    intercept = None
    if (
        learn
        and len(overridden) >= MIN_VOTES_TO_LEARN
        and min(overridden.sum(), (~overridden).sum()) >= 3
    ):
        weights, intercept = _learn(
            features[np.cumsum(scored)[votes.rows[used]] - 1], weights, overridden
        )
    odds = features @ weights
    parts = np.where(
        features != 0, (features - features.mean(axis=0)) * weights, 0
    )  # A lack is no reason to give.
    chances, strongest = (
        logistic(odds + (intercept or 0)).tolist(),
        np.argsort(-parts, axis=1)[:, :2].tolist(),
    )
    has_reason, pair_ids = (parts > 0.1).tolist(), evidence.pair_ids[scored].tolist()
    picks = []
    order = np.argsort(-odds, kind="stable")
    for row in order[np.isnan(evidence.mean_votes()[scored][order])].tolist():
        reason = (
            "; ".join(
                signs[sign].reason_for(row) for sign in strongest[row] if has_reason[row][sign]
            )
            or "nothing stands out"
        )
        chance = "" if intercept is None else f"{chances[row]:.0%} chance of an override: "
        picks.append(QueueItem(pair_ids[row], chance + reason, hints_at_verdict=True))
    return picks


def disagreements(
    evidence: PairData, others: dict[str, Floats], *, with_reviewers: bool
) -> list[QueueItem]:
    """Pairs on which reviewers, or else other judges, differ from the judge. Opposite picks come before ties."""
    rivals = {"reviewers disagree": evidence.mean_votes()} if with_reviewers else {}
    rivals |= {f"{judge} disagrees": scores for judge, scores in others.items()}
    picks: dict[int, QueueItem] = {}
    for who, scores in rivals.items():
        rows = np.flatnonzero(np.abs(to_outcomes(scores) - to_outcomes(evidence.scores)) > 0)
        for pair_id in evidence.pair_ids[
            rows[np.argsort(-np.abs(scores - evidence.scores)[rows], kind="stable")]
        ].tolist():
            picks.setdefault(
                pair_id, QueueItem(pair_id, f"{who} with the judge", hints_at_verdict=True)
            )
    return list(picks.values())
