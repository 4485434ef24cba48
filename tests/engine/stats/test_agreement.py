"""Kappa and alpha, against other implementations or seeded simulations."""

from collections import Counter
from itertools import combinations

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from rejudge.engine.stats.agreement import count_co_votes, kappa, krippendorff_alpha
from tests.engine.stats.simulation import covers

OUTCOMES = [0, 0.5, 1]


def two_raters(rng, n):
    """Return two raters' outcomes. Half of the time, the second copies the first."""
    first = rng.choice(OUTCOMES, n, p=[0.5, 0.2, 0.3])
    second = np.where(rng.random(n) < 0.5, first, rng.choice(OUTCOMES, n))
    return first, second


def test_kappa_is_scikit_learns_and_covers():
    rng = np.random.default_rng(6)
    first, second = two_raters(rng, 50_000)
    truth = cohen_kappa_score(2 * first, 2 * second)
    assert kappa(first, second, np.arange(50_000), sides_differ=True).value == pytest.approx(truth)

    trials = [kappa(*two_raters(rng, 100), np.arange(100), sides_differ=True) for _ in range(400)]
    assert 0.925 <= np.mean([covers(estimate, truth) for estimate in trials]) <= 0.98


def test_kappa_without_a_baseline_ignores_which_side_is_called_a():
    rng = np.random.default_rng(7)
    first, second = two_raters(rng, 200)
    prompts = np.arange(200)
    is_swapped = rng.random(200) < 0.5
    swapped_first = np.where(is_swapped, 1 - first, first)
    swapped_second = np.where(is_swapped, 1 - second, second)
    swapped = kappa(swapped_first, swapped_second, prompts, sides_differ=False)
    assert swapped == kappa(first, second, prompts, sides_differ=False)


def test_alpha_is_the_krippendorff_packages():
    rng = np.random.default_rng(8)
    shape = (4, 60)
    follows_consensus = rng.random(shape) < 0.6
    consensus, _ = two_raters(rng, 60)
    table = np.where(follows_consensus, consensus, rng.choice(OUTCOMES, shape))
    table[rng.random(shape) < 0.4] = np.nan

    has_vote = ~np.isnan(table)
    _, pairs = np.nonzero(has_vote)
    ours = krippendorff_alpha(table[has_vote], pairs, prompts=pairs, sides_differ=True)
    assert ours.value == pytest.approx(krippendorff.alpha(table, level_of_measurement="nominal"))


def test_every_two_votes_on_a_pair_are_counted_and_not_listed():
    rng = np.random.default_rng(9)
    pairs = rng.choice([3, 70, 900], 400)
    votes = rng.choice(OUTCOMES, 400)
    expected = Counter(
        (pairs[i], *sorted(votes[[i, j]]))
        for i, j in combinations(range(400), 2)
        if pairs[i] == pairs[j]
    )
    counted = count_co_votes(votes, pairs)
    kinds = zip(pairs[counted.vote], counted.first, counted.second, strict=True)
    assert dict(zip(kinds, counted.counts, strict=True)) == expected
    assert len(counted.counts) == 18
