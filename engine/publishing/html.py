"""Any result as a self-contained page, for a reader who does not have rejudge.

The page has no scripts and nothing to fetch. Its layout is in `report.html`, which draws the plot
too, so that it fits any screen and needs no matplotlib.
"""

from dataclasses import replace
from pathlib import Path

from rejudge.engine.publishing.methods import WithMethods, methods_paragraph
from rejudge.engine.reports.advice import without_commands
from rejudge.engine.reports.chart import Bars
from rejudge.engine.reports.html import render_template
from rejudge.engine.reports.result import Result
from rejudge.engine.reports.table import EstimateCell, Report, Table
from rejudge.engine.results.agreement.biases import length_table
from rejudge.engine.results.agreement.result import Agreement

_PRINTED_COLUMNS = 12
"""So many fit across A4."""


def html_report(result: Result, agreement: Agreement | None) -> str:
    """Return the page. With an `agreement`, it has a section on the judge."""
    title, report = result._page()
    report = _for_readers(report)
    panels = [panel for panel in result._panels() or () if not panel.is_empty]
    return render_template(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8"),
        title=title,
        report=report,
        bars=[panel for panel in panels if isinstance(panel, Bars)],
        panels=[panel for panel in panels if not isinstance(panel, Bars)],
        beside=_judge_section(agreement, report) if agreement else None,
        methods=methods_paragraph(result) if isinstance(result, WithMethods) else "",
        printed_columns=_PRINTED_COLUMNS,
    )


def _judge_section(agreement: Agreement, main: Report) -> Report | None:
    """Return the agreement in brief if any votes measure it, and how length sways the judge."""
    has_votes = agreement.n or agreement.human_human.n
    report = agreement._with_display_names().report(brief=True) if has_votes else Report([], "")
    length = length_table(agreement.length_curve)
    tables = [table for table in report.tables if table.title != length.title]
    report = _for_readers(replace(report, tables=[*tables, length]))
    notes = [note for note in report.notes if note not in main.notes]
    return replace(report, notes=notes) if report.tables else None


def _for_readers(report: Report) -> Report:
    """Return a report without its empty tables, and without its advice on what to run."""

    def cleaned(texts: list[str]) -> list[str]:
        return [text for text in map(without_commands, texts) if text]

    return replace(
        report,
        tables=[table for table in report.tables if not _is_empty(table)],
        summary=without_commands(report.summary),
        details=cleaned(report.details),
        notes=cleaned(report.notes),
        key=cleaned(report.key),
    )


def _is_empty(table: Table) -> bool:
    cells = [cell for row in table.rows for cell in row if isinstance(cell, EstimateCell)]
    return not any(cell.estimate for cell in cells) if cells else not table.rows
