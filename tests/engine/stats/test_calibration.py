"""Calibration in seeded simulations, with fresh prompts in every trial."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy import special

from rejudge.engine.stats.calibration import Audit, Pooled, Ppi
from rejudge.engine.stats.calibration.audit import clip_keeping_means
from rejudge.engine.stats.pooled_length import pooled_lc_win_rates
from rejudge.engine.stats.rates import win_rates
from rejudge.engine.stats.ratings import ratings
from tests.engine.stats.simulation import covers, full_design

STRENGTHS = np.array([0, -1.5, -0.7, 0.1, 0.6, 1.3])


def simulate_audit(rng, judge, *, baseline, prompts=150, votes=150):
    """Return an audit, and the votes that people would cast on every pair."""
    design = full_design(len(STRENGTHS), prompts, baseline=baseline)
    n = len(design)
    quality = STRENGTHS + rng.normal(0, 1, (prompts, design.models))
    longer = np.tanh(rng.normal(0.2 * (design.a % 3 - design.b % 3), 0.6))
    gap = quality[design.prompts, design.a] - quality[design.prompts, design.b] + 0.6 * longer
    all_votes = (rng.random(n) < special.expit(gap)).astype(float)
    verdicts_by_judge = {
        "useless": rng.random(n).round(),
        "biased": special.expit(gap + 2 * longer + rng.normal(0, 1, n)),
    }
    is_drawn = rng.permutation(n) < votes
    audit = Audit(
        design=design,
        verdicts=verdicts_by_judge[judge],
        position=rng.choice([-1.0, 1.0], n),
        length_advantage=longer,
        votes=np.where(is_drawn, all_votes, np.nan),
        weights=np.full(n, n / votes),
    )
    return audit, all_votes


def fit_metric(metric, audit, scores):
    if metric == "win rate":
        return win_rates(audit.design, scores)
    if metric == "rating":
        return ratings(audit.design, scores)
    return pooled_lc_win_rates(audit.design, scores, audit.length_advantage[:, None])


def calibrate(method, metric, audit):
    all_rows = np.ones(len(audit.design), dtype=bool)
    calibration = method(audit)
    estimates = calibration.calibrate(lambda scores: fit_metric(metric, audit, scores), all_rows)
    if method is Ppi and metric == "win rate":
        return calibration.tuned_win_rates(all_rows, estimates)
    return estimates


@pytest.mark.slow
@pytest.mark.parametrize("method", [Pooled, Ppi])
@pytest.mark.parametrize(
    ("metric", "judge", "baseline"),
    [
        ("win rate", "useless", False),
        ("win rate", "useless", True),
        ("win rate", "biased", True),
        ("at equal length", "biased", True),
        ("at equal length", "biased", False),
        ("rating", "biased", False),
    ],
)
def test_intervals_cover_what_people_would_say(method, metric, judge, baseline):
    rng = np.random.default_rng(0)
    population, all_votes = simulate_audit(rng, judge, baseline=baseline, prompts=20_000)
    scale = 1 if metric == "rating" else 100
    truth = scale * fit_metric(metric, population, all_votes).estimates.values
    covered = []
    for _ in range(120):
        audit, _ = simulate_audit(rng, judge, baseline=baseline)
        estimates = calibrate(method, metric, audit)
        covered += [covers(estimates.estimate(model), truth[model]) for model in range(1, 6)]
    assert 0.925 <= np.mean(covered) < 0.995


@pytest.mark.parametrize("method", [Pooled, Ppi])
@pytest.mark.parametrize("metric", ["win rate", "rating", "at equal length"])
def test_a_complete_audit_is_the_human_estimate_with_its_ordinary_interval(method, metric):
    rng = np.random.default_rng(1)
    audit, all_votes = simulate_audit(rng, "biased", baseline=False, prompts=20, votes=300)
    calibrated = calibrate(method, metric, audit).estimate(2)
    ordinary = fit_metric(metric, audit, all_votes).estimates.estimate(2)
    assert astuple(calibrated) == pytest.approx(astuple(ordinary))


def test_clipping_predictions_keeps_the_mean_of_each_group():
    predictions = np.array([-0.2, 0.3, 0.5, 1.3, 0.6, 0.5])
    clipped = clip_keeping_means(predictions, groups=np.repeat([0, 1], 3))
    assert clipped.min() >= 0
    assert clipped.max() <= 1
    assert clipped.reshape(2, 3).mean(axis=1) == pytest.approx([0.2, 0.8])


@pytest.mark.parametrize("method", [Pooled, Ppi])
def test_an_audit_that_accepts_every_verdict_does_not_pass_for_certainty(method):
    audit, _ = simulate_audit(np.random.default_rng(2), "useless", baseline=False, votes=60)
    accepted = replace(audit, votes=np.where(audit.audited, audit.verdicts, np.nan))
    assert method(accepted).noise.min() >= 0.5 / (60 + 2)
