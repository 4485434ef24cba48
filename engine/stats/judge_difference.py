"""The paired difference between two judges' agreement with the same votes.

A vote's gain is 1 if only the new judge matches it, -1 if only the old one does, and otherwise 0.
The difference is the mean gain. Every gain is 0 where the judges give the same outcome, so also

    difference = the share of pairs on which they differ * the mean gain on those pairs

and the share needs no votes. Both forms are clustered by prompt.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, Mask, numbered, sum_by
from rejudge.engine.stats.intervals import Estimate, Z, student_estimate

_PADDING = 2
"""The variance is that of one more prompt fixed and one more broken (as in Bonett and Price's
interval for paired proportions), so that a few equal gains do not pass for certainty."""

_POWER_Z = 0.8416
"""The normal quantile for an 80% chance to decide."""
_CONFLICT_Z = 2.576
"""The normal quantile for a two-sided test at 1%."""
_MIN_RESOLUTION = 0.01
_MIN_FORECAST = 10


class Gains(NamedTuple):
    """Some votes. Each array has shape (votes,)."""

    values: Floats
    weights: Floats
    prompts: Ints
    """The prompt of each vote, as any integers."""

    def only(self, selected: Mask) -> "Gains":
        """Return the selected votes."""
        return Gains(self.values[selected], self.weights[selected], self.prompts[selected])


class _Mean(NamedTuple):
    value: float
    prompts: Ints
    """The distinct prompts, sorted."""
    influence: Floats
    """Each of those prompts' share of the error."""

    @property
    def padding(self) -> float:
        return _PADDING / len(self.prompts) ** 2

    @property
    def variance(self) -> float:
        return float(self.influence @ self.influence) + self.padding


def _mean(gains: Gains) -> _Mean:
    shares = gains.weights / gains.weights.sum()
    value = float((gains.weights * gains.values).sum() / gains.weights.sum())
    influence = sum_by(numbered(gains.prompts), shares * (gains.values - value))
    return _Mean(value, np.unique(gains.prompts), influence)


def _in_points(value: float, variance: float, prompts: int) -> Estimate:
    estimate = student_estimate(100 * value, 100**2 * variance, prompts)
    return Estimate(estimate.value, max(estimate.low, -100.0), min(estimate.high, 100.0))


def paired_difference(gains: Gains) -> Estimate | None:
    """Return the mean gain in points, or None if there are no votes.

    Args:
        gains: Votes that stand for all pairs, whether or not the judges differ on them.
    """
    if not len(gains.values):
        return None
    mean = _mean(gains)
    return _in_points(mean.value, mean.variance, len(mean.prompts))


def scaled_difference(gains: Gains, differs: Mask, prompts: Ints) -> Estimate:
    """Return the mean gain over all pairs in points, from votes on those where the judges differ.

    The interval is for new prompts, so it includes the error of the share (the delta method).

    Args:
        gains: At least one vote. They stand for the pairs on which the judges differ.
        differs: Whether the judges differ on each pair that both have scored, shape (pairs,).
        prompts: The prompt of each of those pairs, numbered as in `gains`, shape (pairs,).
    """
    gain = _mean(gains)
    share = _mean(Gains(differs.astype(float), np.ones(len(differs)), prompts))
    influence = gain.value * share.influence
    influence[np.searchsorted(share.prompts, gain.prompts)] += share.value * gain.influence
    variance = float(influence @ influence) + share.value**2 * gain.padding
    return _in_points(share.value * gain.value, variance, len(gain.prompts))


def means_conflict(first: Gains, second: Gains) -> bool:
    """Return whether two sets of votes differ in their mean by more than chance allows."""
    if not len(first.values) or not len(second.values):
        return False
    one = _mean(first)
    other = _mean(second)
    return bool((one.value - other.value) ** 2 > _CONFLICT_Z**2 * (one.variance + other.variance))


def further_votes(difference: Estimate | None, gains: Floats, share: float, margin: float) -> int:
    """Forecast the votes on differing pairs for an 80% chance to decide, if the estimate is true.

    Args:
        difference: The estimate so far, in points.
        gains: Those of the votes so far on pairs where the judges differ, shape (votes,).
        share: The share of pairs on which they differ, above 0.
        margin: The largest difference that counts as none, in points.
    """
    size = abs(difference.value) if difference else 0.0
    resolution = max(size / 100, (margin - size) / 100, _MIN_RESOLUTION)
    padded_gains = np.append(gains, [1.0, -1.0])
    vote_variance = share**2 * float(padded_gains.var())

    precision_wanted = ((Z + _POWER_Z) / resolution) ** 2
    precision = (200 * Z / (difference.high - difference.low)) ** 2 if difference else 0.0
    votes = max(ceil(vote_variance * (precision_wanted - precision)), _MIN_FORECAST)
    return int(float(f"{votes:.2g}"))
