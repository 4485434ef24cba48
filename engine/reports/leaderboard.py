"""A leaderboard as a table, and as rows for a spreadsheet.

A metric is named by its field in `LeaderboardRow`, such as "lc_win_rate".
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import NamedTuple

from rejudge.engine.analysis.comparison.result import Comparison
from rejudge.engine.analysis.leaderboard import Leaderboard, LeaderboardRow
from rejudge.engine.reports.table import (
    Cell,
    EstimateCell,
    Report,
    Table,
    caption_for,
    named_columns,
)

METRIC_TITLES = {
    "win_rate": "Win rate",
    "weighted_win_rate": "Weighted",
    "lc_win_rate": "LC win rate",
    "reviewed_win_rate": "Reviewed",
    "calibrated_win_rate": "Calibrated",
    "calibrated_lc_win_rate": "Calibrated LC",
    "rating": "Rating",
    "calibrated_rating": "Calibrated rating",
}
"""The title of each metric's column, in the order of the columns."""

METRIC_MEANINGS = {
    "win_rate": "win rate",
    "weighted_win_rate": "win rate weighted by the verdicts' strength",
    "lc_win_rate": "length-controlled win rate",
    "reviewed_win_rate": "reviewed win rate",
    "calibrated_win_rate": "calibrated win rate",
    "calibrated_lc_win_rate": "calibrated, length-controlled win rate",
    "rating": "Bradley-Terry rating",
    "calibrated_rating": "calibrated rating",
}
"""What each metric is called in a sentence."""

_COUNT_TITLES = {"n": "Pairs", "n_failed": "Failed", "n_votes": "Votes", "n_audit": "Audit"}

_RESERVED_TITLES = {
    "#",
    "Range",
    "Model",
    "Length",
    "Published #",
    *_COUNT_TITLES.values(),
    *METRIC_TITLES.values(),
}
"""An imported benchmark with one of these names must not pass for a column of our own."""


class RankCells(NamedTuple):
    """A model's rank by one metric. Both fields are None if it has no such metric."""

    rank: int | None
    range: str | None
    """The plausible ranks, as in "2–4"."""


def is_rating(metric: str) -> bool:
    """Return whether a metric is on the Elo scale. The others are percentages."""
    return metric.endswith("rating")


def is_calibrated(board: Leaderboard) -> bool:
    """Return whether any model has a calibrated win rate."""
    return _any_row_has(board, "calibrated_win_rate")


def _any_row_has(board: Leaderboard, field: str) -> bool:
    return any(getattr(row, field) for row in board.rows)


def shown_metrics(board: Leaderboard) -> list[str]:
    """Return the metrics that are worth a column on this leaderboard, in order."""
    redundant = set()
    if not _any_row_has(board, "n_votes"):
        redundant.add("reviewed_win_rate")
    if board.baseline:
        redundant.update(filter(is_rating, METRIC_TITLES))
    redundant.discard(board.ranked_by)
    available = [metric for metric in METRIC_TITLES if _any_row_has(board, metric)]
    return [metric for metric in available if metric not in redundant]


def estimate_cell(row: LeaderboardRow, metric: str) -> EstimateCell:
    """Return the cell for one metric of a model."""
    decimals = 0 if is_rating(metric) else 1
    return EstimateCell(getattr(row, metric), decimals)


def rank_cells(row: LeaderboardRow, metric: str) -> RankCells:
    """Return a model's rank by a metric, and its plausible range."""
    rank = row.ranks.get(metric)
    if rank is None:
        return RankCells(rank=None, range=None)
    if rank.low < rank.high:
        return RankCells(rank.value, f"{rank.low}–{rank.high}")
    return RankCells(rank.value, str(rank.low))


def extra_columns(board: Leaderboard) -> dict[str, list[Cell]]:
    """Return the columns for the rank among published models and for other benchmarks, by title.

    The benchmarks that cover the most models come first.
    """
    columns: dict[str, list[Cell]] = {}
    if _any_row_has(board, "published_rank"):
        columns["Published #"] = [row.published_rank for row in board.rows]
    for name, _ in _benchmark_counts(board).most_common():
        values = [row.benchmarks.get(name) for row in board.rows]
        decimals = _decimals_for(values)
        title = f"{name} (imported)" if name in _RESERVED_TITLES else name
        columns[title] = [EstimateCell.exactly(value, decimals) for value in values]
    return columns


