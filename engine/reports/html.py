"""A leaderboard as one self-contained HTML file, with no scripts and nothing to fetch.

The layout and the plots are in the template, `report.html`. This module chooses what they show.
"""

from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template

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
    "pooled": (
        "a regression of those votes on the verdict, the models' strength gap, order and length, "
        "with a heavy-tailed offset for each model. Its intervals rest on that model: they hold on "
        "average, and can be too narrow for a model that fools the judge and has few votes"
    ),
    "ppi": "prediction-powered inference (PPI++), which assumes nothing about the judge",
}
_PLOTTED_ONLY_IF_RANKED = ("weighted_win_rate", "reviewed_win_rate", "calibrated_lc_win_rate")


@dataclass(frozen=True, slots=True)
class RankChange:
    """A model's line on either side of the plot of rank changes, counted from 0."""

    model: str
    before: int
    after: int


def html_report(board: Leaderboard, agreement: Agreement | None) -> str:
    """Return the page. It has sections on agreement and length only if `agreement` is given."""
    ranked_by_rating = leaderboard.is_rating(board.ranked_by)
    raw_metric = "rating" if ranked_by_rating else "win_rate"
    corrected_metric = _corrected_metric(board, raw_metric)

    plotted_metrics = _plotted_metrics(board)
    estimates = []
    for row in board.rows:
        estimates += [getattr(row, metric) for metric in plotted_metrics]

    return _template().render(
        board=board,
        report=leaderboard.leaderboard_report(board),
        titles=leaderboard.METRIC_TITLES,
        meanings=leaderboard.METRIC_MEANINGS,
        plotted_metrics=plotted_metrics,
        axis=Axis.around(estimates, step=100 if ranked_by_rating else 10),
        raw_metric=raw_metric,
        corrected_metric=corrected_metric,
        rank_changes=_rank_changes(board, raw_metric, corrected_metric),
        agreement=agreement,
        agreement_tables=agreement_tables,
        methods=_methods_paragraph(board),
    )


def _template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["cell_text"] = cell_text
    environment.filters["one_line"] = one_line
    environment.tests["estimate"] = lambda cell: isinstance(cell, EstimateCell)
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    return environment.from_string(source)


def _plotted_metrics(board: Leaderboard) -> list[str]:
    """Return the metric that ranks the models, and the main ones that share its scale."""
    metrics = []
    for metric in leaderboard.shown_metrics(board):
        same_scale = leaderboard.is_rating(metric) == leaderboard.is_rating(board.ranked_by)
        if same_scale and metric not in _PLOTTED_ONLY_IF_RANKED:
            metrics.append(metric)
    if board.ranked_by not in metrics:
        metrics.append(board.ranked_by)
    return metrics


def _corrected_metric(board: Leaderboard, raw_metric: str) -> str | None:
    """Return the calibrated form of a metric, or else its length-controlled form, or None."""
    shown = leaderboard.shown_metrics(board)
    for metric in (f"calibrated_{raw_metric}", f"lc_{raw_metric}"):
        if metric in shown:
            return metric
    return None


def _rank_changes(board: Leaderboard, before: str, after: str | None) -> list[RankChange]:
    """Return how the order changes from one metric to another, among models that have both."""
    if after is None:
        return []
    rows = [row for row in board.rows if before in row.ranks and after in row.ranks]

    def models_ranked_by(metric: str) -> list[str]:
        ranked = sorted(rows, key=lambda row: row.ranks[metric].value)
        return [row.model for row in ranked]

    order_after = models_ranked_by(after)
    return [
        RankChange(model, before=line, after=order_after.index(model))
        for line, model in enumerate(models_ranked_by(before))
    ]


def _methods_paragraph(board: Leaderboard) -> str:
    """Return a description of the methods, to adapt for a paper."""
    sentences = [
        _data_sentence(board),
        "A win rate is the mean share of a pair won, with a tie as a half.",
    ]
    if not board.baseline:
        sentences.append(
            "Ratings are Bradley-Terry strengths on the Elo scale, with a mean of 1000."
        )
    if any(row.weighted_win_rate for row in board.rows):
        sentences.append(
            "The weighted win rate counts each verdict by its strength, "
            "three times for Arena-Hard's strong ones."
        )
    if board.length_control:
        held_equal = "length and markdown" if board.style else "length"
        sentences.append(
            f"Length-controlled (LC) win rates are predictions at equal {held_equal} "
            f"from {_LENGTH_CONTROLS[board.length_control]}."
        )
    if leaderboard.is_calibrated(board):
        sentences.append(
            f"Reviewers voted on {pluralize(board.audited_pairs, 'pair')} drawn at random. "
            "Calibrated win rates estimate what they would have said of every pair, "
            f"by {_CALIBRATIONS[board.calibration]}."
        )
    if any(row.n_votes for row in board.rows):
        sentences.append(
            "The reviewed win rate only puts votes in place of their verdicts, "
            "and estimates nothing."
        )
    sentences.append("Intervals are 95% and include the sampling of prompts.")
    return " ".join(sentences)


def _data_sentence(board: Leaderboard) -> str:
    """Return a sentence on what was compared, and by whom."""
    contestants = [row for row in board.rows if not row.is_baseline]
    most_prompts = max((row.n_prompts for row in contestants), default=0)
    opponent = f"against {board.baseline}" if board.baseline else "with each other"
    rater = f"the judge {board.judge}" if board.judge else "reviewers alone"
    return (
        f"{pluralize(len(contestants), 'model')} were compared {opponent} "
        f"on up to {pluralize(most_prompts, 'prompt')} each, by {rater}: "
        f"{pluralize(board.pairs, 'scored pair')}, and {board.failed_pairs:,} whose verdict failed."
    )
