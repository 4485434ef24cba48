"""Turn any result into text, in the format that was asked for."""

import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from rejudge.db.errors import RejudgeError
from rejudge.engine.analysis.agreement import Agreement
from rejudge.engine.analysis.comparison.result import Comparison
from rejudge.engine.analysis.correlation import Correlations
from rejudge.engine.analysis.grades import Grades
from rejudge.engine.analysis.leaderboard import Leaderboard
from rejudge.engine.formats.row_writer import write_rows
from rejudge.engine.reports.agreement import agreement_report
from rejudge.engine.reports.agreement_csv import agreement_rows
from rejudge.engine.reports.benchmarks import (
    correlation_rows,
    correlations_report,
    grade_rows,
    grades_report,
)
from rejudge.engine.reports.comparison import comparison_report, comparison_rows
from rejudge.engine.reports.leaderboard import alpaca_rows, leaderboard_report, leaderboard_rows
from rejudge.engine.reports.markup import latex, markdown
from rejudge.engine.reports.table import Report
from rejudge.engine.support.files import extension
from rejudge.engine.support.text import escape_controls

Result = Leaderboard | Agreement | Comparison | Grades | Correlations

COMMON_FORMATS = ("json", "csv", "markdown", "latex")
LEADERBOARD_FORMATS = (*COMMON_FORMATS, "html", "alpaca")
FORMAT_OF_EXTENSION = {
    "json": "json",
    "csv": "csv",
    "md": "markdown",
    "tex": "latex",
    "html": "html",
}

_BEYOND_PRINTABLE_ASCII = re.compile(r"[^\x00-\x7e]")


def render(result: Result, format: str, beside: Agreement | None = None) -> str:
    """Return a result as the text of a file.

    Args:
        result: A leaderboard, an agreement, a comparison, grades or correlations.
        format: `json`, `csv`, `markdown` or `latex`. A leaderboard can also be `html`, or
            `alpaca`, which is AlpacaEval's `leaderboard.csv`.
        beside: An agreement, from which the HTML report gets its sections on agreement and length.

    Raises:
        RejudgeError: If there is no such format for this result.
    """
    match format, result:
        case "json", _:
            return as_json(result.to_dict())
        case "markdown", _:
            return markdown(report_of(result))
        case "latex", _:
            return latex(report_of(result))
        case "csv", Leaderboard():
            return _as_csv(leaderboard_rows(result))
        case "csv", Agreement():
            return _as_csv(agreement_rows(result))
        case "csv", Comparison():
            return _as_csv(comparison_rows(result))
        case "csv", Grades():
            return _as_csv(grade_rows(result))
        case "csv", Correlations():
            return _as_csv(correlation_rows(result))
        case "html", Leaderboard():
            # Jinja is slow to import.
            from rejudge.engine.reports.html import html_report

            return html_report(result, beside)
        case "alpaca", Leaderboard():
            return _as_csv(alpaca_rows(result))
    raise RejudgeError(f"There is no format '{format}' for this result.")


def report_of(result: Result) -> Report:
    """Return the tables, caption and notes for any result."""
    if isinstance(result, Leaderboard):
        return leaderboard_report(result)
    if isinstance(result, Comparison):
        return comparison_report(result)
    if isinstance(result, Grades):
        return grades_report(result)
    if isinstance(result, Correlations):
        return correlations_report(result)
    return agreement_report(result)


def format_of(path: Path, formats: Mapping[str, str] = FORMAT_OF_EXTENSION) -> str:
    """Return the format that a file's extension stands for.

    Args:
        path: The file to be written.
        formats: The allowed formats, by extension.

    Raises:
        RejudgeError: If the extension is not among them.
    """
    format = formats.get(extension(path))
    if format is None:
        endings = ", .".join(formats)
        raise RejudgeError(f"Cannot tell the format of {path}. End it in .{endings}.")
    return format


def as_json(data: object) -> str:
    """Return indented JSON in readable Unicode, with what could steer a terminal escaped."""
    text = json.dumps(data, ensure_ascii=False, indent=2, allow_nan=False)
    return _BEYOND_PRINTABLE_ASCII.sub(_escape_if_control, text) + "\n"


def _escape_if_control(match: re.Match[str]) -> str:
    character = match.group()
    if escape_controls(character) == character:
        return character
    return json.dumps(character).strip('"')


def _as_csv(rows: Iterable[dict[str, object]]) -> str:
    """Return rows as CSV, with the keys of the first row as the header."""
    all_rows = list(rows)
    header = list(all_rows[0]) if all_rows else []
    stream = io.StringIO()
    write_rows(stream, "csv", header, all_rows)
    return stream.getvalue()
