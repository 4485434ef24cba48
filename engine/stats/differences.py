"""Differences between two models' figures. Their covariance is what makes these paired."""

from math import ceil

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints
from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.stats.intervals import Estimate, Z, plain_estimate, widened


def _of_differences(covariance: Floats) -> Floats:
    own = np.diag(covariance)
    return np.asarray(np.maximum(own[:, None] + own - 2 * covariance, 0))


def _floor(prompts: Ints | int) -> Floats:
    """Half a prompt on which the two differ outright, so that equal scores do not pass for certainty."""
    return np.asarray(0.5 / np.maximum(prompts, 1) ** 2)


def difference(
    figures: ModelEstimates, a: int, b: int, *, with_votes: bool = True
) -> Estimate | None:
    """A's rate less B's, in points. Without the votes' share, it is what a complete audit would leave."""
    if np.isnan(value := figures.values[a] - figures.values[b]):
        return None
    prompts = int(max(figures.prompts[a], figures.prompts[b]))
    estimate = plain_estimate(
        100 * float(value),
        100**2 * float(_of_differences(figures.covariance)[a, b] + _floor(prompts)),
        prompts,
    )
    return widened(estimate, 100**2 * votes_variance(figures, a, b) * with_votes, (-100, 100))


def votes_variance(figures: ModelEstimates, a: int, b: int) -> float:
    return 0.0 if figures.from_votes is None else float(_of_differences(figures.from_votes)[a, b])


def rank_ranges(figures: ModelEstimates) -> Ints:
    """Each model's best and worst rank that its differences from the others allow, each taken at 95%."""
    covariance = (
        figures.covariance
        if figures.from_votes is None
        else figures.covariance + figures.from_votes
    )
    variance = _of_differences(covariance)
    if figures.are_rates:
        variance = variance + _floor(np.maximum.outer(figures.prompts, figures.prompts))
    beats = figures.values[:, None] - figures.values > Z * np.sqrt(variance)
    return np.column_stack(
        [1 + beats.sum(axis=0), (~np.isnan(figures.values)).sum() - beats.sum(axis=1)]
    )


def votes_to_settle(room: float, variance: float, noise: float, audited: int, pairs: int) -> int:
    """How many more audited pairs bring the votes' share of a difference's variance within `room`.

    That share falls as 1/audited - 1/pairs. Early on, shrinkage makes it look smaller than more votes will bear out,
    so the rate is never taken to be better than the `noise` of the votes allows.
    """
    rate = max(variance / max(1 / max(audited, 1) - 1 / pairs, 1e-12), noise)
    return max(1, min(ceil(1 / (room / rate + 1 / pairs)), pairs) - audited)
