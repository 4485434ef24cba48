"""Inverting a precision matrix without writing out the inverse.

Iterative fits invert a matrix with a row for each model dozens of times, and need little of each
inverse. Against a baseline no two contestants meet, so most of that matrix is diagonal, and only
the rest needs to be factored.
"""

from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, Mask, inverse

_SMALL_MATRIX = 64
"""Splitting a matrix with this few rows would save nothing."""


class Covariance(NamedTuple):
    """The covariance diag(own) + shared' shared of k coefficients."""

    own: Floats
    """The part of each variance that is independent of the other coefficients, shape (k,)."""
    shared: Floats
    """The root of the rest, shape (r, k)."""
    log_determinant: float

    def variances(self) -> Floats:
        """Return the diagonal, shape (k,)."""
        return np.asarray(self.own + np.einsum("ij,ij->j", self.shared, self.shared))

    def times(self, vector: Floats) -> Floats:
        """Return the product with a vector of shape (k,)."""
        return self.own * vector + self.shared.T @ (self.shared @ vector)

    def matrix(self) -> Floats:
        """Return the whole matrix, shape (k, k)."""
        return np.diag(self.own) + self.shared.T @ self.shared


class Precision:
    """A symmetric matrix, to be inverted many times with different additions to its diagonal.

    Args:
        matrix: The matrix, shape (k, k).
        maybe_separate: The coefficients of which perhaps no two are coupled, shape (k,).
    """

    def __init__(self, matrix: Floats, maybe_separate: Mask) -> None:
        block = matrix[np.ix_(maybe_separate, maybe_separate)]
        is_diagonal = np.count_nonzero(block) == np.count_nonzero(np.diag(block))
        self._separate = maybe_separate & is_diagonal
        self._rest = ~self._separate
        self._diagonal = np.diag(matrix)
        self._coupling = matrix[np.ix_(self._rest, self._separate)]
        self._rest_block = matrix[np.ix_(self._rest, self._rest)]

    def invert(self, added: Floats) -> Covariance:
        """Return the inverse of the matrix plus diag(added), which must be positive definite.

        The separate coefficients are eliminated first, which leaves a Schur complement.
        """
        complement = self._rest_block.copy()
        complement[np.diag_indices_from(complement)] += added[self._rest]
        if not self._separate.any():
            root = _inverse_root(complement)
            return Covariance(np.zeros(len(added)), root, 2 * np.log(np.diag(root)).sum())

        pivots = (self._diagonal + added)[self._separate]
        multipliers = self._coupling / pivots
        root = _inverse_root(complement - multipliers @ self._coupling.T)
        own = np.zeros(len(added))
        own[self._separate] = 1 / pivots
        shared = np.empty((len(root), len(added)))
        shared[:, self._rest] = root
        shared[:, self._separate] = -root @ multipliers
        return Covariance(own, shared, 2 * np.log(np.diag(root)).sum() - np.log(pivots).sum())


def _inverse_root(matrix: Floats) -> Floats:
    """Return the lower triangular R for which R'R is the inverse of a positive definite matrix.

    It is the inverse of Cholesky's factor. numpy cannot exploit a triangle, so this goes by
    halves, which leaves nearly all of the work to matrix products.
    """
    if len(matrix) <= _SMALL_MATRIX:
        return inverse(np.asarray(np.linalg.cholesky(matrix)))
    half = len(matrix) // 2
    first = _inverse_root(matrix[:half, :half])
    coupling = matrix[half:, :half] @ first.T
    second = _inverse_root(matrix[half:, half:] - coupling @ coupling.T)
    root = np.zeros_like(matrix)
    root[:half, :half] = first
    root[half:, half:] = second
    root[half:, :half] = -(second @ coupling) @ first
    return root
