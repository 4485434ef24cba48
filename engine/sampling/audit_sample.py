"""The audit as arrays: the sampled votes on a judge's pairs, and how many pairs each stands for."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.records import Filters, Matchup
from rejudge.engine.data.indexing import find_rows, is_named
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.data.scores import swap_sides
from rejudge.engine.sampling.grade_sample import GradeSample, read_grade_sample
from rejudge.engine.sampling.populations import JudgedPairs
from rejudge.engine.sampling.sample import Sample, read_sample, set_aside_values
from rejudge.engine.selection.names import panel_members
from rejudge.engine.stats.arrays import Floats, Mask, numbered, sum_by

_MIN_AUDITED_PER_STRATUM = 4
"""A match-up with fewer audited pairs than this is weighted together with the others like it."""
_SHARED_STRATUM = -1


@dataclass(frozen=True, slots=True)
class AuditSample:
    """The audit of the pairs in a `PairData`."""

    is_audit_vote: Mask
    """Whether the vote counts in the audit. Shape (votes,)."""
    scores: Floats
    """The mean of the pair's audit votes, or NaN if it has none. Shape (pairs,)."""
    weights: Floats
    """How many pairs the pair stands for, if it is audited. Shape (pairs,)."""
    skipped: Mask
    """Whether the pair was drawn, and has no vote that counts. Shape (pairs,)."""
    set_aside: Floats
    """The mean of the pair's blind votes if they wait or are outdated, or NaN. Shape (pairs,)."""
    drawn: Sample
    """The sample itself, which also says what was left out."""

    @property
    def audited(self) -> Mask:
        """Whether the pair has an audit vote. Shape (pairs,)."""
        return ~np.isnan(self.scores)


def read_audit_sample(store: Store, data: PairData, filters: Filters) -> AuditSample:
    """Find the audit among the votes in `data`, which was loaded with these filters."""
    drawn = Sample([], waiting=0, in_view=0, outdated=0, set_aside=set(), is_declared=True)
    set_aside = {}
    singles = None
    if data.scale.arity == 1:
        # With no judge, the weights are those of the draw alone, and so the same for every judge.
        singles = read_grade_sample(store, None, filters)
        drawn = singles.drawn
    elif data.judge:
        # A sample of any one judge's pairs is a sample of those that the panel has too.
        members = panel_members(store, data.judge)
        populations = [JudgedPairs(store, member, filters) for member in members]
        drawn = read_sample(*populations)
        set_aside = set_aside_values(populations[0], drawn)

    # Second thoughts come only where the judge disagreed, so the first votes count. One that
    # several copies of a case share counts for the first of them.
    firsts = {}
    used_votes = set()
    for entry in drawn.entries:
        source = (entry.matchup, entry.votes[0].seq) if entry.votes else entry.pair_id
        if entry.pair_id and entry.first is not None and source not in used_votes:
            used_votes.add(source)
            firsts[entry.pair_id] = entry.first
    scores = _by_pair(data, firsts)
    audited = ~np.isnan(scores)

    unmeasured = [entry.pair_id for entry in drawn.entries if entry.pair_id and entry.first is None]
    skipped = np.isin(data.pair_ids, unmeasured)
    for entry in drawn.entries:
        if entry.pair_id is None:
            _stand_in(data, entry.matchup, skipped, audited)

    if singles:
        weights = _label_weights(data, singles)
    else:
        weights = sampling_weights(data, audited, is_declared=drawn.is_declared)
    vote_numbers = [vote.seq for entry in drawn.entries for vote in entry.votes]
    return AuditSample(
        is_audit_vote=np.isin(data.votes.numbers, vote_numbers) & audited[data.votes.rows],
        scores=scores,
        weights=weights,
        skipped=skipped,
        set_aside=_by_pair(data, set_aside),
        drawn=drawn,
    )


def _by_pair(data: PairData, values: Mapping[int, float]) -> Floats:
    """Return values for stored sides as an array like `data.scores`, with NaN for other pairs."""
    rows, is_present = find_rows(data.pair_ids, np.fromiter(values, np.int64))
    present = np.fromiter(values.values(), float)[is_present]
    by_pair = np.full(len(data.scores), np.nan)
    by_pair[rows] = swap_sides(present, data.swapped[rows])
    return by_pair


def _stand_in(data: PairData, matchup: Matchup, skipped: Mask, audited: Mask) -> None:
    """Mark any undrawn pair of a match-up as skipped, for a step that the store lacks."""
    is_named_model = is_named(data.models, matchup)
    in_matchup = is_named_model[data.design.a] & is_named_model[data.design.b]
    skipped[np.flatnonzero(in_matchup & ~skipped & ~audited)[:1]] = True


def _label_weights(data: PairData, singles: GradeSample) -> Floats:
    """Return how many answers each label stands for. Any other answer gets its model's mean."""
    weights = np.ones(len(data.scores))
    for answers in singles.models.values():
        shares = answers.labelled().without_skips().shares()
        shares = np.where(shares > 0, shares, 1 / max(int(np.count_nonzero(shares)), 1))
        rows, is_present = find_rows(data.pair_ids, answers.item_ids)
        weights[rows] = len(shares) * shares[is_present]
    return weights


def sampling_weights(data: PairData, audited: Mask, *, is_declared: bool) -> Floats:
    """Return, for each pair, the number of pairs per audited pair in its stratum.

    Match-ups are drawn from at different rates, so each is a stratum if it has enough audited
    pairs, and the rest share one. Against a baseline every match-up is a stratum.
    """
    matchups = data.design.matchups
    audited_counts = sum_by(matchups, audited.astype(float))
    pair_counts = np.bincount(matchups).astype(float)
    is_fully_audited = audited_counts == pair_counts

    if data.baselines:
        is_own_stratum = np.ones(len(pair_counts), dtype=bool)
    elif is_declared and _has_one_sampling_rate(audited_counts, pair_counts):
        # Weighting a simple random sample would only add noise, so a declared sample that looks
        # like one gets one weight.
        is_own_stratum = is_fully_audited
    else:
        is_own_stratum = is_fully_audited | (audited_counts >= _MIN_AUDITED_PER_STRATUM)

    strata = numbered(np.where(is_own_stratum[matchups], matchups, _SHARED_STRATUM))
    audited_by_stratum = sum_by(strata, audited.astype(float))
    weight_by_stratum = np.bincount(strata) / np.maximum(audited_by_stratum, 1)
    return weight_by_stratum[strata]


def _has_one_sampling_rate(audited_counts: Floats, pair_counts: Floats) -> bool:
    """Return whether the match-ups' rates of drawing differ by no more than chance.

    This is Pearson's chi-squared test at about the 1% level. Both arrays are (match-ups,).
    """
    expected = pair_counts * audited_counts.sum() / max(pair_counts.sum(), 1)
    chi_squared = ((audited_counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum()
    # With k degrees of freedom the statistic has mean k and variance 2k.
    k = len(pair_counts)
    return bool(chi_squared < k + 3 * np.sqrt(2 * k))
