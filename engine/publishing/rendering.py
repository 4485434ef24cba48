"""Turn any result into text or a file, in the format that was asked for.

Each kind of result, and each writer that needs a slow library, is named through its package's face.
So writing a leaderboard as CSV imports no other result, and neither Jinja nor matplotlib.
"""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TextIO

from rejudge.db.errors import RejudgeError
from rejudge.engine import publishing, results
from rejudge.engine.reports.markup import markdown
from rejudge.engine.reports.result import Result
from rejudge.engine.support.files import extension
from rejudge.engine.support.row_writer import write_rows
from rejudge.engine.support.text import escape_controls

COMMON_FORMATS = ("json", "csv", "markdown", "latex", "html")
COMPARISON_FORMATS = (*COMMON_FORMATS, "methods", "methods-latex", "bibtex")
LEADERBOARD_FORMATS = (*COMPARISON_FORMATS, "alpaca")
PLOT_FORMATS = ("pdf", "svg", "png")
FORMAT_OF_EXTENSION = {
    "json": "json",
    "csv": "csv",
    "md": "markdown",
    "tex": "latex",
    "html": "html",
    "bib": "bibtex",
    **{format: format for format in PLOT_FORMATS},
}

_BEYOND_PRINTABLE_ASCII = re.compile(r"[^\x00-\x7e]")


def render(result: Result, format: str, beside: results.Agreement | None = None) -> str:
    """Return a result as the text of a file.

    Args:
        result: A leaderboard, an agreement, a comparison, grades or correlations.
        format: `json`, `csv`, `markdown`, `latex` or `html`. A leaderboard, a comparison or grades
            can also be `methods`, `methods-latex` or `bibtex`, and those and an agreement `svg`. A
            leaderboard can be `alpaca`, which is AlpacaEval's `leaderboard.csv`.
        beside: An agreement, from which a page gets its section on the judge.

    Raises:
        RejudgeError: If there is no such format for this result.
    """
    if not isinstance(result, Result):
        raise RejudgeError(f"A {type(result).__name__} is not a result.")
    match format, result:
        case "json", _:
            return as_json(result.to_dict())
        case "markdown", _:
            return markdown(result.report())
        case "csv", _:
            return _as_csv(result.to_records())
        case "latex", _ if tables := result._latex():
            return tables
        case "svg", _ if panels := result._panels():
            return publishing.draw(panels, "svg").decode()
        case "pdf" | "png", _ if result._panels():
            raise RejudgeError(
                f"A {format} is not text. Ask for svg, or run a command such as "
                f"`rejudge leaderboard -o FILE.{format}`."
            )
        case "methods", results.Leaderboard() | results.Comparison() | results.Grades():
            return publishing.methods_text(result)
        case "methods-latex", results.Leaderboard() | results.Comparison() | results.Grades():
            return publishing.methods_latex(result)
        case "bibtex", results.Leaderboard() | results.Comparison() | results.Grades():
            return publishing.methods_bibtex(result)
        case "html", _:
            return publishing.html_report(result, beside)
        case "alpaca", results.Leaderboard():
            return _as_csv(results.alpaca_rows(result))
    raise RejudgeError(f"There is no format '{format}' for this result.")


def write(
    result: Result, format: str, stream: TextIO, beside: results.Agreement | None = None
) -> None:
    """Write a result as `render` gives it, or as a plot if `stream` is an open file."""
    if format in PLOT_FORMATS and (panels := result._panels()):
        stream.buffer.write(publishing.draw(panels, format))
    else:
        stream.write(render(result, format, beside))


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
