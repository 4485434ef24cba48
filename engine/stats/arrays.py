"""Array types, and small operations on arrays such as sums over groups of rows."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_MAX_EXPONENT = 700
"""The exponential of a number much larger than this overflows."""


def logistic(x: Floats) -> Floats:
    """Return 1 / (1 + exp(-x)) for each element of an array of any shape."""
    exponent = np.minimum(-x, _MAX_EXPONENT)
    return np.asarray(1 / (1 + np.exp(exponent)))


def inverse(matrix: Floats) -> Floats:
    """Return the inverse of a square matrix."""
    return np.linalg.inv(matrix).astype(np.float64, copy=False)


def to_outcomes(scores: Floats) -> Floats:
    """Cut each score to 1, 0.5 or 0: a win, a tie or a loss. NaN stays NaN."""
    return 0.5 + 0.5 * np.sign(scores - 0.5)


def distinct(labels: Ints) -> Ints:
    """Return each label once, in ascending order.

    `np.unique` takes many times as long on a large array, and imports `numpy.ma`.
    """
    ordered = np.sort(labels)
    is_new = np.ones(len(ordered), dtype=bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


def numbered(labels: Ints) -> Ints:
    """Replace labels by 0, 1, 2, ... in ascending order, so that [7, 3, 7] gives [1, 0, 1].

    Args:
        labels: Any integers, shape (rows,).
    """
    are_small = len(labels) > 0 and labels.min() >= 0 and labels.max() < 4 * len(labels)
    if are_small:
        # Small labels can be counted, which is faster than sorting them.
        is_used = np.bincount(labels) > 0
        return np.asarray(np.cumsum(is_used)[labels] - 1)
    _, numbers = np.unique(labels, return_inverse=True)
    return numbers.astype(np.int64)


def sum_by(groups: Ints, values: Floats, size: int = 0) -> Floats:
    """Return the sum of the values in each group.

    Args:
        groups: Each row's group, numbered from 0, shape (rows,).
        values: Each row's value, shape (rows,).
        size: The least number of groups to return.
    """
    sums = np.bincount(groups, weights=values, minlength=size)
    return sums.astype(np.float64, copy=False)


def mean_by(groups: Ints, values: Floats, size: int = 0) -> Floats:
    """Return the mean of the values in each group, or NaN for a group with no rows.

    Args:
        groups: Each row's group, numbered from 0, shape (rows,).
        values: Each row's value, shape (rows,).
        size: The least number of groups to return.
    """
    counts = np.bincount(groups, minlength=size)
    return sum_by(groups, values, size) / np.where(counts > 0, counts, np.nan)
