"""Array types, and sums over groups of rows."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_CELLS_AT_ONCE = 4_000_000


def logistic(x: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(np.minimum(-x, 700))))


def inverse(matrix: Floats) -> Floats:
    return np.linalg.inv(matrix).astype(np.float64, copy=False)


def outcome(scores: Floats) -> Floats:
    """Scores cut to 1, 0.5 or 0: a win, a tie or a loss. NaN stays NaN."""
    return 0.5 + 0.5 * np.sign(scores - 0.5)


def numbered(labels: Ints) -> Ints:
    """The same grouping with labels 0, 1, 2, ..."""
    return np.unique(labels, return_inverse=True)[1].astype(np.int64)


def sum_by(groups: Ints, values: Floats, size: int = 0) -> Floats:
    return np.bincount(groups, values, size).astype(np.float64, copy=False)


def mean_by(groups: Ints, values: Floats, size: int = 0) -> Floats:
    """NaN for a group with no rows."""
    counts = np.bincount(groups, minlength=size)
    return sum_by(groups, values, size) / np.where(counts > 0, counts, np.nan)


def gram(columns: Ints, values: Floats, size: int, groups: Ints | None = None) -> Floats:
    """X'X for a sparse X, after adding up the rows of each group.

    Row i of X holds `values[i]` at `columns[i]`. `groups` are numbered from 0.
    """
    total = np.zeros((size, size))
    count = 0 if groups is None or not len(groups) else int(groups.max()) + 1
    if groups is None or (count == len(groups) and np.bincount(groups).max(initial=0) <= 1):
        for place in range(columns.shape[1]):
            cells = columns[:, [place]] * size + columns
            total += sum_by(cells.ravel(), (values[:, [place]] * values).ravel(), size * size).reshape(size, size)
        return total
    step = max(1, _CELLS_AT_ONCE // size)
    for start in range(0, count, step):
        rows = slice(None) if count <= step else (groups >= start) & (groups < start + step)
        cells = (groups[rows, None] - start) * size + columns[rows]
        block = sum_by(cells.ravel(), values[rows].ravel(), min(step, count - start) * size).reshape(-1, size)
        total += block.T @ block
    return total
