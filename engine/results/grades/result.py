"""Each model's grades: their fields, their sentence, their tables and their plot."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from rejudge.db.errors import OptionError
from rejudge.db.records import CATEGORY_COLUMN, OVERALL_GRADE, OVERALL_PASS, Filters
from rejudge.engine.reports.chart import Panel, PanelRow, Series
from rejudge.engine.reports.result import (
    Result,
    caption_for,
    estimate_columns,
    named_columns,
    page_title,
    paper_caption,
    paper_tables,
    provenance_columns,
    suggested_command,
)
from rejudge.engine.reports.standings import Standings
from rejudge.engine.reports.table import Cell, EstimateCell, Report, Table, cell_text, percent
from rejudge.engine.results.provenance import Provenance
from rejudge.engine.results.tags import TagCount, tag_key, tag_table
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.threshold import Side
from rejudge.engine.support.text import pluralize

Metric = Literal["grade", "calibrated", "reviewed"]

_CALIBRATED_KEY = "Calibrated: what people would say, going by the audit."
_REVIEWED_KEY = "Reviewed: by the judge, with labels in place of its grades."


@dataclass(frozen=True, slots=True)
class GradeRow:
    """One model's mean grades. On pass-fail, each is the percentage of answers that pass."""

    model: str
    """The model's name."""
    n: int
    """The number of its answers that have a grade."""
    n_failed: int
    """The number of its answers whose grading failed. They are not in `n`."""
    grade: Estimate | None
    """Its mean grade by the judge, with an interval that is clustered by conversation."""
    by_turn: dict[str, Estimate | None]
    """The same on each turn, keyed by the turn's number. With no judge, it is by the labels."""
    by_category: dict[str, Estimate | None]
    """The same in each category."""
    slices: dict[str, Estimate | None]
    """The same for each value of the column `by`."""
    calibrated_slices: dict[str, Estimate | None]
    """As `calibrated`, for each of those values, by the labels there alone."""
    calibrated: Estimate | None = None
    """What people would give all of its answers. None until ten cases have a random label."""
    n_audit: int = 0
    """The number of its answers with such a label."""
    reviewed: Estimate | None = None
    """Its mean grade with all labels in place of the judge's grades. None if it has no label."""
    n_votes: int = 0
    """The number of its answers that have any label."""
    n_unjudged: int = 0
    """The number of its answers that the judge has not been shown."""
    n_missing: int = 0
    """The number of prompts that only an earlier run answered. `--fail-under` takes them as 0."""
    decision: Side | None = None
    """With `--fail-under`: `at least`, `under`, or `open`."""
    decided_by: Literal["people", "judge"] | None = None
    """Who reached that decision."""


