"""The leaderboard's table, with as many columns as fit.

Width goes first to the estimates, then to the models' names in full, then to other benchmarks,
then to the counts. What is left over goes to bars.
"""

from dataclasses import dataclass

from rich.text import Text

from rejudge.engine import Leaderboard, LeaderboardRow
from rejudge.engine.reports import (
    METRIC_TITLES,
    Axis,
    cell_text,
    estimate_cell,
    extra_columns,
    rank_cells,
    shown_metrics,
)
from rejudge.engine.support import one_line
from rejudge.tui.tables import GAP, align_column, column_width
from rejudge.tui.widgets.grid import FRAME_WIDTH, Column, Grid
from rejudge.tui.widgets.interval_bar import interval_bar, metric_colour, same_scale

_MIN_NAME_WIDTH = 16
_COUNTS_WIDTH = 16
_MIN_BAR_WIDTH = 8
_MAX_BAR_WIDTH = 40


@dataclass(slots=True)
class _FilledColumn:
    title: str
    cells: list[Text]
    metric: str = ""
    """The metric that it shows, if it shows one."""
    is_right_aligned: bool = True

    @property
    def width(self) -> int:
        return column_width(self.title, self.cells)


def _total_width(columns: list[_FilledColumn]) -> int:
    return sum(column.width + GAP for column in columns)


def _rank_column(board: Leaderboard) -> _FilledColumn:
    cells = []
    for row in board.rows:
        rank, _ = rank_cells(row, board.ranked_by)
        cells.append(Text(cell_text(rank), "dim"))
    return _FilledColumn("#", cells)


def _metric_columns(board: Leaderboard, room: int) -> list[_FilledColumn]:
    """Return the metrics that leave room for short names. The one that ranks always stays."""
    columns = []
    for metric in shown_metrics(board):
        title = METRIC_TITLES[metric]
        if metric == board.ranked_by:
            title += "▼"
        estimates = [estimate_cell(row, metric) for row in board.rows]
        columns.append(_FilledColumn(title, align_column(estimates, compact=True), metric=metric))

    while len(columns) > 1 and room - _total_width(columns) < _MIN_NAME_WIDTH:
        optional = [column for column in columns if column.metric != board.ranked_by]
        columns.remove(optional[-1])
    return columns


def _benchmark_columns(board: Leaderboard, room: int) -> list[_FilledColumn]:
    """Return the columns of published ranks and other benchmarks that fit."""
    columns = []
    for title, cells in extra_columns(board).items():
        column = _FilledColumn(one_line(title), align_column(cells, compact=True))
        if column.width + GAP <= room:
            columns.append(column)
            room -= column.width + GAP
    return columns


def _count_columns(board: Leaderboard) -> list[_FilledColumn]:
    return [
        _FilledColumn("Pairs", [Text(f"{row.n:,}") for row in board.rows]),
        _FilledColumn("Votes", [Text(f"{row.n_votes:,}") for row in board.rows]),
    ]


class LeaderboardTable(Grid):
    def __init__(self) -> None:
        super().__init__()
        self._metrics: list[str] = []

    def metric_at(self, column: int) -> str:
        """Return the metric that a column shows, or an empty string."""
        return self._metrics[column]

    def draw(self, board: Leaderboard, picked: str | None) -> None:
        """Show a leaderboard, with a tick beside the model that is picked for a comparison."""
        columns = self._fit_columns(board, picked)
        self._metrics = [column.metric for column in columns]
        headings = [
            Column(column.title, column.width, is_right_aligned=column.is_right_aligned)
            for column in columns
        ]
        self.show(headings, len(board.rows), lambda row: [column.cells[row] for column in columns])
        self.styles.max_height = self.header_rows + len(board.rows) + 1

    def _fit_columns(self, board: Leaderboard, picked: str | None) -> list[_FilledColumn]:
        rank_width = len(str(len(board.rows)))
        room = self.screen.size.width - FRAME_WIDTH - rank_width - GAP

        metrics = _metric_columns(board, room)
        room -= _total_width(metrics)

        cells = [self._name_cell(row, picked) for row in board.rows]
        names = _FilledColumn("Model", cells, is_right_aligned=False)
        name_width = min(names.width, room)
        for cell in names.cells:
            cell.truncate(name_width, overflow="ellipsis")
        room -= name_width

        benchmarks = _benchmark_columns(board, room)
        room -= _total_width(benchmarks)

        counts = []
        if room >= _COUNTS_WIDTH:
            counts = _count_columns(board)
            room -= _COUNTS_WIDTH

        self._add_bars(board, metrics, room)
        return [_rank_column(board), names, *metrics, *benchmarks, *counts]

    def _name_cell(self, row: LeaderboardRow, picked: str | None) -> Text:
        cell = Text()
        if row.model == picked:
            cell.append("✓ ", "bold")
        if row.flagged:
            cell.append("! ", f"bold {self.app.current_theme.error}")
        return cell.append(one_line(row.model))

    def _add_bars(self, board: Leaderboard, columns: list[_FilledColumn], room: int) -> None:
        """Draw bars in every metric's column, or else only in the one that ranks, or in none."""
        metrics = [column.metric for column in columns]
        bar_width = room // len(columns) - 1
        if bar_width < _MIN_BAR_WIDTH:
            columns = [column for column in columns if column.metric == board.ranked_by]
            bar_width = room - 1
        if bar_width < _MIN_BAR_WIDTH:
            return
        bar_width = min(bar_width, _MAX_BAR_WIDTH)

        for column in columns:
            axis = _shared_axis(board, same_scale(column.metric, metrics))
            colour = metric_colour(self.app.current_theme, column.metric)
            number_width = max(cell.cell_len for cell in column.cells)
            for cell, row in zip(column.cells, board.rows, strict=True):
                estimate = getattr(row, column.metric)
                cell.pad_left(number_width - cell.cell_len)
                cell.append(" ")
                cell.append(interval_bar(estimate, axis, width=bar_width, colour=colour))
            # Over the end of a bar, a heading would seem to belong to the next metric.
            column.is_right_aligned = False


def _shared_axis(board: Leaderboard, metrics: list[str]) -> Axis:
    """Return an axis that holds every model's interval for each of these metrics."""
    estimates = []
    for metric in metrics:
        estimates += [getattr(row, metric) for row in board.rows]
    return Axis.around(estimates)
