"""Array types, and sums over groups of rows."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def logistic(x: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(np.minimum(-x, 700))))


def inverse(matrix: Floats) -> Floats:
    return np.linalg.inv(matrix).astype(np.float64, copy=False)


def to_outcomes(scores: Floats) -> Floats:
    """Scores cut to 1, 0.5 or 0: a win, a tie or a loss. NaN stays NaN."""
    return 0.5 + 0.5 * np.sign(scores - 0.5)


def numbered(labels: Ints) -> Ints:
    """The same grouping with labels 0, 1, 2, ..."""
    if (
        len(labels) and labels.min() >= 0 and labels.max() < 4 * len(labels)
    ):  # Small labels need no sorting.
        return np.asarray(np.cumsum(np.bincount(labels) > 0)[labels] - 1)
    return np.unique(labels, return_inverse=True)[1].astype(np.int64)


def sum_by(groups: Ints, values: Floats, size: int = 0) -> Floats:
    return np.bincount(groups, values, size).astype(np.float64, copy=False)


def mean_by(groups: Ints, values: Floats, size: int = 0) -> Floats:
    """NaN for a group with no rows."""
    counts = np.bincount(groups, minlength=size)
    return sum_by(groups, values, size) / np.where(counts > 0, counts, np.nan)
