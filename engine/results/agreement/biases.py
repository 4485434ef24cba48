"""What sways a judge besides quality, and how much the same things sway reviewers.

A case is one decision on a pair: the judge's score, its verdict in one order, or a vote. The
helpers take arrays of shape (cases,), with `rows` giving the index of each case's pair.
"""

from dataclasses import dataclass

import numpy as np

from rejudge.engine.data.pair_data import PairData
from rejudge.engine.data.scores import WIN, is_decided, outcomes_of, swap_sides
from rejudge.engine.reports.table import (
    EstimateCell,
    HasPairs,
    SourcedCell,
    Table,
    sourced_table,
    with_source,
)
from rejudge.engine.stats.arrays import Floats, Ints, Mask
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import mean_rate

LENGTH_BANDS = ("1–1.2×", "1.2–1.5×", "1.5–2×", "2–4×", "over 4×")
"""How many times as long as the shorter answer the longer one is."""
_LENGTH_BAND_EDGES = (1.2, 1.5, 2, 4)

CLEARLY_LONGER = 30
"""A gap in characters. It is AlpacaEval's threshold, so that the rates can be compared."""


BIAS_TITLES = {
    "prefers_longer": "Picks the longer answer",
    "prefers_lists": "Picks the one with a list",
    "prefers_first": "Picks the one shown first",
    "flips": "Changes when swapped",
}
_RATES_HEADER = ["Judge %", "Verdicts", "Reviewers %", "Votes"]


@dataclass(frozen=True, slots=True)
class Rate(HasPairs):
    """A percentage of some cases. Its pairs start with those that count toward it."""

    n: int
    """The number of cases that the rate is over."""
    rate: Estimate | None
    """The percentage. None if `n` is 0."""


@dataclass(frozen=True, slots=True)
class Biases:
    """How often the winner has some trait. Ties, and pairs that are alike in it, are left out."""

    prefers_longer: Rate
    """How often the longer answer wins, where the two differ by more than 30 characters."""
    prefers_lists: Rate
    """How often the answer with a list wins, where only one has a list."""
    prefers_first: Rate
    """How often the answer that was shown first wins, where the order is known."""
    flips: Rate
    """How often a pair judged in both orders gets two different outcomes. Empty for reviewers."""


@dataclass(frozen=True, slots=True)
class LengthPoint:
    """The share won by the longer answer, in one band of the ratio of lengths."""

    name: str
    """How many times as long the longer answer is, such as `1.5–2×`."""
    judge: Rate
    """The longer answer's mean score from the judge, over the scored pairs in the band."""
    reviewers: Rate
    """The longer answer's mean score from reviewers, over the votes on pairs in the band."""


def rate_of(data: PairData, rows: Ints, values: Mask | Floats, *, among: Mask) -> Rate:
    """Return the mean of `values`, each from 0 to 1, over the cases that `among` selects."""
    rows = rows[among]
    shares = values[among].astype(float)
    counts_toward_rate = outcomes_of(shares) == WIN
    ordered_rows = np.concatenate([rows[counts_toward_rate], rows[~counts_toward_rate]])
    return Rate(
        n=len(rows),
        rate=mean_rate(shares, data.design.prompts[rows]),
        _pairs=data.pair_ids[ordered_rows],
    )


def judge_biases(data: PairData) -> Biases:
    """Measure the judge's biases over all of its pairs."""
    rows = np.arange(len(data.scores))
    has_both_orders = ~np.isnan(data.a_first) & ~np.isnan(data.b_first)
    orders_differ = outcomes_of(data.a_first) != outcomes_of(data.b_first)

    # One listed order says nothing about what was shown, but a verdict for each order does.
    order_known = (has_both_orders | data.order_known).astype(float)
    # Each pair gives two cases here: its verdict with `a` first, and its verdict with `b` first.
    prefers_first = _preference_for(
        data,
        rows=np.concatenate([rows, rows]),
        scores=np.concatenate([data.a_first, data.b_first]),
        trait=np.concatenate([order_known, -order_known]),
    )
    return Biases(
        prefers_longer=_preference_for(data, rows, data.scores, trait=_longer_side(data)),
        prefers_lists=_preference_for(data, rows, data.scores, trait=_side_with_list(data)),
        prefers_first=prefers_first,
        flips=rate_of(data, rows, orders_differ, among=has_both_orders),
    )


