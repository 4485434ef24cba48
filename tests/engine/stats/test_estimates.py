"""Each statistic against an independent implementation, or a seeded simulation."""

import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score

from rejudge.engine.stats.agreement import kappa, krippendorff_alpha
from rejudge.engine.stats.design import Design
from rejudge.engine.stats.intervals import t_quantile
from rejudge.engine.stats.pooled_length import pooled_lc_win_rates
from rejudge.engine.stats.rates import mean_rate, win_rates
from rejudge.engine.stats.ratings import ELO_SCALE, ratings
from rejudge.engine.stats.sparse import Sparse

STRENGTHS = np.array([0.0, 0.6, -0.9, 1.3])


def world(random, prompts, baseline, slope=0.0):
    """Each model's answer to a prompt has a quality of its own, so pairs on one prompt move together."""
    a, b = np.array([(i, j) for i in range(4) for j in range(i) if not baseline or j == 0]).T
    prompt = np.repeat(np.arange(prompts), len(a))
    a, b = np.tile(a, prompts), np.tile(b, prompts)
    quality = STRENGTHS + random.normal(0, 0.8, (prompts, 4))
    position = np.tanh(random.normal(0.3 * (a - b), 0.7))
    chance = special.expit(quality[prompt, a] - quality[prompt, b] + slope * position)
    return (
        Design(a, b, prompt, 4, baseline),
        (random.random(len(a)) < chance).astype(float),
        position[:, None],
    )


@pytest.mark.parametrize(("wins", "n"), [(0, 10), (10, 10), (3, 7), (1, 1), (400, 805)])
def test_wins_and_losses_get_wilsons_interval(wins, n):
    ours = mean_rate((np.arange(n) < wins).astype(float), np.arange(n))
    theirs = stats.binomtest(wins, n).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx((100 * theirs.low, 100 * theirs.high), abs=1e-6)


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 5)), min_size=1, max_size=30))
def test_an_interval_has_width_holds_its_value_and_mirrors(cases):
    scores, prompts = map(np.array, zip(*cases, strict=True))
    rate, mirrored = mean_rate(scores, prompts), mean_rate(1 - scores, prompts)
    assert 0 <= rate.low <= rate.value <= rate.high <= 100
    assert rate.high - rate.low > 1
    assert rate.low == pytest.approx(100 - mirrored.high, abs=1e-5)


def test_repeating_every_pair_of_a_prompt_adds_no_certainty():
    scores = np.random.default_rng(0).random(40)
    once, often = (
        mean_rate(scores, np.arange(40)),
        mean_rate(np.repeat(scores, 9), np.repeat(np.arange(40), 9)),
    )
    assert often.low == pytest.approx(once.low)


def test_t_quantiles():
    degrees = [1, 2, 4, 5, 9, 30, 1000]
    assert [t_quantile(n) for n in degrees] == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-3)


def test_gram_in_blocks_is_the_dense_product(monkeypatch):
    random = np.random.default_rng(0)
    columns, values, groups = (
        random.integers(0, 5, (60, 3)),
        random.normal(size=(60, 3)),
        np.arange(60) % 17,
    )
    dense = np.zeros((17, 5))
    np.add.at(dense, (groups[:, None], columns), values)
    monkeypatch.setattr("rejudge.engine.stats.sparse._CELLS_AT_ONCE", 20)
    assert Sparse(len(groups), 5, list(zip(columns.T, values.T, strict=True))).clustered_square(
        groups
    ) == pytest.approx(dense.T @ dense)


def test_ratings_are_scikit_learns_logistic_regression():
    design, scores, _ = world(np.random.default_rng(1), 80, baseline=False)
    features = np.eye(4)[design.a] - np.eye(4)[design.b]
    theirs = (
        LogisticRegression(C=1e8, fit_intercept=False, tol=1e-10).fit(features, scores).coef_[0]
    )
    assert ratings(design, scores).figures.values == pytest.approx(
        1000 + ELO_SCALE * (theirs - theirs.mean()), abs=0.01
    )


def test_a_sweep_gives_finite_ratings_that_are_clearly_apart():
    figures = ratings(
        Design(np.zeros(10, int), np.ones(10, int), np.arange(10), 2), np.ones(10)
    ).figures
    assert 1000 < figures.estimate(0).low < figures.estimate(0).high < 2000


