"""Differences between models, and the ranks that they allow."""

import numpy as np
import pytest

from rejudge.engine.stats.design import ModelEstimates
from rejudge.engine.stats.differences import difference, rank_ranges, votes_to_significance
from rejudge.engine.stats.intervals import Z

MANY_PROMPTS = 1_000_000


def half_width(estimate):
    return (estimate.high - estimate.low) / 2


def test_a_difference_is_paired_and_adds_the_variance_from_votes():
    estimates = ModelEstimates(
        values=np.array([0.6, 0.5]),
        covariance=1e-4 * np.array([[10, 5.5], [5.5, 10]]),
        prompts=np.full(2, MANY_PROMPTS),
        from_votes=8e-4 * np.eye(2),
    )
    without_votes = difference(estimates, 0, 1, with_votes=False)
    assert without_votes.value == pytest.approx(10)
    assert half_width(without_votes) == pytest.approx(3 * Z, rel=1e-4)
    assert half_width(difference(estimates, 0, 1)) == pytest.approx(5 * Z, rel=1e-4)


def test_a_range_of_ranks_spans_the_models_that_the_votes_cannot_tell_apart():
    estimates = ModelEstimates(
        values=np.array([0.9, 0.52, 0.5]),
        covariance=np.zeros((3, 3)),
        prompts=np.full(3, MANY_PROMPTS),
        from_votes=1e-3 * np.eye(3),
    )
    assert rank_ranges(estimates).tolist() == [[1, 1], [2, 3], [2, 3]]


def test_the_votes_needed_are_never_fewer_than_their_noise_allows():
    # A variance of 0.25 * (1 / audited - 1 / 1000) reaches 0.002 at 112 audited pairs.
    assert votes_to_significance(room=0.002, variance=0.0, noise=0.25, audited=30, pairs=1000) == 82
