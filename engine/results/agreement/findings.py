"""What must be said first about a judge: that it is no use, fails on a model, or has a habit.

Many models and habits are looked at, so each test is stricter by their number (Bonferroni).
"""

from collections.abc import Iterator, Mapping
from math import hypot
from statistics import NormalDist

from rejudge.engine.data.scores import is_decided
from rejudge.engine.reports.table import EstimateCell, cell_text
from rejudge.engine.results.agreement.biases import BIAS_TITLES, Biases
from rejudge.engine.results.agreement.headline import Cases
from rejudge.engine.stats.arrays import Mask
from rejudge.engine.stats.intervals import Estimate, Z
from rejudge.engine.support.text import pluralize

_MIN_VOTES = 20
"""Fewer votes show neither a habit, nor that a judge is guessing."""
_LEAST_USEFUL_KAPPA = 0.2
_LEAST_HABIT = 5
"""A habit of fewer points than this is not worth naming, however sure it is."""
_EVEN = Estimate(50, 50, 50)


def alarms(cases: Cases, by_model: Mapping[str, Mask]) -> Iterator[str]:
    """Say if the judge is guessing, and if it is wrong on most of a model, unlike on the rest."""
    kappa = cases.kappa() if len(cases.rows) >= _MIN_VOTES else None
    if kappa and kappa.value < _LEAST_USEFUL_KAPPA and not _picks_the_winners(cases):
        how = "is little better" if kappa.low > 0 else "has done no better"
        yield f"The judge {how} than chance: kappa is {cell_text(EstimateCell(kappa, 2))}."

    wrong = []
    for model, members in by_model.items():
        own = cases.matches(members)["agreement"]
        if own and _is_below(own, _EVEN, len(by_model)):
            rest = cases.matches(~members)["agreement"]
            if rest and _is_below(own, rest, len(by_model)):
                wrong.append((own.high, model))
    if wrong:
        others = f" and {pluralize(len(wrong) - 1, 'other model')}" if wrong[1:] else ""
        yield f"The judge is mostly wrong on {min(wrong)[1]}{others}."


def _picks_the_winners(cases: Cases) -> bool:
    """Say whether a judge of pairs beats chance where nobody ties, since many judges never do."""
    kappa = cases.kappa(is_decided(cases.verdicts) & is_decided(cases.votes))
    return bool(cases.data.scale.arity == 2 and kappa and kappa.low > _LEAST_USEFUL_KAPPA)


def worst_habit(judge: Biases, people: Biases) -> list[str]:
    """Name the judge's largest habit, if any is clear."""
    return [f"Its worst habit: {words}." for _, words in sorted(_habits(judge, people))[-1:]]


def _habits(judge: Biases, people: Biases) -> Iterator[tuple[float, str]]:
    """Yield each clear habit: about the percentage of verdicts that it changes, and its words."""

    def differ(first: Estimate, second: Estimate) -> bool:
        lower, higher = sorted([first, second], key=lambda rate: rate.value)
        is_large = higher.value - lower.value >= _LEAST_HABIT
        return is_large and _is_below(lower, higher, len(BIAS_TITLES))

    for trait, its, theirs in (
        ("the longer answer", judge.prefers_longer.rate, people.prefers_longer),
        ("the answer with a list", judge.prefers_lists.rate, people.prefers_lists),
    ):
        if its and theirs.rate and theirs.n >= _MIN_VOTES and differ(its, theirs.rate):
            shares = f"{its.value:.1f}% of the time, and people {theirs.rate.value:.1f}%"
            yield abs(its.value - theirs.rate.value), f"it picks {trait} {shares}"

    first = judge.prefers_first.rate
    if first and judge.prefers_first.n >= _MIN_VOTES and differ(first, _EVEN):
        side = "first" if first.value > 50 else "second"
        share = max(first.value, 100 - first.value)
        yield share - 50, f"it picks the answer shown {side} {share:.1f}% of the time"

    flips = judge.flips.rate
    tolerated = Estimate(_LEAST_HABIT, _LEAST_HABIT, _LEAST_HABIT)
    if flips and judge.flips.n >= _MIN_VOTES and _is_below(tolerated, flips, len(BIAS_TITLES)):
        # Of the two verdicts on such a pair, one is as it would have been anyway.
        words = f"swapping the answers changes its verdict on {flips.value:.1f}% of pairs"
        yield flips.value / 2, words


def _is_below(lower: Estimate, higher: Estimate, tests: int) -> bool:
    """Say whether Newcombe's interval for a gap, widened for so many tests, is above zero."""
    margin = hypot(higher.value - higher.low, lower.high - lower.value)
    return higher.value - lower.value > margin * NormalDist().inv_cdf(1 - 0.025 / tests) / Z
