"""The leaderboard: its fields, who leads it in words, and its tables and plot.

A lead is clear if the model's range of ranks is first place and no other.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from rejudge.db.records import Filters
from rejudge.engine.estimation.metrics import RANKING_DECIMALS
from rejudge.engine.estimation.slices import SliceRate
from rejudge.engine.reports.chart import Panel, PanelRow, Series
from rejudge.engine.reports.result import (
    Result,
    caption_for,
    named_columns,
    page_title,
    paper_caption,
    paper_tables,
    suggested_command,
)
from rejudge.engine.reports.standings import Standings
from rejudge.engine.reports.table import Cell, EstimateCell, Report, Table
from rejudge.engine.results.leaderboard.caveats import brief_notes, has_separate_groups
from rejudge.engine.results.leaderboard.row import (
    COUNT_TITLES,
    LeaderboardRow,
    benchmark_counts,
    estimate_cell,
    extra_columns,
    rank_range,
)
from rejudge.engine.results.metrics import (
    CALIBRATION_METHODS,
    METRICS,
    is_rating,
    length_method,
)
from rejudge.engine.results.provenance import Provenance
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.support import word_ranges
from rejudge.engine.support.text import join_truncated, pluralize

_COLUMN_MEANINGS = {
    **{metric.title: metric.explanation for metric in METRICS.values() if metric.explanation},
    "Audit": "the votes that were drawn at random",
    "Range": "the ranks that the data allow",
}
_AUDIT_KEY = "People: the win rate by the audit's votes in that slice alone, for one look."


@dataclass(frozen=True, slots=True)
class Leaderboard(Result):
    """The models in order of one metric, and how the metrics were made."""

    judge: str | None
    """The judge whose verdicts were used. None if the store has only votes."""
    baseline: str | None
    """The model that win rates are against, if any. Several are joined by commas."""
    length_control: str | None
    """The method behind `lc_win_rate`: `alpaca`, `pooled`, or None if there are too few pairs."""
    style: bool
    """Whether the length-controlled win rates also hold markdown equal."""
    calibration: str
    """The method behind the calibrated estimates: `pooled` or `ppi`."""
    ranked_by: str
    """The field of a row that the rows are sorted by, such as `lc_win_rate`."""
    pairs: int
    """The number of scored pairs behind the win rates. With no judge, of pairs with votes."""
    failed_pairs: int
    """The number of pairs that the win rates would use if their verdicts had not failed."""
    audited_pairs: int
    """The number of those pairs, scored or failed, that have an audit vote."""
    votes_needed: int
    """How many more audit votes it takes, at least, to rank by a calibrated metric."""
    filters: str
    """The filters that were applied, in words. Empty if there were none."""
    as_of: str | None
    """When the data last changed. Give it to `--as-of` for the same table again."""
    version: str
    """The version of rejudge that made this result."""
    notes: list[str]
    """What a reader should know: caveats, and the reasons for missing estimates."""
    rows: list[LeaderboardRow]
    """A row for each model, the best first."""
    by: str | None = None
    """The column that `slices` goes by, if `--by` named one."""
    slices: list[SliceRate] = field(default_factory=list)
    """Each model's win rate for each of its values."""
    _filters: Filters = field(default_factory=Filters, repr=False, compare=False)
    _provenance: Provenance = field(default_factory=Provenance, repr=False, compare=False)

    def report(self, *, brief: bool = False) -> Report:
        """Return who leads, and the table. With `brief`, only the main columns and the warnings."""
        report = _brief_report(self) if brief else _wide_report(self, shown_metrics(self))
        return self._with_slices(report)

    def _with_slices(self, report: Report) -> Report:
        if not self.slices:
            return report
        key = [*report.key, _AUDIT_KEY] if any(row.n_audit for row in self.slices) else report.key
        return replace(report, tables=[*report.tables, _slice_table(self)], key=key)

    def to_records(self) -> list[dict[str, Any]]:
        """Return every field of each model, followed by the fields of the leaderboard itself.

        An estimate takes three columns, and so does the rank. With `by`, the rows are the slices.
        """
        records: list[dict[str, Any]] = []
        board_columns = self.to_dict()
        for name in ("rows", "notes", "by", "slices"):
            del board_columns[name]
        if self.by:
            return [{"by": self.by, **_slice_record(row), **board_columns} for row in self.slices]
        benchmarks = list(benchmark_counts(self.rows))
        for row in self.rows:
            columns: dict[str, object] = {}
            for column, value in asdict(row).items():
                if column in METRICS:
                    columns |= named_columns(column, value or {})
                elif column == "benchmarks":
                    columns |= {f"benchmark: {name}": value.get(name) for name in benchmarks}
                elif column == "ranks":
                    columns |= named_columns("rank", value.get(self.ranked_by, {}))
                else:
                    columns[column] = value
            records.append(columns | board_columns)
        return records

    def _latex(self) -> str:
        named = self._with_display_names()
        caption = paper_caption(named, _paper_sentences(named))
        report = named.report()
        if self.ranked_by != "reviewed_win_rate":
            # It is neither the judge's opinion nor people's, so it has no place in a paper.
            report = replace(report, tables=[table.without("Reviewed") for table in report.tables])
        return paper_tables(report, caption, f"leaderboard {self.filters}")

    def _page(self) -> tuple[str, Report]:
        named = self._with_display_names()
        # What ranks comes first, and what must not be reported is left out.
        others = [metric for metric in shown_metrics(self) if metric != "reviewed_win_rate"]
        metrics = list(dict.fromkeys([*_main_metrics(self), *others]))
        report = named._with_slices(_wide_report(named, metrics))
        tables = [*report.tables, _rank_changes(named)]
        return page_title("Leaderboard", self._provenance.question), replace(report, tables=tables)

    def _panels(self) -> list[Panel]:
        return [_panel(self._with_display_names())]

    def _with_display_names(self) -> Self:
        facts = self._provenance
        rows = [replace(row, model=facts.display_name(row.model)) for row in self.rows]
        baseline = facts.baseline_name(self.baseline)
        slices = [replace(row, model=facts.display_name(row.model)) for row in self.slices]
        return replace(self, rows=rows, baseline=baseline, slices=slices)


