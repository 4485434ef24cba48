"""Agreement between raters: Cohen's kappa and Krippendorff's alpha.

An outcome is 1, 0.5 or 0, for a win, a tie or a loss of side `a`. Both coefficients are

    (observed agreement - chance agreement) / (1 - chance agreement)

and differ in what they expect by chance. Their intervals come from a jackknife over prompts.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, numbered, sum_by
from rejudge.engine.stats.intervals import Estimate, rate_estimate

_MIN_DISAGREEMENT = 1e-9
"""If chance leaves less disagreement than this, a coefficient is not defined."""


class CoVotes(NamedTuple):
    """Every two votes on one pair, counted by their outcomes. Each array has shape (kinds,)."""

    vote: Ints
    """The index of a vote on the pair, by which to look up its pair and prompt."""
    first: Floats
    """The lower of the two outcomes."""
    second: Floats
    """The higher of the two outcomes."""
    counts: Ints
    """In how many ways two of the pair's votes have these outcomes. It is never 0."""


def kappa(first: Floats, second: Floats, prompts: Ints, *, sides_differ: bool) -> Estimate | None:
    """Return Cohen's kappa, or None if it is not defined.

    Chance agreement is the sum over outcomes of the product of the two raters' shares of it.

    Args:
        first: One rater's outcomes, shape (n,).
        second: Another's outcomes on the same pairs, shape (n,).
        prompts: The prompt of each pair, as any integers, shape (n,).
        sides_differ: Whether it means something which answer is called `a`, as it does against a
            baseline. Kappa depends on that. So if it means nothing, each pair counts half in
            either order, and neither names nor the order of columns change the result.
    """
    if len(first) == 0:
        return None
    tables = _confusion_by_prompt(first, second, prompts, weights=np.ones(len(first)))
    if not sides_differ:
        tables = _average_over_sides(tables)
    return _chance_corrected(tables, _cohen_chance)


def weighted_kappa(first: Floats, second: Floats, cases: Ints, weights: Floats) -> Estimate | None:
    """Return Cohen's kappa with quadratic weights, or None if it is not defined.

    Two grades disagree by the square of their distance. On pass-fail, that is the plain kappa.

    Args:
        first: One rater's values, from 0 to 1, shape (n,).
        second: Another's values for the same answers, shape (n,).
        cases: The case of each answer, as any integers, shape (n,).
        weights: How many answers each stands for, such as `Labelled.shares()`, shape (n,).
    """
    return _by_squared_distance(first, second, cases, weights, with_replacement=True)


def _by_squared_distance(
    first: Floats, second: Floats, cases: Ints, weights: Floats, *, with_replacement: bool
) -> Estimate | None:
    moments = (np.ones(len(first)), first, second, first**2 + second**2, (first - second) ** 2)
    clusters = numbered(cases)
    by_case = np.column_stack([sum_by(clusters, weights * moment) for moment in moments])
    if len(by_case) < 2:
        return None
    sums = _leave_one_out(by_case).T
    mean_first, mean_second, squares, distances = sums[1:] / sums[0]
    by_chance = squares - 2 * mean_first * mean_second
    if not with_replacement:
        by_chance *= sums[0] / (sums[0] - 1)
    return _coefficient(1 - distances, by_chance)


def krippendorff_alpha(
    votes: Floats, pairs: Ints, prompts: Ints, *, sides_differ: bool, are_scores: bool = False
) -> Estimate | None:
    """Return Krippendorff's alpha, or None if it is not defined.

    Every two votes on a pair that has k votes are compared, with the weight 1 / (k - 1). Chance
    agreement is that of two votes drawn from all of these without replacement.

    Args:
        votes: The outcome of each vote, shape (votes,).
        pairs: The pair of each vote, as any integers, shape (votes,).
        prompts: The prompt of each vote, as any integers, shape (votes,).
        sides_differ: As for `kappa`.
        are_scores: Whether the votes are interval data from 0 to 1, and not outcomes.
    """
    compared = count_co_votes(votes, pairs)
    if len(compared.counts) == 0:
        return None
    units = numbered(pairs)
    votes_per_unit = np.bincount(units)
    weights = compared.counts / (votes_per_unit[units[compared.vote]] - 1)
    if are_scores:
        both_ways = np.append(compared.first, compared.second)
        cases = np.tile(prompts[compared.vote], 2)
        partners = np.roll(both_ways, len(weights))
        return _by_squared_distance(
            both_ways, partners, cases, np.tile(weights, 2), with_replacement=False
        )
    tables = _confusion_by_prompt(
        compared.first, compared.second, prompts[compared.vote], weights=weights
    )
    coincidences = tables + tables.transpose(0, 2, 1)
    if not sides_differ:
        coincidences = _average_over_sides(coincidences)
    return _chance_corrected(coincidences, _krippendorff_chance)


