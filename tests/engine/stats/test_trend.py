"""The test for a trend, on simulated runs."""

import numpy as np
import pytest

from rejudge.engine.stats.trend import find_trend


def signs(rates, prompts, trials=100, scatter=0.0):
    """Return what is found in each trial, where runs fail at these rates."""
    random = np.random.default_rng(0)
    noise = random.normal(0, scatter, (trials, len(rates), 1))
    passes = random.random((trials, len(rates), prompts)) >= np.array(rates)[:, None] + noise
    return np.array([find_trend(each.astype(float), np.arange(prompts)).sign for each in passes])


@pytest.mark.parametrize(("rate", "scatter"), [(0.02, 0), (0.3, 0), (0.3, 0.04)])
def test_flat_runs_seldom_make_a_trend(rate, scatter):
    assert (signs([rate] * 30, 200, 200, scatter) != 0).mean() <= 0.08


@pytest.mark.parametrize(
    "rates", [np.linspace(0.02, 0.38, 30), [0.05] * 29 + [0.4], [0.5] * 10 + [0] * 19 + [0.3]]
)
def test_a_slide_or_a_sudden_fall_is_caught(rates):
    assert (signs(rates, 50, 40) == -1).all()


def test_a_slide_that_has_been_mended_is_no_fall():
    assert (signs([*np.linspace(0.02, 0.38, 29), 0.02], 100, 40) == 1).all()
