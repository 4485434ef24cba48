"""A result in the format that was asked for."""

import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from rejudge.db.errors import RejudgeError
from rejudge.engine.analysis.agreement import Agreement
from rejudge.engine.analysis.comparison import Comparison
from rejudge.engine.analysis.correlation import Correlations
from rejudge.engine.analysis.grades import Grades
from rejudge.engine.analysis.leaderboard import Leaderboard
from rejudge.engine.formats.row_writer import write_rows
from rejudge.engine.reports import agreement, benchmarks, comparison, leaderboard, markup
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


def format_of(path: Path, formats: Mapping[str, str] = FORMAT_OF_EXTENSION) -> str:
    if (found := formats.get(extension(path))) is None:
        raise RejudgeError(f"Cannot tell the format of {path}. End it in .{', .'.join(formats)}.")
    return found


def report_of(result: Result) -> Report:
    if isinstance(result, Leaderboard):
        return leaderboard.leaderboard_report(result)
    if isinstance(result, Comparison):
        return comparison.comparison_report(result)
    if isinstance(result, Grades):
        return benchmarks.grades_report(result)
    if isinstance(result, Correlations):
        return benchmarks.correlations_report(result)
    return agreement.agreement_report(result)


def as_json(data: object) -> str:
    """Readable UTF-8, except that characters which would steer a terminal are escaped."""
    text = json.dumps(data, ensure_ascii=False, indent=2, allow_nan=False)
    return (
        re.sub(
            r"[^\x00-\x7e]",
            lambda m: m[0] if escape_controls(m[0]) == m[0] else json.dumps(m[0])[1:-1],
            text,
        )
        + "\n"
    )


def _csv(rows: Iterable[dict[str, object]]) -> str:
    listed, stream = list(rows), io.StringIO()
    write_rows(stream, "csv", list(listed[0]) if listed else [], listed)
    return stream.getvalue()


def render(result: Result, format: str, beside: Agreement | None = None) -> str:
    """A result as `json`, `csv`, `markdown` or `latex`; a leaderboard also as `alpaca` or `html`.

    The HTML report has its sections on agreement and length if it is given an agreement `beside` the leaderboard.
    """
    match format, result:
        case "json", _:
            return as_json(result.to_dict())
        case "markdown", _:
            return markup.markdown(report_of(result))
        case "latex", _:
            return markup.latex(report_of(result))
        case "csv", Leaderboard():
            return _csv(leaderboard.flat_rows(result))
        case "csv", Agreement():
            return _csv(agreement.flat_rows(result))
        case "csv", Comparison():
            return _csv(comparison.flat_rows(result))
        case "csv", Grades():
            return _csv(benchmarks.grade_rows(result))
        case "csv", Correlations():
            return _csv(benchmarks.correlation_rows(result))
        case "html", Leaderboard():
            from rejudge.engine.reports.html import html_report  # Jinja is slow to import.

            return html_report(result, beside)
        case "alpaca", Leaderboard():
            return _csv(leaderboard.alpaca_rows(result))
    raise RejudgeError(f"There is no format '{format}' for this result.")
