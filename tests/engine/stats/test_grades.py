from dataclasses import replace

import numpy as np
import pytest

from rejudge.engine.stats.agreement import kappa, weighted_kappa
from rejudge.engine.stats.flags import chances, flag_below
from rejudge.engine.stats.grades import MIN_CASES, corrected_rate, judge_rates
from tests.engine.stats import walks
from tests.engine.stats.walks import COIN, GOOD, Judge, single_answers


def samples(draw, labels=100, runs=300):
    random = np.random.default_rng(1)
    for _ in range(runs):
        answers = draw(random)
        yield answers, answers.walk(random, labels)


def rates(draw, labels=100):
    return [corrected_rate(answers.labelled(walk)) for answers, walk in samples(draw, labels)]


def assert_right(estimates, truth):
    assert np.mean([each.low <= 100 * truth <= each.high for each in estimates]) > 0.915
    assert np.mean([each.value for each in estimates]) == pytest.approx(100 * truth, abs=1.5)
    assert all(0 <= each.low <= each.value <= each.high <= 100 + 1e-9 for each in estimates)


def width(estimates):
    return np.mean([each.high - each.low for each in estimates])


def test_rare_flags_are_favoured_and_no_flags_mean_asking_always():
    assert chances(1000, 100) == pytest.approx((0.3, 0.54))
    assert chances(100_000, 60_000) == (0.2, 0.2)
    assert chances(1000, 0) == chances(200, 20) == chances(0, 0) == (1, 1)


@pytest.mark.parametrize("values", [[0, 0], [0, 1, 1], [1, 1], []])
def test_fails_are_flagged_and_passes_are_not(values):
    assert 0 < flag_below(values) <= 1


def test_a_good_judge_narrows_the_interval_and_a_coin_hardly_widens_it():
    none, good, coin = (
        rates(lambda random, judge=judge: single_answers(random, 0.9, judge))
        for judge in (None, GOOD, COIN)
    )
    for estimates in (none, good, coin):
        assert_right(estimates, 0.9)
    assert width(good) < 0.85 * width(none)
    assert width(coin) < 1.05 * width(none)


@pytest.mark.parametrize("labels", [50, 200])
def test_the_rate_is_over_answers_and_clustered_by_case(labels):
    estimates = rates(lambda random: walks.clustered_answers(random, COIN, 80), labels)
    assert_right(estimates, walks.CLUSTERED_RATE)


def test_mean_scores():
    assert_right(rates(lambda r: walks.scored_answers(r, [0, 0.1, 0.2, 0.3, 0.4], 0.7)), 0.75)


@pytest.mark.parametrize("today", [None, COIN])
def test_labels_drawn_by_one_judge_serve_another(today):
    random = np.random.default_rng(2)
    estimates = [
        corrected_rate(walks.judged(random, answers.labels, today).labelled(walk))
        for answers, walk in samples(lambda random: single_answers(random, 0.85, GOOD))
    ]
    assert_right(estimates, 0.85)


def test_too_few_labels_give_no_estimate():
    for labels in (MIN_CASES - 1, MIN_CASES):
        ((answers, walk),) = samples(lambda r: single_answers(r, 0.9, GOOD), labels, runs=1)
        assert (corrected_rate(answers.labelled(walk)) is None) == (labels < MIN_CASES)


def test_skipping_the_fails_cannot_hide_them():
    ((answers, walk),) = samples(lambda random: single_answers(random, 0.7, GOOD), runs=1)
    skipping = replace(walk, value=np.where(walk.value == 1, 1, np.nan))
    assert corrected_rate(answers.labelled(skipping)).low <= (
        corrected_rate(answers.labelled(walk)).low
    )


def test_a_group_with_no_label_could_be_anything():
    ((answers, walk),) = samples(lambda random: single_answers(random, 1.0, GOOD), runs=1)
    answers.grades[600:] = np.nan
    assert corrected_rate(answers.labelled(walk)).low <= 60


def test_the_judges_rates_are_weighted_for_the_draw():
    judge = Judge(catch=0.6, clear=0.9)
    drawn = samples(lambda random: single_answers(random, 0.8, judge))
    positive, negative = zip(*(judge_rates(a.labelled(walk)) for a, walk in drawn), strict=True)
    assert_right(positive, judge.clear)
    assert_right(negative, judge.catch)


def test_there_is_no_rate_of_fails_that_nobody_saw():
    ((answers, walk),) = samples(lambda random: single_answers(random, 1.0, GOOD), runs=1)
    assert judge_rates(answers.labelled(walk))[1] is None


def test_weighted_kappa_is_kappa_on_pass_fail():
    labels, grades, cases = single_answers(np.random.default_rng(3), 0.7, GOOD, 80)
    weighted = weighted_kappa(labels, grades, cases, np.ones(80))
    plain = kappa(labels, grades, cases, sides_differ=True)
    assert (weighted.value, weighted.low) == pytest.approx((plain.value, plain.low))


def test_weighted_kappa_counts_squared_distances_by_weight():
    first, second = np.array([0, 0.5, 1]), np.array([0, 1, 1])
    # The mean squared distance is 1/8, and by chance it is 3/8 + 3/4 - 2 * 1/2 * 3/4 = 3/8.
    estimate = weighted_kappa(first, second, np.arange(3), np.array([1.0, 2, 1]))
    assert estimate.value == pytest.approx(1 - (1 / 8) / (3 / 8))
