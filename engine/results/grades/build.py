"""Putting each model's grades together."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from math import inf
from typing import NamedTuple

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import criteria, singles
from rejudge.db.queries.tags import all_tags
from rejudge.db.records import Filters
from rejudge.db.scales import Scale
from rejudge.engine.reports.result import suggested_command
from rejudge.engine.results.grades.gate import assess, explain
from rejudge.engine.results.grades.result import GradeRow, Grades, Metric, summarize
from rejudge.engine.results.provenance import grades_provenance
from rejudge.engine.results.tags import TagCount, count_tags, tag_rate
from rejudge.engine.sampling.grade_sample import (
    GradeSample,
    ModelGrades,
    check_threshold,
    describe_threshold,
    read_grade_sample,
)
from rejudge.engine.sampling.sample import unused_draw_notes
from rejudge.engine.selection.names import choose_judge, exclusion_notes
from rejudge.engine.selection.slices import Slicer, one_sided_notes
from rejudge.engine.stats.arrays import Floats, Ints, Mask, distinct
from rejudge.engine.stats.grades import Labelled, corrected_rate
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import mean_rate
from rejudge.engine.support.text import join_truncated, pluralize
from rejudge.engine.version import __version__

_NEARLY_ALL = 0.95

_Figure = Estimate | None


class _Parts(NamedTuple):
    """The ids of the prompts in each part, by its name."""

    turns: dict[str, Ints]
    categories: dict[str, Ints]
    slices: dict[str, Ints]


def build_grades(
    store: Store, judge: str | None, filters: Filters, by: str | None, fail_under: float | None
) -> Grades:
    """Average each model's grades, correct them by its labels, and hold them to any threshold."""
    with store.reading():
        scale = criteria.scale_of(store, filters.criterion)
        threshold = None if fail_under is None else check_threshold(fail_under, scale)
        judge, notes = choose_judge(store, judge, filters.criterion)
        sample = read_grade_sample(store, judge, filters)
        # A gate must not pass over a model that nobody has looked at.
        models = [
            each for each in sample.models.values() if _is_seen(each) or threshold is not None
        ]
        if not models:
            verb = f"{judge} graded" if judge else "has a label"
            scope = replace(filters, criterion="")
            raise RejudgeError(f"No answer that {verb} fits {scope or 'what is not excluded'}.")

        slicer = Slicer(store, by)
        parts = _divide(store, models, filters, slicer)
        rows = [_build_row(each, scale, judge, parts) for each in models]
        explanation = []
        if threshold is not None:
            findings = [assess(each, threshold, scale) for each in models]
            rows = [
                replace(row, decision=finding.decision, decided_by=finding.decided_by)
                for row, finding in zip(rows, findings, strict=True)
            ]
            explanation = list(explain(findings, describe_threshold(threshold, scale)))

        partial = _graded_in_part(models, judge)
        notes += [*exclusion_notes(store), *_coverage_notes(rows, partial, judge)]
        notes += [*_sample_notes(sample, filters), *one_sided_notes(store, filters, by)]
        if unseen := sorted(sample.models.keys() - {row.model for row in rows}):
            notes.append(
                f"Left out, with no grade on the latest answers: {join_truncated(unseen)}."
            )
        provenance = grades_provenance(store, judge, filters.criterion, models)
        tags = _count_tags(store, models, filters)
        as_of = latest_change(store)

    metric = _ranking_metric([row for row in rows if row.model not in partial] or rows, judge)

    def place(row: GradeRow) -> tuple[float, float]:
        estimate = getattr(row, metric)
        return -partial.get(row.model, inf), -estimate.value if estimate else inf

    result = Grades(
        judge=judge,
        filters=str(filters),
        as_of=as_of,
        version=__version__,
        notes=notes,
        rows=sorted(rows, key=place),
        by=slicer.column,
        criterion=filters.criterion,
        scale=scale.name,
        ranked_by=metric,
        fail_under=fail_under,
        gate=explanation,
        tags=tags,
        _filters=filters,
        _unranked=frozenset(partial),
        _provenance=provenance,
    )
    return replace(result, summary=summarize(result))


def _count_tags(store: Store, models: list[ModelGrades], filters: Filters) -> list[TagCount]:
    by_name = {each.model: each for each in models}
    tagged = all_tags(store, filters)
    latest = {item_id for each in models for item_id in each.item_ids.tolist()} if tagged else ()

    @cache
    def drawn(model: str) -> Labelled:
        return by_name[model].labelled()

    def rate_of(model: str, item_ids: set[int]) -> _Figure:
        answers = by_name[model]
        return tag_rate(drawn(model), answers.item_ids, item_ids) if answers.entries else None

    return count_tags((each for each in tagged if each.item_id in latest), rate_of)


