"""Mean grades, by model, turn and category.

A grade is a judge's verdict on one answer alone, as its criterion's scale writes it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import arrays, criteria
from rejudge.db.queries.arrays import GradedAnswer
from rejudge.db.queries.provenance import display_names
from rejudge.db.records import CATEGORY_COLUMN, Filters
from rejudge.db.scales import Scale
from rejudge.engine.reports.result import (
    Result,
    caption_for,
    estimate_columns,
    paper_caption,
    paper_tables,
    provenance_columns,
)
from rejudge.engine.reports.table import Cell, EstimateCell, Report, Table
from rejudge.engine.selection.names import choose_judge, exclusion_notes
from rejudge.engine.selection.slices import Slice, Slicer, one_sided_notes
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import mean_rate
from rejudge.engine.support.text import join_truncated, pluralize
from rejudge.engine.version import __version__

_NEARLY_ALL = 0.95


@dataclass(frozen=True, slots=True)
class GradeRow:
    """One model's mean grades. A mean is None where the model has no grade."""

    model: str
    """The model's name."""
    n: int
    """The number of its answers that have a grade."""
    n_failed: int
    """The number of its answers whose grading failed. They are not in `n`."""
    grade: Estimate | None
    """Its mean grade out of 10, with an interval that is clustered by conversation."""
    by_turn: dict[str, Estimate | None]
    """Its mean grade on each turn of the conversations, keyed by the turn's number."""
    by_category: dict[str, Estimate | None]
    """Its mean grade in each category."""
    slices: dict[str, Estimate | None]
    """Its mean grade for each value of the column `by`."""


@dataclass(frozen=True, slots=True)
class Grades(Result):
    """The models in order of their mean grade from one judge."""

    judge: str
    """The judge that gave the grades."""
    filters: str
    """The filters that were applied, in words. Empty if there were none."""
    as_of: str | None
    """When the data last changed. Give it to `--as-of` for the same table again."""
    version: str
    """The version of rejudge that made this result."""
    notes: list[str]
    """What a reader should know, such as failed grades and gaps in coverage."""
    rows: list[GradeRow]
    """A row for each model, the highest mean grade first. Those that lack many prompts are last."""
    by: str = CATEGORY_COLUMN
    """The column that each row's `slices` goes by."""
    _is_ranked: bool = field(default=True, repr=False, compare=False)
    """Whether all the means are on about the same prompts."""
    _display_names: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

    def report(self, *, brief: bool = False) -> Report:
        """Return each model's mean grade, and a table of the slices if there are several."""
        tables = [_grades_table(self)]
        if len(self.rows[0].slices) > 1:
            tables.append(_slice_table(self))
        return Report(tables, caption_for(self, methods={}), self.notes)

    def to_records(self) -> list[dict[str, Any]]:
        """Return a row for each model's mean grade, and for each of its turns and slices."""
        records: list[dict[str, Any]] = []
        provenance = provenance_columns(self)
        key = self.by if self.by == CATEGORY_COLUMN else "slice"
        for row in self.rows:
            overall: dict[str, object] = {
                "model": row.model,
                "turn": None,
                "category": None,
                key: None,
                **estimate_columns(row.grade),
                **provenance,
            }
            records.append(overall)
            for turn, grade in row.by_turn.items():
                records.append({**overall, "turn": turn, **estimate_columns(grade)})
            for label, grade in row.slices.items():
                records.append({**overall, key: label, **estimate_columns(grade)})
        return records

    def _latex(self) -> str:
        names = self._display_names
        rows = [replace(row, model=names.get(row.model, row.model)) for row in self.rows]
        report = replace(self, rows=rows).report()
        return paper_tables(report, paper_caption(self), f"grades {self.filters}")


def _grades_table(result: Grades) -> Table:
    turns = list(result.rows[0].by_turn)
    if len(turns) == 1:
        # A single turn would repeat the mean grade.
        turns = []
    rows: list[list[Cell]] = []
    for row in result.rows:
        grade = EstimateCell(row.grade, decimals=2)
        turn_grades = [EstimateCell(row.by_turn.get(turn), decimals=2) for turn in turns]
        rows.append([row.model, grade, *turn_grades, row.n, row.n_failed])
    turn_titles = [f"Turn {turn}" for turn in turns]
    header = ["Model", "Mean grade", *turn_titles, "Answers", "Failed"]
    bold = ("Mean grade",) if result._is_ranked else ()
    return Table("Grades", header, rows, droppable=("Failed", "Answers"), bold_highest=bold)


def _slice_table(result: Grades) -> Table:
    # Eight categories with intervals do not fit across a page, so they go down it.
    rows: list[list[Cell]] = []
    for label in result.rows[0].slices:
        for row in result.rows:
            rows.append([label, row.model, EstimateCell(row.slices[label], decimals=2)])
    return Table(f"By {result.by}", [result.by.capitalize(), "Model", "Mean grade"], rows)