def sort_by(board: Leaderboard, key: str) -> Leaderboard:
    """Return the board sorted by the metric named `key`, the highest first.

    Models without that metric come last. Ties go by the raw win rate, and then by name.
    """

    def highest_first(estimate: Estimate | None) -> float:
        return -round(estimate.value, RANKING_DECIMALS) if estimate else np.inf

    def sort_key(row: LeaderboardRow) -> tuple[float, float, str]:
        return highest_first(getattr(row, key)), highest_first(row.win_rate), row.model

    return replace(board, ranked_by=key, rows=sorted(board.rows, key=sort_key))


# Which metrics are shown


def is_calibrated(board: Leaderboard) -> bool:
    """Return whether any model has a calibrated win rate."""
    return _any_row_has(board, "calibrated_win_rate")


def _any_row_has(board: Leaderboard, name: str) -> bool:
    return any(getattr(row, name) for row in board.rows)


def shown_metrics(board: Leaderboard) -> list[str]:
    """Return the metrics that are worth a column on this leaderboard, in order."""
    redundant = set()
    if not _any_row_has(board, "n_votes"):
        redundant.add("reviewed_win_rate")
    if board.baseline:
        redundant.update(filter(is_rating, METRICS))
    redundant.discard(board.ranked_by)
    available = [metric for metric in METRICS if _any_row_has(board, metric)]
    return [metric for metric in available if metric not in redundant]


def _main_metrics(board: Leaderboard) -> list[str]:
    """Return the metric that ranks the models, and then the raw and length-controlled win rates."""
    raw = "win_rate" if board.judge else "reviewed_win_rate"
    others = [metric for metric in (raw, "lc_win_rate") if _any_row_has(board, metric)]
    return list(dict.fromkeys([board.ranked_by, *others]))


def _metrics_while_reviewing(board: Leaderboard) -> list[str]:
    """Return the main metrics and, until the checks can calibrate, the one that overrides move."""
    is_under_way = board.votes_needed and _any_row_has(board, "n_votes")
    reviewed = ["reviewed_win_rate"] if is_under_way else []
    return list(dict.fromkeys([*_main_metrics(board), *reviewed]))


def _plotted_metrics(board: Leaderboard) -> list[str]:
    """Return the metrics to draw on the scale of the one that ranks, the judge's own first."""
    wanted: tuple[str, ...] = ("win_rate", "lc_win_rate", "calibrated_win_rate")
    if is_rating(board.ranked_by):
        wanted = ("rating", "calibrated_rating")
    metrics = [metric for metric in wanted if _any_row_has(board, metric)]
    return list(dict.fromkeys([*metrics, board.ranked_by]))


