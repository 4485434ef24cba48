"""Whether the mean of people's labels is at least a threshold, however often one looks.

It is the bet of `sequential`, placed on each answer of a walk, labelled or not. With g the mean
of the earlier labels in the answer's group, the bet is on

    z = g + [a person was asked] * (label - g) / chance

whose mean is that of the labels, whatever the judge. A good judge only makes it vary less.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, Ints, Mask
from rejudge.engine.stats.sequential import LOG_SHARES, LOG_THRESHOLD, MAX_LOSS

Side = Literal["at least", "under", "open"]

_LEADS = np.array([0.025, 0.1, 0.3])
"""Each part of the money is staked on a lead of so many standard deviations of a label."""
_PRIOR_LABELS = 2
_PRIOR_LABELS_OF_VARIANCE = 4


@dataclass(frozen=True, slots=True)
class Walked:
    """One model's answers in walking order. Each array has a row for each.

    Every case is as likely to come first as any other, and so is every answer within its case.
    """

    group: Ints
    """`PASSED` or `FLAGGED`, by the judge at the time of the draw."""
    chances: Floats
    """The chance of being asked that each of the two groups had at that step, shape (rows, 2)."""
    is_asked: Mask
    value: Floats
    """The label, from 0 to 1 with a pass as 1. NaN if nobody was asked, or it was skipped."""
    case: Ints
    """The answer's case, as any integer."""
    case_size: Ints
    """How many answers the case stands for: all that the model has in it. In a sample that was
    drawn by answer and not by case, it is the number of them in the sample."""
    largest_case: int
    """The greatest size that a case could have had, whether or not the walk has reached it."""


class ThresholdTest(NamedTuple):
    """What the labels have shown. Either claim is wrong at most 5% of the time."""

    side: Side
    progress: float
    """How far the nearer claim has come, from 0 to 1. It does not tell which that is."""


def decide_threshold(walked: Walked, threshold: float) -> ThresholdTest:
    """Say whether the mean label of new answers is at least `threshold`, which is from 0 to 1.

    A claim holds from when its wealth reaches 20, so one more label does not undo it. It lapses
    while all of the winnings are lost again. No sample can show that every answer passes.
    """
    if np.isnan(walked.value).all():
        return ThresholdTest("open", 0.0)
    if threshold <= 0:
        return ThresholdTest("at least", 1.0)
    if threshold >= 1:
        has_fault = (walked.value < 1).any()
        return ThresholdTest("under", 1.0) if has_fault else ThresholdTest("open", 0.0)

    progress = 0.0
    for side, wealth in log_wealths(walked, threshold).items():
        if wealth.max() >= LOG_THRESHOLD and wealth[-1] > 0:
            return ThresholdTest(side, 1.0)
        progress = max(progress, float(wealth[-1]) / LOG_THRESHOLD)
    return ThresholdTest("open", progress)


def log_wealths(walked: Walked, threshold: float) -> dict[Side, Floats]:
    """Return each claim's log wealth before any case and after each, shape (cases + 1,)."""
    first_guesses = np.array([(1 + threshold) / 2, threshold / 2])
    return {
        "under": _log_wealth(walked, 1 - walked.value, 1 - threshold, 1 - first_guesses),
        "at least": _log_wealth(walked, walked.value, threshold, first_guesses),
    }


def _log_wealth(walked: Walked, values: Floats, null: float, first_guesses: Floats) -> Floats:
    """Bet on a mean above `null`, with the first answer of each case. A skip counts as 0."""
    rows = np.sort(np.unique(walked.case, return_index=True)[1])
    labels = np.nan_to_num(values[rows])[:, None]
    chances = walked.chances[rows]
    in_group = walked.group[rows, None] == np.arange(2)
    is_labelled = in_group & walked.is_asked[rows, None]

    # What the earlier answers say of each group, shape (cases, 2).
    shares = _earlier_mean(in_group, np.ones_like(in_group), 0.5, 1)
    guesses = _earlier_mean(labels, is_labelled, first_guesses, _PRIOR_LABELS)
    means = _earlier_mean(labels, is_labelled, first_guesses, _PRIOR_LABELS_OF_VARIANCE)
    squares = _earlier_mean(labels**2, is_labelled, first_guesses, _PRIOR_LABELS_OF_VARIANCE)

    z = (in_group * guesses + is_labelled * (labels - guesses) / chances).sum(axis=1)
    within = shares * (squares - means**2)
    between = shares.prod(axis=1) * (guesses[:, 0] - guesses[:, 1]) ** 2
    variance = (within / chances).sum(axis=1) + between
    leads = _LEADS[:, None] * np.sqrt(within.sum(axis=1) + between)
    losses = null - (guesses - guesses / chances)
    usual_loss = (within / chances * losses).sum(axis=1) / variance

    # A case's gain is in proportion to its size, so the stake must not depend on that.
    sizes = walked.case_size[rows] / walked.largest_case
    every = np.ones(len(rows), dtype=bool)
    leads *= _earlier_mean(sizes, every, 1.0, 1)
    variance *= _earlier_mean(sizes**2, every, 1.0, 1)

    stakes = np.minimum(_kelly(leads, variance, usual_loss), MAX_LOSS / losses.max(axis=1))
    gains = np.log1p(stakes * sizes * (z - null))
    by_part = np.cumsum(np.column_stack([LOG_SHARES, gains]), axis=1)
    return np.asarray(np.logaddexp.reduce(by_part, axis=0))


def _earlier_mean(values: Floats | Mask, counted: Mask, prior: Floats | float, n: int) -> Floats:
    """Return the mean of the counted values before each row, with `n` more that equal `prior`."""
    terms = np.where(counted, values, 0.0)
    totals = np.cumsum(terms, axis=0) - terms
    counts: Ints = np.cumsum(counted, axis=0) - counted
    return np.asarray((totals + n * prior) / (counts + n))


def _kelly(lead: Floats, variance: Floats, loss: Floats) -> Floats:
    """Return the best stake on a bet that has this mean and variance, and only one way to lose.

    A stake from the variance alone would be ruined by a rare fail.
    """
    gain = lead + variance / (loss + lead)
    return np.asarray(lead / (gain * loss))
