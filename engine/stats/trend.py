"""Whether the latest of several runs differ from earlier ones, on the cases that they share.

Scores are from 0 to 1, or NaN where a run has none, with shape (runs, prompts).
"""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, distinct
from rejudge.engine.stats.intervals import Estimate, Z
from rejudge.engine.stats.rates import mean_rate

_MIN_RUNS_FOR_SCATTER = 9
_MEDIAN_STEP = sqrt(2) * NormalDist().inv_cdf(0.75)
"""The median distance between two standard normal values."""


class Shift(NamedTuple):
    """Some later runs against some earlier ones. Figures are in percent."""

    early: range
    late: range
    before: float
    change: Estimate
    cases: int

    @property
    def sign(self) -> int:
        """1 for a clear rise, -1 for a clear fall, and otherwise 0."""
        return (self.change.low > 0) - (self.change.high < 0)


def shift(scores: Floats, cases: Ints, early: range, late: range) -> Shift | None:
    """Return the mean change on the prompts that both have, or None if there are none."""
    before, after = _mean_by_prompt(scores[early]), _mean_by_prompt(scores[late])
    shared = ~np.isnan(before + after)
    rate = mean_rate(0.5 + (after - before)[shared] / 2, cases[shared])
    if rate is None:
        return None
    change = rate.times(2).plus(-100)
    level = 100 * float(before[shared].mean())
    return Shift(early, late, level, change, len(distinct(cases[shared])))


def find_trend(scores: Floats, cases: Ints) -> Shift | None:
    """Return a clear fall, or else a clear rise, or else the change since the first runs.

    The last run is set against the first third of the runs, and against the third before it. So is
    the last third against the first, unless the last run has gone most of the way back. The three
    share an error of 5%.
    """
    count = len(scores)
    third = max(count // 3, 1)
    first, last = range(third), range(count - 1, count)
    before_last, last_third = range(count - 1 - third, count - 1), range(count - third, count)
    windows = dict.fromkeys([(first, last), (before_last, last), (first, last_third)])
    z = NormalDist().inv_cdf(1 - 0.025 / len(windows))
    scatter = _scatter(scores, cases)

    shifts: list[Shift] = []
    for early, late in windows:
        found = shift(scores, cases, early, late)
        if found is None:
            continue
        change = found.change
        if shifts and len(late) > 1 and shifts[0].change.value * change.value < change.value**2 / 2:
            continue
        least = z * scatter * sqrt(1 / len(early) + 1 / len(late))
        below = max((change.value - change.low) * z / Z, least)
        above = max((change.high - change.value) * z / Z, least)
        low, high = max(change.value - below, -100), min(change.value + above, 100)
        shifts.append(found._replace(change=Estimate(change.value, low, high)))
    return min(shifts, key=lambda each: (each.sign == 0, each.sign), default=None)


def _scatter(scores: Floats, cases: Ints) -> float:
    """Return how far whole runs vary from one to the next, in points. A few jumps do not count."""
    pairs = ((range(run - 1, run), range(run, run + 1)) for run in range(1, len(scores)))
    steps = [abs(step.change.value) for pair in pairs if (step := shift(scores, cases, *pair))]
    return float(np.median(steps)) / _MEDIAN_STEP if len(steps) >= _MIN_RUNS_FOR_SCATTER else 0.0


def _mean_by_prompt(scores: Floats) -> Floats:
    counts = (~np.isnan(scores)).sum(axis=0)
    return np.asarray(np.nansum(scores, axis=0) / np.where(counts > 0, counts, np.nan))