def metric_title(board: Leaderboard, metric: str) -> str:
    """Return the title of a metric's column. With no judge, votes are all that there is."""
    if board.judge is None and metric == "reviewed_win_rate":
        return METRICS["win_rate"].title
    return METRICS[metric].title


# Words


def _leader_sentence(board: Leaderboard) -> str:
    """Say which model is first by the metric that ranks the board, and whether that is clear."""
    metric = board.ranked_by
    meaning = _metric_phrase(board, metric)
    ranked = _ranked_rows(board)
    if not ranked:
        return f"No model has a {meaning} yet."
    if has_separate_groups(board.notes):
        return "No model leads overall, because some groups of models never met."

    top = ranked[0]
    rank = top.ranks[metric]
    value = estimate_cell(top, metric).value + ("" if is_rating(metric) else "%")
    source = _source(board)
    if rank.value > 1:
        return (
            f"{source}, {top.model} has the highest {meaning} of those shown ({value}), "
            f"and could rank from {rank.low} to {rank.high} among all models."
        )
    if len(ranked) == 1 and rank.high == 1:
        return f"{source}, {top.model} has a {meaning} of {value}."
    if rank.high == 1:
        rivals = "every other model" if len(board.rows) > 2 else ranked[1].model
        if len(ranked) < len(board.rows):
            rivals = "every other model that has one"
        return f"{source}, {top.model} leads in {meaning} ({value}), clearly ahead of {rivals}."

    is_level = len(ranked) > 1 and ranked[1].ranks[metric].value == 1
    verb = "shares" if is_level else "has"
    return (
        f"{source}, {top.model} {verb} the highest {meaning} ({value}), "
        f"but no lead is clear: {_why_unclear(board, ranked)}."
    )


def _why_unclear(board: Leaderboard, ranked: list[LeaderboardRow]) -> str:
    """Say why the first of the ranked models has no clear lead."""
    metric = board.ranked_by
    raw_rank = ranked[0].ranks.get("win_rate")
    if metric == "lc_win_rate" and raw_rank and raw_rank.value > 1:
        return "it is first only after length control"
    contenders = [row.model for row in ranked[1:] if row.ranks[metric].low == 1]
    if contenders:
        return f"{join_truncated(contenders, 3)} could also be first"
    return f"it could rank as low as {ranked[0].ranks[metric].high}"


def _next_steps(board: Leaderboard) -> list[str]:
    """Say what would make the result surer, if anything would."""
    steps = []
    ranked = _ranked_rows(board)
    is_by_people = board.judge is None or board.ranked_by.startswith("calibrated")
    if len(ranked) > 1 and not has_separate_groups(board.notes):
        top, second = ranked[:2]
        rival = next((row for row in ranked[1:] if row.ranks[board.ranked_by].low == 1), second)
        command = suggested_command("compare", top.model, rival.model, filters=board._filters)
        if top.ranks[board.ranked_by].high > 1:
            which = "the first two" if rival is second else "those two"
            steps.append(f"To decide between {which}: `{command}`")
        elif is_by_people:
            steps.append(f"For the test behind that: `{command}`")
    if board.judge and board.votes_needed and not any(r.calibrated_win_rate for r in board.rows):
        votes = pluralize(board.votes_needed, "more audit vote")
        steps.append(f"Calibrated estimates need {votes}: `rejudge review --blind`")
    return steps


def _metric_phrase(board: Leaderboard, metric: str) -> str:
    """Return what a metric is called in a sentence. With no judge, votes are all that there is."""
    if board.judge is None and metric == "reviewed_win_rate":
        return "win rate"
    return METRICS[metric].phrase


def _ranked_rows(board: Leaderboard) -> list[LeaderboardRow]:
    return [row for row in board.rows if board.ranked_by in row.ranks]


def _source(board: Leaderboard) -> str:
    if board.judge is None:
        return "By the votes"
    if board.ranked_by.startswith("calibrated"):
        return "By the audit"
    if board.ranked_by == "reviewed_win_rate":
        return "With votes in place of their verdicts"
    return "By the judge"


