"""Tests of a win rate that stay valid however often one looks at them.

Each is a bet against a null mean m (an e-process; Waudby-Smith and Ramdas, 2024).
For scores y from 0 to 1, the bet that the mean is above m has

    wealth = the product over the votes of 1 + stake * (y - m)

Each stake is chosen from earlier votes only. If the mean is not above m, the chance that the
wealth ever reaches 20 is at most 1/20.
"""

from math import log
from typing import Literal, NamedTuple

import numpy as np

from rejudge.engine.stats.arrays import Floats, Mask
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import mean_rate

Decision = Literal["a", "b", "equivalent", "open"]

LOG_THRESHOLD = log(20)

EFFECTS = np.array([0.01, 0.04, 0.125])
"""Each part of the money is staked as would be best if the mean were this far from the null."""
LOG_SHARES = np.log([0.02, 0.13, 0.85])
"""Most is on a lead that a hundred votes can show. The rest finds small leads in long runs."""

MAX_LOSS = 0.9
"""No vote may cost more than this share of the wealth."""
_PRIOR_VOTES = 4
_PRIOR_VARIANCE = 0.18
"""The variance of votes between equals, of which a quarter or so are ties."""

_FAVOURITE_SHARE = 0.9
_CLEAR_LEAN = 2.0
"""The judge has a favourite if its mean lead is this many standard errors from zero."""
_BISECTIONS = 12


class Evidence(NamedTuple):
    """Randomly drawn votes between models A and B, in the order of drawing. Every shape is (n,)."""

    scores: Floats
    """The share that A won of each independent unit, with whatever was skipped as lost."""
    shares_on_a: Floats
    """After each vote, the share of the money that counts as having been on A."""
    skipped: Floats | float = 0.0
    """The share of each unit that was skipped. It counts as lost for B too."""
    is_identical: Mask | bool = False
    """Whether the unit's answers are identical. Such a tie shows equivalence, and hides a lead."""

    def mirrored(self) -> "Evidence":
        """Return the same evidence from B's side."""
        scores = 1 - self.scores - self.skipped
        return self._replace(scores=scores, shares_on_a=1 - self.shares_on_a)

    def where_different(self) -> "Evidence":
        """Return the evidence of the units whose answers are not identical."""
        kept = ~np.broadcast_to(self.is_identical, self.scores.shape)
        skipped = np.broadcast_to(self.skipped, self.scores.shape)
        return Evidence(self.scores[kept], self.shares_on_a[kept], skipped[kept])

    def without_skips(self) -> "Evidence":
        """Return the evidence as it would be if what was skipped were like the rest."""
        voted = 1 - np.broadcast_to(self.skipped, self.scores.shape)
        kept = voted > 0
        is_identical = np.broadcast_to(self.is_identical, kept.shape)[kept]
        return Evidence(self.scores[kept] / voted[kept], self.shares_on_a[kept], 0.0, is_identical)


def shares_on_a(voted_leads: Floats, other_leads: Floats) -> Floats:
    """Put most of the money on the judge's favourite, and return A's share after each vote.

    The favourite is read only from units that have no vote yet. It is then independent of the
    votes, so a wrong or biased judge costs votes and never validity.

    Args:
        voted_leads: The judge's lead for A on each voted unit, or 0 if it has none, shape (n,).
        other_leads: The same for the units that have no vote.
    """
    totals = other_leads.sum() + voted_leads.sum() - np.cumsum(voted_leads)
    squares = (other_leads**2).sum() + (voted_leads**2).sum() - np.cumsum(voted_leads**2)
    lean = totals / np.sqrt(np.maximum(squares, 1e-9))
    has_favourite = np.abs(lean) > _CLEAR_LEAN
    return np.asarray(0.5 + (_FAVOURITE_SHARE - 0.5) * np.sign(lean) * has_favourite)


def running_variances(scores: Floats) -> Floats:
    """Estimate the variance of a score before any vote and after each, shape (n + 1,)."""
    counts = np.arange(len(scores) + 1) + _PRIOR_VOTES
    deviations = np.append(0, scores - 0.5)
    means = np.cumsum(deviations) / counts
    mean_squares = (np.cumsum(deviations**2) + _PRIOR_VOTES * _PRIOR_VARIANCE) / counts
    return np.asarray(mean_squares - means**2)


def stakes(variances: Floats, null: float) -> Floats:
    """Return each part's stake on a mean above `null`, shape (effects, len(variances))."""
    effects = EFFECTS[:, None]
    return np.asarray(np.minimum(effects / (variances + effects**2), MAX_LOSS / null))


