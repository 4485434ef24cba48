"""Matrices with a row for each pair and a few entries in each row.

SciPy has these, but takes longer to import than most leaderboards take to work out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, Mask, sum_by

Entry = tuple[Ints | int, Floats | float]
"""One entry of every row: its column and its value. Either may be the same in all rows."""

_CELLS_AT_ONCE = 4_000_000


def _at(part: Floats | Ints | float, rows: Mask) -> Floats | Ints | float:
    return part[rows] if isinstance(part, np.ndarray) else part


@dataclass(frozen=True, slots=True)
class Sparse:
    rows: int
    size: int
    """The number of columns."""
    entries: Sequence[Entry]

    def only(self, rows: Mask) -> "Sparse":
        if rows.all():
            return self
        return Sparse(
            int(rows.sum()), self.size, [(_at(c, rows), _at(v, rows)) for c, v in self.entries]
        )  # type: ignore[misc]

    def scaled(self, factors: Floats) -> "Sparse":
        return Sparse(
            self.rows, self.size, [(column, value * factors) for column, value in self.entries]
        )

    def beside(self, other: "Sparse") -> "Sparse":
        shifted = [(column + self.size, value) for column, value in other.entries]
        return Sparse(self.rows, self.size + other.size, [*self.entries, *shifted])

    def times(self, coefficients: Floats) -> Floats:
        """Xb."""
        return sum(
            (coefficients[column] * value for column, value in self.entries), np.zeros(self.rows)
        )

    def _sum(self, cells: Ints | int, values: Floats | float, into: Floats) -> None:
        values = np.broadcast_to(values, self.rows)
        if isinstance(cells, np.ndarray):
            into += sum_by(cells, values, len(into))
        else:
            into[cells] += values.sum()

    def total(self, weights: Floats) -> Floats:
        """X'w."""
        total = np.zeros(self.size)
        for column, value in self.entries:
            self._sum(column, value * weights, total)
        return total

    def cross(self, other: "Sparse", weights: Floats | float = 1.0) -> Floats:
        """X'WY."""
        total = np.zeros(self.size * other.size)
        for column, value in self.entries:
            start, weighted = column * other.size, value * weights
            for other_column, other_value in other.entries:
                self._sum(start + other_column, weighted * other_value, total)
        return total.reshape(self.size, other.size)

    def square(self, weights: Floats | float = 1.0) -> Floats:
        """X'WX."""
        half = np.zeros(self.size * self.size)
        for place, (column, value) in enumerate(self.entries):
            start, weighted = column * self.size, value * weights
            for offset, (other_column, other_value) in enumerate(self.entries[place:]):
                self._sum(
                    start + other_column,
                    weighted * (other_value if offset else other_value / 2),
                    half,
                )
        return (matrix := half.reshape(self.size, self.size)) + matrix.T

    def _blocks(self, groups: Ints, count: int) -> Iterator[Floats]:
        step = max(1, _CELLS_AT_ONCE // self.size)
        for start in range(0, count, step):
            rows = (groups >= start) & (groups < start + step)
            yield indicators(groups[rows] - start, min(step, count - start)).cross(self.only(rows))

    def clustered_square(self, groups: Ints) -> Floats:
        """X'X, after adding up the rows of each group. `groups` are numbered from 0."""
        if len(counts := np.bincount(groups)) == self.rows and counts.max(initial=0) <= 1:
            return self.square()
        return sum(
            (block.T @ block for block in self._blocks(groups, len(counts))),
            np.zeros((self.size, self.size)),
        )


def indicators(groups: Ints, count: int) -> Sparse:
    return Sparse(len(groups), count, [(groups, 1.0)])