def _caption(board: Leaderboard) -> str:
    """Return the line that says how a leaderboard was made."""
    length_control = length_method(board.length_control, style=board.style)
    methods = {"Length control (LC)": length_control}
    if is_calibrated(board):
        methods["Calibration"] = CALIBRATION_METHODS[board.calibration]
    return caption_for(board, methods)


def _paper_sentences(board: Leaderboard) -> list[str]:
    facts = board._provenance
    opponent = board.baseline or "each model's own opponents"
    rater = facts.judge_name(board.judge) or pluralize(facts.votes.reviewers, "reviewer")
    sentences = [
        f"Win rates (%) against {opponent} on {facts.describe_prompts()}, "
        f"as judged by {rater}, in order of {_metric_phrase(board, board.ranked_by)}."
    ]
    if board.length_control:
        sentences.append(f"LC holds {'length and markdown' if board.style else 'length'} equal.")
    if is_calibrated(board):
        pairs = pluralize(board.audited_pairs, "random pair")
        sentences.append(f"Calibrated estimates correct the judge by people's votes on {pairs}.")
    if any(row.flagged for row in board.rows):
        sentences.append("(!) marks a model on which people and the judge disagree.")
    sentences.append("Bold marks the highest estimate, whether or not its lead is significant.")
    return sentences


# Tables and the plot


def _brief_report(board: Leaderboard) -> Report:
    """Return who leads, the estimate to report beside the judge's own, and only the warnings."""
    table = _table(board, _model_columns(board, _metrics_while_reviewing(board)))
    return Report(
        tables=[table],
        caption=caption_for(board, methods={}),
        notes=brief_notes(board.notes),
        summary=_leader_sentence(board),
        details=_next_steps(board),
        key=[_column_key(board, table)],
    )


def _wide_report(board: Leaderboard, metrics: list[str]) -> Report:
    """Return a leaderboard with every note, and every column that would not be empty."""
    table = _table(board, _model_columns(board, metrics) | _other_columns(board))
    return Report(
        tables=[table],
        caption=_caption(board),
        notes=board.notes,
        summary=_leader_sentence(board),
        key=[_column_key(board, table)],
    )


def leaderboard_standings(board: Leaderboard) -> Standings:
    """Return the main estimates, the counts and the benchmarks, for the app."""
    plotted = _plotted_metrics(board)
    metrics = [board.ranked_by, *plotted, *_metrics_while_reviewing(board)]
    return Standings(
        table=_table(board, _model_columns(board, metrics) | _other_columns(board)),
        models=[row.model for row in board.rows],
        ranked_by=metric_title(board, board.ranked_by),
        drawn={metric_title(board, metric): _series(board, metric) for metric in plotted},
        step=50 if is_rating(board.ranked_by) else 10,
    )


def _other_columns(board: Leaderboard) -> dict[str, list[Cell]]:
    columns: dict[str, list[Cell]] = {}
    for count, title in COUNT_TITLES.items():
        if _any_row_has(board, count):
            columns[title] = [getattr(row, count) for row in board.rows]
    lengths = [row.avg_length for row in board.rows]
    if any(length is not None for length in lengths):
        columns["Length"] = [None if length is None else round(length) for length in lengths]
    return columns | extra_columns(board.rows)


def _slice_table(board: Leaderboard) -> Table:
    header = ["Value", "Model", "Pairs", "Win rate"]
    if any(row.n_audit for row in board.slices):
        header += ["People", "Audit"]
    rows: list[list[Cell]] = []
    for row in board.slices:
        cells: list[Cell] = [row.value, row.model, row.n, EstimateCell(row.win_rate)]
        rows.append([*cells, EstimateCell(row.audit_win_rate), row.n_audit][: len(header)])
    return Table(f"By {board.by}", header, rows, droppable=("Pairs",))


def _rank_changes(board: Leaderboard) -> Table:
    """Return the models whose rank by the judge's raw verdicts is not the one that they have."""
    metrics = ("rating" if is_rating(board.ranked_by) else "win_rate", board.ranked_by)
    rows: list[list[Cell]] = []
    for row in board.rows:
        ranks = [row.ranks[metric].value for metric in metrics if metric in row.ranks]
        if len(set(ranks)) == 2:
            rows.append([row.model, *ranks])
    header = ["Model", *(f"By {METRICS[metric].phrase}" for metric in metrics)]
    return Table("Rank changes", header, rows)


