"""What people's votes say about two models, however often the result has been looked at."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from rejudge.db.queries import head_to_head
from rejudge.engine.results.comparison.judge import (
    JudgeAssessment,
    PromptLead,
    decision_from,
)
from rejudge.engine.sampling.audit_size import MIN_VOTES
from rejudge.engine.sampling.head_to_head import DirectVotes, HeadToHead
from rejudge.engine.sampling.sample import unused_draw_notes
from rejudge.engine.stats.forecast import Forecast, forecast_votes
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.sequential import Decision
from rejudge.engine.support.text import pluralize

_WIDEST_MARGIN = 0.49
_TELLING_WIDTH = 35
"""The points that an interval spans after about thirty votes."""

_MIN_VOTES_PER_REVIEWER = 10
_FALSE_NOTE_RATE = 0.01
"""The chance, at one look, of saying that reviewers differ when all have the same taste."""


@dataclass(frozen=True, slots=True)
class PeopleAssessment:
    """People's decision, or how far off it is."""

    decision: Decision
    head_to_head: HeadToHead | None
    audit_lead: Estimate | None
    """The calibrated lead, if the decision is up to the audit and not to direct votes."""
    shared_prompts: int
    """The number of conversations that both models have answered."""
    prompts_left: int
    """The number of those whose answers differ, and that have no drawn vote."""
    voted_in_view: int
    """The number of those that have votes nonetheless, cast with the verdict in view."""
    has_texts: bool
    """Whether any of them can be shown in the app."""
    forecast: Forecast | None
    """The further direct votes that a decision takes, if it is open."""
    prompt_leads: list[PromptLead]
    leans: list[Estimate]
    """A's lead by the direct votes so far, with intervals for one look."""
    notes: list[str]


class _Outcome(NamedTuple):
    decision: Decision
    audit_lead: Estimate | None


def assess_by_people(
    votes: DirectVotes, judged: JudgeAssessment, margin: float
) -> PeopleAssessment:
    """Return people's decision, with the votes behind it and a forecast of those to come."""
    shared = votes.shared
    decision, audit_lead = decide_by_people(votes, judged, margin)

    forecast = None
    if decision == "open" and shared.different_cases:
        judge_lead = judged.lead.raw.value if judged.lead else 0.0
        # Identical answers dilute both a lead and the margin.
        points = 100 * shared.spread * len(shared.different_cases) / shared.case_count
        forecast = forecast_votes(
            votes.as_they_stand, min(margin / points, _WIDEST_MARGIN), judge_lead / points
        )

    leads = {pair_id: shared.spread * (100 * score - 50) for pair_id, score in votes.scores.items()}
    return PeopleAssessment(
        decision=decision,
        head_to_head=votes.result(),
        audit_lead=audit_lead,
        shared_prompts=shared.case_count,
        prompts_left=votes.cases_left,
        voted_in_view=len(votes.cases_voted_in_view()),
        has_texts=any(pair.answers for pair in shared.pairs.values()),
        forecast=forecast,
        prompt_leads=[
            PromptLead(shared.pairs[pair_id].prompt_id, shared.answers_of(pair_id)[0], lead, lead)
            for pair_id, lead in leads.items()
        ],
        leans=votes.leans(),
        notes=[*_sample_notes(votes), *differing_reviewer_notes(votes)],
    )


def decide_by_people(votes: DirectVotes, judged: JudgeAssessment, margin: float) -> _Outcome:
    """Decide by the direct votes or, unless those speak against it, by the audit."""
    decision = votes.decide(margin)
    # Testing the same votes in two ways would raise the rate of false wins.
    repeats_direct_votes = judged.audit_is_direct and bool(votes.entries)
    if decision == "open" and judged.audit_lead and not repeats_direct_votes:
        audit_decision = decision_from([judged.audit_lead], margin)
        leans = votes.leans()
        lead = judged.audit_lead.value
        is_opposed = any(contradicts(lean, audit_decision, lead, margin) for lean in leans)
        leaders = {"a" if lean.value > 0 else "b" for lean in leans if lean.value}
        if not is_opposed and (votes.voted_cases < MIN_VOTES or leaders == {audit_decision}):
            return _Outcome(audit_decision, judged.audit_lead)
    return _Outcome(decision, None)


