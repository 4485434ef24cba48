"""A history's fields, its tables and its curve."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from rejudge.db.errors import RejudgeError
from rejudge.db.scales import Scale
from rejudge.engine.reports.chart import Panel, PanelRow
from rejudge.engine.reports.result import (
    Result,
    caption_for,
    estimate_columns,
    named_columns,
    page_title,
    paper_caption,
    paper_tables,
    provenance_columns,
)
from rejudge.engine.reports.table import Cell, EstimateCell, HasPairs, Report, Table
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.support.text import shorten

METRIC_NAMES = {"preference": "win rate", "pass-fail": "pass rate", "score": "mean grade"}

_FAILING_ROWS = 10
_PROMPT_WIDTH = 50


@dataclass(frozen=True, slots=True)
class HistoryRow(HasPairs):
    """One run. Its figures are win rates or pass rates in percent, or mean grades."""

    model: str
    """The model's name."""
    run: int
    """The run's number, from 1."""
    date: str
    """When its first answers came."""
    estimate: Estimate | None
    """By the run's own random labels if it has enough, and else `judged`."""
    basis: Literal["judge", "calibrated"] | None
    """Which of the two `estimate` is."""
    judged: Estimate | None
    """By the judge alone. It allows for any value if a tenth lack one, and is None if half do."""
    change: Estimate | None
    """The judge's figure less that of the first run in the trend, on the prompts of both."""
    n: int
    """The number of its prompts that have a score."""
    n_unjudged: int
    """The number of its prompts whose verdict is missing or failed."""
    _name: str = field(default="", repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class FailingCase:
    """A prompt on which the last run fails or loses, and the one before or the first did not."""

    pair_id: str
    """The answer, or the pair that has it. Votes override the verdict."""
    case_id: str | None
    """The prompt's case id or question id, if it has one."""
    instruction: str | None
    """The prompt's last turn, if its text is known."""
    since: str
    """The run from which it has failed every time."""


@dataclass(frozen=True, slots=True)
class History(Result):
    """A model's runs, or several checkpoints, by one judge and against one run of a baseline."""

    summary: str
    """The finding, in a sentence."""
    trend: Literal["worse", "better", "open"] | None
    """How the latest runs differ from earlier ones. None if that cannot be told."""
    judge: str | None
    """The one judge of every row."""
    baseline: str | None
    """The one run that every row is set against. None for single answers."""
    filters: str
    """The filters that were applied, in words. Empty if there were none."""
    as_of: str | None
    """When the data last changed. Give it to `--as-of` for the same result again."""
    version: str
    """The version of rejudge that made this result."""
    notes: list[str]
    """What a reader should know, such as the runs that the trend leaves out."""
    rows: list[HistoryRow]
    """A row for each run, oldest first or in the order given."""
    newly_failing: list[FailingCase]
    """The cases that have begun to fail, the most recent first."""
    _scale: Scale = field(repr=False, compare=False)
    _question: str | None = field(repr=False, compare=False)
    _display_names: dict[str, str] = field(repr=False, compare=False)

    def fails(self) -> bool:
        """Say whether the last run is clearly worse. Raise an error if that cannot be told."""
        if self.trend is None:
            raise RejudgeError(self.summary)
        return self.trend == "worse"

    def without_words(self) -> Self:
        """Return a copy that names the cases only by their ids, to be posted."""
        cases = [replace(case, instruction=None) for case in self.newly_failing]
        return replace(self, newly_failing=cases)

    def report(self, *, brief: bool = False) -> Report:
        """Return the finding, the curve, the runs, and the cases that newly fail."""
        tables = [self._runs_table(), *([self._failing_table()] if self.newly_failing else [])]
        caption = caption_for(self, {"Baseline": self.baseline})
        key = ["Change is the judge's, since the trend's first run, on the prompts of both."]
        return Report(tables, caption, self.notes, self.summary, key=key, curve=self._curve())

    def to_records(self) -> list[dict[str, Any]]:
        """Return a row for each run."""
        return [
            {
                **{name: getattr(row, name) for name in ("model", "run", "date", "basis")},
                **named_columns("estimate", estimate_columns(row.estimate)),
                **named_columns("judged", estimate_columns(row.judged)),
                **named_columns("change", estimate_columns(row.change)),
                "n": row.n,
                "n_unjudged": row.n_unjudged,
                "baseline": self.baseline,
                **provenance_columns(self),
            }
            for row in self.rows
        ]

    def _latex(self) -> str:
        report = replace(self._with_display_names(), newly_failing=[]).report()
        return paper_tables(report, paper_caption(self), f"history {self.rows[-1].model}")

    def _panels(self) -> list[Panel]:
        return [self._with_display_names()._curve()]

    def _page(self) -> tuple[str, Report]:
        return page_title("Over time", self._question), self._with_display_names().report()

    def _with_display_names(self) -> Self:
        """Return a copy with the runs under their display names, except in the summary."""
        names = self._display_names
        rows = [replace(row, _name=names.get(row._name, row._name)) for row in self.rows]
        return replace(self, rows=rows, baseline=names.get(self.baseline or "", self.baseline))

    def _curve(self) -> Panel:
        is_one_model = len({row.model for row in self.rows}) == 1
        points = [
            PanelRow.of(
                f"@{row.run}" if is_one_model else row._name,
                {"judge": row.judged, "people": _calibrated(row)},
            )
            for row in self.rows
        ]
        scale = self._scale
        return Panel(
            self._metric,
            points,
            even=50 if self.baseline else None,
            legend={"judge": "Judge", "people": "Calibrated by the run's own labels"},
            curve_range=(scale.low, scale.high) if scale.kind == "score" else (0, 100),
        )

    @property
    def _metric(self) -> str:
        against = f" against {self.baseline}" if self.baseline else ""
        return METRIC_NAMES[self._scale.kind].capitalize() + against

    def _runs_table(self) -> Table:
        header = ["Run", "Date", "Judge", "Calibrated", "Change", "Judged", "Unjudged"]
        rows: list[list[Cell]] = []
        for row in self.rows:
            figures = (row.judged, _calibrated(row), row.change)
            cells = [EstimateCell(figure, self._scale.decimals) for figure in figures]
            rows.append([row._name, row.date[:10], *cells, row.n, row.n_unjudged])
        table = Table(self._metric, header, rows, droppable=("Unjudged", "Judged", "Date"))
        return table if any(map(_calibrated, self.rows)) else table.without("Calibrated")

    def _failing_table(self) -> Table:
        rows: list[list[Cell]] = []
        for case in self.newly_failing[:_FAILING_ROWS]:
            words = shorten(case.instruction or "", _PROMPT_WIDTH)
            rows.append([words or case.case_id, case.pair_id, case.since])
        verb = "lose" if self.baseline else "fail"
        title = f"Cases that newly {verb}: the latest {len(rows)} of {len(self.newly_failing):,}"
        noun = self._scale.noun.capitalize()
        table = Table(title, ["Case", noun, "Since"], rows, droppable=(noun,))
        return table if any(row[0] for row in rows) else table.without("Case")


def _calibrated(row: HistoryRow) -> Estimate | None:
    return row.estimate if row.basis == "calibrated" else None
