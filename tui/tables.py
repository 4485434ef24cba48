"""Report tables for a terminal, shared by the command line and the screens."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from rejudge.engine.reports import Cell, EstimateCell, Table, cell_text
from rejudge.engine.support import join_truncated, one_line

GAP = 2
_NARROWEST_NAME = 14


def aligned(cells: Sequence[Cell], *, compact: bool) -> list[Text]:
    """A column's cells, with values under values and intervals under intervals."""
    figures = [cell for cell in cells if isinstance(cell, EstimateCell)]
    width = max((len(cell.margin if compact else cell.interval) for cell in figures), default=0)

    def shown(cell: Cell) -> Text:
        if not (isinstance(cell, EstimateCell) and width):
            return Text(cell_text(cell))
        # A blank that Rich does not strip keeps a value without an interval in line with the others.
        doubt = (cell.margin if compact else cell.interval).rjust(width)
        return Text.assemble(
            cell.value, " ", (doubt if doubt.strip() else doubt[:-1] + "\u2800", "dim")
        )

    return [shown(cell) for cell in cells]


def _measured(table: Table, *, compact: bool) -> tuple[list[list[Text]], list[int]]:
    columns = [aligned(cells, compact=compact) for cells in zip(*table.rows, strict=True)]
    titles = [title.split() if compact and title else [title] for title in table.header]
    return columns, [
        max(*map(cell_len, words), *(c.cell_len for c in cells))
        for words, cells in zip(titles, columns, strict=True)
    ]


def fit(table: Table, width: int) -> tuple[Table, list[list[Text]], list[int]]:
    """What is left of a table, its columns and their widths. No figure is ever broken.

    For room it shortens intervals, then drops spare columns, and last narrows the names.
    """
    compact = False
    while True:
        columns, widths = _measured(table, compact=compact)
        if (excess := sum(widths) + GAP * (len(widths) - 1) - width) <= 0:
            return table, columns, widths
        if compact and not table.spare:
            names = max(
                range(len(widths)), key=lambda column: widths[column] * table.is_text(column)
            )
            widths[names] = max(widths[names] - excess, min(widths[names], _NARROWEST_NAME))
            return table, columns, widths
        table, compact = table.without(table.spare[0]) if compact else table, True


class Fitted:
    """A table for Rich to draw in whatever width it has."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def __rich_console__(
        self, console: Console, options: ConsoleOptions
    ) -> Iterator[RenderableType]:
        table, columns, widths = fit(self._table, options.max_width)
        grid = RichTable(box=None, padding=(0, GAP, 0, 0), pad_edge=False, header_style="bold")
        for column, (title, width) in enumerate(zip(table.header, widths, strict=True)):
            grid.add_column(
                Text(one_line(title)),
                justify="left" if table.is_text(column) else "right",
                max_width=width,
                overflow="fold",
            )
        for row in zip(*columns, strict=True):
            grid.add_row(*row)
        yield grid
        if dropped := [title for title in self._table.header if title not in table.header]:
            yield Text(one_line(f"No room for: {join_truncated(dropped, 8)}."), "dim")
