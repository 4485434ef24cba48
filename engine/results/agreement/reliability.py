"""Whether a judge's confidence means anything: how often reviewers back its surer picks."""

from dataclasses import dataclass

import numpy as np

from rejudge.db.queries.rules import CONFIDENCE_BANDS
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.data.scores import (
    LOSS,
    TIE,
    confidence_band,
    is_decided,
    outcomes_of,
    swap_sides,
)
from rejudge.engine.reports.table import EstimateCell, HasPairs, Table, sourced_table, with_source
from rejudge.engine.results.agreement.biases import rate_of
from rejudge.engine.stats.arrays import Mask
from rejudge.engine.stats.intervals import Estimate


@dataclass(frozen=True, slots=True)
class ReliabilityPoint(HasPairs):
    """One band of the judge's confidence. Its pairs start with those that reviewers opposed."""

    name: str
    """The band, such as `60–70%`."""
    n: int
    """The number of votes on pairs whose verdict is in the band and is not a tie."""
    confidence: float
    """The mean probability that the judge gave its pick on those pairs, in percent."""
    reviewers: Estimate | None
    """The share of those votes that went to the judge's pick, in percent. A tie counts half."""


def gives_probabilities(data: PairData) -> bool:
    """Return whether the judge's score in any single order is other than a win, tie or loss."""
    scores = np.concatenate([data.a_first, data.b_first])
    scores = scores[~np.isnan(scores)]
    return data.scale.arity == 2 and bool((scores != outcomes_of(scores)).any())


def reliability_curve(data: PairData, compared: Mask) -> list[ReliabilityPoint]:
    """Return a point for each band that has votes, or none if the judge gives no probabilities.

    `compared` has shape (votes,), and selects votes on scored pairs.
    """
    if not gives_probabilities(data):
        return []

    # These arrays have an entry for each compared vote.
    rows = data.votes.rows[compared]
    scores = data.scores[rows]
    bands = confidence_band(scores)
    judge_picked_b = outcomes_of(scores) == LOSS
    votes_for_pick = swap_sides(data.votes.scores[compared], judge_picked_b)

    points = []
    for band, name in enumerate(CONFIDENCE_BANDS):
        in_band = (bands == band) & is_decided(scores)
        if not in_band.any():
            continue
        mean_margin = np.abs(scores[in_band] - TIE).mean()
        support = rate_of(data, rows, votes_for_pick, among=in_band)
        point = ReliabilityPoint(
            name=name,
            n=support.n,
            confidence=float(50 + 100 * mean_margin),
            reviewers=support.rate,
            _pairs=support._pairs[::-1],
        )
        points.append(point)
    return points


def reliability_table(curve: list[ReliabilityPoint]) -> Table:
    """Return the judge's confidence in its pick beside the share that reviewers gave that pick."""
    rows = []
    for band in curve:
        confidence = EstimateCell.exactly(band.confidence)
        support = EstimateCell(band.reviewers)
        rows.append(with_source(band, [band.name, confidence, support, band.n]))
    header = ["Confidence", "Judge's mean %", "Its pick wins %", "Votes"]
    return sourced_table("Confidence: is the judge right when it is sure", header, rows)
