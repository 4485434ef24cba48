"""A comparison as a table, and as rows for a spreadsheet."""

from collections.abc import Iterator
from dataclasses import asdict

from rejudge.engine.comparing import Comparison
from rejudge.engine.reports.leaderboard import TITLES, length_method
from rejudge.engine.reports.table import Cell, Figure, Report, Table, describe, ends
from rejudge.engine.text import counted

FIGURES = ("win_rate", "lc_win_rate", "calibrated_win_rate", "calibrated_lc_win_rate")


def comparison_report(result: Comparison) -> Report:
    rows: list[list[Cell]] = [[TITLES[key], Figure(getattr(result, key))] for key in FIGURES]
    table = Table(
        f"{result.a} less {result.b}", [f"On {counted(result.n, 'shared prompt')}", f"{result.a} − {result.b}"], rows
    )
    methods = {
        "Baseline": result.baseline,
        "Length control (LC)": length_method(result),
        "Calibration": result.calibrated_win_rate and result.calibration,
    }
    return Report([table], describe(result, methods), result.notes, lead=result.summary)


def flat_rows(result: Comparison) -> Iterator[dict[str, object]]:
    about = {key: value for key, value in asdict(result).items() if key not in (*FIGURES, "notes")}
    for key in FIGURES:
        yield {"figure": key, **ends(getattr(result, key)), **about}
