"""The order of the doubtful queue: the verdicts that a reviewer is most likely to override.

Each verdict is measured on a few signals, such as how unsure the judge was. Their weighted sum is
the log odds of an override. The weights start as guesses, and are fitted to the reviewers' votes by
logistic regression once there are enough.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rejudge.engine import stats
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.data.scores import disagree, outcomes_of
from rejudge.engine.review.queues.base import QueueItem, Scope
from rejudge.engine.review.queues.disagreements import RankingData, load_ranking_data
from rejudge.engine.stats.arrays import Floats, Mask, logistic, to_outcomes
from rejudge.engine.stats.flags import flag_below
from rejudge.engine.stats.pooled_length import length_advantage
from rejudge.engine.stats.strengths import fit_strengths

MIN_VOTES_TO_LEARN = 30
_MIN_VOTES_OF_EACH_KIND = 3
"""Learning needs this many overrides, and as many votes that accept the verdict."""

_MAX_REASONS = 2
_MIN_CONTRIBUTION = 0.1
"""A signal is named as a reason only if it adds more than this to a pair's log odds."""


@dataclass(frozen=True, slots=True, kw_only=True)
class _Signal:
    """A reason to doubt a verdict, with its value for each scored pair."""

    reason: str
    weight: float
    """In log odds. It is a guess, which serves until there are votes to learn from."""
    values: Floats
    threshold: float = -np.inf
    reason_below: str = ""
    """The reason to give instead for a value below the threshold."""

    def reason_for(self, row: int) -> str:
        return self.reason_below if self.values[row] < self.threshold else self.reason


class _OverrideModel(NamedTuple):
    """A logistic regression of overrides on the signals."""

    weights: Floats
    intercept: float


def rank_by_doubt(scope: Scope, *, learn: bool) -> list[QueueItem]:
    """List the scored pairs that nobody has voted on, with the likeliest override first.

    Without `learn`, the guessed weights are used however many votes there are.
    """
    data = load_ranking_data(scope)
    pairs = data.pairs
    scored = ~np.isnan(pairs.scores)
    if not scored.any():
        return []

    signals = _measure_signals(data, scored)
    features = np.column_stack([signal.values for signal in signals])
    guesses = np.array([signal.weight for signal in signals])
    model = _fit_to_votes(pairs, scored, features, guesses) if learn else None
    weights = model.weights if model else guesses
    log_odds = features @ weights

    order = np.argsort(-log_odds, kind="stable")
    is_unvoted = np.isnan(pairs.mean_votes()[scored])
    rows = order[is_unvoted[order]].tolist()
    reasons = _describe_doubts(signals, features, weights, rows)
    if model:
        chances = logistic(log_odds + model.intercept)[rows].tolist()
        reasons = [
            f"{chance:.0%} chance of an override: {reason}"
            for chance, reason in zip(chances, reasons, strict=True)
        ]

    pair_ids = pairs.pair_ids[scored][rows].tolist()
    items = [
        QueueItem(pair_id, reason=reason, hints_at_verdict=True)
        for pair_id, reason in zip(pair_ids, reasons, strict=True)
    ]
    return data.readable(items)


def _measure_signals(data: RankingData, scored: Mask) -> list[_Signal]:
    """Measure every signal on the scored pairs."""
    pairs = data.pairs
    scores = pairs.scores[scored]
    uncertainty = 1 - 2 * np.abs(scores - 0.5)
    dissent = _Signal(reason="another judge disagrees", weight=1.0, values=_dissent(data, scored))
    if pairs.scale.arity == 1:
        grades = outcomes_of(scores, pairs.scale)
        is_flagged = grades < flag_below(grades.tolist())
        unsure = "a middling score" if pairs.scale.kind == "score" else "the judge is unsure"
        return [
            _Signal(reason=unsure, weight=0.7, values=uncertainty),
            _Signal(reason="the judge flagged it", weight=0.7, values=is_flagged.astype(float)),
            dissent,
        ]

    uncertainty[to_outcomes(scores) == 0.5] = 0
    # Unlike `!=`, this is false for a pair that was judged in one order only.
    flips = np.abs(to_outcomes(pairs.a_first) - to_outcomes(pairs.b_first))[scored] > 0
    return [
        _Signal(reason="the judge is unsure", weight=1.5, values=uncertainty),
        _Signal(reason="the verdict flips with the order", weight=0.7, values=flips.astype(float)),
        dissent,
        *_strength_and_length_signals(pairs, scored),
    ]


