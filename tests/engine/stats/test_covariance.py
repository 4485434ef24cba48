"""Inverting by blocks gives what numpy's plain inverse does."""

import numpy as np
import pytest

from rejudge.engine.stats.covariance import Precision


@pytest.mark.parametrize("size", [7, 150])
@pytest.mark.parametrize("are_separate", [True, False])
def test_the_factored_inverse_is_the_plain_one(size, are_separate):
    random = np.random.default_rng(0)
    maybe_separate = np.arange(size) % 5 != 2
    predictors = random.normal(size=(3 * size, size))
    if are_separate:
        # Each row then has at most one of them, as a pair has one contestant.
        is_own = np.arange(3 * size)[:, None] % size == np.arange(size)
        predictors *= is_own | ~maybe_separate
    matrix = predictors.T @ predictors
    added = random.uniform(0.1, 2, size)
    vector = random.normal(size=size)

    covariance = Precision(matrix, maybe_separate).invert(added)

    expected = np.linalg.inv(matrix + np.diag(added))
    assert len(covariance.shared) == ((~maybe_separate).sum() if are_separate else size)
    assert covariance.matrix() == pytest.approx(expected)
    assert covariance.variances() == pytest.approx(np.diag(expected))
    assert covariance.times(vector) == pytest.approx(expected @ vector)
    assert covariance.log_determinant == pytest.approx(np.linalg.slogdet(expected).logabsdet)
