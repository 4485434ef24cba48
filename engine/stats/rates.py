"""Mean scores. Pairs on one prompt move together, so every interval is clustered by prompt."""

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, numbered, sum_by
from rejudge.engine.stats.design import Design, Fit, ModelEstimates, Sensitivity
from rejudge.engine.stats.intervals import Estimate, rate_estimate


def mean_rate(scores: Floats, prompts: Ints, weights: Floats | None = None) -> Estimate | None:
    """The mean of some scores in percent, or None if there are none."""
    if not len(scores):
        return None
    weights = np.ones(len(scores)) if weights is None else weights
    mean = float((weights * scores).sum() / weights.sum())
    influence = sum_by(numbered(prompts), weights * (scores - mean)) / weights.sum()
    return rate_estimate(mean, float(influence @ influence), len(influence))


def model_means(design: Design, scores: Floats) -> tuple[Floats, Floats]:
    """Each model's mean share, and the influence on it of each of its pairs."""
    counts = np.where(design.pair_counts > 0, design.pair_counts, np.nan)
    shares = design.shares(scores)
    means = design.total(shares) / counts
    return means, (shares - means[design.credited]) / counts[design.credited]


def win_rates(design: Design, scores: Floats) -> Fit:
    """Each model's mean score."""
    means, influence = model_means(design, scores)
    covariance = design.by_model(influence).clustered_square(design.prompts)

    def sensitivity() -> Sensitivity:
        shares = design.by_model(design.signs / design.pair_counts[design.credited])
        return Sensitivity(shares, np.eye(design.models), design.prompts)

    return Fit(ModelEstimates(means, covariance, design.prompt_counts), sensitivity)


def weighted_win_rates(design: Design, scores: Floats, weights: Floats) -> ModelEstimates:
    """Each model's mean score by the pairs' weights: a ratio of two sums, with the delta method's covariance."""
    totals = np.where(design.pair_counts > 0, design.total(weights), np.nan)
    shares = design.shares(scores)
    means = design.total(shares * weights[:, None]) / totals
    influence = weights[:, None] * (shares - means[design.credited]) / totals[design.credited]
    return ModelEstimates(
        means, design.by_model(influence).clustered_square(design.prompts), design.prompt_counts
    )
