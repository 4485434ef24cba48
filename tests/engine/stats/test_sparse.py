"""Sparse products against dense ones."""

import numpy as np
import pytest

from rejudge.engine.stats import sparse
from rejudge.engine.stats.sparse import Entry, Sparse


def test_a_clustered_square_in_blocks_is_the_dense_product(monkeypatch):
    rng = np.random.default_rng(0)
    columns = rng.integers(0, 5, (60, 3))
    values = rng.normal(size=(60, 3))
    groups = np.arange(60) % 17
    dense = np.zeros((17, 5))
    np.add.at(dense, (groups[:, None], columns), values)
    entries = [Entry(columns[:, index], values[:, index]) for index in range(3)]

    monkeypatch.setattr(sparse, "_MAX_BLOCK_CELLS", 20)
    assert Sparse(60, 5, entries).clustered_square(groups) == pytest.approx(dense.T @ dense)
