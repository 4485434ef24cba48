"""Rank correlations, with intervals on Fisher's scale."""

from math import atanh, sqrt, tanh

import numpy as np

from rejudge.engine.stats.arrays import Floats
from rejudge.engine.stats.intervals import Estimate, Z

MIN_MODELS = 5


def _estimate(value: float, error: float, nearest: float) -> Estimate:
    """A perfect correlation is infinite on that scale, so its interval is that of the `nearest` imperfect one."""
    centre = atanh(max(-nearest, min(value, nearest)))
    return Estimate(
        value, min(tanh(centre - Z * error), value), max(tanh(centre + Z * error), value)
    )


def rank_correlations(x: Floats, y: Floats) -> tuple[Estimate, Estimate] | None:
    """Spearman's rho and Kendall's tau-b. None with too few models, or if either figure is the same for all."""
    if (n := len(x)) < MIN_MODELS or not (np.ptp(x) and np.ptp(y)):
        return None
    from scipy.stats import kendalltau, spearmanr  # Over a second to import.

    rho, tau = (round(float(measure(x, y).statistic), 12) for measure in (spearmanr, kendalltau))
    # The variances are Bonett and Wright's, and Fieller, Hartley and Pearson's. A test simulates their coverage.
    return (
        _estimate(rho, sqrt((1 + rho**2 / 2) / (n - 3)), 1 - 12 / (n**3 - n)),
        _estimate(tau, sqrt(0.437 / (n - 4)), 1 - 4 / (n**2 - n)),
    )