def read_graded_answers(
    store: Store, judge: str, filters: Filters
) -> dict[str, list[GradedAnswer]]:
    """Read a judge's current grades, by model."""
    by_model = defaultdict(list)
    for answer in arrays.grades(store, judge, filters):
        by_model[answer.model].append(answer)
    return dict(by_model)


def build_grades(
    store: Store, judge: str | None, filters: Filters, by: str | None = None
) -> Grades:
    """Average each model's grades from one judge."""
    with store.reading():
        judge, notes = choose_judge(store, judge, filters.criterion)
        assert judge is not None, "the criterion was chosen among those with grades"
        scale = criteria.scales(store)[filters.criterion]
        answers_by_model = read_graded_answers(store, judge, filters)
        as_of = latest_change(store)
        notes += [*exclusion_notes(store), *one_sided_notes(store, filters, by)]
        prompts = {each.prompt_id for answers in answers_by_model.values() for each in answers}
        categories = Slicer(store, by=None).split(prompts, filters)
        slicer = Slicer(store, by)
    if not answers_by_model:
        raise RejudgeError(
            f"No answer that {judge} graded fits {filters or 'what is not excluded'}."
        )

    rows = _build_rows(answers_by_model, scale, categories, slicer.split(prompts, filters))
    partial = _graded_in_part(answers_by_model)
    notes += _coverage_notes(rows, partial)

    def place(row: GradeRow) -> tuple[float, float]:
        return -partial.get(row.model, inf), -row.grade.value if row.grade else inf

    return Grades(
        judge=judge,
        filters=str(filters),
        as_of=as_of,
        version=__version__,
        _display_names=display_names(store),
        notes=notes,
        rows=sorted(rows, key=place),
        by=slicer.column,
        _is_ranked=not partial,
    )


def _build_rows(
    answers_by_model: dict[str, list[GradedAnswer]],
    scale: Scale,
    categories: list[Slice],
    slices: list[Slice],
) -> list[GradeRow]:
    """Return a row for each model in order of name. All have the same turns and slices."""
    turns: set[int] = set()
    for answers in answers_by_model.values():
        turns.update(answer.turn for answer in answers)

    def means(answers: list[GradedAnswer], parts: list[Slice]) -> dict[str, Estimate | None]:
        return {
            part.label: _mean_grade(
                [one for one in answers if one.prompt_id in part.prompts], scale
            )
            for part in parts
        }

    rows = []
    for model, answers in sorted(answers_by_model.items()):
        by_turn = {}
        for turn in sorted(turns):
            in_turn = [answer for answer in answers if answer.turn == turn]
            by_turn[str(turn)] = _mean_grade(in_turn, scale)

        failed = sum(answer.value is None for answer in answers)
        row = GradeRow(
            model=model,
            n=len(answers) - failed,
            n_failed=failed,
            grade=_mean_grade(answers, scale),
            by_turn=by_turn,
            by_category=means(answers, categories),
            slices=means(answers, slices),
        )
        rows.append(row)
    return rows


def _mean_grade(answers: Sequence[GradedAnswer], scale: Scale) -> Estimate | None:
    """Return the mean of the grades that did not fail, with the interval of a rate."""
    graded = [answer for answer in answers if answer.value is not None]
    shares = np.array([answer.value for answer in graded], dtype=float)
    # The turns of one conversation move together, so the interval is clustered by conversation.
    _, clusters = np.unique([answer.case for answer in graded], return_inverse=True)
    rate = mean_rate(shares, clusters)
    if rate is None:
        return None
    return Estimate(
        *(scale.grade_of(percent / 100) for percent in (rate.value, rate.low, rate.high))
    )


def _graded_in_part(answers_by_model: dict[str, list[GradedAnswer]]) -> dict[str, int]:
    """Count the graded prompts of each model that has too few for its mean to be ranked."""
    prompts = {
        model: {(answer.case, answer.turn) for answer in answers if answer.value is not None}
        for model, answers in answers_by_model.items()
    }
    total = len(set().union(*prompts.values()))
    return {model: len(own) for model, own in prompts.items() if len(own) < _NEARLY_ALL * total}


def _coverage_notes(rows: list[GradeRow], partial: dict[str, int]) -> Iterator[str]:
    failed = sum(row.n_failed for row in rows)
    if failed:
        yield f"{pluralize(failed, 'grade')} failed: counted but not scored."

    if partial:
        counts = join_truncated([f"{model} has {count:,}" for model, count in partial.items()], 4)
        yield f"Listed last and not ranked, for want of grades on the others' prompts: {counts}."
