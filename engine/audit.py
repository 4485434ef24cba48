"""Which votes are a random sample of a judge's pairs, and how many pairs each stands for."""

from dataclasses import dataclass

import numpy as np

from rejudge.db import auditing
from rejudge.db.records import Filters
from rejudge.db.store import Store
from rejudge.engine.evidence import Evidence, rows_of
from rejudge.engine.stats.arrays import Floats, Mask, mean_by, numbered, sum_by

_NEVER = b"~"
_OWN_STRATUM = 4
"""A match-up with fewer audited pairs than this is weighted together with the others like it."""


@dataclass(frozen=True, slots=True)
class Sample:
    used: Mask
    """For each of the evidence's votes: whether it is an audit vote."""
    scores: Floats
    """For each pair: the mean of its audit votes, or NaN."""
    weights: Floats
    """For each audited pair: how many pairs it stands for."""
    skipped: int
    waiting: int
    """Draws that have neither a vote nor a skip."""
    narrower: int
    """Pairs with a vote that were drawn only from a part of these pairs, and so are no sample of them all."""
    unreached: int
    """Pairs that no draw could have chosen: they have no texts, or came after their match-up's last draw."""

    @property
    def audited(self) -> Mask:
        return ~np.isnan(self.scores)


def _weights(evidence: Evidence, audited: Mask) -> Floats:
    """Pairs per audited pair in each match-up, since match-ups are drawn from at different rates."""
    matchups = evidence.design.matchups
    drawn = sum_by(matchups, audited.astype(float))
    is_own = (drawn >= _OWN_STRATUM) | (drawn == np.bincount(matchups)) | bool(evidence.baselines)
    strata = numbered(np.where(is_own[matchups], matchups, -1))
    return (np.bincount(strata) / np.maximum(sum_by(strata, audited.astype(float)), 1))[strata]


def read_sample(store: Store, evidence: Evidence, filters: Filters) -> Sample:
    votes, count = evidence.votes, len(evidence.scores)
    draws = list(auditing.all_draws(store))
    rows, found = rows_of(evidence.pair_ids, np.array([pair_id for pair_id, _, _ in draws], dtype=np.int64))
    matchups = evidence.design.matchups
    sizes = np.bincount(matchups)
    drawn_at, skipped = np.full(count, _NEVER, dtype="S27"), np.zeros(count, dtype=bool)
    narrower, reach = np.zeros(count, dtype=bool), np.zeros(len(sizes))
    for row, index in zip(rows.tolist(), np.flatnonzero(found).tolist(), strict=True):
        _, draw, was_skipped = draws[index]
        matchup = matchups[row]
        if draw.is_sample_of(evidence.judge, filters, sizes[matchup]):
            drawn_at[row], skipped[row] = min(drawn_at[row], str(draw.drawn_at).encode()), was_skipped
            reach[matchup] = max(reach[matchup], draw.population or np.inf)
        else:
            narrower[row] = True
    drawn = drawn_at != _NEVER

    # A vote that the draw asked for is the better witness: one that was there before may have been hand-picked.
    asked = drawn[votes.rows] & votes.from_audit
    earlier = drawn[votes.rows] & (votes.moments <= drawn_at[votes.rows])
    eligible = np.flatnonzero(asked | (earlier & (sum_by(votes.rows, asked.astype(float), count) == 0)[votes.rows]))
    # Second thoughts come only where the judge disagreed, so each reviewer's first vote is the one that counts.
    keys = votes.rows[eligible] * len(votes.reviewer_names) + votes.reviewers[eligible]
    used = np.zeros(len(votes.rows), dtype=bool)
    used[eligible[np.unique(keys, return_index=True)[1]]] = True
    scores = mean_by(votes.rows[used], votes.scores[used], count)
    is_open = drawn & np.isnan(scores)
    return Sample(
        used,
        scores,
        _weights(evidence, ~np.isnan(scores)),
        skipped=int((is_open & skipped).sum()),
        waiting=int((is_open & ~skipped).sum()),
        narrower=int((narrower & ~drawn & ~np.isnan(evidence.mean_votes())).sum()),
        unreached=int(np.maximum(sizes - reach, 0)[reach > 0].sum()),
    )
