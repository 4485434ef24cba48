"""One self-contained HTML file, with no scripts and nothing to fetch."""

from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from rejudge.engine.analysis.agreement import Agreement
from rejudge.engine.analysis.leaderboard import Leaderboard
from rejudge.engine.reports import agreement as agreement_tables
from rejudge.engine.reports import leaderboard
from rejudge.engine.reports.axis import Axis
from rejudge.engine.reports.table import EstimateCell, cell_text
from rejudge.engine.support.text import one_line, pluralize

_LENGTH_CONTROLS = {
    "alpaca": "AlpacaEval 2's regression, fitted for each model",
    "pooled": "one logistic regression for all models with a shared slope for length",
}
_CALIBRATIONS = {
    "pooled": "a regression of those votes on the verdict, the models' strength gap, order and length, with a "
    "heavy-tailed offset for each model. Its intervals rest on that model: they hold on average, and can be too narrow "
    "for a model that fools the judge and has few votes",
    "ppi": "prediction-powered inference (PPI++), which assumes nothing about the judge",
}


@dataclass(frozen=True, slots=True)
class Move:
    """A model's lines in the plot of rank changes, counted from 0."""

    model: str
    before: int
    after: int


def _moves(board: Leaderboard, before: str, after: str) -> list[Move]:
    rows = [row for row in board.rows if before in row.ranks and after in row.ranks]
    first, second = (
        [row.model for row in sorted(rows, key=lambda row: row.ranks[key].value)]
        for key in (before, after)
    )
    return [Move(model, line, second.index(model)) for line, model in enumerate(first)]


def methods(board: Leaderboard) -> str:
    """A paragraph to adapt for a paper."""
    contestants = [row for row in board.rows if not row.is_baseline]
    against = f"against {board.baseline}" if board.baseline else "with each other"
    text = (
        f"{pluralize(len(contestants), 'model')} were compared {against} on up to "
        f"{pluralize(max((row.n_prompts for row in contestants), default=0), 'prompt')} each, "
        f"{f'by the judge {board.judge}' if board.judge else 'by reviewers alone'}: "
        f"{pluralize(board.pairs, 'scored pair')}, and {board.failed_pairs:,} whose verdict failed. "
        "A win rate is the mean share of a pair won, with a tie as a half. "
    )
    if not board.baseline:
        text += "Ratings are Bradley-Terry strengths on the Elo scale, with a mean of 1000. "
    if any(row.weighted_win_rate for row in board.rows):
        text += "The weighted win rate counts each verdict by its strength, three times for Arena-Hard's strong ones. "
    if board.length_control:
        method, style = _LENGTH_CONTROLS[board.length_control], " and markdown" * board.style
        text += f"Length-controlled (LC) win rates are predictions at equal length{style} from {method}. "
    if leaderboard.is_calibrated(board):
        text += (
            f"Reviewers voted on {pluralize(board.audited_pairs, 'pair')} drawn at random. Calibrated figures estimate "
            f"what they would have said of every pair, by {_CALIBRATIONS[board.calibration]}. "
        )
    if any(row.n_votes for row in board.rows):
        text += "The reviewed win rate only puts votes in place of their verdicts, and estimates nothing. "
    return text + "Intervals are 95% and include the sampling of prompts."


def html_report(board: Leaderboard, agreement: Agreement | None) -> str:
    report, shown = leaderboard.leaderboard_report(board), leaderboard.shown_metrics(board)
    rated = board.ranked_by.endswith("rating")
    plotted = [
        key
        for key in shown
        if key.endswith("rating") == rated
        and key not in ("weighted_win_rate", "reviewed_win_rate", "calibrated_lc_win_rate")
    ]
    plotted = plotted if board.ranked_by in plotted else [*plotted, board.ranked_by]
    raw = "rating" if rated else "win_rate"
    final = next((key for key in (f"calibrated_{raw}", f"lc_{raw}") if key in shown), raw)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"plain": cell_text, "line": one_line}
    environment.tests["figure"] = lambda cell: isinstance(cell, EstimateCell)
    template = environment.from_string(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    )
    return template.render(
        board=board,
        report=report,
        titles=leaderboard.METRIC_TITLES,
        meanings=leaderboard.METRIC_MEANINGS,
        plotted=plotted,
        axis=Axis.around(
            (getattr(row, key) for row in board.rows for key in plotted), 100 if rated else 10
        ),
        raw=raw,
        final=final,
        moves=_moves(board, raw, final) if final != raw else [],
        agreement=agreement,
        tables=agreement_tables,
        methods=methods(board),
    )
