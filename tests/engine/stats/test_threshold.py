from dataclasses import replace

import numpy as np
import pytest

from rejudge.engine.stats.sequential import LOG_THRESHOLD
from rejudge.engine.stats.threshold import Walked, decide_threshold, log_wealths
from tests.engine.stats import walks
from tests.engine.stats.walks import COIN, FLAGS_NOTHING, GOOD, single_answers


def plain(values):
    n = len(values)
    ones = np.ones(n, dtype=np.int64)
    return Walked(0 * ones, np.ones((n, 2)), ones > 0, np.array(values), np.arange(n), ones, 1)


def false_decisions(draw, truth):
    random = np.random.default_rng(1)
    runs = [log_wealths(draw(random).walk(random), truth).values() for _ in range(200)]
    return np.mean([[wealth.max() >= LOG_THRESHOLD for wealth in run] for run in runs], axis=0)


@pytest.mark.parametrize("judge", [None, GOOD, COIN, FLAGS_NOTHING])
def test_either_claim_is_seldom_made_at_the_threshold(judge):
    assert false_decisions(lambda random: single_answers(random, 0.9, judge), 0.9).max() < 0.08


def test_the_claim_is_about_answers_and_not_cases():
    rates = false_decisions(lambda r: walks.clustered_answers(r, GOOD), walks.CLUSTERED_RATE)
    assert rates.max() < 0.08


@pytest.mark.parametrize(("threshold", "side"), [(0.6, "at least"), (0.9, "under")])
def test_a_clear_case_is_decided(threshold, side):
    random = np.random.default_rng(2)
    passes = single_answers(random, 0.75, GOOD)
    scores = walks.scored_answers(random, [0, 0.1, 0.2, 0.3, 0.4], noise=0.7)
    for answers in (passes, scores):
        assert decide_threshold(answers.walk(random), threshold) == (side, 1)


def test_progress_grows_from_nothing():
    progress = [decide_threshold(plain([1.0] * n), 0.9).progress for n in (0, 10, 20, 60)]
    assert 0 == progress[0] < progress[1] < progress[2] < progress[3] == 1


def test_later_answers_of_a_case_add_no_evidence():
    one_case = replace(plain([1.0] * 200), case=np.zeros(200, dtype=np.int64))
    assert decide_threshold(one_case, 0.9).side == "open"


@pytest.mark.parametrize("label", [0.0, 1.0])
def test_skips_count_against_either_claim(label):
    assert decide_threshold(plain([label] * 50), 0.5).side != "open"
    assert decide_threshold(plain([label, np.nan] * 50), 0.5).side == "open"


def test_a_decision_survives_one_fail_but_not_many():
    assert decide_threshold(plain([1.0] * 45 + [0.0]), 0.9).side == "at least"
    assert decide_threshold(plain([1.0] * 45 + [0.0] * 5), 0.9).side == "open"


def test_the_ends_of_the_scale():
    assert decide_threshold(plain([0.0] * 50), 0).side == "at least"
    assert decide_threshold(plain([1.0] * 500 + [np.nan]), 1).side == "open"
    assert decide_threshold(plain([1.0, 0.75]), 1).side == "under"
    assert decide_threshold(plain([1.0, 0.0] * 10), 0.999).side == "under"
