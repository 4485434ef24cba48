"""The models in order, by win rate or by grade, as the app shows them."""

from dataclasses import dataclass

from rejudge.engine.reports.chart import Axis, Series
from rejudge.engine.reports.table import EstimateCell, Table


@dataclass(frozen=True, slots=True)
class Standings:
    """A table with a row for each model, and which of its columns the app draws."""

    table: Table
    models: list[str]
    ranked_by: str
    """The title of the column that the rows are in order of."""
    drawn: dict[str, Series]
    """That title, and those of the other columns on its scale. The judge's own is first."""
    step: int
    """The distance between ticks that suits that scale."""

    def cell(self, row: int, title: str) -> EstimateCell:
        """Return one model's figure in a column that is drawn."""
        cell = self.table.rows[row][self.table.header.index(title)]
        assert isinstance(cell, EstimateCell)
        return cell

    def axis(self) -> Axis:
        """Return an axis that holds every interval that is drawn."""
        cells = [self.cell(row, title) for row in range(len(self.models)) for title in self.drawn]
        return Axis.around((cell.estimate for cell in cells), self.step)
