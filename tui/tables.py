"""Report tables for a terminal, shared by the command line and the screens."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from rejudge.engine.reports.table import Cell, Figure, Table, plain
from rejudge.engine.text import one_line

GAP = 2
_NARROWEST_NAME = 14


def aligned(cells: Sequence[Cell], *, compact: bool) -> list[Text]:
    """A column's cells, with values under values and intervals under intervals."""
    figures = [cell for cell in cells if isinstance(cell, Figure)]
    width = max((len(cell.margin if compact else cell.interval) for cell in figures), default=0)

    def shown(cell: Cell) -> Text:
        if not (isinstance(cell, Figure) and width):
            return Text(plain(cell))
        # A blank that Rich does not strip keeps a value without an interval in line with the others.
        doubt = (cell.margin if compact else cell.interval).rjust(width)
        return Text.assemble(cell.value, " ", (doubt if doubt.strip() else doubt[:-1] + "\u2800", "dim"))

    return [shown(cell) for cell in cells]


class Fitted:
    """A table that gives up detail before it gives up a figure: first the ends of intervals, then names fold."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        table = self._table
        for compact in (False, True):
            columns = [aligned(cells, compact=compact) for cells in zip(*table.rows, strict=True)]
            widths = [
                max(*map(cell_len, title.split() if compact and title else [title]), *(c.cell_len for c in cells))
                for title, cells in zip(table.header, columns, strict=True)
            ]
            if (excess := sum(widths) + GAP * (len(widths) - 1) - options.max_width) <= 0:
                break
        else:
            names = max(range(len(widths)), key=lambda column: widths[column] * table.is_text(column))
            widths[names] = max(widths[names] - excess, min(widths[names], _NARROWEST_NAME))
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
