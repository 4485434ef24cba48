"""Win rates and other means of scores.

Pairs on one prompt are correlated, so every interval is clustered by prompt. A pair's influence is
its share of the error of a mean: its residual, times its part of the total weight.
"""

from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, numbered, sum_by
from rejudge.engine.stats.design import Design, Fit, ModelEstimates, Sensitivity
from rejudge.engine.stats.intervals import Estimate, rate_estimate


class ModelMeans(NamedTuple):
    """Each model's mean share of its pairs."""

    values: Floats
    """The means, with NaN for a model that has no pairs, shape (m,)."""
    influence: Floats
    """Each pair's influence on its credited models' means, shape (n, c)."""


def mean_rate(scores: Floats, prompts: Ints, weights: Floats | None = None) -> Estimate | None:
    """Return the mean of some scores in percent, or None if there are none.

        mean     = sum(weight * score) / sum(weight)
        variance = sum over prompts of (sum(weight * (score - mean)) / total weight)²

    Args:
        scores: Values from 0 to 1, shape (n,).
        prompts: The cluster of each score, as any integers, shape (n,).
        weights: The weight of each score, shape (n,). By default they are equal.
    """
    if len(scores) == 0:
        return None
    if weights is None:
        weights = np.ones(len(scores))
    total_weight = weights.sum()
    mean = float((weights * scores).sum() / total_weight)
    influence = sum_by(numbered(prompts), weights * (scores - mean)) / total_weight
    variance = float(influence @ influence)
    return rate_estimate(mean, variance, prompts=len(influence))


def model_means(design: Design, scores: Floats) -> ModelMeans:
    """Return each model's mean share, and each pair's influence, (share - mean) / pairs.

    Args:
        design: The n pairs.
        scores: The share of each pair that `a` won, shape (n,).
    """
    counts = np.where(design.pair_counts > 0, design.pair_counts, np.nan)
    shares = design.shares(scores)
    means = design.total(shares) / counts
    influence = (shares - means[design.credited]) / counts[design.credited]
    return ModelMeans(means, influence)


def win_rates(design: Design, scores: Floats) -> Fit:
    """Estimate each model's win rate, which is its mean share of the pairs it is credited with.

    Args:
        design: The n pairs.
        scores: The share of each pair that `a` won, shape (n,).
    """
    means = model_means(design, scores)
    covariance = design.covariance(means.influence)

    def sensitivity() -> Sensitivity:
        derivatives = design.by_model(design.signs / design.pair_counts[design.credited])
        return Sensitivity(derivatives, np.eye(design.models), design.prompts)

    return Fit(ModelEstimates(means.values, covariance, design.prompt_counts), sensitivity)


def weighted_win_rates(design: Design, scores: Floats, weights: Floats) -> ModelEstimates:
    """Estimate each model's weighted win rate, sum(weight * share) / sum(weight).

    That is a ratio of two sums, and its covariance is the delta method's.

    Args:
        design: The n pairs.
        scores: The share of each pair that `a` won, shape (n,).
        weights: The weight of each pair, shape (n,).
    """
    total_weights = np.where(design.pair_counts > 0, design.total(weights), np.nan)
    shares = design.shares(scores)
    means = design.total(shares * weights[:, None]) / total_weights
    residuals = shares - means[design.credited]
    influence = weights[:, None] * residuals / total_weights[design.credited]
    return ModelEstimates(means, design.covariance(influence), design.prompt_counts)
