"""Putting a comparison together."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Literal

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change, with_runs
from rejudge.db.ids import pair_name
from rejudge.db.queries import criteria
from rejudge.db.queries.answers import CurrentAnswer, chosen_runs
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import OVERALL_GRADE, Filters
from rejudge.engine.data.indexing import is_named
from rejudge.engine.data.judging_gaps import count_unjudged, unjudged_notes
from rejudge.engine.estimation.context import AnalysisContext, AnalysisOptions, find_context
from rejudge.engine.results.comparison.by_grades import assess_by_grades
from rejudge.engine.results.comparison.costs import compare_costs
from rejudge.engine.results.comparison.fields import (
    CategoryLead,
    CriterionDecision,
    LostPrompt,
    Tally,
)
from rejudge.engine.results.comparison.indirect import estimate_indirectly
from rejudge.engine.results.comparison.judge import (
    MAX_UNJUDGED_SHARE,
    JudgeAssessment,
    PromptLead,
    assess_by_judge,
    count_as_losses,
    decision_from,
    find_judging_gap,
)
from rejudge.engine.results.comparison.people import assess_by_people, contradicts
from rejudge.engine.results.comparison.result import Comparison
from rejudge.engine.results.comparison.slices import mean_lead, slice_leads, with_losses
from rejudge.engine.results.comparison.summary import Summary
from rejudge.engine.results.comparison.tags import compare_tags
from rejudge.engine.results.provenance import comparison_provenance
from rejudge.engine.sampling.head_to_head import (
    DirectVotes,
    SharedAnswers,
    check_margin,
    check_models,
    find_runs,
)
from rejudge.engine.sampling.paired_singles import PairedSingles
from rejudge.engine.selection.names import choose_judge, exclusion_notes
from rejudge.engine.selection.slices import Slicer, one_sided_notes
from rejudge.engine.support.text import pluralize
from rejudge.engine.version import __version__

_MAX_LOST = 10


def build_comparison(
    store: Store, names: tuple[str, str], options: AnalysisOptions, margin: float | None = None
) -> Comparison:
    """Compare two runs on one criterion, and with the overall one on every other too."""
    runs = check_models(store, *names)
    scale = criteria.scale_of(store, options.filters.criterion)
    with with_runs(store, chosen_runs(runs) if scale.arity == 2 else {}):
        return _compare_on_each(store, names, options, check_margin(margin, scale))


def _compare_on_each(
    store: Store, names: tuple[str, str], options: AnalysisOptions, margin: float
) -> Comparison:
    comparison = _compare(store, names, options, margin)
    if options.filters.criterion:
        return comparison
    decisions = []
    for criterion in sorted(set(criteria.in_use(store)) - {OVERALL_GRADE}):
        filters = replace(options.filters, criterion=criterion)
        # A judge or a baseline that was named may be in none of this criterion's verdicts.
        own = replace(options, filters=filters, judge=None, baseline=None, length_control="auto")
        scale = criteria.scale_of(store, criterion)
        other = _compare(store, names, own, margin * scale.point)
        findings = (other.decision, other.decided_by, other.head_to_head, other.judge_lead)
        decisions.append(CriterionDecision(criterion, *findings, scale))
    return replace(comparison, criteria=tuple(decisions))


def _compare(
    store: Store, names: tuple[str, str], options: AnalysisOptions, margin: float
) -> Comparison:
    """Compare two models, by people's votes and by the judge's verdicts."""
    a, b = names
    with store.reading():
        notes = exclusion_notes(store)
        scale = criteria.scale_of(store, options.filters.criterion)
        shared: SharedAnswers
        if scale.arity == 1:
            context = None
            judge, judge_notes = choose_judge(store, options.judge, options.filters.criterion)
            shared = PairedSingles(store, a, b, options.filters, judge)
            judged, gap = assess_by_grades(shared)
            notes += judge_notes + judged.notes
        else:
            context = find_context(store, options)
            judge = context.data.judge if context else None
            shared = SharedAnswers(store, a, b, options.filters, judge)
            judged = assess_by_judge(store, context, options, (shared.a, shared.b))
            gap = find_judging_gap(context.data if context else None, judged, shared)
        direct = DirectVotes(shared)
        in_pairs = (shared.a, shared.b)

        if context and judge:
            judged = count_as_losses(context.data, judged, shared)
            notes = _judge_notes(store, context, judged, in_pairs, options)
        if gap.is_large:
            # The audit is of the judge's pairs, so it says as little about the latest answers.
            judged = replace(judged, audit_lead=None, audit_lean=None)

        people = assess_by_people(direct, judged, margin)
        if (people.head_to_head or judged.lead) and not gap.missing:
            notes.extend(_unanswered_notes(in_pairs, shared.answers))
        if people.audit_lead and context:
            notes.extend(context.calibration.notes())

        indirect = None if people.head_to_head or judged.lead else estimate_indirectly(direct)
        leads = judged.prompt_leads or people.prompt_leads
        # Labels alone make no lead by the judge, and `slices` has theirs.
        by_prompt = with_losses(leads, judged, shared.missing_from_a)
        has_leads = judged.lead or scale.arity == 2
        by_category = _leads_by_category(store, by_prompt, judged) if has_leads else []
        slicer = Slicer(store, options.by)
        slices = slice_leads(slicer, direct, judged, context)
        notes.extend(one_sided_notes(store, options.filters, options.by))
        answered = {each.row.prompt_id for each in shared.answers}
        costs = tuple(compare_costs(store, find_runs(store, a, b), answered, notes))
        lost = _clearest_losses(store, leads)
        tags = compare_tags(direct, a, b)
        as_of = latest_change(store)
        provenance = comparison_provenance(store, context, direct, people.audit_lead)

    judge_decision = decision_from(judged.lead.estimates, margin) if judged.lead else "open"
    if judge_decision == "equivalent" and gap.is_large:
        # Identical answers tie at once, so unfinished judging is mostly ties.
        judge_decision = "open"
    leans = [lean for lean in (*people.leans, judged.audit_lean) if lean]
    is_contradicted = judged.lead is not None and any(
        contradicts(lean, judge_decision, judged.lead.raw.value, margin, scale.point)
        for lean in leans
    )
    decision = people.decision
    decided_by: Literal["people", "judge"] | None = None if decision == "open" else "people"
    if decision == "open" and judge_decision != "open" and not is_contradicted:
        decision, decided_by = judge_decision, "judge"
    forecast = people.forecast if people.prompts_left else None
    votes_needed = forecast.median if forecast else None
    sentence = Summary(
        a=a,
        b=b,
        margin=margin,
        filters=options.filters,
        scale=scale,
        people=people,
        judge_lead=judged.lead,
        indirect=indirect,
        audit_lean=None if judged.is_half_audited or scale.arity == 2 else judged.audit_lean,
        judge_decision=judge_decision,
        is_contradicted=is_contradicted,
        gap=gap,
        are_identical=bool(shared.pairs) and not shared.different_cases,
    )
    if {people.decision, judge_decision} == {"a", "b"}:
        notes.insert(
            0, "The judge prefers the other model. `rejudge agreement` shows what sways it."
        )

    named = replace(sentence, a=provenance.display_name(a), b=provenance.display_name(b))
    judge_tally = None
    if judged.lead and judged.lead.basis in ("direct", "grades"):
        judge_tally = _tally(shared, judged.prompt_leads, judged.lead.n, gap.missing)
    differences = judged.differences
    return Comparison(
        a=a,
        b=b,
        n=differences.n,
        win_rate=differences.raw,
        lc_win_rate=differences.length_controlled,
        calibrated_win_rate=differences.calibrated,
        calibrated_lc_win_rate=differences.calibrated_length_controlled,
        settled=decided_by == "people",
        votes_needed=0 if decided_by == "people" else votes_needed,
        summary=str(sentence),
        judge=judge,
        baseline=context.data.baseline_label if context else None,
        length_control=differences.length_method,
        style=options.style,
        calibration=options.calibration,
        filters=str(options.filters),
        as_of=as_of,
        version=__version__,
        notes=[*notes, *people.notes],
        decision=decision,
        decided_by=decided_by,
        margin=margin,
        head_to_head=people.head_to_head,
        judge_lead=judged.lead,
        indirect=indirect,
        votes_needed_range=(forecast.low, forecast.high) if forecast else None,
        n_unjudged=gap.unjudged,
        n_missing=gap.missing,
        by_category=tuple(by_category),
        by=slicer.column,
        slices=tuple(slices),
        costs=costs,
        tags=tuple(tags),
        lost=tuple(lost),
        people_tally=_tally(shared, people.prompt_leads, direct.voted_cases, lost=0),
        judge_tally=judge_tally,
        between_reviewers=provenance.head_to_head.between_reviewers,
        _findings=(sentence.finding(), named.finding()),
        _provenance=provenance,
        _next_steps=tuple(sentence.next_steps()),
        _gap=gap,
        _leans=tuple(people.leans if judged.is_half_audited else leans),
        _half_audit=judged.audit_lean if judged.is_half_audited else None,
        _scale=scale,
    )


def _tally(shared: SharedAnswers, leads: list[PromptLead], n: int, lost: int) -> Tally | None:
    """Count the `n` prompts or cases behind an estimate, of which A has not answered `lost`."""
    pairs = shared.pairs if n < len(leads) + lost else {}
    cases = {pair.prompt_id: shared.cases[pair_id] for pair_id, pair in pairs.items()}
    by_case = defaultdict(list)
    for each in leads:
        by_case[cases.get(each.prompt_id, each.prompt_id)].append(each.lead)
    means = [round(fmean(case), 9) for case in by_case.values()]
    if not means:
        return None
    return Tally(
        wins=sum(mean > 0 for mean in means),
        ties=means.count(0),
        losses=sum(mean < 0 for mean in means) + round(lost * len(means) / len(leads)),
    )


def _judge_notes(
    store: Store,
    context: AnalysisContext,
    judged: JudgeAssessment,
    names: tuple[str, str],
    options: AnalysisOptions,
) -> list[str]:
    data = context.data
    unjudged = count_unjudged(store, data, options.filters)
    notes = [*context.notes, *unjudged_notes(data, unjudged, names)]
    is_of_the_two = is_named(data.models, names)
    of_the_two = is_of_the_two[data.design.a] | is_of_the_two[data.design.b]
    failed = int((of_the_two & ~data.scored).sum())
    if failed:
        notes.append(f"The verdict failed on {pluralize(failed, 'pair')}, which are left out.")
    return [*notes, *judged.notes]


def _unanswered_notes(names: tuple[str, str], answers: list[CurrentAnswer]) -> Iterator[str]:
    """Say if A has answered so few of B's prompts that the rest cannot speak for them all."""
    a, b = names
    prompts_of_a = {answer.row.prompt_id for answer in answers if answer.row.model == a}
    prompts_of_b = {answer.row.prompt_id for answer in answers if answer.row.model == b}
    missing = len(prompts_of_b - prompts_of_a)
    if missing > MAX_UNJUDGED_SHARE * len(prompts_of_b):
        yield (
            f"{a} has no answer to {missing:,} of the {pluralize(len(prompts_of_b), 'prompt')} "
            f"that {b} has answered. This result says nothing about those."
        )


