"""Reviewers' votes and adjudications, as arrays that line up with a `PairData`'s pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import arrays
from rejudge.db.records import Filters
from rejudge.engine.data.indexing import find_rows, is_named, last_of_each
from rejudge.engine.data.scores import missing_as_nan, swap_sides
from rejudge.engine.selection.names import Names, match_names
from rejudge.engine.stats.arrays import Floats, Ints, Mask


@dataclass(frozen=True, slots=True)
class Votes:
    """The votes on some pairs, oldest first.

    Every array has shape (votes,), with the sides as they are in the `PairData`. A vote that its
    reviewer later changed is still here, and so is a blind check that was undone. Adjudications
    are not.
    """

    rows: Ints
    """The index of the pair that the vote is on."""
    reviewers: Ints
    """The index of its reviewer in `reviewer_names`."""
    reviewer_names: list[str]
    """Everyone who has a vote in the store, sorted."""
    scores: Floats
    """The outcome that the reviewer chose for side `a`: 1, 0.5 or 0."""
    blind: Floats
    """1 if the verdict was hidden, 0 if it was in view, and NaN if that was not recorded."""
    saw_models: Mask
    """Whether a handout had named the models."""
    position: Floats
    """1 if `a` was shown first, -1 if `b` was, and 0 if that was not recorded."""
    numbers: Ints
    """Its `seq` in the store."""
    was_served: Mask
    """Whether a queue asked for it, in the app or in a handout."""
    from_against: Mask
    """Whether a draw among the pairs on which two judges differ asked for it."""
    is_unpicked: Mask
    """Whether nothing shows that its pair was chosen by hand, or by what a judge said."""
    stands: Mask
    """Whether it was not undone."""
    current: Mask
    """Whether it is current: its reviewer's latest vote on the pair."""
    independent: Mask
    """Whether it is its reviewer's latest on the pair from before they saw a colleague's."""
    other_voted_pairs: int
    """How many other pairs in the store have votes, apart from head-to-head ones."""

    @property
    def verdict_in_view(self) -> Mask:
        """Whether the reviewer is known to have seen the verdict. Shape (votes,)."""
        return np.asarray(self.blind == 0)

    @property
    def pair_reviewer_keys(self) -> Ints:
        """A number that is equal for one reviewer's votes on one pair. Shape (votes,)."""
        return _pair_reviewer_keys(self.rows, self.reviewers, len(self.reviewer_names))

    def match_reviewers(self, reviewers: Names) -> Sequence[str]:
        """Return the reviewers who fit these names or globs, or everyone if none is named."""
        if not reviewers:
            return self.reviewer_names
        return match_names("reviewer", reviewers, self.reviewer_names)

    def by(self, reviewers: Names) -> Mask:
        """Return a mask of these reviewers' votes, or of all votes if none is named."""
        is_wanted_reviewer = is_named(self.reviewer_names, self.match_reviewers(reviewers))
        return is_wanted_reviewer[self.reviewers]


def read_votes(store: Store, filters: Filters, pair_ids: Ints, swapped: Mask) -> Votes:
    """Read the votes on the pairs with these sorted ids, turning those on `swapped` pairs."""
    all_votes, reviewer_names = arrays.votes(store, filters.criterion)
    if filters.reviewers:
        is_wanted_reviewer = is_named(reviewer_names, filters.reviewers)
        all_votes = all_votes.compress(is_wanted_reviewer[all_votes["reviewer"]])
    rows, is_present = find_rows(pair_ids, all_votes["pair_id"])
    votes = all_votes.compress(is_present)
    is_elsewhere = all_votes["stands"] & ~is_present & ~all_votes["is_head_to_head"]
    other_pair_ids = set(all_votes["pair_id"][is_elsewhere].tolist())

    on_swapped_pair = swapped[rows]
    keys = _pair_reviewer_keys(rows, votes["reviewer"], len(reviewer_names))
    return Votes(
        rows=rows,
        reviewers=votes["reviewer"],
        reviewer_names=reviewer_names,
        scores=swap_sides(votes["preference"], on_swapped_pair),
        blind=missing_as_nan(votes["blind"]),
        saw_models=votes["saw_models"],
        position=votes["position"] * np.where(on_swapped_pair, -1.0, 1.0),
        numbers=votes["seq"],
        was_served=votes["was_served"],
        from_against=votes["from_against"],
        is_unpicked=votes["is_unpicked"] & votes["stands"],
        stands=votes["stands"],
        current=last_of_each(keys, among=votes["stands"]),
        independent=last_of_each(keys, among=votes["stands"] & ~votes["saw_colleagues"]),
        other_voted_pairs=len(other_pair_ids),
    )


def read_adjudications(store: Store, filters: Filters, pair_ids: Ints, swapped: Mask) -> Floats:
    """Read the adjudicated score of each of these pairs, or NaN. Shape (pairs,).

    An adjudication speaks for the team, so there are none if the filters name reviewers.
    """
    scores = np.full(len(pair_ids), np.nan)
    if filters.reviewers:
        return scores
    adjudications = arrays.adjudications(store, filters.criterion)
    rows, is_present = find_rows(pair_ids, adjudications["pair_id"])
    scores[rows] = adjudications["preference"][is_present]
    return swap_sides(scores, swapped)


def _pair_reviewer_keys(rows: Ints, reviewers: Ints, reviewer_count: int) -> Ints:
    return rows * reviewer_count + reviewers
