"""Counting how often two raters give the same outcome.

A case is two outcomes for one pair: a verdict and a vote, or the votes of two reviewers.
"""

from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from rejudge.db.scales import Scale
from rejudge.engine.data.scores import disagree, is_decided
from rejudge.engine.reports.table import Cell, EstimateCell, HasPairs, SourcedCell, with_source
from rejudge.engine.stats.arrays import Floats, Ints
from rejudge.engine.stats.intervals import Estimate, allowing_for_skips
from rejudge.engine.stats.rates import mean_rate

MATCHES_HEADER = ["Agree %", "Cases", "Agree %, no ties", "Not tied"]


@dataclass(frozen=True, slots=True)
class Matches(HasPairs):
    """How often two outcomes are the same. Its pairs start with those that differ most."""

    n: int
    """The number of comparisons: of a vote with the verdict or, between reviewers, of two votes."""
    agreement: Estimate | None
    """The percentage of those in which both give the same outcome or grade. None if `n` is 0."""
    n_no_ties: int
    """The number of comparisons in which neither outcome is a tie."""
    agreement_no_ties: Estimate | None
    """The percentage of those in which both pick the same winner. None if `n_no_ties` is 0."""
    _decided: HasPairs = field(kw_only=True, repr=False, compare=False)
    """The pairs behind `agreement_no_ties`."""


class MatchFields(TypedDict):
    """The fields of `Matches`, as keywords for the constructor of any class that extends it."""

    n: int
    agreement: Estimate | None
    n_no_ties: int
    agreement_no_ties: Estimate | None
    _pairs: Ints
    _decided: HasPairs


def count_matches(
    first: Floats,
    second: Floats,
    scale: Scale,
    *,
    prompts: Ints,
    pair_ids: Ints,
    counts: Ints | None = None,
    sampling_weights: Floats | float = 1.0,
    skipped_share: float = 0.0,
) -> MatchFields:
    """Compare two raters' outcomes. Every array has shape (cases,).

    `prompts` labels each case's prompt, by which the intervals are clustered. `counts` says how
    many times each case occurs, which by default is once, and `sampling_weights` how many pairs it
    stands for. The intervals allow for a `skipped_share` of the sample.
    """
    times = np.ones(len(first)) if counts is None else counts.astype(float)
    weights = times * sampling_weights
    is_match = (~disagree(first, second, scale)).astype(float)
    has_no_tie = (is_decided(first) & is_decided(second)) | (scale.arity == 1)
    furthest_apart_first = np.argsort(-np.abs(first - second), kind="stable")
    ordered_pair_ids = pair_ids[furthest_apart_first]
    no_ties = mean_rate(is_match[has_no_tie], prompts[has_no_tie], weights[has_no_tie])
    return MatchFields(
        n=int(times.sum()),
        agreement=allowing_for_skips(skipped_share, mean_rate(is_match, prompts, weights)),
        n_no_ties=int(times[has_no_tie].sum()),
        agreement_no_ties=allowing_for_skips(skipped_share, no_ties),
        _pairs=ordered_pair_ids,
        _decided=HasPairs(_pairs=ordered_pair_ids[has_no_tie[furthest_apart_first]]),
    )


def matches_row(name: str, matches: Matches, *further_cells: Cell) -> list[SourcedCell]:
    """Return a name, the cells under `MATCHES_HEADER`, and then any further cells."""
    with_ties: list[Cell] = [name, EstimateCell(matches.agreement), matches.n]
    without_ties: list[Cell] = [EstimateCell(matches.agreement_no_ties), matches.n_no_ties]
    return [
        *with_source(matches, with_ties),
        *with_source(matches._decided, without_ties),
        *with_source(matches, further_cells),
    ]
