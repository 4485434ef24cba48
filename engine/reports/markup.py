"""Reports as Markdown and LaTeX, in which any name stays plain text."""

import re

from rejudge.engine.reports.table import Cell, EstimateCell, Report, Table, cell_text

_LATEX_COLUMNS = 7
"""About what fits across a page."""
_MARKDOWN = re.compile(r"[\\`*\[\]|~$_]")
_ENTITIES = str.maketrans({"<": "&lt;", ">": "&gt;", "&": "&amp;"})
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a row's closing \\, LaTeX reads either as an argument.
        "[": "{[}",
        "*": "{*}",
        "–": "--",
        "·": r"$\cdot$",
    }
)


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", cell_text(text)).translate(_ENTITIES)


def _markdown_table(table: Table) -> str:
    rows = [
        [_markdown_text(cell) if isinstance(cell, str) else cell_text(cell) for cell in row]
        for row in table.with_header()
    ]
    rows.insert(
        1, [":--" if table.is_text(column) else "--:" for column in range(len(table.header))]
    )
    return f"**{_markdown_text(table.title)}**\n\n" + "\n".join(
        f"| {' | '.join(row)} |" for row in rows
    )


def markdown(report: Report) -> str:
    notes = "\n".join(f"- {_markdown_text(note)}" for note in report.notes)
    parts = [
        _markdown_text(report.lead),
        *map(_markdown_table, report.tables),
        _markdown_text(report.caption),
        notes,
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _latex_cell(cell: Cell) -> str:
    if isinstance(cell, EstimateCell) and cell.bounds:
        return f"${cell.value}$ {{\\scriptsize $[{cell.bounds[0]}, {cell.bounds[1]}]$}}"
    return cell_text(cell).translate(_LATEX)


def _latex_table(table: Table, caption: str) -> str:
    while len(table.header) > _LATEX_COLUMNS and table.spare:
        table = table.without(table.spare[0])
    alignment = "".join(
        "l" if table.is_text(column) else "r" for column in range(len(table.header))
    )
    header, *rows = (
        "    " + " & ".join(map(_latex_cell, row)) + r" \\" for row in table.with_header()
    )
    return "\n".join(
        [
            r"\begin{table}",
            r"  \centering\small",
            f"  \\caption{{{_latex_cell(f'{table.title}. {caption}')}}}",
            f"  \\begin{{tabular}}{{{alignment}}}",
            r"    \toprule",
            header,
            r"    \midrule",
            *rows,
            r"    \bottomrule",
            r"  \end{tabular}",
            r"\end{table}",
        ]
    )


def latex(report: Report) -> str:
    comments = "\n".join(
        f"% {cell_text(note)}"
        for note in [r"Needs \usepackage{booktabs}.", *filter(None, [report.lead]), *report.notes]
    )
    return (
        "\n\n".join([comments, *(_latex_table(table, report.caption) for table in report.tables)])
        + "\n"
    )
