"""A comparison as a table, and as rows for a spreadsheet."""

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

METRICS = ("win_rate", "lc_win_rate", "calibrated_win_rate", "calibrated_lc_win_rate")


def comparison_report(result: Comparison) -> Report:
    rows: list[list[Cell]] = [
        [METRIC_TITLES[key], EstimateCell(getattr(result, key))] for key in METRICS
    ]
    table = Table(
        f"{result.a} less {result.b}",
        [f"On {pluralize(result.n, 'shared prompt')}", f"{result.a} − {result.b}"],
        rows,
    )
    methods = {
        "Baseline": result.baseline,
        "Length control (LC)": length_method(result),
        "Calibration": result.calibrated_win_rate and result.calibration,
    }
    return Report([table], caption_for(result, methods), result.notes, lead=result.summary)


def flat_rows(result: Comparison) -> Iterator[dict[str, object]]:
    about = {key: value for key, value in asdict(result).items() if key not in (*METRICS, "notes")}
    for key in METRICS:
        yield {"figure": key, **estimate_columns(getattr(result, key)), **about}
