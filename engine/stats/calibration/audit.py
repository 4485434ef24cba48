"""The data that calibration starts from, and the steps that both methods share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, Mask, logistic, mean_by
from rejudge.engine.stats.design import Design, Fit, ModelEstimates
from rejudge.engine.stats.sparse import Sparse
from rejudge.engine.stats.strengths import plain_strengths

Fitter = Callable[[Floats], Fit]
"""A function that fits a metric, given a score for each of the chosen pairs."""


@dataclass(frozen=True, slots=True)
class Audit:
    """The verdicts on all n pairs, and the votes on those that were drawn at random."""

    design: Design
    """All of the pairs, audited or not."""
    verdicts: Floats
    """The judge's score, or NaN where the verdict failed, shape (n,)."""
    position: Floats
    """1 if the judge saw `a` first, -1 if `b`, and 0 for both orders or unknown, shape (n,)."""
    length_advantage: Floats
    """How much longer `a` is, from -1 to 1, or NaN where a text is not known, shape (n,)."""
    votes: Floats
    """The reviewers' score, or NaN outside the audit, shape (n,)."""
    weights: Floats
    """The sampling weight: how many pairs each audited one stands for, shape (n,)."""

    @property
    def audited(self) -> Mask:
        """Whether each pair has a vote, shape (n,)."""
        return ~np.isnan(self.votes)


class Features(NamedTuple):
    """The predictors of a vote, each from -0.5 to 0.5, shape (n,).

    All of them change sign when the two sides are swapped.
    """

    verdict: Floats
    """The judge's score less 0.5. Where the verdict failed, it is `strength_gap`."""
    strength_gap: Floats
    """The score that the models' strengths under the judge predict, less 0.5."""
    position: Floats
    """Positive if the judge saw `a` first."""
    length: Floats
    """Positive if `a` is longer, and zero where a text is not known."""


class NormalEquations(NamedTuple):
    """The two sides of weighted least squares, precision @ coefficients = information."""

    precision: Floats
    """X'WX, shape (k, k)."""
    information: Floats
    """X'Wy, shape (k,)."""


def vote_features(audit: Audit) -> Features:
    """Return the predictors of a vote for every pair of an audit."""
    design = audit.design
    scored = ~np.isnan(audit.verdicts)
    if scored.any():
        strengths = plain_strengths(design.only(scored), audit.verdicts[scored], ridge=0.25)
        expected = logistic(strengths[design.a] - strengths[design.b])
    else:
        expected = np.full(len(design), 0.5)
    return Features(
        verdict=np.where(scored, audit.verdicts, expected) - 0.5,
        strength_gap=expected - 0.5,
        position=audit.position / 2,
        length=np.nan_to_num(audit.length_advantage) / 2,
    )


def normal_equations(matrix: Sparse, targets: Floats, weights: Floats) -> NormalEquations:
    """Return X'WX and X'Wy.

    Args:
        matrix: X, shape (rows, k).
        targets: y, shape (rows,).
        weights: The diagonal of W, shape (rows,).
    """
    return NormalEquations(matrix.square(weights), matrix.column_sums(weights * targets))


def clip_keeping_means(predictions: Floats, groups: Ints) -> Floats:
    """Bring linear predictions within 0 and 1, keeping each group's mean as far as possible.

    Where clipping raises a group's mean, its values are scaled toward 0, and otherwise toward 1.

    Args:
        predictions: A predicted score for each pair, shape (n,).
        groups: Each pair's group, numbered from 0, shape (n,).
    """
    clipped = predictions.clip(0, 1)
    target_means = mean_by(groups, predictions).clip(0, 1)[groups]
    clipped_means = mean_by(groups, clipped)[groups]
    lowered = clipped * target_means / np.maximum(clipped_means, 1e-12)
    raised = 1 - (1 - clipped) * (1 - target_means) / np.maximum(1 - clipped_means, 1e-12)
    return np.asarray(np.where(target_means < clipped_means, lowered, raised))


def calibrated_estimates(
    imputed: ModelEstimates, values: Floats, *, from_prompts: Floats, from_votes: Floats
) -> ModelEstimates:
    """Add the uncertainty of imputation to estimates that were fitted to imputed scores.

    Args:
        imputed: The estimates as fitted.
        values: The calibrated point estimates, shape (m,). Rates are clipped to 0 and 1.
        from_prompts: How much more real votes would vary by prompt than imputed ones, shape (m, m).
        from_votes: The covariance from having votes on only some pairs, shape (m, m).
    """
    if imputed.are_rates:
        values = values.clip(0, 1)
    covariance = imputed.covariance + from_prompts
    return replace(imputed, values=values, covariance=covariance, from_votes=from_votes)