def contradicts(
    lean: Estimate, decision: Decision, lead: float, margin: float, point: float = 1
) -> bool:
    """Say whether people's votes so far speak against a decision that rests on another `lead`.

    They do if they point elsewhere, and are enough to rule that lead out or to be worth anything.
    `point` is that of the leads' scale.
    """
    agrees = {
        "a": lean.value > 0,
        "b": lean.value < 0,
        "equivalent": abs(lean.value) < margin,
        "open": True,
    }[decision]
    rules_it_out = not lean.low <= lead <= lean.high
    is_telling = decision != "equivalent" and lean.high - lean.low < _TELLING_WIDTH * point
    return not agrees and (rules_it_out or is_telling)


def _sample_notes(votes: DirectVotes) -> Iterator[str]:
    shared = votes.shared
    sample = votes.sample
    result = votes.result()
    yield from unused_draw_notes(
        sample, result.n_skipped if result else 0, "rejudge review --compare", shared.scale.noun
    )
    if result and (result.n_changed or votes.excluded):
        yield (
            f"Changed votes: {result.n_changed:,}. Prompts excluded after they were drawn: "
            f"{votes.excluded:,}. A decision must hold both before and after that."
        )
    voted = head_to_head.voted_pairs(shared.store, shared.matchup, shared.filters.criterion)
    unused = len(set(voted).intersection(shared.pairs).difference(votes.scores, votes.skipped))
    unused -= sample.waiting + sample.in_view + sample.outdated
    if unused > 0 and not shared.filters.reviewers:
        yield (
            f"Votes on {pluralize(unused, 'pair')} of these two decide nothing, because those "
            "were not drawn at random from all that they share now. Blind ones count as `rejudge "
            "review --compare` reaches them. If they were drawn at random elsewhere, import them "
            "with --sample random."
        )


def differing_reviewer_notes(votes: DirectVotes) -> Iterator[str]:
    """Give the two reviewers' win rates that differ most, if chance does not explain it.

    It names neither, since a comparison's notes go on pages and pull requests.
    """
    scores = _scores_by_reviewer(votes)
    reviewer_pairs = list(combinations(scores, 2))
    if not reviewer_pairs:
        return

    def standard_errors_apart(reviewers: tuple[str, str]) -> float:
        first, second = (scores[reviewer] for reviewer in reviewers)
        variance = max(float(np.var(first + second)), 1e-9)
        standard_error = np.sqrt(variance * (1 / len(first) + 1 / len(second)))
        return float(abs(fmean(first) - fmean(second)) / standard_error)

    furthest = max(reviewer_pairs, key=standard_errors_apart)
    threshold = NormalDist().inv_cdf(1 - _FALSE_NOTE_RATE / 2 / len(reviewer_pairs))
    if standard_errors_apart(furthest) > threshold:
        rates = [
            f"{100 * fmean(scores[name]):.0f}% of {len(scores[name]):,} votes by {who}"
            for name, who in zip(furthest, ("one", "another"), strict=True)
        ]
        yield (
            f"Reviewers differ: {votes.shared.a} won {' and '.join(rates)}. "
            "The result depends on who voted, and its interval does not allow for that."
        )


def _scores_by_reviewer(votes: DirectVotes) -> dict[str, list[float]]:
    """Return A's score in each conversation, for each reviewer who has voted on enough."""
    shares: defaultdict[str, defaultdict[object, list[float]]]
    shares = defaultdict(lambda: defaultdict(list))
    for vote in votes.cast:
        shares[vote.reviewer][votes.shared.cases[vote.pair_id]].append(votes.share_of_a(vote.value))
    return {
        reviewer: [fmean(unit_shares) for unit_shares in by_unit.values()]
        for reviewer, by_unit in sorted(shares.items())
        if len(by_unit) >= _MIN_VOTES_PER_REVIEWER
    }
