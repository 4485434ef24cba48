"""Whether a model's answers reach a threshold: by people, or by a judge they do not dispute."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from rejudge.db.scales import Scale
from rejudge.engine.results.comparison.people import contradicts
from rejudge.engine.sampling.grade_sample import ModelGrades, describe_threshold
from rejudge.engine.stats.arrays import Floats
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import mean_rate
from rejudge.engine.stats.sequential import Decision
from rejudge.engine.stats.threshold import Side
from rejudge.engine.support.text import pluralize

_MAX_EXPLAINED = 3


class Finding(NamedTuple):
    """Where one model stands against the threshold."""

    decision: Side
    decided_by: Literal["people", "judge"] | None
    words: str


def assess(answers: ModelGrades, threshold: float, scale: Scale) -> Finding:
    """Decide whether a model's mean is at least `threshold`, which is from 0 to 1."""
    model, bar = answers.model, describe_threshold(threshold, scale)
    lacking = _describe_lack(scale, answers.missing, "prompt", "that only an earlier run answered")
    side = answers.decide(threshold).side
    if side != "open":
        return Finding(side, "people", f"people find {model} {side} {bar}{lacking}")

    ungraded = int(np.isnan(answers.grades).sum())
    if ungraded == len(answers.grades):
        return Finding("open", None, f"{model} has no grades, and people have not decided")
    lacking += _describe_lack(scale, ungraded, "answer", "with no grade")

    rate = _bounds(answers, answers.grades)
    side = _side(rate, threshold)
    if side == "open":
        low = describe_threshold(np.floor(10 * rate.low) / 1000, scale)
        words = (
            f"{model} is not shown to be at least {bar}: by the judge, it may be as low as {low}"
        )
        return Finding("open", None, words + lacking)

    words = f"the judge finds {model} {side} {bar}"
    if _side(_bounds(answers, answers.reviewed), threshold) != side:
        return Finding("open", None, f"{words}, but not with people's labels in place of its own")
    # This is a comparison's rule for a contradicted judge, with the threshold as the other model.
    leans = [lean.plus(-100 * threshold) for lean in answers.leans()]
    claim: Decision = "a" if side == "at least" else "b"
    if any(contradicts(lean, claim, rate.value - 100 * threshold, margin=0) for lean in leans):
        return Finding("open", None, f"{words}, but people's labels so far contradict it")
    return Finding(side, "judge", words + lacking)


def explain(findings: list[Finding], bar: str) -> Iterator[str]:
    """Say why the gate passes or fails, in a few sentences however many models there are."""
    failing = [each for each in findings if each.decision != "at least"]
    failing.sort(key=lambda each: each.decision != "under")
    for finding in failing[:_MAX_EXPLAINED]:
        yield f"The gate fails: {finding.words}."
    if len(failing) > _MAX_EXPLAINED:
        yield f"In all, {len(failing):,} of {len(findings):,} models are not shown to reach {bar}."
    if not failing and len(findings) == 1:
        yield f"The gate passes: {findings[0].words}."
    elif not failing:
        by_people = sum(each.decided_by == "people" for each in findings)
        yield (
            f"The gate passes: all {len(findings):,} models are at least {bar}, "
            f"{by_people:,} by people's labels and {len(findings) - by_people:,} by the judge."
        )


def _bounds(answers: ModelGrades, values: Floats) -> Estimate:
    """Return the mean in percent. A missing answer is a 0, and a missing grade may be anything."""
    cases = np.append(answers.cases, np.arange(answers.missing))
    worst, best = (
        mean_rate(np.append(np.nan_to_num(values, nan=end), np.zeros(answers.missing)), cases)
        for end in (0, 1)
    )
    assert worst is not None
    assert best is not None
    return worst.covering(best)


def _side(rate: Estimate, threshold: float) -> Side:
    if rate.low >= 100 * threshold:
        return "at least"
    return "under" if rate.high < 100 * threshold else "open"


def _describe_lack(scale: Scale, count: int, noun: str, which: str) -> str:
    worst = "a fail" if scale.kind == "pass-fail" else scale.label(0)
    return f", with {pluralize(count, noun)} {which} taken as {worst}" if count else ""
