"""Intervals of rates, against SciPy's and by their properties."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rejudge.engine.stats.intervals import t_quantile
from rejudge.engine.stats.rates import mean_rate


@pytest.mark.parametrize(("wins", "n"), [(0, 10), (10, 10), (3, 7), (1, 1), (400, 805)])
def test_wins_and_losses_get_wilsons_interval(wins, n):
    ours = mean_rate((np.arange(n) < wins).astype(float), np.arange(n))
    theirs = stats.binomtest(wins, n).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx((100 * theirs.low, 100 * theirs.high), abs=1e-6)


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 5)), min_size=1, max_size=30))
def test_an_interval_has_width_holds_its_value_and_mirrors(cases):
    scores = np.array([score for score, _ in cases])
    prompts = np.array([prompt for _, prompt in cases])
    rate = mean_rate(scores, prompts)
    mirrored = mean_rate(1 - scores, prompts)
    assert 0 <= rate.low <= rate.value <= rate.high <= 100
    assert rate.high - rate.low > 1
    assert rate.low == pytest.approx(100 - mirrored.high, abs=1e-5)


def test_repeating_every_pair_of_a_prompt_adds_no_certainty():
    scores = np.random.default_rng(0).random(40)
    prompts = np.arange(40)
    once = mean_rate(scores, prompts)
    repeated = mean_rate(np.repeat(scores, 9), np.repeat(prompts, 9))
    assert repeated.low == pytest.approx(once.low)


def test_t_quantiles():
    degrees = [1, 2, 4, 5, 9, 30, 1000]
    assert [t_quantile(n) for n in degrees] == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-3)