def _is_seen(answers: ModelGrades) -> bool:
    return bool(answers.is_failed.any() or not np.isnan(answers.reviewed).all())


def _divide(store: Store, models: list[ModelGrades], filters: Filters, slicer: Slicer) -> _Parts:
    prompt_ids = distinct(np.concatenate([each.prompt_ids for each in models]))
    later_turns = singles.later_turns(store)
    turns = np.array([later_turns.get(prompt_id, 1) for prompt_id in prompt_ids.tolist()])

    def split(by: Slicer) -> dict[str, Ints]:
        slices = by.split(prompt_ids.tolist(), filters)
        return {each.label: np.fromiter(each.prompts, np.int64) for each in slices}

    slices = split(slicer)
    return _Parts(
        turns={str(turn): prompt_ids[turns == turn] for turn in distinct(turns)},
        categories=split(Slicer(store, by=None)) if slicer.is_asked_for else slices,
        slices=slices,
    )


def _build_row(answers: ModelGrades, scale: Scale, judge: str | None, parts: _Parts) -> GradeRow:
    labelled = answers.labelled() if answers.entries else None
    of_parts = answers.grades if judge else answers.labels
    everywhere = np.ones(len(answers.grades), dtype=bool)

    def mean(among: Mask, values: Floats = of_parts) -> _Figure:
        used = among & ~np.isnan(values)
        return on_scale(mean_rate(values[used], answers.cases[used]), scale)

    def calibrated(among: Mask) -> _Figure:
        return on_scale(corrected_rate(labelled.only(among)), scale) if labelled else None

    def for_each(prompts: dict[str, Ints], figure: Callable[[Mask], _Figure]) -> dict[str, _Figure]:
        return {name: figure(np.isin(answers.prompt_ids, ids)) for name, ids in prompts.items()}

    graded = int((~np.isnan(answers.grades)).sum())
    failed = int(answers.is_failed.sum())
    labels = int((~np.isnan(answers.labels)).sum())
    return GradeRow(
        model=answers.model,
        n=graded,
        n_failed=failed,
        grade=mean(everywhere, answers.grades),
        by_turn=for_each(parts.turns, mean),
        by_category=for_each(parts.categories, mean),
        slices=for_each(parts.slices, mean),
        calibrated_slices=for_each(parts.slices, calibrated),
        calibrated=calibrated(everywhere),
        n_audit=answers.n_labelled,
        reviewed=mean(everywhere, answers.reviewed) if labels else None,
        n_votes=labels,
        n_unjudged=len(answers.grades) - graded - failed,
        n_missing=answers.missing,
    )


def on_scale(rate: Estimate | None, scale: Scale) -> Estimate | None:
    """Turn a percentage into a score, if that is the scale."""
    if rate is None or scale.kind != "score":
        return rate
    return Estimate(*(scale.grade_of(end / 100) for end in (rate.value, rate.low, rate.high)))


def _ranking_metric(rows: list[GradeRow], judge: str | None) -> Metric:
    if all(row.calibrated for row in rows):
        return "calibrated"
    return "grade" if judge else "reviewed"


def _graded_in_part(models: list[ModelGrades], judge: str | None) -> dict[str, int]:
    """Count the graded prompts of each model that has too few for its mean to be ranked."""
    prompts = {
        each.model: distinct(each.prompt_ids[~np.isnan(each.grades)] if judge else each.prompt_ids)
        for each in models
    }
    total = len(distinct(np.concatenate(list(prompts.values()))))
    return {model: len(own) for model, own in prompts.items() if len(own) < _NEARLY_ALL * total}


def _coverage_notes(
    rows: list[GradeRow], partial: Mapping[str, int], judge: str | None
) -> Iterator[str]:
    def listed(counts: Mapping[str, int]) -> str:
        return join_truncated([f"{model} has {count:,}" for model, count in counts.items()], 4)

    if failed := sum(row.n_failed for row in rows):
        yield f"{pluralize(failed, 'grade')} failed: counted but not scored."
    if partial:
        yield (
            f"Listed last and not ranked, for want of grades on the others' prompts: "
            f"{listed(partial)}."
        )
    if judge and (unjudged := {row.model: row.n_unjudged for row in rows if row.n_unjudged}):
        yield f"Answers that {judge} has not graded yet: {listed(unjudged)}."
    if missing := {row.model: row.n_missing for row in rows if row.n_missing}:
        yield (
            f"Prompts that only an earlier run answered: {listed(missing)}. "
            "To keep a model's other answers, import with --update."
        )


def _sample_notes(sample: GradeSample, filters: Filters) -> Iterator[str]:
    skipped = sum(each.n_skipped for each in sample.models.values())
    command = suggested_command("review", "--blind", filters=filters)
    return unused_draw_notes(sample.drawn, skipped, command, "answer")
