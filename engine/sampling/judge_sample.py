"""Which votes can tell two judges apart without bias, and what each of them weighs.

Those are the votes of two random samples: the audit, and the walks through the pairs on which the
judges differ. Only where neither has begun do other votes count, such as a public data set's.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import numpy as np

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.queries import arrays, criteria, queues
from rejudge.db.queries.draws import Extent
from rejudge.db.records import AGAINST, Filters, Matchup
from rejudge.engine.data.indexing import find_rows, first_of_each
from rejudge.engine.data.learnt import learnt_prompts
from rejudge.engine.data.pair_data import PairData, aligned_scores, load_pair_data
from rejudge.engine.data.scores import disagree, outcomes_of, read_scores, swap_sides
from rejudge.engine.sampling.audit_sample import AuditSample, read_audit_sample
from rejudge.engine.sampling.populations import WHOLE, Population, Stratum, Units
from rejudge.engine.sampling.sample import Entry, Sample, read_sample
from rejudge.engine.stats.arrays import Floats, Ints, Mask, mean_by, numbered


@dataclass(frozen=True, slots=True)
class TwoJudges:
    """Two judges' outcomes on the pairs of one of them. Every array has shape (pairs,)."""

    data: PairData
    audit: AuditSample
    new: Floats
    """The new judge's outcome, or NaN if it has none."""
    old: Floats
    """The old judge's outcome, likewise."""
    is_learnt: Mask
    """Whether either judge has learnt from the pair's prompt, so that its votes cannot count."""

    def without(self, pair_ids: Set[int]) -> "TwoJudges":
        """Return the two as if neither had scored these pairs."""
        is_left_out = np.isin(self.data.pair_ids, list(pair_ids))
        return replace(self, new=np.where(is_left_out, np.nan, self.new))

    @property
    def shared(self) -> Mask:
        """Whether both judges have scored the pair, and neither has learnt from it."""
        return np.asarray(~self.is_learnt & ~np.isnan(self.new) & ~np.isnan(self.old))

    @property
    def differs(self) -> Mask:
        """Whether the pair is shared and has two different outcomes."""
        return np.asarray(self.shared & (self.new != self.old))

    @property
    def differing_share(self) -> float:
        """The share of the shared pairs on which the judges differ."""
        return float(self.differs.sum() / max(self.shared.sum(), 1))

    def gains(self, rows: Ints, outcomes: Floats) -> Floats:
        """Return 1 for each vote that only the new judge matches, and -1 if only the old does."""
        old_misses = disagree(outcomes, self.old[rows], self.data.scale)
        new_misses = disagree(outcomes, self.new[rows], self.data.scale)
        return np.asarray(old_misses.astype(float) - new_misses)

    def audit_chances(self) -> Floats:
        """Return each pair's chance to be in the audit.

        Flagged answers are drawn more often. So one that was not drawn has the chance of those
        drawn from its match-up on which the same judge is the stricter.
        """
        audited, weights = self.audit.audited, self.audit.weights
        stricter = np.sign(np.nan_to_num(self.new - self.old)).astype(np.int64)
        kinds = numbered(3 * self.data.design.matchups + stricter + 1)
        usual = mean_by(kinds[audited], weights[audited], len(kinds))[kinds]
        return 1 / np.where(audited | np.isnan(usual), weights, usual)


@dataclass(frozen=True, slots=True)
class JudgeSample:
    """The votes that count in a comparison, and one NaN for each pair that was skipped.

    Every array has shape (those votes,).
    """

    rows: Ints
    """The index of the pair."""
    first: Floats
    """The outcome for its side `a`, as first voted."""
    latest: Floats
    """The same as things stand."""
    weights: Floats
    numbers: Ints
    """The vote's `seq` in the store, or 0 for a skip or for a tie of identical answers."""
    source: Literal["differing", "audit", "given"]
    """Whether the votes include draws where the judges differ, are the audit's, or are neither."""


def load_two_judges(store: Store, judges: tuple[str, str], filters: Filters) -> TwoJudges:
    """Read a new and an old judge, on the pairs of the one that has the larger audit.

    A new judge that was tried on only the voted pairs would give the audit the wrong weights.
    """
    candidates = []
    for judge in judges:
        data = load_pair_data(store, judge, filters)
        candidates.append((data, read_audit_sample(store, data, filters)))

    def size(candidate: tuple[PairData, AuditSample]) -> tuple[int, int, str | None]:
        data, audit = candidate
        return int(audit.audited.sum()), len(data.scores), data.judge

    data, audit = max(candidates, key=size)
    new, old = (outcomes_of(aligned_scores(store, judge, data), data.scale) for judge in judges)
    is_learnt = np.isin(data.prompt_ids, learnt_prompts(store, judges))
    return TwoJudges(data, audit, new, old, is_learnt)


def drawable_pairs(store: Store, judges: tuple[str, str], filters: Filters) -> Ints:
    """Return the pairs on which two judges differ: those with texts, or all if none has any.

    Prompts that either has learnt from are left out, since votes on them cannot count.
    """
    first, second = (read_scores(store, judge, filters.criterion) for judge in judges)
    pair_ids, first_rows, second_rows = np.intersect1d(
        first.pair_ids, second.pair_ids, assume_unique=True, return_indices=True
    )
    scale = criteria.scale_of(store, filters.criterion)
    gaps = outcomes_of(first.scores[first_rows], scale)
    gaps = gaps - outcomes_of(second.scores[second_rows], scale)
    pairs = arrays.pairs(store, filters)
    is_learnt = np.isin(pairs["prompt_id"], learnt_prompts(store, judges))
    differing = np.intersect1d(pair_ids[np.abs(gaps) > 0], pairs["id"][~is_learnt])
    with_texts = differing[~np.isin(differing, list(queues.pairs_without_texts(store)))]
    return np.asarray(with_texts if len(with_texts) else differing)