def count_co_votes(votes: Floats, pairs: Ints) -> CoVotes:
    """Count every two votes on the same pair, with one entry for each two outcomes.

    Args:
        votes: The outcome of each vote, shape (votes,).
        pairs: The pair of each vote, as any integers, shape (votes,).
    """
    outcomes, ranks = np.unique(votes, return_inverse=True)
    keys = numbered(pairs) * len(outcomes) + ranks
    _, kinds, tallies = np.unique(keys, return_index=True, return_counts=True)

    # A kind is one outcome on one pair. It meets itself, and the pair's higher outcomes.
    ends = np.searchsorted(pairs[kinds], pairs[kinds], side="right")
    meetings = ends - np.arange(len(kinds))
    lower = np.repeat(np.arange(len(kinds)), meetings)
    higher = np.arange(len(lower)) + np.repeat(ends - meetings.cumsum(), meetings)
    with_same_outcome = tallies[lower] * (tallies[lower] - 1) // 2
    counts = np.where(lower == higher, with_same_outcome, tallies[lower] * tallies[higher])
    first, second = kinds[lower[counts > 0]], kinds[higher[counts > 0]]
    return CoVotes(first, votes[first], votes[second], counts[counts > 0])


def _confusion_cells(first: Floats, second: Floats) -> Ints:
    """Return where each two outcomes fall in a flattened confusion matrix."""
    row = 2 * (1 - first)
    column = 2 * (1 - second)
    return (3 * row + column).astype(np.int64)


def _confusion_by_prompt(first: Floats, second: Floats, prompts: Ints, weights: Floats) -> Floats:
    """Return a weighted confusion matrix for each prompt, shape (p, 3, 3)."""
    clusters = numbered(prompts)
    n_prompts = clusters.max() + 1
    cells = clusters * 9 + _confusion_cells(first, second)
    return sum_by(cells, weights, 9 * n_prompts).reshape(-1, 3, 3)


def _average_over_sides(tables: Floats) -> Floats:
    """Average each confusion matrix with the one in which `a` and `b` are swapped."""
    swapped = tables[:, ::-1, ::-1]
    return (tables + swapped) / 2


def _cohen_chance(tables: Floats) -> Floats:
    """Return Cohen's chance agreement for each of a stack of confusion matrices."""
    column_totals = tables.sum(axis=1)
    row_totals = tables.sum(axis=2)
    totals = tables.sum(axis=(1, 2))
    return np.asarray((column_totals * row_totals).sum(axis=1) / totals**2)


def _krippendorff_chance(tables: Floats) -> Floats:
    """Return Krippendorff's chance agreement for each of a stack of coincidence matrices."""
    counts = tables.sum(axis=1)
    totals = counts.sum(axis=1)
    return np.asarray((counts * (counts - 1)).sum(axis=1) / (totals * (totals - 1)))


def _chance_corrected(
    tables: Floats, chance_agreement: Callable[[Floats], Floats]
) -> Estimate | None:
    """Return (observed - chance) / (1 - chance), from a confusion matrix for each prompt."""
    if len(tables) < 2:
        return None
    samples = _leave_one_out(tables)
    observed = np.trace(samples, axis1=1, axis2=2) / samples.sum(axis=(1, 2))
    return _coefficient(observed, 1 - chance_agreement(samples))


def _leave_one_out(by_prompt: Floats) -> Floats:
    """Return the sum over all prompts, and then the sum without each prompt in turn."""
    total = by_prompt.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - by_prompt])


def _coefficient(observed: Floats, disagreement: Floats) -> Estimate | None:
    """Return a coefficient from the agreement, and the disagreement by chance, in such sums."""
    n_prompts = len(observed) - 1
    chance_disagreement = float(disagreement[0])
    if chance_disagreement < _MIN_DISAGREEMENT:
        return None

    jackknife = 1 - (1 - observed[1:]) / np.maximum(disagreement[1:], _MIN_DISAGREEMENT)
    sum_of_squares = ((jackknife - jackknife.mean()) ** 2).sum()
    variance = sum_of_squares * ((n_prompts - 1) / n_prompts) ** 2

    # The interval is made on the scale of observed agreement, where it stays sound at perfect
    # agreement, and is then converted.
    rate = rate_estimate(float(observed[0]), float(variance * chance_disagreement**2), n_prompts)

    def to_coefficient(percent: float) -> float:
        return max(-1.0, 1 - (1 - percent / 100) / chance_disagreement)

    return Estimate(to_coefficient(rate.value), to_coefficient(rate.low), to_coefficient(rate.high))