def log_wealth_by_part(scores: Floats, null: float) -> Floats:
    """Return each part's log wealth before any vote and after each, shape (effects, n + 1)."""
    gains = np.log1p(stakes(running_variances(scores)[:-1], null) * (scores - null))
    return np.asarray(np.cumsum(np.column_stack([LOG_SHARES, gains]), axis=1))


def _log_wealth(scores: Floats, null: float) -> Floats:
    """Return the log wealth of the bet on a mean above `null` after each vote, shape (n,)."""
    return np.asarray(np.logaddexp.reduce(log_wealth_by_part(scores, null)[:, 1:], axis=0))


def ordinary_interval(scores: Floats) -> Estimate:
    """Return the mean of some units' scores in percent, with an interval for one look."""
    estimate = mean_rate(scores, np.arange(len(scores)))
    assert estimate is not None
    return estimate


def _is_above(scores: Floats, null: float, shares: Floats | float = 1.0) -> bool:
    """Return whether the votes have shown that the mean is above `null`.

    That holds from when the wealth reaches the threshold, so one more vote does not undo it. It
    lapses while the ordinary interval of all the votes holds `null`.
    """
    if not len(scores) or scores.mean() <= null:
        return False
    has_reached = (_log_wealth(scores, null) + np.log(shares) >= LOG_THRESHOLD).any()
    return bool(has_reached and ordinary_interval(scores).low > 100 * null)


def decide(evidence: Evidence, margin: float) -> Decision:
    """Say which model has won, or whether A's win rate is within `margin` of a half.

    A win has a two-sided error of 5%. Equivalence takes two one-sided tests, of 5% each.
    """
    for_a = evidence.where_different()
    for_b = for_a.mirrored()
    if _is_above(for_a.scores, 0.5, for_a.shares_on_a):
        return "a"
    if _is_above(for_b.scores, 0.5, for_b.shares_on_a):
        return "b"
    sides = (evidence, evidence.mirrored())
    if len(for_a.scores) and all(_is_above(side.scores, 0.5 - margin) for side in sides):
        return "equivalent"
    return "open"


def progress(evidence: Evidence, margin: float) -> float:
    """Return how far the nearest decision has come, from 0 to 1. It does not tell who leads."""
    different = evidence.where_different()
    if not len(different.scores):
        return 0.0
    sides = (evidence, evidence.mirrored())
    toward_win = max(
        _log_wealth(side.scores, 0.5)[-1] / (LOG_THRESHOLD - np.log(side.shares_on_a[-1]))
        for side in (different, different.mirrored())
    )
    toward_equivalence = min(
        _log_wealth(side.scores, 0.5 - margin)[-1] / LOG_THRESHOLD for side in sides
    )
    return float(np.clip(max(toward_win, toward_equivalence), 0, 1))


def win_rate(evidence: Evidence) -> Estimate:
    """Return A's mean score in percent, with the means that the bets have not ruled out.

    That interval holds at every look at once, and always holds the ordinary one. It excludes 50
    exactly when `decide` names a winner. Identical answers are left out, and skips only widen it.
    """
    evidence = evidence.where_different()
    voted = evidence.without_skips().scores
    mean = float(voted.mean()) if len(voted) else 0.5
    low = min(_lower_bound(evidence), mean)
    high = max(1 - _lower_bound(evidence.mirrored()), mean)
    return Estimate(100 * mean, 100 * low, 100 * high)


def _lower_bound(evidence: Evidence) -> float:
    if not len(evidence.scores):
        return 0.0
    ruled_out = 0.0
    allowed = 1.0
    for _ in range(_BISECTIONS):
        middle = (ruled_out + allowed) / 2
        if _is_above(evidence.scores, middle, evidence.shares_on_a):
            ruled_out = middle
        else:
            allowed = middle
    return min((ruled_out + allowed) / 2, ordinary_interval(evidence.scores).low / 100)


def always_valid_margin(variances: Floats, typical_effect: float, error: float = 0.05) -> Floats:
    """Return the half-width of an interval that holds at every look at a normal estimate.

    This is the normal mixture boundary: with r = typical_effect² / variance, it is

        sqrt(variance * (1 + 1 / r) * log((1 + r) / error²))

    For a two-sided error of 5% that is about three standard errors,
    and grows slowly as the estimate sharpens.
    """
    ratios = typical_effect**2 / np.maximum(variances, 1e-18)
    return np.asarray(np.sqrt(variances * (1 + 1 / ratios) * (np.log1p(ratios) - 2 * log(error))))
