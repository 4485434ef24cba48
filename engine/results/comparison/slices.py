"""Where a lead comes from: the comparison on each value of one column."""

from dataclasses import dataclass

import numpy as np

from rejudge.engine.estimation.context import AnalysisContext
from rejudge.engine.estimation.slices import slice_rates
from rejudge.engine.results.comparison.judge import JudgeAssessment, PromptLead
from rejudge.engine.sampling.head_to_head import DirectVotes
from rejudge.engine.selection.slices import Slice, Slicer
from rejudge.engine.stats.intervals import Estimate, difference_of
from rejudge.engine.stats.sequential import ordinary_interval


@dataclass(frozen=True, slots=True)
class SliceLead:
    """The lead of `a` over `b`, in points or scores, on the prompts with one value in a column."""

    value: str
    """The value, a range of numbers, or `(none)`."""
    n: int
    """The number of its prompts that count."""
    judge_lead: Estimate | None
    """The raw lead by the judge, as in `judge_lead`."""
    n_votes: int
    """The number of its cases with a randomly drawn vote on the one answer beside the other."""
    people_lead: Estimate | None
    """The win rate of `a` by those votes, less 50, or its lead in labels. It is sequential."""
    audit_lead: Estimate | None
    """If the judge's lead is through a baseline, the same by the audit's votes, for one look."""


def mean_lead(leads: list[float], judged: JudgeAssessment) -> Estimate | None:
    """Average some prompts' leads, with an interval that stays within what is possible."""
    if not leads:
        return None
    limit = 100 * judged.point if is_through_baseline(judged) else 50
    rate = ordinary_interval((np.array(leads) / limit + 1) / 2)
    return rate.plus(-50).times(limit / 50)


def is_through_baseline(judged: JudgeAssessment) -> bool:
    return judged.lead is not None and judged.lead.basis in ("baseline", "grades")


def with_losses(
    leads: list[PromptLead], judged: JudgeAssessment, missing: set[int]
) -> dict[int, float]:
    """Return the lead on each prompt, with A's missing answers as losses."""
    # What a missing answer costs through a baseline depends on verdicts that it may not have.
    if not leads or (missing and is_through_baseline(judged)):
        return {}
    return {lead.prompt_id: lead.lead for lead in leads} | dict.fromkeys(missing, -50.0)


def slice_leads(
    slicer: Slicer, direct: DirectVotes, judged: JudgeAssessment, context: AnalysisContext | None
) -> list[SliceLead]:
    """Return the judge's lead and people's in each slice, the worst for A first."""
    shared = direct.shared
    leads = with_losses(judged.prompt_leads, judged, shared.missing_from_a)
    answered = {pair.prompt_id for pair in shared.pairs.values()}
    parts = slicer.split(leads.keys() | answered | shared.missing_from_a, shared.filters)
    if len(parts) < 2 and not slicer.is_asked_for:
        return []

    has_draws = bool(direct.entries or direct.sample.outdated)
    rows = []
    for part in parts:
        own = [leads[prompt_id] for prompt_id in sorted(part.prompts & leads.keys())]
        votes, rate = direct.within(part.prompts, part.filters) if has_draws else (0, None)
        audit_lead = None
        if own and context and is_through_baseline(judged):
            judged_part = Slice(part.label, part.prompts & leads.keys(), part.filters)
            audit_lead = _audit_lead(direct, context, judged_part)
        people = rate and shared.lead_of(rate)
        count = len(own or part.prompts)
        rows.append(SliceLead(part.label, count, mean_lead(own, judged), votes, people, audit_lead))

    def worst_first(row: SliceLead) -> float:
        lead = row.judge_lead or row.people_lead
        return lead.value if lead else np.inf

    has_leads = any(row.judge_lead or row.people_lead for row in rows)
    return sorted(rows, key=worst_first) if has_leads or slicer.is_asked_for else []


def _audit_lead(direct: DirectVotes, context: AnalysisContext, part: Slice) -> Estimate | None:
    """Return A's win rate against the baseline less B's, if both have audit votes in a slice."""
    shared = direct.shared
    drawn = context.calibration.sample.drawn
    if not (drawn.entries or drawn.outdated):
        return None
    rows = slice_rates(shared.store, context, part, [shared.a, shared.b])
    rates = [row.audit_win_rate for row in rows if row.audit_win_rate]
    return difference_of(*rates) if len(rates) == 2 else None
