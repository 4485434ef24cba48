"""Calibration in seeded simulations with fresh prompts in every trial."""

import numpy as np
import pytest
from scipy import special

from rejudge.engine.stats import shrinkage
from rejudge.engine.stats.calibration import Audit, Pooled, Ppi
from rejudge.engine.stats.design import Design
from rejudge.engine.stats.pooled_length import pooled_lc_win_rates
from rejudge.engine.stats.rates import win_rates
from rejudge.engine.stats.ratings import ratings

STRENGTHS = np.array([0, -1.5, -0.7, 0.1, 0.6, 1.3])


def world(random, judge, baseline, prompts=150, votes=150):
    a, b = np.array([(i, j) for i in range(6) for j in range(i) if not baseline or j == 0]).T
    design = Design(
        np.tile(a, prompts), np.tile(b, prompts), np.repeat(np.arange(prompts), len(a)), 6, baseline
    )
    count = len(design)
    quality = STRENGTHS + random.normal(0, 1, (prompts, 6))
    longer = np.tanh(random.normal(0.2 * (design.a % 3 - design.b % 3), 0.6))
    gap = quality[design.prompts, design.a] - quality[design.prompts, design.b] + 0.6 * longer
    people = (random.random(count) < special.expit(gap)).astype(float)
    said = {
        "useless": random.random(count).round(),
        "biased": special.expit(gap + 2 * longer + random.normal(0, 1, count)),
    }
    drawn = random.permutation(count) < votes
    position = random.choice([-1.0, 1.0], count)
    return Audit(
        design,
        said[judge],
        position,
        longer,
        np.where(drawn, people, np.nan),
        np.full(count, count / votes),
    ), people


def fitter(figure, audit):
    return {
        "win rate": lambda scores: win_rates(audit.design, scores),
        "rating": lambda scores: ratings(audit.design, scores),
        "at equal length": lambda scores: pooled_lc_win_rates(
            audit.design, scores, audit.length_advantage[:, None]
        ),
    }[figure]


def calibrated(method, figure, audit):
    everything, fitted = np.ones(len(audit.design), dtype=bool), method(audit)
    figures = fitted.calibrate(fitter(figure, audit), everything)
    return (
        fitted.tuned_win_rates(everything, figures)
        if (method, figure) == (Ppi, "win rate")
        else figures
    )


@pytest.mark.parametrize("method", [Pooled, Ppi])
@pytest.mark.parametrize(
    ("figure", "judge", "baseline"),
    [
        ("win rate", "useless", False),
        ("win rate", "useless", True),
        ("win rate", "biased", True),
        ("at equal length", "biased", True),
        ("at equal length", "biased", False),
        ("rating", "biased", False),
    ],
)
def test_intervals_cover_what_people_would_say(method, figure, judge, baseline):
    random = np.random.default_rng(0)
    large, people = world(random, judge, baseline, prompts=20_000)
    truth = fitter(figure, large)(people).figures.values * (1 if figure == "rating" else 100)
    covered = []
    for _ in range(120):
        figures = calibrated(method, figure, world(random, judge, baseline)[0])
        covered += [
            figures.estimate(m).low <= truth[m] <= figures.estimate(m).high for m in range(1, 6)
        ]
    print(np.mean(covered))
    assert 0.925 <= np.mean(covered) < 0.995


@pytest.mark.parametrize("method", [Pooled, Ppi])
@pytest.mark.parametrize("figure", ["win rate", "rating", "at equal length"])
def test_a_complete_audit_is_the_human_figure_with_its_ordinary_interval(method, figure):
    audit, people = world(np.random.default_rng(1), "biased", False, prompts=20, votes=300)
    ours, plain = (
        calibrated(method, figure, audit).estimate(2),
        fitter(figure, audit)(people).figures.estimate(2),
    )
    assert (ours.value, ours.low, ours.high) == pytest.approx((plain.value, plain.low, plain.high))


def test_the_shrunk_posterior_is_what_importance_sampling_gives():
    random = np.random.default_rng(2)
    observed, precision = (
        np.array([0.02, -0.05, 0.04, 0.0, -0.45]),
        np.diag(np.full(5, 1 / 0.09**2)),
    )
    prior = shrinkage._SCALES / (1 + (shrinkage._SCALES / shrinkage._LIKELY_SCALE) ** 2)
    scales = random.choice(shrinkage._SCALES, (2_000_000, 1), p=prior / prior.sum())
    parts = random.choice(3, (2_000_000, 5), p=shrinkage._SHARES)
    draws = random.normal(0, np.hypot(scales * shrinkage._MULTIPLES[parts], shrinkage._FAR[parts]))
    weights = np.exp(-0.5 * (((draws - observed) / 0.09) ** 2).sum(axis=1))
    mean, covariance = shrinkage.shrunk_posterior(
        precision, precision @ observed, np.ones(5, bool), np.ones(5)
    )
    assert mean == pytest.approx(np.average(draws, 0, weights), abs=0.005)
    assert np.diag(covariance) ** 0.5 == pytest.approx(
        np.diag(np.cov(draws.T, aweights=weights)) ** 0.5, abs=0.02
    )