def _leads_by_category(
    store: Store, leads: dict[int, float], judged: JudgeAssessment
) -> list[CategoryLead]:
    """Average the leads in each category, the worst first."""
    rows = []
    for part in Slicer(store, by=None).split(leads, Filters()):
        lead = mean_lead([leads[prompt_id] for prompt_id in sorted(part.prompts)], judged)
        assert lead is not None
        rows.append(CategoryLead(part.label, len(part.prompts), lead))
    return sorted(rows, key=lambda row: row.lead.value) if len(rows) > 1 else []


def _clearest_losses(store: Store, leads: list[PromptLead]) -> list[LostPrompt]:
    """Return the prompts with the most negative leads."""
    losses = [lead for lead in leads if lead.reviewed_lead < 0]
    losses.sort(key=lambda lead: (lead.reviewed_lead, lead.lead, lead.pair_id))
    reader = RecordReader(store)
    lost = []
    for loss in losses[:_MAX_LOST]:
        prompt = reader.prompt(loss.prompt_id)
        instruction = prompt.turns[-1] if prompt.turns else None
        name = prompt.case_id or prompt.question_id
        images = tuple(step.image for step in prompt.trace if step.image)
        pair_id = pair_name(loss.pair_id)
        lost.append(
            LostPrompt(pair_id, instruction, prompt.category, loss.reviewed_lead, name, images)
        )
    return lost