def reviewer_biases(data: PairData, selected_votes: Mask) -> Biases:
    """Measure the reviewers' biases over the votes that a mask of shape (votes,) selects."""
    rows = data.votes.rows[selected_votes]
    scores = data.votes.scores[selected_votes]
    first_side = data.votes.position[selected_votes]
    return Biases(
        prefers_longer=_preference_for(data, rows, scores, trait=_longer_side(data)[rows]),
        prefers_lists=_preference_for(data, rows, scores, trait=_side_with_list(data)[rows]),
        prefers_first=_preference_for(data, rows, scores, trait=first_side),
        flips=Rate(n=0, rate=None),
    )


def length_curve(data: PairData, selected_votes: Mask) -> list[LengthPoint]:
    """Return the share won by the longer answer in each band that has pairs."""
    pair_rows = np.arange(len(data.scores))
    vote_rows = data.votes.rows[selected_votes]
    b_is_longer = data.length_b > data.length_a
    judged_for_longer = swap_sides(data.scores, b_is_longer)
    voted_for_longer = swap_sides(data.votes.scores[selected_votes], b_is_longer[vote_rows])

    bands = _length_bands(data)
    points = []
    for band, name in enumerate(LENGTH_BANDS):
        in_band = bands == band
        if not in_band.any():
            continue
        judge = rate_of(data, pair_rows, judged_for_longer, among=in_band & data.scored)
        reviewers = rate_of(data, vote_rows, voted_for_longer, among=in_band[vote_rows])
        points.append(LengthPoint(name=name, judge=judge, reviewers=reviewers))
    return points


def _preference_for(data: PairData, rows: Ints, scores: Floats, *, trait: Floats) -> Rate:
    """Return how often the side with a trait wins, over the decided cases where one side has it.

    `trait` is positive where side `a` has it, negative where `b` has, and 0 or NaN otherwise.
    """
    one_side_has_trait = np.abs(trait) > 0
    a_won = outcomes_of(scores) == WIN
    winner_has_trait = a_won == (trait > 0)
    return rate_of(data, rows, winner_has_trait, among=one_side_has_trait & is_decided(scores))


def _longer_side(data: PairData) -> Floats:
    """Return, for each pair, the trait of being clearly longer."""
    gap = data.length_a - data.length_b
    return np.where(np.abs(gap) > CLEARLY_LONGER, gap, 0)


def _side_with_list(data: PairData) -> Floats:
    """Return, for each pair, the trait of having a list when the other answer has none."""
    has_list = data.measures["has_list"]
    return has_list.a - has_list.b


def _length_bands(data: PairData) -> Floats:
    """Return each pair's index in `LENGTH_BANDS`, or NaN if its lengths are equal or unknown."""
    log_ratio = np.abs(np.log((data.length_a + 1) / (data.length_b + 1)))
    bands = np.searchsorted(np.log(_LENGTH_BAND_EDGES), np.nan_to_num(log_ratio), side="right")
    return np.where(log_ratio > 0, bands, np.nan)


def bias_table(judge: Biases, reviewers: Biases) -> Table:
    """Return each bias of the judge that could be measured, beside that of the reviewers."""
    rows = []
    for bias, title in BIAS_TITLES.items():
        if getattr(judge, bias).n or getattr(reviewers, bias).n:
            rows.append(_rates_row(title, getattr(judge, bias), getattr(reviewers, bias)))
    return sourced_table("Habits: the judge beside the reviewers", ["", *_RATES_HEADER], rows)


def length_table(curve: list[LengthPoint]) -> Table:
    """Return the share won by the longer answer, by how much longer it is."""
    rows = [_rates_row(band.name, band.judge, band.reviewers) for band in curve]
    return sourced_table(
        "Length: share won by the longer answer", ["Longer by", *_RATES_HEADER], rows
    )


def _rates_row(name: str, judge: Rate, reviewers: Rate) -> list[SourcedCell]:
    """Return a name and the cells under `_RATES_HEADER`. A count of zero shows as missing."""
    return [
        *with_source(judge, [name, EstimateCell(judge.rate), judge.n or None]),
        *with_source(reviewers, [EstimateCell(reviewers.rate), reviewers.n or None]),
    ]