class DifferingPairs(Population):
    """The pairs on which two judges differ. They are drawn from as a whole."""

    queues = (AGAINST,)

    def __init__(self, store: Store, judges: tuple[str, str], filters: Filters) -> None:
        super().__init__(store, filters, [*sorted(judges), *filters.models])
        self._judges = judges

    def stratum_of(self, matchup: Matchup) -> Stratum:
        return WHOLE

    def units(self, stratum: Stratum) -> Units:
        filters = replace(self.filters, with_excluded=True)
        return [[pair_id] for pair_id in drawable_pairs(self.store, self._judges, filters).tolist()]

    def excluded(self, stratum: Stratum) -> Set[int]:
        kept = drawable_pairs(self.store, self._judges, self.filters).tolist()
        return {pair_id for [pair_id] in self.units(stratum)}.difference(kept)

    def retired(self, stratum: Stratum) -> int:
        # A judge is changed to mend the pairs that it lost, so any change makes a new order.
        return self.extents[stratum].digest

    def _read_extents(self, frame: Filters) -> Mapping[Stratum, Extent]:
        frame = replace(frame, models=self.filters.models)
        pair_ids = drawable_pairs(self.store, self._judges, frame).tolist()
        return {WHOLE: Extent(len(pair_ids), ids.digest(pair_ids))} if pair_ids else {}


def read_differing_sample(store: Store, judges: tuple[str, str], filters: Filters) -> Sample:
    """Read the walks through the pairs on which two judges differ."""
    # A walk through all models' pairs is also a sample of any one model's.
    frames = dict.fromkeys([filters, replace(filters, models=())])
    return read_sample(*(DifferingPairs(store, judges, frame) for frame in frames))


def choose_votes(two: TwoJudges, drawn: Sample, *, all_votes: bool) -> JudgeSample:
    """Return the random samples together or, if neither has begun, the votes that were given."""
    audit = two.audit.drawn
    from_audit = _entries_by_row(two, audit, among=two.shared)
    from_differing = _entries_by_row(two, drawn, among=two.differs)
    entries = from_audit | from_differing
    has_votes = any(entry.first is not None for entry in entries.values())
    if not (has_votes or audit.waiting or drawn.waiting):
        return _given_votes(two, all_votes=all_votes)

    # A pair stands for more of the others, the less likely either sample was to reach it.
    audit_chances = two.audit_chances() if from_audit else np.zeros(len(two.new))
    differing_chances = two.differs * len(from_differing) / max(two.differs.sum(), 1)
    chances = 1 - (1 - audit_chances) * (1 - differing_chances)

    cells = []
    for row, entry in entries.items():
        firsts: list[tuple[float | None, int]] = [(vote.value, vote.seq) for vote in entry.votes]
        weight = 1 / chances[row] / max(len(firsts), 1)
        for first, number in firsts or [(entry.first, 0)]:
            latest = first if entry.latest == entry.first else entry.latest
            cells.append((row, first, latest, weight, number))
    # A value of None becomes NaN.
    columns = np.array(cells, dtype=float).reshape(-1, 5).T
    row_column, first_values, latest_values, weights, numbers = columns
    rows = row_column.astype(np.int64)
    swapped = two.data.swapped[rows]
    return JudgeSample(
        rows=rows,
        first=swap_sides(first_values, swapped),
        latest=outcomes_of(swap_sides(latest_values, swapped), two.data.scale),
        weights=weights,
        numbers=numbers.astype(np.int64),
        source="differing" if from_differing else "audit",
    )


def _entries_by_row(two: TwoJudges, sample: Sample, *, among: Mask) -> dict[int, Entry]:
    """Return a sample's entries for the pairs that `among` selects, by each pair's index."""
    known = [entry for entry in sample.entries if entry.pair_id is not None]
    pair_ids = np.array([entry.pair_id for entry in known], np.int64)
    rows, is_present = find_rows(two.data.pair_ids, pair_ids)
    by_row = dict(zip(rows.tolist(), compress(known, is_present), strict=True))

    # A step that the store lacks was skipped, and at worst on a pair where the judges differ.
    lacking = [entry for entry in sample.entries if entry.pair_id is None]
    undrawn = (row for row in np.flatnonzero(two.differs).tolist() if row not in by_row)
    by_row |= {row: entry for entry, row in zip(lacking, undrawn, strict=False)}
    return {row: entry for row, entry in by_row.items() if among[row]}


def _given_votes(two: TwoJudges, *, all_votes: bool) -> JudgeSample:
    """Return each reviewer's first vote on each pair that is not known to have been picked."""
    data = two.data
    votes = data.votes
    keys = votes.pair_reviewer_keys
    is_usable = votes.is_unpicked & two.shared[votes.rows] & (all_votes | ~votes.verdict_in_view)
    counted = first_of_each(keys, among=is_usable)
    rows = votes.rows[counted]

    current_by_key = dict(
        zip(keys[votes.current].tolist(), votes.scores[votes.current], strict=True)
    )
    current = np.array([current_by_key[key] for key in keys[counted].tolist()])
    adjudicated = data.adjudicated[rows]
    return JudgeSample(
        rows=rows,
        first=votes.scores[counted],
        latest=np.where(np.isnan(adjudicated), current, adjudicated),
        weights=np.ones(len(rows)),
        numbers=votes.numbers[counted],
        source="given",
    )
