"""A leaderboard as a table, and as rows for a spreadsheet."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from rejudge.engine.analysis.comparison import Comparison
from rejudge.engine.analysis.leaderboard import Leaderboard, LeaderboardRow
from rejudge.engine.reports.table import Cell, EstimateCell, Report, Table, caption_for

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


_TAKEN = {
    "#",
    "Range",
    "Model",
    "Pairs",
    "Failed",
    "Votes",
    "Audit",
    "Length",
    "Published #",
    *METRIC_TITLES.values(),
}


def estimate_cell(row: LeaderboardRow, key: str) -> EstimateCell:
    return EstimateCell(getattr(row, key), 0 if key.endswith("rating") else 1)


def shown_metrics(board: Leaderboard) -> list[str]:
    """The figures that say something on this board."""
    idle = set()
    if not any(row.n_votes for row in board.rows):
        idle.add("reviewed_win_rate")
    if board.baseline:
        idle |= {key for key in METRIC_TITLES if key.endswith("rating")}
    present = [key for key in METRIC_TITLES if any(getattr(row, key) for row in board.rows)]
    return [key for key in present if key not in idle or key == board.ranked_by]


def is_calibrated(board: Leaderboard) -> bool:
    return any(row.calibrated_win_rate for row in board.rows)


def length_method(result: Leaderboard | Comparison) -> str | None:
    return result.length_control and result.length_control + ", with markdown" * result.style


def extra_columns(board: Leaderboard) -> dict[str, list[Cell]]:
    """The place among the published models, and other benchmarks."""
    columns: dict[str, list[Cell]] = {}
    if any(row.published_rank for row in board.rows):
        columns["Published #"] = [row.published_rank for row in board.rows]
    for name, _ in Counter(name for row in board.rows for name in row.benchmarks).most_common():
        values = [row.benchmarks.get(name) for row in board.rows]
        largest = max(abs(value or 0) for value in values)
        decimals = 0 if largest > 500 else 1 if largest > 10 else 2 if largest > 1 else 3
        columns[name + " (imported)" * (name in _TAKEN)] = [
            EstimateCell.exactly(value, decimals) for value in values
        ]
    return columns


def caption(board: Leaderboard) -> str:
    return caption_for(
        board,
        {
            "Baseline": board.baseline,
            "Length control (LC)": length_method(board),
            "Calibration": is_calibrated(board) and board.calibration,
            "(!)": any(row.flagged for row in board.rows) and "people and the judge part ways",
            "Ranked by": METRIC_MEANINGS[board.ranked_by],
        },
    )


def place(row: LeaderboardRow, key: str) -> tuple[int | None, str | None]:
    """The model's rank by a figure, and its plausible range."""
    rank = row.ranks.get(key)
    return (
        (rank.value, f"{rank.low}–{rank.high}" if rank.low < rank.high else str(rank.low))
        if rank
        else (None, None)
    )


def leaderboard_report(board: Leaderboard) -> Report:
    keys = shown_metrics(board)
    counts = {"Pairs": "n", "Failed": "n_failed", "Votes": "n_votes", "Audit": "n_audit"}
    counts = {
        title: key for title, key in counts.items() if any(getattr(row, key) for row in board.rows)
    }
    rows: list[list[Cell]] = [
        [
            *place(row, board.ranked_by),
            row.model + " (!)" * row.flagged,
            *(estimate_cell(row, key) for key in keys),
            *(getattr(row, key) for key in counts.values()),
            None if row.avg_length is None else round(row.avg_length),
        ]
        for row in board.rows
    ]
    header = ["#", "Range", "Model", *(METRIC_TITLES[key] for key in keys), *counts, "Length"]
    if all(row.avg_length is None for row in board.rows):
        header, rows = header[:-1], [row[:-1] for row in rows]
    extra = extra_columns(board)
    header += extra
    rows = [[*row, *(cells[n] for cells in extra.values())] for n, row in enumerate(rows)]
    spare = [
        *list(extra)[:0:-1],
        "Length",
        *list(extra)[:1],
        "Votes",
        "Reviewed",
        "Calibrated LC",
        "Range",
        "Failed",
        "Audit",
        "Pairs",
        "LC win rate",
    ]
    spare = [
        title for title in spare if title in header and title != METRIC_TITLES[board.ranked_by]
    ]
    return Report([Table("Leaderboard", header, rows, tuple(spare))], caption(board), board.notes)


def flat_rows(board: Leaderboard) -> Iterator[dict[str, object]]:
    """Every field of every row, with an estimate as three columns, and what the board is of."""
    about = {key: value for key, value in asdict(board).items() if key not in ("rows", "notes")}
    benchmarks = list(dict.fromkeys(name for row in board.rows for name in row.benchmarks))
    for row in board.rows:
        flat: dict[str, object] = {}
        for key, value in asdict(row).items():
            if key in METRIC_TITLES:
                value = value or {}
                flat |= {
                    key: value.get("value"),
                    f"{key}_low": value.get("low"),
                    f"{key}_high": value.get("high"),
                }
            elif key == "benchmarks":
                flat |= {f"benchmark: {name}": value.get(name) for name in benchmarks}
            elif key == "ranks":
                rank = value.get(board.ranked_by, {})
                flat |= {
                    "rank": rank.get("value"),
                    "rank_low": rank.get("low"),
                    "rank_high": rank.get("high"),
                }
            else:
                flat[key] = value
        yield flat | about


def alpaca_rows(board: Leaderboard) -> Iterator[dict[str, object]]:
    """AlpacaEval's `leaderboard.csv`, in which the baseline has tied with itself on every prompt."""
    for row in board.rows:
        wins, ties, total = (
            (0, row.n_prompts, row.n_prompts)
            if row.is_baseline
            else (row.n_wins, row.n_ties, row.n)
        )
        yield {
            "": row.model,
            "win_rate": row.win_rate and row.win_rate.value,
            "standard_error": 0.0 if row.is_baseline else row.standard_error,
            "n_wins": wins,
            "n_wins_base": total - wins - ties,
            "n_draws": ties,
            "n_total": total,
            "discrete_win_rate": 100 * (wins + ties / 2) / total if total else None,
            "mode": "community",
            "avg_length": None if row.avg_length is None else int(row.avg_length),
            "length_controlled_winrate": row.lc_win_rate and row.lc_win_rate.value,
            "lc_standard_error": 0.0 if row.is_baseline else row.lc_standard_error,
            "judge": board.judge,
            "length_control": board.length_control,
            "as_of": board.as_of,
            "rejudge_version": board.version,
        }
