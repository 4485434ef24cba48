"""The intervals of weighted win rates and of rank correlations."""

import numpy as np
import pytest

from rejudge.engine.stats.correlation import rank_correlations
from rejudge.engine.stats.design import Design
from rejudge.engine.stats.rates import weighted_win_rates


def test_the_weighted_interval_covers():
    rng = np.random.default_rng(1)
    design = Design(np.zeros(80, int), np.ones(80, int), np.arange(80), 2, True)
    trials = [
        weighted_win_rates(design, wins * 1.0, 1.0 + 2 * wins).estimate(0)
        for wins in rng.random((500, 80)) < 0.4
    ]
    assert 0.93 <= np.mean([trial.low <= 100 * 1.2 / 1.8 <= trial.high for trial in trials]) <= 0.98


@pytest.mark.slow
@pytest.mark.parametrize(("models", "r"), [(12, 0.5), (12, 0.95), (37, 0.95)])
def test_correlation_intervals_cover(models, r):
    samples = np.random.default_rng(0).multivariate_normal([0, 0], [[1, r], [r, 1]], (400, models))
    trials = [rank_correlations(*sample.T) for sample in samples]
    for which, truth in enumerate([6 / np.pi * np.arcsin(r / 2), 2 / np.pi * np.arcsin(r)]):
        assert (
            0.92
            <= np.mean([trial[which].low <= truth <= trial[which].high for trial in trials])
            <= 0.995
        )


def test_correlations_at_the_edges():
    x = np.arange(6.0)
    assert rank_correlations(x[:4], x[:4]) is None
    assert rank_correlations(x, 0 * x) is None
    assert all(r.low < r.value == r.high == 1 for r in rank_correlations(x, x))
