"""How many more votes a sequential decision is likely to take.

It plays the bets of `sequential` forward on simulated futures. Each has a true win rate of its
own, drawn from what the votes so far allow, so the forecast is as uncertain as the lead is. The
seed is fixed, and the same votes always give the same forecast.
"""

from typing import Literal, NamedTuple

import numpy as np

from rejudge.engine.stats import sequential
from rejudge.engine.stats.arrays import Floats, distinct
from rejudge.engine.stats.sequential import LOG_THRESHOLD, Evidence

_FUTURES = 400
_LOOKS = distinct(np.geomspace(1, 100_000, 160).round().astype(np.int64))
_TYPICAL_LEAD = 0.12
"""Before any vote, the standard deviation of a win rate about what is expected of it."""
_TRUST_IN_JUDGE = 0.7
"""People's lead is expected to be this share of the judge's."""
_FEWEST_VOTES = 20
"""Before this many, a forecast is mostly those two assumptions."""
_ONE_SITTING = 200


class Forecast(NamedTuple):
    """The further votes by which a tenth, a half and nine tenths of the futures are decided."""

    low: int
    median: int
    high: int

    def outlook(self, voted: int, left: int) -> Literal["near", "out of reach"] | None:
        """Say what holds nine times in ten and is worth knowing, with `left` prompts to vote on."""
        if voted < _FEWEST_VOTES:
            return None
        if self.high <= min(left, _ONE_SITTING):
            return "near"
        return "out of reach" if self.low > left else None


def forecast_votes(evidence: Evidence, margin: float, judge_lead: float = 0.0) -> Forecast:
    """Forecast the votes until `sequential.decide` is no longer open.

    Args:
        evidence: The votes so far.
        margin: As in `decide`, but among the units whose answers differ.
        judge_lead: The judge's win rate for A less a half, if it has one.
    """
    evidence = evidence.where_different()
    voted = evidence.without_skips().scores
    variance = float(sequential.running_variances(voted)[-1])
    totals_of_a = _simulate_totals(voted, variance, _TRUST_IN_JUDGE * judge_lead)
    share_on_a = float(evidence.shares_on_a[-1]) if len(evidence.scores) else 0.5

    def passes(scores: Floats, totals: Floats, null: float, share: float) -> Floats:
        log_wealth = _future_log_wealth(scores, totals, null, variance)
        return np.logical_or.accumulate(log_wealth + np.log(share) >= LOG_THRESHOLD, axis=1)

    side_a = (evidence.scores, totals_of_a)
    side_b = (evidence.mirrored().scores, _LOOKS - totals_of_a)
    has_winner = np.logical_or(
        passes(*side_a, 0.5, share_on_a), passes(*side_b, 0.5, 1 - share_on_a)
    )
    is_equivalent = np.logical_and(
        passes(*side_a, 0.5 - margin, 1), passes(*side_b, 0.5 - margin, 1)
    )
    decided_share = (has_winner | is_equivalent).mean(axis=0)

    looks = np.searchsorted(decided_share, [0.1, 0.5, 0.9]).clip(max=len(_LOOKS) - 1)
    return Forecast(*(int(float(f"{votes:.2g}")) for votes in _LOOKS[looks]))


def _simulate_totals(scores: Floats, variance: float, expected_lead: float) -> Floats:
    """Return the sum of A's further scores at each look, shape (futures, looks)."""
    precision = len(scores) / variance + 1 / _TYPICAL_LEAD**2
    information = (scores - 0.5).sum() / variance + expected_lead / _TYPICAL_LEAD**2
    likely_rate = 0.5 + information / precision
    random = np.random.default_rng(0)
    rates = random.normal(likely_rate, precision**-0.5, (_FUTURES, 1)).clip(0, 1)
    votes = np.diff(_LOOKS, prepend=0)
    gains = random.normal(rates * votes, np.sqrt(variance * votes)).clip(0, votes)
    return np.asarray(np.cumsum(gains, axis=1))


def _future_log_wealth(scores: Floats, totals: Floats, null: float, variance: float) -> Floats:
    """Return the log wealth at each look, taking log(1 + x) as x - x²/2, shape (futures, looks)."""
    now = sequential.log_wealth_by_part(scores, null)[:, -1, None, None]
    stakes = sequential.stakes(np.array([variance]), null)[:, :, None]
    excess = totals - null * _LOOKS
    squares = variance * _LOOKS + excess**2 / _LOOKS
    by_part = now + stakes * excess - stakes**2 * squares / 2
    return np.asarray(np.logaddexp.reduce(by_part, axis=0))