def _dissent(data: RankingData, scored: Mask) -> Floats:
    """Return the mean distance of the other judges' outcomes from the judge's, or 0 with none."""
    scale = data.pairs.scale
    outcomes = outcomes_of(data.pairs.scores[scored], scale)
    total_distance = np.zeros(len(outcomes))
    judge_count = np.zeros(len(outcomes))
    for other_scores in data.other_judges.values():
        distance = np.abs(outcomes_of(other_scores[scored], scale) - outcomes)
        total_distance += np.nan_to_num(distance)
        judge_count += ~np.isnan(distance)
    return total_distance / np.maximum(judge_count, 1)


def _strength_and_length_signals(pairs: PairData, scored: Mask) -> list[_Signal]:
    """Compare each verdict with what the models' strengths and the answers' lengths predict."""
    design = pairs.design.only(scored)
    scores = pairs.scores[scored]
    extra_length = np.nan_to_num(length_advantage(pairs.length_a, pairs.length_b)[scored])

    # There is a coefficient for each model's strength, and a last one for length.
    coefficients = fit_strengths(design, scores, extra_length[:, None], ridge=0.25).coefficients
    strength_gap = coefficients[design.a] - coefficients[design.b]
    length_effect = coefficients[-1] * extra_length

    # Both of these run from -1, a win for side b, to 1, a win for side a.
    winner = 2 * to_outcomes(scores) - 1
    expected = 2 * logistic(strength_gap) - 1

    is_tie = winner == 0
    won_on_length = (winner * strength_gap <= 0) & (winner * (strength_gap + length_effect) > 0)
    return [
        # One scale runs from a favourite's win to an upset, so that a few votes are enough to learn
        # its weight.
        _Signal(
            reason="an upset",
            weight=1.5,
            values=-winner * expected,
            threshold=0.15,
            reason_below="the models are close",
        ),
        _Signal(
            reason="a tie between unequal models", weight=1.5, values=is_tie * np.abs(expected)
        ),
        _Signal(reason="the judge called a tie", weight=0.0, values=is_tie.astype(float)),
        _Signal(
            reason="length alone explains the win", weight=0.3, values=won_on_length.astype(float)
        ),
        _Signal(
            reason="the longer answer won",
            weight=0.0,
            values=winner * extra_length,
            threshold=0,
            reason_below="the shorter answer won",
        ),
    ]


def _fit_to_votes(
    pairs: PairData, scored: Mask, features: Floats, guesses: Floats
) -> _OverrideModel | None:
    """Learn the weights from the current votes, or return None if there are too few."""
    votes = pairs.votes
    usable = votes.current & scored[votes.rows]
    voted_rows = votes.rows[usable]
    overridden = disagree(votes.scores[usable], pairs.scores[voted_rows], pairs.scale)
    rarer_kind_count = min(overridden.sum(), (~overridden).sum())
    if len(overridden) < MIN_VOTES_TO_LEARN or rarer_kind_count < _MIN_VOTES_OF_EACH_KIND:
        return None

    # `features` has a row only for each scored pair.
    feature_rows = np.cumsum(scored)[voted_rows] - 1
    return _OverrideModel(*stats.fit_near_guesses(features[feature_rows], overridden, guesses))


def _describe_doubts(
    signals: list[_Signal], features: Floats, weights: Floats, rows: list[int]
) -> list[str]:
    """Name, for each of the rows, the signals that raise its odds the most above the average."""
    contributions = (features - features.mean(axis=0)) * weights
    # The absence of a signal is no reason to give.
    contributions[features == 0] = 0
    strongest = np.argsort(-contributions, axis=1)[:, :_MAX_REASONS].tolist()
    is_notable = (contributions > _MIN_CONTRIBUTION).tolist()

    descriptions = []
    for row in rows:
        reasons = [
            signals[column].reason_for(row) for column in strongest[row] if is_notable[row][column]
        ]
        descriptions.append("; ".join(reasons) or "nothing stands out")
    return descriptions
