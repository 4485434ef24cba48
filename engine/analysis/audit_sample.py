"""Which votes are a random sample of a judge's pairs, and how many pairs each stands for."""

from dataclasses import dataclass

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.queries import arrays, audit
from rejudge.db.queries.sampling_frame import SamplingFrame
from rejudge.db.records import Filters
from rejudge.engine.analysis.pair_data import PairData, find_rows
from rejudge.engine.stats.arrays import Floats, Mask, mean_by, numbered, sum_by

_NEVER = b"~"
_OWN_STRATUM = 4
"""A match-up with fewer audited pairs than this is weighted together with the others like it."""


@dataclass(frozen=True, slots=True)
class AuditSample:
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


def _is_one_rate(drawn: Floats, sizes: Floats) -> bool:
    """Whether match-ups differ in their rates of drawing by no more than chance: Pearson's test, at about 1%."""
    expected = sizes * drawn.sum() / max(sizes.sum(), 1)
    spread = ((drawn - expected) ** 2 / np.maximum(expected, 1e-9)).sum()
    return bool(spread < len(sizes) + 3 * np.sqrt(2 * len(sizes)))


def _weights(evidence: PairData, audited: Mask, *, is_declared: bool) -> Floats:
    """Pairs per audited pair in each match-up, since match-ups are drawn from at different rates.

    Weighting a simple random sample would only add noise, so a declared sample that looks like one gets one weight.
    """
    matchups = evidence.design.matchups
    drawn, sizes = sum_by(matchups, audited.astype(float)), np.bincount(matchups).astype(float)
    is_own = (drawn >= _OWN_STRATUM) & (not (is_declared and _is_one_rate(drawn, sizes))) | (
        drawn == sizes
    )
    is_own |= bool(evidence.baselines)
    strata = numbered(np.where(is_own[matchups], matchups, -1))
    return (np.bincount(strata) / np.maximum(sum_by(strata, audited.astype(float)), 1))[strata]


def _valid_draws(
    store: Store, evidence: PairData, filters: Filters
) -> tuple[arrays.Records, Mask, Floats]:
    """For each pair: when it was first validly drawn, and whether it was drawn at all. For each match-up: how many
    of its pairs could be drawn."""
    table, records = arrays.draws(store)
    rows, found = find_rows(evidence.pair_ids, table["pair_id"])
    design, codes, frames = (
        evidence.design,
        table["draw"][found],
        SamplingFrame(store, evidence.judge, filters),
    )
    kinds = np.unique(
        codes * len(design) + design.matchups[rows], return_index=True, return_inverse=True
    )
    names = [
        sorted((evidence.models[design.a[row]], evidence.models[design.b[row]]))
        for row in rows[kinds[1]]
    ]
    covers = [
        frames.covers(records[code], (a, b))
        for code, (a, b) in zip(codes[kinds[1]], names, strict=True)
    ]
    valid = np.array(covers, dtype=bool)[kinds[2]]
    times = np.array([draw.drawn_at for draw in records], dtype="S27")[codes[valid]]
    drawn_at, latest_first = np.full(len(design), _NEVER, dtype="S27"), np.argsort(times)[::-1]
    drawn_at[rows[valid][latest_first]] = times[latest_first]
    reach = np.zeros(len(np.bincount(design.matchups)))
    populations = np.array([draw.population or np.inf for draw in records])
    np.maximum.at(reach, design.matchups[rows[valid]], populations[codes[valid]])
    return drawn_at, np.bincount(rows, minlength=len(design)) > 0, reach


def read_audit_sample(store: Store, evidence: PairData, filters: Filters) -> AuditSample:
    votes, count = evidence.votes, len(evidence.scores)
    drawn_at, has_draw, reach = _valid_draws(store, evidence, filters)
    drawn, skipped = drawn_at != _NEVER, np.isin(evidence.pair_ids, audit.skipped_pairs(store))

    # A vote that the draw asked for is the better witness: one that was there before may have been hand-picked.
    asked = drawn[votes.rows] & votes.from_audit
    earlier = drawn[votes.rows] & (votes.moments <= drawn_at[votes.rows])
    eligible = np.flatnonzero(
        asked | (earlier & (sum_by(votes.rows, asked.astype(float), count) == 0)[votes.rows])
    )
    # Second thoughts come only where the judge disagreed, so each reviewer's first vote is the one that counts.
    keys = votes.rows[eligible] * len(votes.reviewer_names) + votes.reviewers[eligible]
    used = np.zeros(len(votes.rows), dtype=bool)
    used[eligible[np.unique(keys, return_index=True)[1]]] = True
    scores = mean_by(votes.rows[used], votes.scores[used], count)
    is_open = drawn & np.isnan(scores)
    return AuditSample(
        used,
        scores,
        _weights(evidence, ~np.isnan(scores), is_declared=bool(np.isinf(reach[reach > 0]).all())),
        skipped=int((is_open & skipped).sum()),
        waiting=int((is_open & ~skipped).sum()),
        narrower=int((has_draw & ~drawn & ~np.isnan(evidence.mean_votes())).sum()),
        unreached=int(
            np.maximum(np.bincount(evidence.design.matchups) - reach, 0)[reach > 0].sum()
        ),
    )