@dataclass(frozen=True, slots=True)
class Grades(Result):
    """The models in order of their mean grade on one criterion."""

    judge: str | None
    """The judge that gave the grades. None if there are only people's labels."""
    filters: str
    """The filters that were applied, in words. Empty if there were none."""
    as_of: str | None
    """When the data last changed. Give it to `--as-of` for the same table again."""
    version: str
    """The version of rejudge that made this result."""
    notes: list[str]
    """What a reader should know, such as failed grades and gaps in coverage."""
    rows: list[GradeRow]
    """A row for each model, the highest first. Those that lack many prompts are last."""
    by: str = CATEGORY_COLUMN
    """The column that each row's `slices` goes by."""
    summary: str = ""
    """The finding in a sentence."""
    criterion: str = OVERALL_GRADE
    """What the answers were graded on."""
    scale: str = "0-10"
    """`pass-fail`, or the range of the scores."""
    ranked_by: Metric = "grade"
    """`calibrated` if every model has that, else `grade`, or with no judge `reviewed`."""
    fail_under: float | None = None
    """The threshold that the rows' decisions are about, if one was given."""
    gate: list[str] = field(default_factory=list)
    """Why that threshold is met or not, in sentences."""
    tags: list[TagCount] = field(default_factory=list)
    """Each tag on each model's latest answers, the commonest first."""
    _filters: Filters = field(default_factory=Filters, repr=False, compare=False)
    _unranked: frozenset[str] = field(default=frozenset(), repr=False, compare=False)
    _provenance: Provenance = field(default_factory=Provenance, repr=False, compare=False)

    def fails(self) -> bool:
        """Say whether a build should fail: unless every model is shown to reach `fail_under`."""
        if self.fail_under is None:
            raise OptionError("fail_under", "Give it to `grades` first.")
        return any(row.decision != "at least" for row in self.rows)

    def report(self, *, brief: bool = False) -> Report:
        """Return the finding, each model's mean grade, and a table of any slices."""
        tables = [_grades_table(self)]
        if len(self.rows[0].slices) > 1:
            tables.append(_slice_table(self))
        if self.tags:
            tables.append(tag_table(self.tags))
        keys = {"Calibrated": _CALIBRATED_KEY, "Reviewed": _REVIEWED_KEY}
        return Report(
            tables=tables,
            caption=caption_for(self, methods={}),
            notes=self.notes,
            summary=self.summary,
            details=_next_steps(self),
            key=[text for title, text in keys.items() if title in tables[0].header]
            + tag_key(self.tags),
        )

    def to_records(self) -> list[dict[str, Any]]:
        """Return a row for each model's mean grade, and for each of its turns and slices."""
        key = self.by if self.by == CATEGORY_COLUMN else "slice"
        records: list[dict[str, Any]] = []
        for row in self.rows:
            of_whole = {
                **named_columns("calibrated", estimate_columns(row.calibrated)),
                "n_audit": row.n_audit,
                **named_columns("reviewed", estimate_columns(row.reviewed)),
                "n_votes": row.n_votes,
                "decision": row.decision,
                "decided_by": row.decided_by,
            }
            common = {
                "model": row.model,
                "turn": None,
                "category": None,
                key: None,
                **estimate_columns(row.grade),
                **provenance_columns(self),
                "criterion": self.criterion,
                **dict.fromkeys(of_whole),
            }
            records.append(common | of_whole)
            for turn, grade in row.by_turn.items():
                records.append({**common, "turn": turn, **estimate_columns(grade)})
            for label, grade in row.slices.items():
                people = named_columns("calibrated", estimate_columns(row.calibrated_slices[label]))
                records.append({**common, key: label, **estimate_columns(grade), **people})
        return records

    @property
    def _is_pass_fail(self) -> bool:
        return self.scale == "pass-fail"

    @property
    def _measure(self) -> str:
        return "pass rate" if self._is_pass_fail else "mean grade"

    @property
    def _title(self) -> str:
        return "Pass rate (%)" if self._is_pass_fail else "Mean grade"

    @property
    def _bar(self) -> str:
        return f"{self.fail_under:g}{'%' if self._is_pass_fail else ''}"

    def _cell(self, estimate: Estimate | None) -> EstimateCell:
        return EstimateCell(estimate, decimals=1 if self._is_pass_fail else 2)

    def _latex(self) -> str:
        named = self._with_display_names()
        judge = self._provenance.judge_name(self.judge)
        sentences = [f"The judge is {judge}." if judge else "The grades are people's."]
        if any(row.calibrated for row in self.rows):
            labels = pluralize(sum(row.n_audit for row in self.rows), "random answer")
            sentences.append(f"Calibrated estimates rest on people's labels for {labels}.")
        return paper_tables(
            named.report(), paper_caption(self, sentences), f"grades {self.filters}"
        )

    def _page(self) -> tuple[str, Report]:
        report = self._with_display_names().report()
        return page_title("Grades", self._provenance.question), replace(report, details=self.gate)

    def _panels(self) -> list[Panel]:
        people = "calibrated" if self.judge else self.ranked_by
        legend: dict[Series, str] = {"judge": self._title, "people": "Calibrated"}
        rows = [
            PanelRow.of(row.model, {"judge": row.grade, "people": getattr(row, people)})
            for row in self._with_display_names().rows
        ]
        label = f"{self._title}{_on_criterion(self)}"
        return [Panel(label, rows, even=self.fail_under, legend=legend if self.judge else {})]

    def _with_display_names(self) -> Self:
        name = self._provenance.display_name
        rows = [replace(row, model=name(row.model)) for row in self.rows]
        tags = [replace(each, model=name(each.model or "")) for each in self.tags]
        named = replace(self, rows=rows, tags=tags, _unranked=frozenset(map(name, self._unranked)))
        return replace(named, summary=summarize(named))


def summarize(result: Grades) -> str:
    """Give the estimate of a lone model, or of the highest and the lowest, and say whose it is."""

    def figure(row: GradeRow, metric: Metric = result.ranked_by) -> str:
        estimate = getattr(row, metric)
        return percent(estimate) if result._is_pass_fail else cell_text(result._cell(estimate))

    criterion = _on_criterion(result)
    measure = f"{result._measure}{criterion}"
    rows = _ranked_rows(result)
    if not rows:
        return f"No model has a {measure} yet."
    top, bottom = rows[0], rows[-1]
    source = {
        "grade": "the judge",
        "calibrated": pluralize(sum(row.n_audit for row in rows), "random label"),
        "reviewed": pluralize(sum(row.n_votes for row in rows), "label"),
    }[result.ranked_by]
    opening = f"By {source}"
    if result.ranked_by == "reviewed" and any(row.n_votes < row.n_unjudged for row in rows):
        # Labels that are no random sample say nothing of the other answers.
        opening = f"On the {source.replace('label', 'labelled answer')} alone"
    if top is bottom:
        sentence = f"{opening}, {top.model} has a {result._measure} of {figure(top)}{criterion}."
        if result.ranked_by == "calibrated" and top.grade:
            return f"{sentence} The judge alone says {figure(top, 'grade')}."
        return sentence
    if getattr(top, result.ranked_by).value == getattr(bottom, result.ranked_by).value:
        return f"{opening}, {len(rows):,} models have the same {measure}, {figure(top)}."
    return (
        f"{opening}, the {measure} runs from {figure(top)} for {top.model} "
        f"down to {figure(bottom)} for {bottom.model}."
    )


