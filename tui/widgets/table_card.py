"""One table of the agreement screen in a box, with a cursor."""

from textual.containers import Vertical
from textual.content import Content

from rejudge.engine.reports import Table, cell_text, pairs_behind
from rejudge.tui.tables import fit_table
from rejudge.tui.widgets.grid import FRAME_WIDTH, Column, Grid

_MAX_VISIBLE_ROWS = 10
_BORDERS = 2


class TableCard(Vertical):
    def __init__(self, table: Table, width: int) -> None:
        # The table may also use the blank column before the scrollbar.
        layout = fit_table(table, width - _BORDERS - FRAME_WIDTH + 1)
        columns = [
            Column(title, layout.widths[index], is_right_aligned=index > 0)
            for index, title in enumerate(layout.table.header)
        ]
        grid = Grid(by_cell=True)
        grid.show(columns, len(table.rows), layout.row)
        grid_height = grid.header_rows + min(len(table.rows), _MAX_VISIBLE_ROWS)
        grid.styles.height = grid_height

        super().__init__(grid, classes="table-card")
        self.border_title = Content(table.title)
        self.table = layout.table
        self.grid = grid
        self.total_height = grid_height + _BORDERS

    def cell_name(self) -> str:
        """Return the table, row and column of the cell under the cursor."""
        table_name, _, _ = self.table.title.partition(":")
        row_name = cell_text(self.table.rows[self.grid.row][0])
        column_name = self.table.header[self.grid.column]
        return f"{table_name} › {row_name} › {column_name}"

    def cell_pair_ids(self) -> list[int]:
        """Return the pairs behind the cell under the cursor."""
        source = self.table.sources[self.grid.row][self.grid.column]
        return pairs_behind(source) if source else []
