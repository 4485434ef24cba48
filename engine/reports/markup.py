"""Reports as Markdown, and as LaTeX tables that compile with booktabs alone.

The names of models, judges and categories come from outside, so all text is escaped.
"""

import re
import unicodedata
from collections.abc import Iterable

from rejudge.engine.reports.table import Cell, EstimateCell, Report, Table, cell_text

_COMMAND = re.compile(r"(?<![^ (])(`rejudge [^`]*`)(?!`)")
_MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]|~$_]")
_HTML_ESCAPES = str.maketrans({"<": "&lt;", ">": "&gt;", "&": "&amp;"})

_MAX_COLUMNS = 7
"""About this many columns fit across a page."""
_GREEK = "αβγδεζηθικλμνξπρστυφχψω"
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
        for letter in _GREEK
    },
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    # After a row's closing \\, LaTeX would read either of these two as an argument.
    "[": "{[}",
    "*": "{*}",
    "–": "--",
    "—": "---",
    "−": "$-$",
    "·": r"$\cdot$",
    "×": r"$\times$",
    "…": r"\dots{}",
    "’": "'",
    "“": "``",
    "”": "''",
}
_ACCENTED = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿßćčěğłńňřśşšźżž"
_UNSUPPORTED = f"[^ -~{_ACCENTED}{_ACCENTED.upper()}{re.escape(''.join(_ESCAPES))}]+"
_TOKEN = re.compile(f"(?P<unsupported>{_UNSUPPORTED})|(?P<hyphen>-(?=-))|.")
_IF_UNICODE = r"\ifdefined\Umathchar"
"""True in XeLaTeX and LuaLaTeX. pdfLaTeX stops at a character that it has no font for."""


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


def latex(report: Report, label: str = "table") -> str:
    """Return a report as booktabs tables, with the finding and the notes as comments above them.

    The first table is labelled `tab:LABEL`, and each further one has its title added to that.
    """
    tables = []
    for index, table in enumerate(report.tables):
        words = f"{label} {table.title.partition(':')[0]}" if index else label
        slug = "-".join(re.findall(r"[a-z0-9]+", words.lower()))
        tables.append(_latex_table(table, report.caption, f"tab:{slug}"))

    packages = r"Needs \usepackage{booktabs}. With graphicx too, a wide table shrinks to fit."
    comments = [packages, report.summary, *report.details, *report.notes]
    if any(_IF_UNICODE in table for table in tables):
        comments.append("pdfLaTeX prints ? for some characters here. Use XeLaTeX or display names.")
    comment_block = "\n".join(f"% {cell_text(comment)}" for comment in comments if comment)
    return "\n\n".join([comment_block, *tables]) + "\n"


def escape_latex(text: str) -> str:
    """Return text that LaTeX prints as it is."""

    def escape(match: re.Match[str]) -> str:
        if match["unsupported"]:
            return rf"{_IF_UNICODE}{{{match[0]}}}\else{{{'?' * len(match[0])}}}\fi{{}}"
        if match["hyphen"]:
            return "-{}"
        return _ESCAPES.get(match[0], match[0])

    return _TOKEN.sub(escape, cell_text(text))


def _latex_table(table: Table, caption: str, label: str) -> str:
    table = table.fitted(_MAX_COLUMNS)
    columns = range(len(table.header))
    alignments = "".join("l" if table.is_text(column) else "r" for column in columns)
    intervals = [_widest_interval(table, column) for column in columns]
    highest = [_highest_value(table, column) for column in columns]
    rows = [_latex_row(map(_latex_cell, row, intervals, highest)) for row in table.rows]
    lines = [
        r"\begin{table}",
        r"  \centering\small",
        r"  \setlength{\tabcolsep}{4pt}",
        r"  \caption{" + escape_latex(f"{table.title}. {caption} {table.caption}".rstrip()) + "}",
        r"  \label{" + label + "}",
        r"  \providecommand{\resizebox}[3]{#3}",
        r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        r"  \begin{tabular}{" + alignments + "}",
        r"    \toprule",
        _latex_row(map(escape_latex, table.header)),
        r"    \midrule",
        *rows,
        r"    \bottomrule",
        r"  \end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _widest_interval(table: Table, column: int) -> str:
    cells = [row[column] for row in table.rows]
    intervals = [cell.interval for cell in cells if isinstance(cell, EstimateCell)]
    return max(intervals, key=len, default="")


def _highest_value(table: Table, column: int) -> float | None:
    """Return the value to print in bold, as it is rounded. None if the column has no such value."""
    if table.header[column] not in table.bold_highest:
        return None
    cells = [row[column] for row in table.rows]
    shown = [cell.value for cell in cells if isinstance(cell, EstimateCell) and cell.estimate]
    return max(map(float, shown), default=None)


def _latex_row(cells: Iterable[str]) -> str:
    return "    " + " & ".join(cells) + r" \\"


def _latex_cell(cell: Cell, widest_interval: str, highest: float | None) -> str:
    """Return a cell. A short interval is padded, so that the estimates stand under each other."""
    if not isinstance(cell, EstimateCell) or cell.estimate is None:
        return escape_latex(cell_text(cell))
    value = rf"\textbf{{{cell.value}}}" if float(cell.value) == highest else f"${cell.value}$"
    if not widest_interval:
        return value
    if not cell.interval:
        return rf"{value} {{\scriptsize\phantom{{${widest_interval}$}}}}"
    padding = "0" * (len(widest_interval) - len(cell.interval))
    phantom = rf"\phantom{{{padding}}}" if padding else ""
    return rf"{value} {{\scriptsize ${phantom}{cell.interval}$}}"
