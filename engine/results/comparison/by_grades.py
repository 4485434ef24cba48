"""What a judge's grades for single answers say about two models: the paired difference."""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean

import numpy as np

from rejudge.db.queries import reviews
from rejudge.engine.results.comparison.judge import (
    JudgeAssessment,
    JudgeLead,
    JudgingGap,
    PromptLead,
    find_judging_gap,
)
from rejudge.engine.sampling.grade_sample import GradeSample
from rejudge.engine.sampling.model_answers import ModelAnswers
from rejudge.engine.sampling.paired_singles import PairedSingles
from rejudge.engine.stats.arrays import numbered
from rejudge.engine.stats.grades import corrected_rate
from rejudge.engine.stats.intervals import difference_of
from rejudge.engine.stats.rates import mean_rate
from rejudge.engine.support.text import pluralize


def assess_by_grades(shared: PairedSingles) -> tuple[JudgeAssessment, JudgingGap]:
    """Take A's grade less B's on each prompt, and count the prompts that lack either.

    Identical answers tie. Where A has no answer, it gets the lowest grade.
    """
    grades = shared.grades
    whole = 100 * shared.scale.point
    by_prompt = defaultdict(list)
    for pair_id, pair in shared.pairs.items():
        of_a, of_b = map(grades.get, shared.answers_of(pair_id))
        if pair_id in shared.identical:
            by_prompt[pair.prompt_id].append((pair_id, 0.0))
        elif of_a is not None and of_b is not None:
            by_prompt[pair.prompt_id].append((pair_id, of_a - of_b))

    prompts = {pair.prompt_id for pair in shared.pairs.values()}
    gap = replace(
        find_judging_gap(None, JudgeAssessment(), shared),
        prompts=len(prompts | shared.missing_from_a),
    )
    judged = _audit(shared)
    if not any(
        grades.get(side) is not None for key in shared.pairs for side in shared.answers_of(key)
    ):
        return judged, gap
    identical = {shared.pairs[pair_id].prompt_id for pair_id in shared.identical}
    gap = replace(gap, unjudged=len(prompts - by_prompt.keys()), identical=len(identical))
    if not by_prompt:
        return judged, gap

    reviewed = {key: grade for key, grade in grades.items() if grade is not None}
    reviewed |= reviews.mean_votes(shared.store, shared.filters.criterion)
    leads = []
    cases = []
    for prompt_id, scored in by_prompt.items():
        pair_id = scored[0][0]
        lead = whole * fmean(difference for _, difference in scored)
        answer_a, answer_b = shared.answers_of(pair_id)
        reviewed_lead = lead
        if len(scored) == 1 and pair_id not in shared.identical:
            reviewed_lead = whole * (reviewed[answer_a] - reviewed[answer_b])
        leads.append(PromptLead(prompt_id, answer_a, lead, reviewed_lead))
        cases.append(hash(shared.cases[pair_id]))
    points = [each.lead for each in leads]
    for each in shared.answers:
        if each.row.prompt_id in shared.missing_from_a:
            of_b = grades.get(shared.own_id(each.row))
            points.append(-whole if of_b is None else -whole * of_b)
            cases.append(each.row.prompt_id)

    rate = mean_rate(0.5 + np.array(points) / (2 * whole), numbered(np.array(cases)))
    assert rate is not None
    overall = JudgeLead("grades", len(set(cases)), shared.lead_of(rate), None)
    notes = []
    if gap.unjudged:
        notes.append(f"Left out, for want of a grade: {pluralize(gap.unjudged, 'prompt')}.")
    point = shared.scale.point
    return replace(judged, lead=overall, prompt_leads=leads, point=point, notes=notes), gap


def _audit(shared: PairedSingles) -> JudgeAssessment:
    """Return A's lead by each model's own audit. The judge stands in for one that has none."""
    rates = []
    audited = 0
    for model, answers in shared.singles():
        population = ModelAnswers(shared.store, shared.judge, shared.filters, runs={model: answers})
        grades = GradeSample(population).models.get(model)
        if grades is None:
            return JudgeAssessment()
        rate = corrected_rate(grades.labelled())
        audited += rate is not None
        is_graded = ~np.isnan(grades.grades)
        rates.append(rate or mean_rate(grades.grades[is_graded], numbered(grades.cases[is_graded])))
    of_a, of_b = rates
    if not (audited and of_a and of_b):
        return JudgeAssessment()
    lean = difference_of(of_a, of_b).times(shared.scale.point)
    return JudgeAssessment(audit_lean=lean, is_half_audited=audited == 1)
