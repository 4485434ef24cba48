"""Reports as Markdown and LaTeX.

The names of models, judges and categories come from outside, so all text is escaped.
"""

import re
from collections.abc import Iterable

from rejudge.engine.reports.table import Cell, EstimateCell, Report, Table, cell_text

_COMMAND = re.compile(r"(?<![^ (])(`rejudge [^`]*`)(?!`)")
_MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]|~$_]")
_HTML_ESCAPES = str.maketrans({"<": "&lt;", ">": "&gt;", "&": "&amp;"})

_MAX_LATEX_COLUMNS = 7
"""About this many columns fit across a page."""
_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a row's closing \\, LaTeX would read either of these two as an argument.
        "[": "{[}",
        "*": "{*}",
        "–": "--",
        "−": "$-$",
        "·": r"$\cdot$",
    }
)


def markdown(report: Report) -> str:
    """Return a report as Markdown: the finding, the tables, the caption and a list of notes."""
    blocks = [
        _prose_as_markdown(report.summary),
        *(_markdown_table(table) for table in report.tables),
        _escape_markdown(report.caption),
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


def latex(report: Report) -> str:
    """Return a report as booktabs tables, with the finding and the notes as comments above them."""
    comments = [r"Needs \usepackage{booktabs}."]
    if report.summary:
        comments.append(report.summary)
    comments += report.notes
    comment_block = "\n".join(f"% {cell_text(comment)}" for comment in comments)
    tables = [_latex_table(table, report.caption) for table in report.tables]
    return "\n\n".join([comment_block, *tables]) + "\n"


def _latex_table(table: Table, caption: str) -> str:
    while len(table.header) > _MAX_LATEX_COLUMNS and table.droppable:
        table = table.without(table.droppable[0])
    columns = range(len(table.header))
    alignments = "".join("l" if table.is_text(column) else "r" for column in columns)
    full_caption = _latex_cell(f"{table.title}. {caption}")
    lines = [
        r"\begin{table}",
        r"  \centering\small",
        r"  \caption{" + full_caption + "}",
        r"  \begin{tabular}{" + alignments + "}",
        r"    \toprule",
        _latex_row(table.header),
        r"    \midrule",
        *(_latex_row(row) for row in table.rows),
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _latex_row(cells: Iterable[Cell]) -> str:
    return "    " + " & ".join(_latex_cell(cell) for cell in cells) + r" \\"


def _latex_cell(cell: Cell) -> str:
    if isinstance(cell, EstimateCell) and cell.bounds:
        return rf"${cell.value}$ {{\scriptsize ${cell.interval}$}}"
    return cell_text(cell).translate(_LATEX_ESCAPES)