def _benchmark_counts(board: Leaderboard) -> Counter[str]:
    """Return how many models have each benchmark, in order of first appearance."""
    counts: Counter[str] = Counter()
    for row in board.rows:
        counts.update(row.benchmarks.keys())
    return counts


def _decimals_for(values: list[float | None]) -> int:
    """Return how many decimals suit a benchmark, whose scale is known only from its values."""
    largest = max((abs(value) for value in values if value is not None), default=0)
    if largest > 500:
        return 0
    if largest > 10:
        return 1
    if largest > 1:
        return 2
    return 3


def length_method(result: Leaderboard | Comparison) -> str | None:
    """Return the method of length control in the words of a caption, if there was any."""
    if result.length_control and result.style:
        return f"{result.length_control}, with markdown"
    return result.length_control


def caption(board: Leaderboard) -> str:
    """Return the line that says how a leaderboard was made."""
    methods = {"Baseline": board.baseline, "Length control (LC)": length_method(board)}
    if is_calibrated(board):
        methods["Calibration"] = board.calibration
    if _any_row_has(board, "flagged"):
        methods["(!)"] = "people and the judge disagree"
    methods["Ranked by"] = METRIC_MEANINGS[board.ranked_by]
    return caption_for(board, methods)


def leaderboard_report(board: Leaderboard) -> Report:
    """Return a leaderboard as one table, without the columns that would be empty."""
    ranks = [rank_cells(row, board.ranked_by) for row in board.rows]
    columns: dict[str, list[Cell]] = {
        "#": [cells.rank for cells in ranks],
        "Range": [cells.range for cells in ranks],
        "Model": [f"{row.model} (!)" if row.flagged else row.model for row in board.rows],
    }
    for metric in shown_metrics(board):
        columns[METRIC_TITLES[metric]] = [estimate_cell(row, metric) for row in board.rows]
    for field, title in _COUNT_TITLES.items():
        if _any_row_has(board, field):
            columns[title] = [getattr(row, field) for row in board.rows]
    lengths = [row.avg_length for row in board.rows]
    if any(length is not None for length in lengths):
        columns["Length"] = [None if length is None else round(length) for length in lengths]
    extra = extra_columns(board)
    columns.update(extra)

    ranked_title = METRIC_TITLES[board.ranked_by]
    droppable = [title for title in _drop_order(list(extra)) if title in columns]
    table = Table(
        title="Leaderboard",
        header=list(columns),
        rows=[list(cells) for cells in zip(*columns.values(), strict=True)],
        droppable=tuple(title for title in droppable if title != ranked_title),
    )
    return Report([table], caption(board), board.notes)


def _drop_order(extra_titles: list[str]) -> list[str]:
    """Return the titles of the columns that a narrow table may drop, least useful first."""
    first_extra = extra_titles[:1]
    other_extras = extra_titles[1:]
    return [
        *reversed(other_extras),
        "Length",
        *first_extra,
        "Votes",
        "Reviewed",
        "Calibrated LC",
        "Range",
        "Failed",
        "Audit",
        "Pairs",
        "LC win rate",
    ]


def leaderboard_rows(board: Leaderboard) -> Iterator[dict[str, object]]:
    """Yield every field of each model, followed by the fields of the leaderboard itself.

    An estimate takes three columns, and so does the rank.
    """
    board_columns = asdict(board)
    del board_columns["rows"]
    del board_columns["notes"]
    benchmarks = list(_benchmark_counts(board))
    for row in board.rows:
        columns: dict[str, object] = {}
        for field, value in asdict(row).items():
            if field in METRIC_TITLES:
                columns |= named_columns(field, value or {})
            elif field == "benchmarks":
                columns |= {f"benchmark: {name}": value.get(name) for name in benchmarks}
            elif field == "ranks":
                columns |= named_columns("rank", value.get(board.ranked_by, {}))
            else:
                columns[field] = value
        yield columns | board_columns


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
