"""Estimates, and the two kinds of interval that all of them use."""

from dataclasses import dataclass
from math import hypot, inf, sqrt

Z = 1.959963984540054
_SMALL_T = (12.706, 4.303, 3.182, 2.776)


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


def t_quantile(degrees: int) -> float:
    """Student's 97.5% point to three digits, without the second that importing SciPy costs."""
    if degrees <= len(_SMALL_T):
        return _SMALL_T[max(degrees, 1) - 1]
    return (
        Z
        + 2.372271 / degrees
        + 2.822499 / degrees**2
        + 2.555850 / degrees**3
        + 1.589534 / degrees**4
    )


def _small_sample(prompts: int) -> float:
    """How much a variance estimated from so few prompts must grow for a normal interval to hold."""
    return (t_quantile(prompts - 1) / Z) ** 2 * prompts / max(prompts - 1, 1)


def rate_estimate(share: float, variance: float, prompts: int) -> Estimate:
    """A share in percent, with Wilson's interval at the effective sample size (as in Korn and Graubard, 1998).

    `variance` is the sum over prompts of their squared influence. Half a win and half a loss are added when
    judging the spread, so that ten equal scores do not pass for certainty. On wins and losses with one pair per
    prompt this is exactly Wilson's interval.
    """
    share = min(max(share, 0.0), 1.0)
    padded = (prompts * share + 0.5) / (prompts + 1)
    squares = (
        variance * prompts**2
        + prompts * (share - padded) ** 2
        + (padded**2 + (1 - padded) ** 2) / 2
    )
    spread = squares / ((prompts + 1) * padded * (1 - padded))
    # A mean of scores cannot spread more than wins and losses do, so the allowance stops there.
    spread = min(spread * _small_sample(prompts), max(spread, 1.0))
    k = Z**2 * spread / prompts
    centre = (share + k / 2) / (1 + k)
    half = sqrt(k * share * (1 - share) + k**2 / 4) / (1 + k)
    low, high = min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share)
    return Estimate(100 * share, 100 * low, 100 * high)


def plain_estimate(value: float, variance: float, prompts: int) -> Estimate:
    """A value on an unbounded scale, with Student's interval."""
    half = Z * sqrt(max(variance, 0.0) * _small_sample(prompts))
    return Estimate(value, value - half, value + half)


def widened(
    estimate: Estimate, variance: float, bounds: tuple[float, float] = (-inf, inf)
) -> Estimate:
    """The estimate with a further, independent error, added in quadrature on either side (Zou and Donner, 2008)."""
    value, more = estimate.value, Z * sqrt(max(variance, 0.0))
    low, high = (
        value - hypot(value - estimate.low, more),
        value + hypot(estimate.high - value, more),
    )
    return Estimate(value, max(low, float(bounds[0])), min(high, float(bounds[1])))
