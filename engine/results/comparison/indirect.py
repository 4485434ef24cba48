"""An estimate for two models that have no drawn vote and no verdict. It decides nothing."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rejudge.db.queries import reviews
from rejudge.engine.data.pair_data import load_pair_data
from rejudge.engine.results.comparison.judge import as_win_rate, rating_lead
from rejudge.engine.sampling.head_to_head import DirectVotes
from rejudge.engine.sampling.sample import Entry
from rejudge.engine.stats.arrays import numbered
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import mean_rate
from rejudge.engine.stats.ratings import linked


@dataclass(frozen=True, slots=True)
class IndirectEstimate:
    """What votes suggest that were not drawn at random between `a` and `b`."""

    basis: Literal["undrawn", "ratings"]
    """`undrawn` is by votes on the two that may have been picked. `ratings` is by each one's votes
    against other models."""
    n: int
    """The number of prompts behind it."""
    win_rate: Estimate
    """The percentage that `a` won, or is rated to win. The interval is for one look."""


def estimate_indirectly(direct: DirectVotes) -> IndirectEstimate | None:
    """Go by any votes on the two, or else by a chain of other models that joins them."""
    shared = direct.shared
    store, filters = shared.store, shared.filters
    values = reviews.mean_votes(store, filters.criterion, filters.reviewers)
    entries = shared.by_pair(Entry(key, shared.matchup, value) for key, value in values.items())
    shares = {
        entry.pair_id: direct.share_of_a(entry.first)
        for entry in entries
        if entry.pair_id in shared.pairs and entry.first is not None
    }
    if shares:
        cases = numbered(np.array([hash(shared.cases[pair_id]) for pair_id in shares]))
        rate = mean_rate(np.array(list(shares.values())), cases)
        assert rate is not None
        return IndirectEstimate("undrawn", int(cases.max()) + 1, rate)
    if not values or shared.scale.arity == 1:
        return None

    data = load_pair_data(store, None, filters)
    scores = data.reviewed_scores()
    is_voted = ~np.isnan(scores)
    if not {shared.a, shared.b} <= set(data.models):
        return None
    a, b = (data.models.index(name) for name in (shared.a, shared.b))
    design = data.design.only(is_voted)
    if not linked(design)[a, b]:
        return None
    lead = rating_lead(design, scores[is_voted], a, b)
    return IndirectEstimate("ratings", lead.n, as_win_rate(lead.raw))
