"""Estimates with 95% confidence intervals: Wilson's for rates, and Student's for the rest."""

from dataclasses import dataclass
from math import hypot, inf, sqrt

Z = 1.959963984540054
"""The 97.5% quantile of the standard normal distribution."""

ONE_SIDED_Z = 1.6448536269514722
"""The normal quantile for a one-sided 95% bound."""

_SMALL_T_QUANTILES = (12.706, 4.303, 3.182, 2.776)
"""Student's 97.5% quantile at 1 to 4 degrees of freedom, where the series is too rough."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """A point estimate with its 95% confidence interval, which need not be symmetric."""

    value: float
    """The point estimate. A rate is in percent, and a difference of rates in percentage points."""
    low: float
    """The lower end of the interval, on the scale of `value`."""
    high: float
    """The upper end of the interval, on the scale of `value`."""

    def plus(self, amount: float) -> "Estimate":
        """Return the estimate with an amount added to it, and to both ends."""
        return Estimate(self.value + amount, self.low + amount, self.high + amount)

    def times(self, factor: float) -> "Estimate":
        """Return the estimate multiplied by a factor. A negative one swaps the ends."""
        return Estimate(self.value * factor, *sorted((self.low * factor, self.high * factor)))

    def covering(self, other: "Estimate") -> "Estimate":
        """Return the estimate with an interval that takes in another's too."""
        return Estimate(self.value, min(self.low, other.low), max(self.high, other.high))


def t_quantile(degrees: int) -> float:
    """Return the 97.5% quantile of Student's t distribution, to three digits.

    It is a series in 1 / degrees, because importing SciPy would cost a second.

    Args:
        degrees: The degrees of freedom. Anything below 1 counts as 1.
    """
    if degrees <= len(_SMALL_T_QUANTILES):
        return _SMALL_T_QUANTILES[max(degrees, 1) - 1]
    return (
        Z
        + 2.372271 / degrees
        + 2.822499 / degrees**2
        + 2.555850 / degrees**3
        + 1.589534 / degrees**4
    )


def t_inflation(degrees: int) -> float:
    """Return (t / Z)², the factor on a variance that turns a normal interval into Student's.

    Args:
        degrees: The degrees of freedom with which the variance was estimated.
    """
    return (t_quantile(degrees) / Z) ** 2


def _small_sample_factor(prompts: int) -> float:
    """Return how much a variance from so few prompts must grow for a normal interval to hold."""
    return t_inflation(prompts - 1) * prompts / max(prompts - 1, 1)


def rate_estimate(share: float, variance: float, prompts: int) -> Estimate:
    """Return a rate in percent, with Wilson's interval at the effective sample size.

    The design effect is the variance of the scores over that of wins and losses with the same
    mean. With k = Z² * design effect / prompts, the ends are

        (share + k / 2 ± sqrt(k * share * (1 - share) + k² / 4)) / (1 + k)

    On wins and losses with one pair per prompt, this is exactly Wilson's interval.

    Args:
        share: The rate, from 0 to 1.
        variance: Its variance, which is the sum over prompts of their squared influence.
        prompts: The number of prompts behind it.
    """
    share = min(max(share, 0.0), 1.0)
    k = Z**2 * _design_effect(share, variance, prompts) / prompts
    centre = (share + k / 2) / (1 + k)
    half_width = sqrt(k * share * (1 - share) + k**2 / 4) / (1 + k)
    low = min(max(centre - half_width, 0.0), share)
    high = max(min(centre + half_width, 1.0), share)
    return Estimate(100 * share, 100 * low, 100 * high)


def _design_effect(share: float, variance: float, prompts: int) -> float:
    """Return the variance of the scores as a multiple of that of wins and losses."""
    # Half a win and half a loss are added, so that ten equal scores do not pass for certainty.
    padded_mean = (prompts * share + 0.5) / (prompts + 1)
    sum_of_squares = (
        variance * prompts**2
        + prompts * (share - padded_mean) ** 2
        + (padded_mean**2 + (1 - padded_mean) ** 2) / 2
    )
    effect = sum_of_squares / ((prompts + 1) * padded_mean * (1 - padded_mean))
    # A mean of scores cannot vary more than wins and losses do, so the correction stops there.
    return min(effect * _small_sample_factor(prompts), max(effect, 1.0))


def student_estimate(value: float, variance: float, prompts: int) -> Estimate:
    """Return a value on an unbounded scale, with Student's interval.

        value ± t(prompts - 1) * sqrt(variance * prompts / (prompts - 1))

    Args:
        value: The point estimate.
        variance: Its variance, which is the sum over prompts of their squared influence.
        prompts: The number of prompts behind it.
    """
    half_width = Z * sqrt(max(variance, 0.0) * _small_sample_factor(prompts))
    return Estimate(value, value - half_width, value + half_width)


def allowing_for_skips(skipped_share: float, rate: Estimate | None) -> Estimate | None:
    """Widen a rate's interval, so that it holds whatever the skipped votes would have been."""
    if rate is None:
        return None
    low = (1 - skipped_share) * rate.low
    return Estimate(rate.value, low, rate.high + skipped_share * (100 - rate.high))


def difference_of(first: Estimate, second: Estimate) -> Estimate:
    """Return one independent estimate less another, by Newcombe's method."""
    gap = first.value - second.value
    below = hypot(first.value - first.low, second.high - second.value)
    above = hypot(first.high - first.value, second.value - second.low)
    return Estimate(gap, gap - below, gap + above)


def extend_to_bounds(estimate: Estimate, unshrunk: Estimate) -> Estimate:
    """Extend a shrunk estimate's interval to the one-sided 95% bounds of the unshrunk one.

    Shrinkage pulls an unusual model toward the rest, so its interval can miss on one side only.
    A one-sided bound on that side restores the coverage, and costs less width than a two-sided
    interval would.
    """
    factor = ONE_SIDED_Z / Z
    low = unshrunk.value - factor * (unshrunk.value - unshrunk.low)
    high = unshrunk.value + factor * (unshrunk.high - unshrunk.value)
    return Estimate(estimate.value, min(estimate.low, low), max(estimate.high, high))


def widen(
    estimate: Estimate, variance: float, *, lowest: float = -inf, highest: float = inf
) -> Estimate:
    """Add an independent error to an estimate's interval (Zou and Donner, 2008).

    On either side, the distance d from the value to the end becomes sqrt(d² + Z² * variance).

    Args:
        estimate: The estimate to widen.
        variance: The variance of the further error, on the estimate's own scale.
        lowest: The least value that the interval may reach.
        highest: The greatest value that the interval may reach.
    """
    value = estimate.value
    margin = Z * sqrt(max(variance, 0.0))
    low = value - hypot(value - estimate.low, margin)
    high = value + hypot(estimate.high - value, margin)
    return Estimate(value, max(low, lowest), min(high, highest))
