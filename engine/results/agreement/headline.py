"""Which votes measure a judge, and what each of them weighs.

People lean toward a verdict that they can see, and they pick the pairs where it looks wrong. So
the measure is the blind random checks or, until there are enough, the other blind votes.
Of those, the ones on picked pairs count only if there are no others, and on picked answers never.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rejudge.engine.data.indexing import last_of_each
from rejudge.engine.data.pair_data import PairData
from rejudge.engine.data.scores import outcomes_of
from rejudge.engine.results.agreement.matches import MatchFields, count_matches
from rejudge.engine.sampling.audit_sample import AuditSample
from rejudge.engine.sampling.audit_size import MIN_VOTES
from rejudge.engine.stats.agreement import kappa, weighted_kappa
from rejudge.engine.stats.arrays import Floats, Ints, Mask, numbered
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.support.text import pluralize

Basis = Literal["checks", "blind", "all"]


@dataclass(frozen=True, slots=True)
class Headline:
    """The votes behind an agreement. Every mask has shape (votes,)."""

    basis: Basis
    compared: Mask
    """The votes to set against the verdicts."""
    unswayed: Mask
    """Each reviewer's latest blind vote on each pair, for what concerns only the reviewers."""
    independent: Mask
    """The same, from before they saw a colleague's."""
    only: Ints | None = None
    """The numbers of the votes for other judges' rows, unless those take any that are unswayed."""


class Cases:
    """Votes on scored pairs, each beside its pair's verdict. Every array has shape (cases,).

    Every figure for a judge's agreement comes from here, so the same votes give the same figure.
    """

    def __init__(self, data: PairData, selected: Mask, sample: AuditSample | None = None) -> None:
        """If the votes are the checks of a `sample`, those on one pair share that pair's weight."""
        selected = selected & ~np.isnan(data.testable_scores[data.votes.rows])
        self.data = data
        self.rows = data.votes.rows[selected]
        self.numbers = data.votes.numbers[selected]
        self.verdicts = outcomes_of(data.scores[self.rows], data.scale)
        self.votes = data.votes.scores[selected]
        self.prompts = data.design.prompts[self.rows]
        self.weights: Floats = np.ones(len(self.rows))
        self.skipped_share = 0.0
        if sample:
            self.weights = sample.weights[self.rows] / np.bincount(self.rows)[self.rows]
            is_drawn = (sample.skipped | sample.audited) & ~np.isnan(data.testable_scores)
            self.skipped_share = float(sample.skipped[is_drawn].sum() / max(is_drawn.sum(), 1))

    def kappa(self, members: Mask | slice = slice(None)) -> Estimate | None:
        """Return the agreement beyond chance, in all cases or in some."""
        compared = self.verdicts[members], self.votes[members], self.prompts[members]
        if self.data.scale.arity == 1:
            return weighted_kappa(*compared, self.weights[members])
        return kappa(*compared, sides_differ=bool(self.data.baselines))

    def matches(self, members: Mask | slice = slice(None)) -> MatchFields:
        """Compare the verdicts with the votes, in all cases or in some."""
        return count_matches(
            self.verdicts[members],
            self.votes[members],
            self.data.scale,
            prompts=self.prompts[members],
            pair_ids=self.data.pair_ids[self.rows[members]],
            sampling_weights=self.weights[members],
            skipped_share=self.skipped_share,
        )


def choose_headline(data: PairData, sample: AuditSample, *, all_votes: bool) -> Headline:
    """Choose the votes. One whose blindness was not recorded counts as blind."""
    votes = data.votes
    is_testable = (data.scored & ~data.is_learnt)[votes.rows]
    if all_votes:
        return Headline("all", votes.current & is_testable, votes.current, votes.independent)

    keys = votes.pair_reviewer_keys
    is_blind = votes.stands & ~votes.verdict_in_view
    unswayed = last_of_each(keys, among=is_blind)
    independent = last_of_each(keys, among=is_blind & _is_no_later_than(keys, votes.independent))
    checks = sample.is_audit_vote & is_testable
    blind = unswayed & is_testable
    unpicked = blind & votes.is_unpicked
    # The first few checks must not take the place of a data set's many votes.
    are_too_few = checks.sum() < MIN_VOTES <= (unpicked & ~checks).sum()
    if (checks.any() and not are_too_few) or sample.drawn.waiting:
        return Headline(
            "checks", checks, unswayed, independent, votes.numbers[sample.is_audit_vote]
        )

    if data.scale.arity == 1 or (unpicked.any() and (blind & ~unpicked).any()):
        only = votes.numbers[unswayed & votes.is_unpicked]
        return Headline("blind", unpicked, unswayed, independent, only)
    return Headline("blind", blind, unswayed, independent)


def _is_no_later_than(keys: Ints, marked: Mask) -> Mask:
    """Return a mask of the entries that come up to the one marked entry with their key."""
    groups = numbered(keys)
    marked_places = np.full(len(keys), -1)
    marked_places[groups[marked]] = np.flatnonzero(marked)
    return np.asarray(np.arange(len(keys)) <= marked_places[groups])


def in_view_note(votes: int, noun: str) -> str:
    """Say that so many votes were left out, and how to count them."""
    unused = pluralize(votes, noun)
    return f"Not counted: {unused} with the verdict in view. --votes all counts them."
