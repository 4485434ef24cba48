"""A pair's score, and the win, tie or loss that it stands for.

A score is the share of a pair that side `a` won: 1, 0.5, 0, or the judge's probability. A judge
may give several verdicts on a pair, such as one for each order of the answers, and `read_scores`
combines them. The rest of the package takes scores and outcomes from here. For speed, the store
has SQL copies of these rules: the view `scores`, and `SCORE` in `db.queries.rules`.
"""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import arrays
from rejudge.db.queries.rules import CONFIDENCE_BANDS
from rejudge.db.scales import PREFERENCE, Scale
from rejudge.engine.selection.names import panel_members
from rejudge.engine.stats.arrays import Floats, Ints, Mask, mean_by, sum_by, to_outcomes

WIN = 1.0
TIE = 0.5
LOSS = 0.0

SCORE_DECIMALS = 12
"""Scores are rounded to this, so that floating-point error cannot turn a tie into a win."""

_TOLERANCE = 1e-9


@dataclass(frozen=True, slots=True)
class Scores:
    """One judge's scores. Every array has shape (pairs,), with the sides as they are stored."""

    pair_ids: Ints
    """The ids of the pairs, in ascending order."""
    scores: Floats
    """The mean of the pair's verdicts, or a tie if they must agree and do not.

    It is NaN if any of them failed. This is the array form of the store's view `scores`.
    """
    a_first: Floats
    """The score with `a` shown (or else listed) first. NaN if that order is missing or failed."""
    b_first: Floats
    """The score with `b` first, likewise. It is still the share won by `a`."""
    position: Floats
    """The mean over the verdicts of 1 if `a` came first and -1 if `b` did, so 0 for both orders."""
    order_known: Mask
    """Whether a verdict records which answer the judge saw first, and not only which was listed."""
    baseline: Floats
    """Positive if `a` is recorded as the baseline, negative if `b` is, and 0 if neither is."""
    weighted: Floats
    """The mean of the pair's verdicts by their weights. NaN if any of them failed."""
    weights: Floats
    """The sum of those weights. It is 0 for every pair if no verdict is strong or repeated."""


def outcomes_of(scores: Floats, scale: Scale = PREFERENCE) -> Floats:
    """Return `Scale.outcome` for each score, such as WIN, TIE or LOSS. NaN stays NaN."""
    if scale.kind == "score":
        return scores
    return to_outcomes(scores) if scale.arity == 2 else np.floor(to_outcomes(scores))


def disagree(first: Floats, second: Floats, scale: Scale) -> Mask:
    """Return where two raters do not agree, by `Scale.agrees`. It is false where either is NaN."""
    return np.asarray(np.abs(outcomes_of(first, scale) - outcomes_of(second, scale)) > scale.slack)


def is_decided(scores: Floats) -> Mask:
    """Return which scores are a win or a loss, and so neither a tie nor NaN."""
    outcomes = outcomes_of(scores)
    return np.asarray((outcomes == WIN) | (outcomes == LOSS))


def swap_sides(scores: Floats, swapped: Mask) -> Floats:
    """Return the share won by the other side where `swapped` is true, and the score elsewhere."""
    return np.where(swapped, 1 - scores, scores)


def confidence_band(scores: Floats) -> Ints:
    """Return, for each score, the index in `CONFIDENCE_BANDS` of the judge's confidence."""
    # The tolerance puts 0.6 in the band that starts at 60%, although 0.6 - 0.5 is just under 0.1.
    tenths_from_tie = np.abs(scores - TIE) * 10 + _TOLERANCE
    last_band = len(CONFIDENCE_BANDS) - 1
    return np.asarray(tenths_from_tie.clip(0, last_band), dtype=np.int64)


def missing_as_nan(values: arrays.Records) -> Floats:
    """Return a column as floats, with NaN in place of the -1 that marks a missing number."""
    return np.where(values < 0, np.nan, values.astype(np.float64))


