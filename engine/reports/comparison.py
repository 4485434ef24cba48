"""A comparison of two models, as a table and as rows for a spreadsheet."""

from collections.abc import Iterator
from dataclasses import asdict

from rejudge.engine.analysis.comparison import Comparison
from rejudge.engine.reports.leaderboard import METRIC_TITLES, length_method
from rejudge.engine.reports.table import (
    Cell,
    EstimateCell,
    Report,
    Table,
    caption_for,
    estimate_columns,
)
from rejudge.engine.support.text import pluralize

_METRICS = ("win_rate", "lc_win_rate", "calibrated_win_rate", "calibrated_lc_win_rate")


def comparison_report(result: Comparison) -> Report:
    """Return the finding in a sentence, and a table of the difference in each metric."""
    rows: list[list[Cell]] = [
        [METRIC_TITLES[metric], EstimateCell(getattr(result, metric))] for metric in _METRICS
    ]
    header = [f"On {pluralize(result.n, 'shared prompt')}", f"{result.a} − {result.b}"]
    table = Table(f"{result.a} less {result.b}", header, rows)
    methods = {"Baseline": result.baseline, "Length control (LC)": length_method(result)}
    if result.calibrated_win_rate:
        methods["Calibration"] = result.calibration
    return Report([table], caption_for(result, methods), result.notes, summary=result.summary)


def comparison_rows(result: Comparison) -> Iterator[dict[str, object]]:
    """Yield a row for each metric, with the comparison's other fields repeated in all of them."""
    left_out = (*_METRICS, "notes")
    shared_columns = {name: value for name, value in asdict(result).items() if name not in left_out}
    for metric in _METRICS:
        yield {"figure": metric, **estimate_columns(getattr(result, metric)), **shared_columns}
