"""Reports as Markdown.

The names of models, judges and categories come from outside, so all text is escaped.
"""

import re
from collections.abc import Iterable

from rejudge.engine.reports.table import Cell, Report, Table, cell_text

_COMMAND = re.compile(r"(?<![^ (])(`rejudge [^`]*`)(?!`)")
_MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]|~$_]")
_HTML_ESCAPES = str.maketrans({"<": "&lt;", ">": "&gt;", "&": "&amp;"})


def markdown(report: Report) -> str:
    """Return a report as Markdown: the finding, the tables, the caption and a list of notes."""
    blocks = [
        _prose_as_markdown(report.summary),
        *(_prose_as_markdown(line) for line in report.details),
        *(_markdown_table(table) for table in report.tables),
        _escape_markdown(" ".join([*report.key, report.caption])),
        "\n".join(f"- {_prose_as_markdown(note)}" for note in report.notes),
    ]
    return "\n\n".join(block for block in blocks if block) + "\n"


def _markdown_table(table: Table) -> str:
    columns = range(len(table.header))
    alignments = [":--" if table.is_text(column) else "--:" for column in columns]
    lines = [
        f"**{_escape_markdown(table.title)}**",
        "",
        _markdown_row(table.header),
        _markdown_row(alignments),
        *(_markdown_row(row) for row in table.rows),
    ]
    return "\n".join(lines)


def _markdown_row(cells: Iterable[Cell]) -> str:
    texts = [_escape_markdown(cell) if isinstance(cell, str) else cell_text(cell) for cell in cells]
    return "| " + " | ".join(texts) + " |"


def _prose_as_markdown(text: str) -> str:
    """Escape a sentence, but leave the commands in it as code, where no character is special."""
    parts = _COMMAND.split(cell_text(text))
    return "".join(part if _COMMAND.fullmatch(part) else _escape_markdown(part) for part in parts)


def _escape_markdown(text: str) -> str:
    with_backslashes = _MARKDOWN_SPECIALS.sub(r"\\\g<0>", cell_text(text))
    return with_backslashes.translate(_HTML_ESCAPES)