def read_scores(store: Store, judge: str | None, criterion: str) -> Scores:
    """Read a judge's current verdicts and combine them into one score per pair.

    With no judge, return the pairs that have votes or are undecided, all without a score. A panel
    has the pairs that all of its judges have, with the mean of their scores.
    """
    if judge is None:
        return _without_verdicts(store, criterion)
    members = [_read_one_judge(store, member, criterion) for member in panel_members(store, judge)]
    if len(members) == 1:
        return members[0]
    panel = _average_judges(members)
    if not len(panel.pair_ids):
        raise RejudgeError(f"No pair has a verdict from every judge of the panel {judge}.")
    return panel


def _average_judges(members: list[Scores]) -> Scores:
    """Return a panel's scores. A pair fails if any judge failed on it, and no verdict is strong."""
    intersect = partial(np.intersect1d, assume_unique=True)
    pair_ids = reduce(intersect, [member.pair_ids for member in members])

    def mean_of(field: str) -> Floats:
        columns = [
            getattr(member, field)[np.searchsorted(member.pair_ids, pair_ids)] for member in members
        ]
        return np.asarray(np.mean(columns, axis=0).round(SCORE_DECIMALS))

    scores = mean_of("scores")
    return Scores(
        pair_ids=pair_ids,
        scores=scores,
        a_first=mean_of("a_first"),
        b_first=mean_of("b_first"),
        position=mean_of("position"),
        order_known=mean_of("order_known") == 1,
        baseline=mean_of("baseline"),
        weighted=scores,
        weights=np.zeros(len(pair_ids)),
    )


def _read_one_judge(store: Store, judge: str, criterion: str) -> Scores:
    # These arrays have shape (verdicts,), and `rows` says which pair each verdict is on.
    verdicts = arrays.verdicts(store, judge, criterion)
    pair_ids, rows = np.unique(verdicts["pair_id"], return_inverse=True)
    preferences = missing_as_nan(verdicts["preference"])
    position = verdicts["position"].astype(np.float64)
    a_came_first = position > 0
    b_came_first = position < 0

    pair_count = len(pair_ids)
    means = mean_by(rows, preferences)
    has_strong_verdicts = (verdicts["weight"] != 1).any()
    has_repeated_verdicts = (np.bincount(rows) > 2).any()
    if has_strong_verdicts or has_repeated_verdicts:
        weights = sum_by(rows, verdicts["weight"].astype(float))
        weighted = sum_by(rows, verdicts["weight"] * preferences) / weights
    else:
        weights = np.zeros(pair_count)
        weighted = means

    # A pair is a tie if its verdicts must agree and do not.
    is_split = np.zeros(pair_count, dtype=bool)
    if verdicts["must_agree"].any():
        verdicts_differ = sum_by(rows, np.abs(preferences - means[rows])) > _TOLERANCE
        is_split = verdicts_differ & (sum_by(rows, verdicts["must_agree"]) > 0)

    return Scores(
        pair_ids=pair_ids,
        scores=np.where(is_split, TIE, means.round(SCORE_DECIMALS)),
        a_first=mean_by(rows[a_came_first], preferences[a_came_first], pair_count),
        b_first=mean_by(rows[b_came_first], preferences[b_came_first], pair_count),
        position=mean_by(rows, position),
        order_known=sum_by(rows, verdicts["shown"]) > 0,
        baseline=sum_by(rows, verdicts["baseline"]),
        weighted=weighted,
        weights=weights,
    )


def _without_verdicts(store: Store, criterion: str) -> Scores:
    pair_ids = np.array(sorted(arrays.unjudged_pairs(store, criterion)), dtype=np.int64)
    missing = np.full(len(pair_ids), np.nan)
    zeros = np.zeros(len(pair_ids))
    return Scores(
        pair_ids=pair_ids,
        scores=missing,
        a_first=missing,
        b_first=missing,
        position=zeros,
        order_known=np.zeros(len(pair_ids), dtype=bool),
        baseline=zeros,
        weighted=missing,
        weights=zeros,
    )