def test_pooled_length_control_is_scipys_optimum():
    design, scores, position = world(np.random.default_rng(2), 40, baseline=True, slope=1)

    def level(x):
        return x[design.a] - x[design.b] + x[5:][design.prompts]

    def loss(x):
        logits = level(x) + x[4] * position[:, 0]
        return (
            (np.logaddexp(0, logits) - scores * logits).sum()
            + 0.01 * x[:5] @ x[:5]
            + 0.5 * x[5:] @ x[5:]
        )

    best = special.expit(level(optimize.minimize(loss, np.zeros(45), tol=1e-9).x))
    expected = [best[design.a == model].mean() for model in (1, 2, 3)]
    assert pooled_lc_win_rates(design, scores, position).figures.values[1:] == pytest.approx(
        expected, abs=1e-4
    )


FITS = {
    "win rate": lambda design, scores, position: win_rates(design, scores),
    "rating": lambda design, scores, position: ratings(design, scores),
    "length control": pooled_lc_win_rates,
}


@pytest.mark.parametrize("baseline", [True, False])
@pytest.mark.parametrize("name", FITS)
def test_intervals_cover_over_fresh_prompts(name, baseline):
    random = np.random.default_rng(3)
    truth = FITS[name](*world(random, 40_000, baseline, 1)).figures.values
    trials = [FITS[name](*world(random, 60, baseline, 1)).figures for _ in range(200)]
    scale = 100 if trials[0].are_rates else 1
    covered = [
        one.estimate(m).low <= scale * truth[m] <= one.estimate(m).high
        for one in trials
        for m in (1, 2, 3)
    ]
    assert 0.925 <= np.mean(covered) <= 0.985


@pytest.mark.parametrize("baseline", [True, False])
@pytest.mark.parametrize("name", FITS)
def test_sensitivity_is_the_change_from_nudging_a_score(name, baseline):
    design, scores, position = world(np.random.default_rng(4), 30, baseline, 1)
    fit = FITS[name](design, scores, position)
    nudged = FITS[name](design, scores + 1e-3 * (np.arange(len(scores)) == 7), position)
    change = np.nan_to_num(nudged.figures.values - fit.figures.values) / 1e-3
    assert fit.sensitivity().cross(Sparse(len(scores), 1, [(0, np.arange(len(scores)) == 7)]))[
        :, 0
    ] == pytest.approx(change, rel=0.01, abs=1e-5)


def test_length_control_removes_a_length_bias():
    random = np.random.default_rng(5)
    fair = win_rates(*world(random, 20_000, baseline=True)[:2]).figures.values[1:]
    design, scores, position = world(random, 20_000, baseline=True, slope=1.5)
    assert np.abs(win_rates(design, scores).figures.values[1:] - fair).max() > 0.1
    assert pooled_lc_win_rates(design, scores, position).figures.values[1:] == pytest.approx(
        fair, abs=0.02
    )


def outcomes(random, n):
    first = random.choice([0, 0.5, 1], n, p=[0.5, 0.2, 0.3])
    return first, np.where(random.random(n) < 0.5, first, random.choice([0, 0.5, 1], n))


def test_kappa_is_scikit_learns_and_covers():
    random = np.random.default_rng(6)
    first, second = outcomes(random, 50_000)
    truth = cohen_kappa_score(2 * first, 2 * second)
    assert kappa(first, second, np.arange(50_000), sides_differ=True).value == pytest.approx(truth)
    trials = [kappa(*outcomes(random, 100), np.arange(100), sides_differ=True) for _ in range(400)]
    assert 0.925 <= np.mean([one.low <= truth <= one.high for one in trials]) <= 0.98


def test_kappa_without_a_baseline_ignores_which_side_is_called_a():
    random = np.random.default_rng(7)
    first, second = outcomes(random, 200)
    turn = random.random(200) < 0.5
    swapped = kappa(
        np.where(turn, 1 - first, first),
        np.where(turn, 1 - second, second),
        np.arange(200),
        sides_differ=False,
    )
    assert swapped == kappa(first, second, np.arange(200), sides_differ=False)


def test_alpha_is_the_krippendorff_packages():
    random = np.random.default_rng(8)
    table = np.where(
        random.random((4, 60)) < 0.6, outcomes(random, 60)[0], random.choice([0, 0.5, 1], (4, 60))
    )
    table[random.random((4, 60)) < 0.4] = np.nan
    pairs = np.nonzero(~np.isnan(table))[1]
    ours = krippendorff_alpha(table[~np.isnan(table)], pairs, pairs, sides_differ=True)
    assert ours.value == pytest.approx(krippendorff.alpha(table, level_of_measurement="nominal"))
