"""What people would make of all of a model's answers, from their labels on a walk through them.

The labels are post-stratified: each group of today's judge (passed, flagged, no grade) has its
own mean label, and counts by its share of all the answers. The intervals are for one look.
"""

from typing import NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, Mask, distinct, numbered, sum_by
from rejudge.engine.stats.flags import FLAGGED, MIN_CASES, PASSED, UNGRADED, flag_below
from rejudge.engine.stats.intervals import Estimate, Z, rate_estimate, widen
from rejudge.engine.stats.threshold import Walked

_GROUPS = 3


class Labelled(NamedTuple):
    """All of one model's answers, with the labels that some have. Every shape is (answers,)."""

    groups: Ints
    """Each answer's group by today's judge."""
    cases: Ints
    """Its case, as a small integer."""
    values: Floats
    """Its label, or NaN. An answer with a weight and no label was skipped."""
    weights: Floats
    """How much its label counts beside the others of its group, or 0 if nobody was asked."""

    @property
    def has_label(self) -> Mask:
        return ~np.isnan(self.values)

    def only(self, kept: Mask) -> "Labelled":
        return Labelled._make(column[kept] for column in self)

    def without_skips(self) -> "Labelled":
        """Return the answers as if nobody had been asked about those that were skipped."""
        return self._replace(weights=self.weights * self.has_label)

    def shares(self) -> Floats:
        """Return the share of all the answers that each one that was asked about stands for."""
        totals = sum_by(self.groups, self.weights, _GROUPS)
        sizes = np.bincount(self.groups, minlength=_GROUPS) * (totals > 0)
        per_weight = sizes / max(sizes.sum(), 1) / np.where(totals > 0, totals, 1)
        return np.asarray(self.weights * per_weight[self.groups])


def weigh_labels(walked: Walked, rows: Ints, grades: Floats, cases: Ints) -> Labelled:
    """Set a walk's labels beside today's grades, and weigh them for how they were drawn.

    Args:
        walked: The walk.
        rows: The place of each of its rows among the model's answers. None comes twice.
        grades: Today's judge's value for each answer, or NaN, shape (answers,).
        cases: The case of each answer, as any integers, shape (answers,).
    """
    is_graded = ~np.isnan(grades)
    is_flagged = grades < flag_below(grades[is_graded].tolist())
    groups = np.where(is_flagged, FLAGGED, np.where(is_graded, PASSED, UNGRADED))

    # A weight is 1 / chance, times a factor that does not depend on the answer. The chance of
    # today's group makes it 1 for as long as the judge stays the same, however the chances move.
    _, first_rows, case, n_walked = np.unique(
        walked.case, return_index=True, return_inverse=True, return_counts=True
    )
    chance = walked.chances[np.arange(len(rows)), walked.group]
    usual_chance = walked.chances[first_rows[case], is_flagged[rows].astype(np.int64)]

    weights = np.zeros(len(grades))
    weights[rows] = walked.is_asked * usual_chance / chance * walked.case_size / n_walked[case]
    values = np.full(len(grades), np.nan)
    values[rows] = walked.value
    return Labelled(groups, numbered(cases), values, weights)


def corrected_rate(labelled: Labelled, min_cases: int = MIN_CASES) -> Estimate | None:
    """Return people's mean label in percent, or None if there are too few labels.

    The interval reaches from where it would be if every skipped answer were a 0, to where it
    would be if each were a 1.
    """
    if len(distinct(labelled.cases[labelled.has_label])) < min_cases:
        return None
    rate = _rate(labelled.without_skips(), labelled.values)
    if labelled.weights[~labelled.has_label].any():
        low = _rate(labelled, np.nan_to_num(labelled.values, nan=0)).low
        high = _rate(labelled, np.nan_to_num(labelled.values, nan=1)).high
        return Estimate(rate.value, min(low, rate.low), max(high, rate.high))
    return rate


def judge_rates(labelled: Labelled) -> tuple[Estimate | None, Estimate | None]:
    """Return a pass-fail judge's true positive rate and true negative rate, in percent.

    They are the share of people's passes that it passes, and of their fails that it fails, among
    the answers that it graded. Each is None if people gave no such label.
    """
    graded = labelled.without_skips().only(labelled.groups != UNGRADED)
    passes = np.nan_to_num(graded.values)
    return (
        _share_among(graded, passes, graded.groups == PASSED),
        _share_among(graded, 1 - passes, graded.groups == FLAGGED),
    )


def _share_among(labelled: Labelled, members: Floats, is_hit: Mask) -> Estimate | None:
    """Return the share of a class that are hits, as a ratio of two post-stratified means."""
    shares = labelled.shares() * members
    total = shares.sum()
    if not total:
        return None
    share = float(shares @ is_hit / total)
    variance = _variance(labelled, members * (is_hit - share) / total)
    cases = _effective_cases(labelled, shares)
    # A miss that has not come up yet would weigh as the labels of its group do.
    miss_shares = labelled.shares()[labelled.has_label & ~is_hit]
    if len(miss_shares):
        cases = max(min(cases, round(total / miss_shares.mean())), 1)
    rate = rate_estimate(share, variance, cases)

    # Wilson's interval makes too much of a single hit or miss, and a class may have few labels.
    low = rate.low if np.count_nonzero(shares[is_hit]) > 1 else 0.0
    high = rate.high if np.count_nonzero(shares[~is_hit]) > 1 else 100.0
    return _with_unlabelled(Estimate(rate.value, low, high), labelled, total)


def _rate(labelled: Labelled, values: Floats) -> Estimate:
    shares = labelled.shares()
    values = np.nan_to_num(values)
    cases = _effective_cases(labelled, shares)
    rate = rate_estimate(float(shares @ values), _variance(labelled, values), cases)
    return _with_unlabelled(rate, labelled, 1.0)


def _variance(labelled: Labelled, values: Floats) -> float:
    """Return the variance of a post-stratified mean, clustered by case.

    Each answer moves the share of its group, and each label moves the mean of its group.
    """
    groups, shares = labelled.groups, labelled.shares()
    mean = shares @ values
    group_shares = sum_by(groups, shares)[groups]
    has_labels = group_shares > 0
    divisors = np.where(has_labels, group_shares, 1)
    group_means = np.where(has_labels, sum_by(groups, shares * values)[groups] / divisors, mean)

    # A label pulls its group's mean toward itself, and a lone one leaves no residual at all.
    leverages = shares / divisors
    is_alone = np.isclose(leverages, 1)
    residuals = (values - group_means) / np.sqrt(np.where(is_alone, 1, 1 - leverages))
    residuals = np.where(is_alone, values - mean, residuals)
    influence = sum_by(labelled.cases, shares * residuals + (group_means - mean) / len(groups))
    return float(influence @ influence)


def _effective_cases(labelled: Labelled, shares: Floats) -> int:
    """Return how many cases of equal weight would tell as much as these do (Kish, 1965)."""
    by_case = sum_by(labelled.cases, shares)
    return round(float(by_case.sum() ** 2 / (by_case @ by_case)))


def _with_unlabelled(rate: Estimate, labelled: Labelled, total: float) -> Estimate:
    """Widen a rate among `total` of the answers for the groups that have no label at all."""
    is_unknown = sum_by(labelled.groups, labelled.weights)[labelled.groups] == 0
    return widen(rate, (100 * is_unknown.mean() / total / Z) ** 2, lowest=0, highest=100)
