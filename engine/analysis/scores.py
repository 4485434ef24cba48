"""A judge's verdicts, combined into one score per pair."""

from dataclasses import dataclass

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import arrays
from rejudge.engine.stats.arrays import Floats, Ints, Mask, mean_by, sum_by


@dataclass(frozen=True, slots=True)
class Scores:
    """One entry per pair, by id, with sides as they are stored."""

    pair_ids: Ints
    scores: Floats
    """The array form of the store's view `scores`: NaN if any order failed."""
    a_first: Floats
    """The score with `a` shown (or else listed) first, or NaN."""
    b_first: Floats
    position: Floats
    """1 if `a` came first, -1 if `b` did, 0 for both orders."""
    order_known: Mask
    baseline: Floats
    """Positive if `a` is recorded as the baseline, negative if `b` is."""
    weighted: Floats
    """The mean of the pair's verdicts by their weights, or NaN."""
    weights: Floats
    """Their sum. Zero throughout if no verdict is strong or repeated."""


def missing_as_nan(values: arrays.Records) -> Floats:
    return np.where(values < 0, np.nan, values.astype(np.float64))


def read_scores(store: Store, judge: str | None) -> Scores:
    if judge is None:
        ids = np.array(sorted(arrays.unjudged_pairs(store)), dtype=np.int64)
        nothing, zero = np.full(len(ids), np.nan), np.zeros(len(ids))
        return Scores(ids, nothing, nothing, nothing, zero, zero > 0, zero, nothing, zero)
    table = arrays.verdicts(store, judge)
    ids, pairs = np.unique(table["pair_id"], return_inverse=True)
    preferences, position = (
        missing_as_nan(table["preference"]),
        table["position"].astype(np.float64),
    )
    means = mean_by(pairs, preferences)
    differ = sum_by(pairs, np.abs(preferences - means[pairs])) > 1e-9
    must_agree = sum_by(pairs, table["must_agree"]) > 0
    a_first, b_first = (
        mean_by(pairs[rows], preferences[rows], len(ids)) for rows in (position > 0, position < 0)
    )
    weights, weighted = np.zeros(len(ids)), means
    if (table["weight"] != 1).any() or (np.bincount(pairs) > 2).any():
        weights = sum_by(pairs, table["weight"].astype(float))
        weighted = sum_by(pairs, table["weight"] * preferences) / weights
    return Scores(
        ids,
        np.where(differ & must_agree, 0.5, means.round(12)),
        a_first,
        b_first,
        mean_by(pairs, position),
        sum_by(pairs, table["shown"]) > 0,
        sum_by(pairs, table["baseline"]),
        weighted,
        weights,
    )