def _slice_record(row: SliceRate) -> dict[str, object]:
    columns = asdict(row)
    for name in ("win_rate", "audit_win_rate"):
        columns |= named_columns(name, columns[name] or {})
    return columns


def _model_columns(board: Leaderboard, metrics: list[str]) -> dict[str, list[Cell]]:
    ranks = [row.ranks.get(board.ranked_by) for row in board.rows]
    columns: dict[str, list[Cell]] = {
        "#": [rank.value if rank else None for rank in ranks],
        "Range": [rank_range(rank) if rank else None for rank in ranks],
        "Model": [_label(row) for row in board.rows],
    }
    for metric in metrics:
        columns[metric_title(board, metric)] = [estimate_cell(row, metric) for row in board.rows]
    return columns


def _label(row: LeaderboardRow) -> str:
    return f"{row.model} (!)" if row.flagged else row.model


def _table(board: Leaderboard, columns: dict[str, list[Cell]]) -> Table:
    rows = [list(cells) for cells in zip(*columns.values(), strict=True)]
    metrics = tuple(metric.title for metric in METRICS.values())
    extras = list(extra_columns(board.rows))
    least_useful_first = [
        *reversed(extras[1:]),
        *("Length", "Votes", *(() if board.votes_needed else ["Reviewed"])),
        *("Calibrated LC", "Failed", "Audit", "Pairs"),
        *extras[:1],
        *("LC win rate", "Range", *metrics),
    ]
    optional = columns.keys() - {metric_title(board, board.ranked_by)}
    droppable = tuple(title for title in dict.fromkeys(least_useful_first) if title in optional)
    return Table("Leaderboard", list(columns), rows, droppable, bold_highest=metrics)


def _column_key(board: Leaderboard, table: Table) -> str:
    meanings = dict(_COLUMN_MEANINGS)
    if board.judge is None:
        meanings["Win rate"] = "by the votes"
    if board.style:
        meanings["LC win rate"] += " and markdown"
    opponent = board.baseline or "each model's own opponents"
    if opponent.endswith(word_ranges.SUFFIX):
        opponent += ", in each answer's own range of words, as in AdapAlpaca"
    sentences = [f"Win rates are % against {opponent}."]
    sentences += [f"{title}: {meanings[title]}." for title in table.header if title in meanings]
    if _any_row_has(board, "flagged"):
        sentences.append("(!): people and the judge disagree.")
    return " ".join(sentences)


def alpaca_rows(board: Leaderboard) -> Iterator[dict[str, object]]:
    """Yield the rows of AlpacaEval's `leaderboard.csv`."""
    for row in board.rows:
        if row.is_baseline:
            # In AlpacaEval, the baseline has tied with itself on every prompt.
            wins = 0
            ties = row.n_prompts
            total = row.n_prompts
        else:
            wins = row.n_wins
            ties = row.n_ties
            total = row.n
        yield {
            "": row.model,
            "win_rate": row.win_rate.value if row.win_rate else None,
            "standard_error": 0.0 if row.is_baseline else row.standard_error,
            "n_wins": wins,
            "n_wins_base": total - wins - ties,
            "n_draws": ties,
            "n_total": total,
            "discrete_win_rate": 100 * (wins + ties / 2) / total if total else None,
            "mode": "community",
            "avg_length": None if row.avg_length is None else int(row.avg_length),
            "length_controlled_winrate": row.lc_win_rate.value if row.lc_win_rate else None,
            "lc_standard_error": 0.0 if row.is_baseline else row.lc_standard_error,
            "judge": board.judge,
            "length_control": board.length_control,
            "as_of": board.as_of,
            "rejudge_version": board.version,
        }


def _series(board: Leaderboard, metric: str) -> Series:
    return METRICS[metric].series if board.judge else "people"


def _panel(board: Leaderboard) -> Panel:
    metrics = {_series(board, metric): metric for metric in _plotted_metrics(board)}
    rows = []
    for row in board.rows:
        points = {series: getattr(row, name) for series, name in metrics.items()}
        rows.append(PanelRow.of(_label(row), points))

    legend = {series: metric_title(board, metric) for series, metric in metrics.items()}
    if is_rating(board.ranked_by):
        return Panel("Bradley-Terry rating", rows, legend=legend)
    opponent = board.baseline or "own opponents"
    return Panel(f"Win rate against {opponent} (%)", rows, even=50, legend=legend)
