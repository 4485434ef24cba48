"""A leaderboard or grades as a self-contained page.

The page has no scripts and nothing to fetch. Its layout is in `report.html`.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from rejudge.db.errors import RejudgeError
from rejudge.engine import publishing
from rejudge.engine.publishing.methods import methods_paragraph
from rejudge.engine.reports.html import render_template
from rejudge.engine.results.agreement.biases import bias_table
from rejudge.engine.results.agreement.result import Agreement, confusion_table, summary_table
from rejudge.engine.results.grades.result import Grades
from rejudge.engine.results.leaderboard.result import Leaderboard, shown_metrics
from rejudge.engine.results.metrics import METRICS, is_rating

_PAGE_INCHES = 6.5


@dataclass(frozen=True, slots=True)
class RankChange:
    """A model's line on either side of the plot of rank changes, counted from 0."""

    model: str
    before: int
    after: int


def html_report(result: Leaderboard | Grades, agreement: Agreement | None) -> str:
    """Return the page. It has sections on agreement and length only if `agreement` is given."""
    svg = ""
    why_no_plot = ""
    try:
        svg = _inline_svg(publishing.draw(result._panels(), "svg", _PAGE_INCHES).decode())
    except RejudgeError as error:
        why_no_plot = error.message.spelt(lambda option: f"--{option.name}")

    named = result._with_display_names()
    return render_template(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8"),
        result=named,
        report=named.report(),
        svg=svg,
        why_no_plot=why_no_plot,
        agreement=agreement,
        summary_table=summary_table,
        confusion_table=confusion_table,
        bias_table=bias_table,
        methods=methods_paragraph(result),
        **(_ranking(named) if isinstance(named, Leaderboard) else {"board": None}),
    )


def _ranking(board: Leaderboard) -> dict[str, object]:
    """Return the values for the parts of the page that only a leaderboard has."""
    raw_metric = "rating" if is_rating(board.ranked_by) else "win_rate"
    corrected_metric = _corrected_metric(board, raw_metric)
    return {
        "board": board,
        "metrics": METRICS,
        "raw_metric": raw_metric,
        "corrected_metric": corrected_metric,
        "rank_changes": _rank_changes(board, raw_metric, corrected_metric),
    }


def _inline_svg(document: str) -> str:
    """Return an SVG file as an element that fills its box. Names in it stay text."""
    opening = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', document)
    assert opening is not None
    body = re.sub(r">[^<]+", lambda text: text[0].replace('"', "&quot;"), document[opening.end() :])
    return f'<svg {opening[1]} role="img">{body}'


def _corrected_metric(board: Leaderboard, raw_metric: str) -> str | None:
    """Return the calibrated form of a metric, or else its length-controlled form, or None."""
    shown = shown_metrics(board)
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
