"""Sparse matrices with a row for each pair and the same few entries in every row.

SciPy has sparse matrices, but takes longer to import than most leaderboards take to compute.
In the formulas here, X is the matrix itself and W is a diagonal matrix of weights.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, Mask

_MAX_BLOCK_CELLS = 4_000_000
"""The size of the largest dense block that `clustered_square` holds in memory."""


class Entry(NamedTuple):
    """One entry of every row of a sparse matrix."""

    column: Ints | int
    """Its column in each row, shape (n,), or one column for all rows."""
    value: Floats | float
    """Its value in each row, shape (n,), or one value for all rows."""

    def only(self, rows: Mask) -> "Entry":
        """Return the entry for the selected rows."""
        column = self.column[rows] if isinstance(self.column, np.ndarray) else self.column
        value = self.value[rows] if isinstance(self.value, np.ndarray) else self.value
        return Entry(column, value)


@dataclass(frozen=True, slots=True)
class Sparse:
    """A matrix of shape (n_rows, n_columns). Entries that fall in the same cell add up."""

    n_rows: int
    n_columns: int
    entries: Sequence[Entry]

    def only(self, rows: Mask) -> "Sparse":
        """Return the rows that a mask of shape (n_rows,) selects."""
        if rows.all():
            return self
        entries = [entry.only(rows) for entry in self.entries]
        return Sparse(int(rows.sum()), self.n_columns, entries)

    def scale_rows(self, factors: Floats) -> "Sparse":
        """Return the matrix with each row multiplied by its factor, of shape (n_rows,)."""
        entries = [Entry(column, _product(value, factors)) for column, value in self.entries]
        return Sparse(self.n_rows, self.n_columns, entries)

    def hstack(self, other: "Sparse") -> "Sparse":
        """Return the matrix with the columns of another added on its right."""
        shifted = [Entry(column + self.n_columns, value) for column, value in other.entries]
        return Sparse(self.n_rows, self.n_columns + other.n_columns, [*self.entries, *shifted])

    def times(self, coefficients: Floats) -> Floats:
        """Return Xb, of shape (n_rows,).

        Args:
            coefficients: b, shape (n_columns,).
        """
        product = np.zeros(self.n_rows)
        for column, value in self.entries:
            product += _product(coefficients[column], value)
        return product

    def column_sums(self, weights: Floats) -> Floats:
        """Return X'w, of shape (n_columns,).

        Args:
            weights: w, shape (n_rows,).
        """
        sums = np.zeros(self.n_columns)
        for column, value in self.entries:
            self._accumulate(sums, column, _product(value, weights))
        return sums

    def cross(self, other: "Sparse", weights: Floats | float = 1.0) -> Floats:
        """Return X'WY, of shape (n_columns, other.n_columns).

        Args:
            other: Y, with the same rows.
            weights: The diagonal of W, shape (n_rows,), or one weight for all rows.
        """
        product = np.zeros(self.n_columns * other.n_columns)
        for column, value in self.entries:
            row_start = column * other.n_columns
            weighted = _product(value, weights)
            for other_column, other_value in other.entries:
                self._accumulate(product, row_start + other_column, _product(weighted, other_value))
        return product.reshape(self.n_columns, other.n_columns)

    def square(self, weights: Floats | float = 1.0) -> Floats:
        """Return X'WX, of shape (n_columns, n_columns).

        Args:
            weights: The diagonal of W, shape (n_rows,), or one weight for all rows.
        """
        # The result is symmetric, so each two entries are multiplied once and the transpose is
        # added. The product of an entry with itself is on the diagonal, and counts only once.
        diagonal = np.zeros(self.n_columns)
        half = np.zeros(self.n_columns * self.n_columns)
        for index, (column, value) in enumerate(self.entries):
            row_start = column * self.n_columns
            weighted = _product(value, weights)
            self._accumulate(diagonal, column, _product(weighted, value))
            for other_column, other_value in self.entries[index + 1 :]:
                self._accumulate(half, row_start + other_column, _product(weighted, other_value))
        matrix = half.reshape(self.n_columns, self.n_columns)
        product = matrix + matrix.T
        product[np.diag_indices_from(product)] += diagonal
        return product

    def clustered_square(self, groups: Ints) -> Floats:
        """Return G'G, where each row of G is the sum of one group's rows of X.

        If the rows of X are influences, this is a covariance that is clustered by group.

        Args:
            groups: Each row's group, numbered from 0, shape (n_rows,).

        Returns:
            An array of shape (n_columns, n_columns).
        """
        group_sizes = np.bincount(groups)
        one_row_each = len(group_sizes) == self.n_rows and group_sizes.max(initial=0) <= 1
        if one_row_each:
            return self.square()
        product = np.zeros((self.n_columns, self.n_columns))
        for block in self._group_sums(groups, len(group_sizes)):
            product += block.T @ block
        return product

    def _group_sums(self, groups: Ints, n_groups: int) -> Iterator[Floats]:
        """Yield the sum of each group's rows, as dense blocks of consecutive groups."""
        groups_per_block = max(1, _MAX_BLOCK_CELLS // self.n_columns)
        if n_groups <= groups_per_block:
            yield indicators(groups, n_groups).cross(self)
            return
        for start in range(0, n_groups, groups_per_block):
            rows = (groups >= start) & (groups < start + groups_per_block)
            block_size = min(groups_per_block, n_groups - start)
            membership = indicators(groups[rows] - start, block_size)
            yield membership.cross(self.only(rows))

    def _accumulate(self, totals: Floats, cells: Ints | int, values: Floats | float) -> None:
        """Add each row's value to its cell of `totals`, in place."""
        if isinstance(cells, np.ndarray):
            np.add.at(totals, cells, values)
        else:
            totals[cells] += np.broadcast_to(values, self.n_rows).sum()


def _product(first: Floats | float, second: Floats | float) -> Floats | float:
    """Multiply two values. Many are a plain 1, which needs no new array."""
    if isinstance(first, float) and first == 1:
        return second
    if isinstance(second, float) and second == 1:
        return first
    return first * second


def indicators(groups: Ints, n_groups: int) -> Sparse:
    """Return the one-hot matrix of shape (rows, n_groups) that marks each row's group.

    Args:
        groups: Each row's group, numbered from 0, shape (rows,).
        n_groups: The number of groups.
    """
    return Sparse(len(groups), n_groups, [Entry(groups, 1.0)])


def contrast_matrix(a: Ints, b: Ints, n_models: int, features: Sequence[Floats] = ()) -> Sparse:
    """Return a design matrix with 1 in the column of `a`, -1 in that of `b`, and then features.

    Args:
        a: The model on side `a` of each pair, shape (n,).
        b: The model on side `b`, shape (n,).
        n_models: The number of models, m.
        features: k further columns, each of shape (n,).

    Returns:
        A matrix of shape (n, m + k).
    """
    # A sole baseline has one column for all rows, which saves looking it up in each.
    is_one_model = len(b) > 0 and b.min() == b.max()
    entries = [Entry(a, 1.0), Entry(int(b[0]) if is_one_model else b, -1.0)]
    for column, feature in enumerate(features, start=n_models):
        entries.append(Entry(column, feature))
    return Sparse(len(a), n_models + len(features), entries)
