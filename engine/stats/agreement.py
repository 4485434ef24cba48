"""Agreement between two sets of outcomes, each 1, 0.5 or 0 for a win, tie or loss of side `a`."""

from collections.abc import Callable

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, numbered, sum_by
from rejudge.engine.stats.intervals import Estimate, rate_estimate


def _cells(first: Floats, second: Floats) -> Ints:
    return (6 * (1 - first) + 2 * (1 - second)).astype(np.int64)


def confusion(first: Floats, second: Floats) -> Ints:
    """Counts of win, tie and loss: `first` down, `second` across."""
    return np.bincount(_cells(first, second), minlength=9).reshape(3, 3).astype(np.int64)


def _tables(first: Floats, second: Floats, prompts: Ints, weights: Floats) -> Floats:
    """A confusion matrix for each prompt."""
    clusters = numbered(prompts)
    return sum_by(clusters * 9 + _cells(first, second), weights, 9 * (clusters.max() + 1)).reshape(
        -1, 3, 3
    )


def _mirrored(tables: Floats) -> Floats:
    return (tables + tables[:, ::-1, ::-1]) / 2


def _beyond_chance(tables: Floats, by_chance: Callable[[Floats], Floats]) -> Estimate | None:
    """(observed - chance) / (1 - chance), with a jackknife over prompts."""
    prompts = len(tables)
    if prompts < 2:
        return None
    total = tables.sum(axis=0, keepdims=True)
    samples = np.concatenate([total, total - tables])
    observed = np.trace(samples, axis1=1, axis2=2) / samples.sum(axis=(1, 2))
    room = 1 - by_chance(samples)
    if room[0] < 1e-9:
        return None
    left_out = 1 - (1 - observed[1:]) / np.maximum(room[1:], 1e-9)
    variance = ((left_out - left_out.mean()) ** 2).sum() * ((prompts - 1) / prompts) ** 2
    # The interval is made on the scale of observed agreement, where it stays sound at perfect agreement.
    rate = rate_estimate(float(observed[0]), float(variance * room[0] ** 2), prompts)
    value, low, high = (
        max(-1.0, 1 - (1 - x / 100) / float(room[0])) for x in (rate.value, rate.low, rate.high)
    )
    return Estimate(value, low, high)


def kappa(first: Floats, second: Floats, prompts: Ints, *, sides_differ: bool) -> Estimate | None:
    """Cohen's kappa, or None if it is not defined.

    Kappa depends on which answer is called `a`. Unless that means something (`sides_differ`, as with a baseline),
    each pair counts half in either order, so that names and the order of columns change nothing.
    """
    if not len(first):
        return None
    tables = _tables(first, second, prompts, np.ones(len(first)))

    def by_chance(samples: Floats) -> Floats:
        return np.asarray(
            (samples.sum(axis=1) * samples.sum(axis=2)).sum(axis=1) / samples.sum(axis=(1, 2)) ** 2
        )

    return _beyond_chance(tables if sides_differ else _mirrored(tables), by_chance)


def every_two(pairs: Ints) -> tuple[Ints, Ints]:
    """The rows of every two votes on one pair."""
    order = np.argsort(pairs, kind="stable")
    first, second = [order[:0]], [order[:0]]
    for gap in range(1, len(order)):
        same = pairs[order[:-gap]] == pairs[order[gap:]]
        if not same.any():
            break
        first.append(order[:-gap][same])
        second.append(order[gap:][same])
    return np.concatenate(first), np.concatenate(second)


def krippendorff_alpha(
    votes: Floats, pairs: Ints, prompts: Ints, *, sides_differ: bool
) -> Estimate | None:
    """Krippendorff's alpha for nominal data, with sides treated as in `kappa`."""
    first, second = every_two(pairs)
    if not len(first):
        return None
    units = numbered(pairs)
    tables = _tables(
        votes[first], votes[second], prompts[first], 1 / (np.bincount(units)[units[first]] - 1)
    )
    tables = tables + tables.transpose(0, 2, 1)

    def by_chance(samples: Floats) -> Floats:
        counts = samples.sum(axis=1)
        total = counts.sum(axis=1)
        return np.asarray((counts * (counts - 1)).sum(axis=1) / (total * (total - 1)))

    return _beyond_chance(tables if sides_differ else _mirrored(tables), by_chance)
