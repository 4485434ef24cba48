"""What sways a judge besides quality, beside how much the same things sway reviewers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rejudge.engine.analysis.drill_down import HasPairs
from rejudge.engine.analysis.pair_data import PairData
from rejudge.engine.stats.arrays import Floats, Ints, Mask, to_outcomes
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import mean_rate

LENGTH_BANDS = ("1–1.2×", "1.2–1.5×", "1.5–2×", "2–4×", "over 4×")
_BAND_EDGES = (1.2, 1.5, 2, 4)
CLEARLY_LONGER = 30
"""Characters. AlpacaEval's threshold, so that the figures can be compared."""


@dataclass(frozen=True, slots=True)
class Rate(HasPairs):
    """A percentage, and how many cases it is of. Its pairs start with those that count toward it."""

    n: int
    rate: Estimate | None


@dataclass(frozen=True, slots=True)
class Biases:
    """Each `prefers_` is a share of the decisions that were not ties, where one side had the trait."""

    prefers_longer: Rate
    prefers_lists: Rate
    prefers_first: Rate
    flips: Rate
    """Pairs judged in both orders whose outcomes differ."""


@dataclass(frozen=True, slots=True)
class LengthPoint:
    """The share won by the longer answer, where it is so many times as long."""

    name: str
    judge: Rate
    reviewers: Rate


def rate_of(evidence: PairData, rows: Ints, hits: Mask | Floats, among: Mask) -> Rate:
    """`hits` and `among` are of some cases, and `rows` says which pair each is on."""
    rows, shares = rows[among], hits[among].astype(float)
    in_order = np.concatenate([rows[shares > 0.5], rows[shares <= 0.5]])
    return Rate(
        len(rows),
        mean_rate(shares, evidence.design.prompts[rows]),
        _pairs=evidence.pair_ids[in_order],
    )


def _prefers(evidence: PairData, rows: Ints, scores: Floats, trait: Floats) -> Rate:
    """`trait` is positive where side `a` has it, negative where `b` has, and zero or NaN otherwise."""
    pull = (scores - 0.5) * trait
    return rate_of(evidence, rows, pull > 0, np.abs(pull) > 0)


def _longer(evidence: PairData) -> Floats:
    gap = evidence.length_a - evidence.length_b
    return np.where(np.abs(gap) > CLEARLY_LONGER, gap, 0)


def _listed(evidence: PairData) -> Floats:
    of_a, of_b = evidence.measures["has_list"]
    return of_a - of_b


def judge_biases(evidence: PairData) -> Biases:
    rows, a_first, b_first = np.arange(len(evidence.scores)), evidence.a_first, evidence.b_first
    both = ~np.isnan(a_first + b_first)
    # One listed order says nothing about what was shown. A row for each order does.
    known = (both | evidence.order_known).astype(float)
    return Biases(
        _prefers(evidence, rows, evidence.scores, _longer(evidence)),
        _prefers(evidence, rows, evidence.scores, _listed(evidence)),
        _prefers(
            evidence,
            np.tile(rows, 2),
            np.concatenate([a_first, b_first]),
            np.concatenate([known, -known]),
        ),
        rate_of(evidence, rows, to_outcomes(a_first) != to_outcomes(b_first), both),
    )


def reviewer_biases(evidence: PairData, chosen: Mask) -> Biases:
    """Over the `chosen` votes."""
    rows, scores = evidence.votes.rows[chosen], evidence.votes.scores[chosen]
    return Biases(
        _prefers(evidence, rows, scores, _longer(evidence)[rows]),
        _prefers(evidence, rows, scores, _listed(evidence)[rows]),
        _prefers(evidence, rows, scores, evidence.votes.position[chosen]),
        Rate(0, None),
    )


def length_band(evidence: PairData) -> Floats:
    """Which of `LENGTH_BANDS` each pair is in; NaN if its answers are equally long or have no texts."""
    ratio = np.abs(np.log((evidence.length_a + 1) / (evidence.length_b + 1)))
    return np.where(
        ratio > 0, np.searchsorted(np.log(_BAND_EDGES), np.nan_to_num(ratio), side="right"), np.nan
    )


def length_curve(evidence: PairData, chosen: Mask) -> Iterator[LengthPoint]:
    """The share won by the longer answer, with the judge and in the `chosen` votes."""
    bands, a_is_longer = length_band(evidence), evidence.length_a > evidence.length_b
    rows, votes = evidence.votes.rows[chosen], evidence.votes.scores[chosen]
    judged, voted = (
        np.where(a_is_longer, evidence.scores, 1 - evidence.scores),
        np.where(a_is_longer[rows], votes, 1 - votes),
    )
    for band, name in enumerate(LENGTH_BANDS):
        if (bands == band).any():
            by_judge = rate_of(
                evidence, np.arange(len(bands)), judged, (bands == band) & ~np.isnan(judged)
            )
            yield LengthPoint(name, by_judge, rate_of(evidence, rows, voted, bands[rows] == band))