def _ranked_rows(result: Grades) -> list[GradeRow]:
    """Return the rows that can be set side by side, or else the one with the most grades."""
    rows = [row for row in result.rows if getattr(row, result.ranked_by)]
    return [row for row in rows if row.model not in result._unranked] or rows[:1]


def _on_criterion(result: Grades) -> str:
    return "" if result.criterion in (OVERALL_GRADE, OVERALL_PASS) else f" on {result.criterion}"


def _next_steps(result: Grades) -> list[str]:
    def command(*words: str) -> str:
        return f"`{suggested_command(*words, filters=result._filters)}`"

    models = [word for model in result._filters.models for word in ("--model", model)]
    if result.fail_under is not None:
        review = command("review", "--fail-under", f"{result.fail_under:g}", *models)
        is_open = any(r.decision != "at least" and r.decided_by != "people" for r in result.rows)
        return [f"For a decision by people: {review}"] if is_open else []
    steps = []
    if len(rows := _ranked_rows(result)) > 1:
        compare = command("compare", rows[0].model, rows[1].model)
        steps.append(f"To decide between the first two: {compare}")
    if result.ranked_by != "calibrated":
        steps.append(f"For people's estimate: {command('review', '--blind', *models)}")
    return steps


def grade_standings(result: Grades) -> Standings:
    """Return the judge's figure and the calibrated one, for the app."""
    table = _grades_table(result).without("Reviewed")
    drawn: dict[str, Series] = {result._title: "judge" if result.judge else "people"}
    if "Calibrated" in table.header:
        drawn["Calibrated"] = "people"
    return Standings(
        table=table,
        models=[row.model for row in result.rows],
        ranked_by="Calibrated" if result.ranked_by == "calibrated" else result._title,
        drawn=drawn,
        step=10 if result._is_pass_fail else 1,
    )


def _grades_table(result: Grades) -> Table:
    rows = result.rows
    titles: dict[Metric, str] = {
        "grade": result._title,
        "calibrated": "Calibrated",
        "reviewed": "Reviewed" if result.judge else result._title,
    }
    shown: list[Metric] = ["grade"] if result.judge else ["reviewed"]
    if any(row.calibrated for row in rows):
        shown.append("calibrated")
    # The audit's own labels say more as the calibrated estimate.
    if result.judge and any(row.n_votes > row.n_audit for row in rows):
        shown.append("reviewed")

    columns: dict[str, list[Cell]] = {"Model": [row.model for row in rows]}
    for metric in shown:
        columns[titles[metric]] = [result._cell(getattr(row, metric)) for row in rows]
    if result.fail_under is not None:
        columns[f"At least {result._bar}"] = [_decision_cell(row) for row in rows]
    turns = {f"Turn {turn}": turn for turn in rows[0].by_turn if len(rows[0].by_turn) > 1}
    for title, turn in turns.items():
        columns[title] = [result._cell(row.by_turn[turn]) for row in rows]
    if result.judge:
        columns["Answers"] = [row.n for row in rows]
        # On pass-fail, "Failed" would be read as the answers that did not pass.
        if any(row.n_failed for row in rows):
            title = "No grade" if result._is_pass_fail else "Failed"
            columns[title] = [row.n_failed for row in rows]
    if "reviewed" in shown:
        columns["Labels"] = [row.n_votes for row in rows]
    if any(row.n_audit for row in rows):
        columns["Audit"] = [row.n_audit for row in rows]

    droppable = ("No grade", "Failed", "Labels", "Answers", *turns, "Reviewed", "Audit")
    return Table(
        title="Grades",
        header=list(columns),
        rows=[list(cells) for cells in zip(*columns.values(), strict=True)],
        droppable=tuple(title for title in droppable if title in columns),
        bold_highest=() if result._unranked else (titles[result.ranked_by],),
    )


def _decision_cell(row: GradeRow) -> str:
    if row.decided_by is None:
        return "not shown"
    return f"{'yes' if row.decision == 'at least' else 'no'} ({row.decided_by})"


def _slice_table(result: Grades) -> Table:
    # Eight categories with intervals do not fit across a page, so they go down it.
    rows: list[list[Cell]] = []
    for label in result.rows[0].slices:
        for row in result.rows:
            figures = (row.slices[label], row.calibrated_slices[label])
            rows.append([label, row.model, *map(result._cell, figures)])
    header = [result.by.capitalize(), "Model", result._title]
    if any(any(row.calibrated_slices.values()) for row in result.rows):
        header.append("Calibrated")
    return Table(f"By {result.by}", header, [cells[: len(header)] for cells in rows])
