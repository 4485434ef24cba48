"""Fits report tables to a terminal's width. The command line and the screens share this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from rejudge.engine.reports import Cell, EstimateCell, Report, Table, cell_text
from rejudge.engine.support import join_truncated, one_line
from rejudge.tui.widgets.curve_chart import panel_chart

GAP = 2
_MIN_NAME_WIDTH = 14
_MAX_LABEL_WIDTH = 28
_MAX_CHART_WIDTH = 100
_UNLIMITED_WIDTH = 10_000
_BRAILLE_BLANK = "\u2800"
"""Padding that Rich must not strip."""


@dataclass(frozen=True, slots=True)
class TableLayout:
    """A table, with the text of each column's cells and the width of each column."""

    table: Table
    columns: list[list[Text]]
    widths: list[int]

    @property
    def width(self) -> int:
        return sum(self.widths) + GAP * (len(self.widths) - 1)

    def row(self, index: int) -> list[Text]:
        return [column[index] for column in self.columns]


def column_width(title: str, cells: Sequence[Text]) -> int:
    """Return the width that a column needs for its title and all of its cells."""
    return max([cell_len(title), *(cell.cell_len for cell in cells)])


def align_column(cells: Sequence[Cell], *, compact: bool) -> list[Text]:
    """Return a column's cells, with values under values and intervals under intervals.

    With `compact`, an interval has one decimal less.
    """

    def interval_of(cell: EstimateCell) -> str:
        return cell.short_interval if compact else cell.interval

    estimates = [cell for cell in cells if isinstance(cell, EstimateCell)]
    interval_width = max((len(interval_of(cell)) for cell in estimates), default=0)

    def align(cell: Cell) -> Text:
        if not isinstance(cell, EstimateCell) or interval_width == 0:
            return Text(cell_text(cell))
        interval = interval_of(cell).rjust(interval_width)
        if not interval.strip():
            # A blank that Rich does not strip keeps this value in line with the others.
            interval = interval[:-1] + _BRAILLE_BLANK
        return Text.assemble(cell.value, " ", (interval, "dim"))

    return [align(cell) for cell in cells]


def _lay_out(table: Table, *, compact: bool) -> TableLayout:
    columns = [align_column(cells, compact=compact) for cells in zip(*table.rows, strict=True)]
    widths = []
    for title, cells in zip(table.header, columns, strict=True):
        # A compact title wraps, so only its longest word has to fit.
        title_lines = title.split() if compact else [title]
        longest_line = max(title_lines, key=cell_len, default="")
        widths.append(column_width(longest_line, cells))
    return TableLayout(table, columns, widths)


def fit_table(table: Table, width: int) -> TableLayout:
    """Lay out as much of a table as fits in a width, without ever breaking a number.

    For room it shortens intervals, then drops droppable columns, and last narrows the names.
    """
    layout = _lay_out(table, compact=False)
    if layout.width > width:
        layout = _lay_out(table, compact=True)
    while layout.width > width and table.droppable:
        table = table.without(table.droppable[0])
        layout = _lay_out(table, compact=True)
    if layout.width > width:
        return _narrow_names(layout, by=layout.width - width)
    return layout


def _narrow_names(layout: TableLayout, *, by: int) -> TableLayout:
    """Narrow the widest column of text, or the first column if none has text."""
    widths = list(layout.widths)
    text_columns = [column for column in range(len(widths)) if layout.table.is_text(column)]
    widest = max(text_columns, key=lambda column: widths[column], default=0)
    min_width = min(widths[widest], _MIN_NAME_WIDTH)
    widths[widest] = max(widths[widest] - by, min_width)
    return TableLayout(layout.table, layout.columns, widths)


def label_width(tables: Sequence[Table]) -> int:
    """Return a width for the first column that lines several tables up under each other."""
    if len(tables) < 2:
        return 0
    widths = [cell_len(cell_text(row[0])) for table in tables for row in table.with_header()]
    return max((width for width in widths if width <= _MAX_LABEL_WIDTH), default=0)


class Fitted:
    """A table for Rich to draw in whatever width it has. Spare room goes to `label_width`."""

    def __init__(self, table: Table, label_width: int = 0) -> None:
        self._table = table
        self._label_width = label_width

    def __rich_console__(
        self, console: Console, options: ConsoleOptions
    ) -> Iterator[RenderableType]:
        layout = fit_table(self._table, options.max_width)
        header = layout.table.header
        grid = RichTable(box=None, padding=(0, GAP, 0, 0), pad_edge=False, header_style="bold")
        widths = list(layout.widths)
        spare = max(options.max_width - layout.width, 0)
        widths[0] = max(widths[0], min(self._label_width, widths[0] + spare))
        for column, title in enumerate(header):
            grid.add_column(
                Text(one_line(title)),
                justify="left" if layout.table.is_text(column) else "right",
                width=widths[column],
                overflow="fold",
            )
        for row in zip(*layout.columns, strict=True):
            grid.add_row(*row)
        yield grid

        dropped = [title for title in self._table.header if title not in header]
        if dropped:
            yield Text(one_line(f"No room for: {join_truncated(dropped, 8)}."), "dim")


def print_report(report: Report, stream: TextIO) -> None:
    """Print a report's tables. On a terminal they are fitted to its width."""
    width = None if stream.isatty() else _UNLIMITED_WIDTH
    console = Console(file=stream, width=width, highlight=False)
    with console.capture() as captured:
        if report.summary:
            console.print(Text(one_line(report.summary), style="bold"))
            for line in report.details:
                console.print(Text(one_line(line)))
            console.print()
        if report.curve and any(row.points for row in report.curve.rows):
            chart_width = min(console.width, _MAX_CHART_WIDTH)
            console.print(panel_chart(report.curve, chart_width, ("blue", "green")), end="\n\n")
        for table in report.tables:
            if len(report.tables) > 1:
                console.print(Text(one_line(table.title), style="bold underline"))
            console.print(Fitted(table, label_width(report.tables)))
            console.print()
        for line in [*report.key, report.caption]:
            console.print(Text(one_line(line), style="dim"))

    for line in captured.get().rstrip().split("\n"):
        stream.write(line.replace(_BRAILLE_BLANK, " ").rstrip() + "\n")
