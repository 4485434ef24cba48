"""Tables that any output can show: the terminal, the app, Markdown, LaTeX or HTML.

A `Report` is a few `Table`s with a caption and notes. A cell holds a value and not its text, so
that each output can format it to fit. A table may also know the pairs behind each cell, so that
the app can open them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from rejudge.db.traces import Image
from rejudge.engine.reports.chart import Panel
from rejudge.engine.stats.arrays import Ints
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.support.text import one_line

MISSING = "–"


def _no_pairs() -> Ints:
    return np.empty(0, np.int64)


@dataclass(frozen=True, slots=True)
class HasPairs:
    """The base of any result that can be traced to pairs."""

    _pairs: Ints = field(default_factory=_no_pairs, kw_only=True, repr=False, compare=False)
    """A pair's id for each case behind the result, the most telling first. Ids may repeat."""


def pairs_behind(result: HasPairs) -> list[int]:
    """Return the ids of the pairs behind a result, the most telling first, and each once."""
    return list(dict.fromkeys(result._pairs.tolist()))


class Bounds(NamedTuple):
    """The ends of an interval, as text."""

    low: str
    high: str


@dataclass(frozen=True, slots=True)
class EstimateCell:
    """An estimate, with the number of decimals that it is shown to."""

    estimate: Estimate | None
    decimals: int = 1

    @classmethod
    def exactly(cls, value: float | None, decimals: int = 1) -> "EstimateCell":
        """Return a cell for a number that has no interval."""
        return cls(exact_estimate(value), decimals)

    @property
    def value(self) -> str:
        """The point estimate as text, or a dash if there is none."""
        if self.estimate is None:
            return MISSING
        return self._format(self.estimate.value)

    @property
    def bounds(self) -> Bounds | None:
        """The ends of the interval, or None if there is no interval."""
        if self.estimate is None or self.estimate.low == self.estimate.high:
            return None
        return Bounds(self._format(self.estimate.low), self._format(self.estimate.high))

    @property
    def interval(self) -> str:
        """The interval as "[low, high]", or an empty string if there is none."""
        bounds = self.bounds
        if bounds is None:
            return ""
        return f"[{bounds.low}, {bounds.high}]"

    @property
    def short_interval(self) -> str:
        """The interval to one decimal less, rounded outward so that it never looks surer."""
        if self.estimate is None or self.bounds is None or self.decimals == 0:
            return self.interval
        decimals = self.decimals - 1
        scale = 10**decimals
        low = floor(round(self.estimate.low * scale, 9)) / scale
        high = ceil(round(self.estimate.high * scale, 9)) / scale
        return f"[{low:z.{decimals}f}, {high:z.{decimals}f}]"

    def _format(self, number: float) -> str:
        # The `z` keeps a small negative number from showing as -0.0.
        return f"{number:z.{self.decimals}f}"


Cell = str | int | EstimateCell | None


@dataclass(frozen=True, slots=True)
class Table:
    """A titled grid of cells."""

    title: str
    header: list[str]
    """The title of each column."""
    rows: list[list[Cell]]
    droppable: tuple[str, ...] = ()
    """The titles of the columns to drop where there is no room, least useful first."""
    sources: list[list[HasPairs | None]] = field(default_factory=list)
    """The pairs behind each cell, laid out like `rows`. It is empty if the table has none."""
    bold_highest: tuple[str, ...] = ()
    """The titles of the columns whose highest estimate a paper prints in bold."""
    caption: str = ""
    """What a paper says of this table alone."""
    images: Sequence[Sequence[Image]] = ()
    """Each row's images, which a page shows under its name. It is empty if there are none."""

    def fitted(self, columns: int) -> "Table":
        """Return the table with no more than this many columns, if it can drop enough."""
        table = self
        while len(table.header) > columns and table.droppable:
            table = table.without(table.droppable[0])
        return table

    def without(self, title: str) -> "Table":
        """Return the table without the column that has this title."""
        kept = [column for column, name in enumerate(self.header) if name != title]
        return replace(
            self,
            header=[self.header[column] for column in kept],
            rows=[[row[column] for column in kept] for row in self.rows],
            droppable=tuple(name for name in self.droppable if name != title),
            sources=[[row[column] for column in kept] for row in self.sources],
        )

    def with_header(self) -> list[list[Cell]]:
        """Return the rows, with the header as the first."""
        return [list(self.header), *self.rows]

    def name_column(self) -> int:
        """Return the column that says what each row is about: the first with a letter in it."""
        for column in range(len(self.header)):
            if any(char.isalpha() for row in self.rows for char in cell_text(row[column])):
                return column
        return 0

    def is_text(self, column: int) -> bool:
        """Return whether a column holds text, which is aligned left."""
        return any(isinstance(row[column], str) for row in self.rows)


class SourcedCell(NamedTuple):
    """A cell, with the pairs behind it."""

    cell: Cell
    source: HasPairs | None


def with_source(source: HasPairs, cells: Sequence[Cell]) -> list[SourcedCell]:
    """Return cells that all come from the same pairs."""
    return [SourcedCell(cell, source) for cell in cells]


def sourced_table(
    title: str, header: list[str], rows: list[list[SourcedCell]], droppable: tuple[str, ...] = ()
) -> Table:
    """Return a table that knows the pairs behind each of its cells."""
    return Table(
        title=title,
        header=header,
        rows=[[entry.cell for entry in row] for row in rows],
        droppable=droppable,
        sources=[[entry.source for entry in row] for row in rows],
    )


@dataclass(frozen=True, slots=True)
class Report:
    """Everything that is shown for one result."""

    tables: list[Table]
    caption: str
    """One line that says what the estimates are of, and how they were made."""
    notes: list[str] = field(default_factory=list)
    """Caveats, to go after the tables."""
    summary: str = ""
    """The finding in a sentence, to go before the tables."""
    details: list[str] = field(default_factory=list)
    """Further findings and next steps, to go under the summary."""
    key: list[str] = field(default_factory=list)
    """What the columns mean, to go under the tables."""
    curve: Panel | None = None
    """What a terminal draws above the tables."""


def exact_estimate(value: float | None) -> Estimate | None:
    """Return a number as an estimate whose interval has no width."""
    if value is None:
        return None
    return Estimate(value, value, value)


def cell_text(cell: Cell) -> str:
    """Return a cell as one line of plain text."""
    if cell is None:
        return MISSING
    if isinstance(cell, EstimateCell):
        return f"{cell.value} {cell.interval}".rstrip()
    if isinstance(cell, int):
        return f"{cell:,}"
    return one_line(cell)


def percent(estimate: Estimate) -> str:
    """Return a percentage for a sentence, as "62.0% [51.5, 72.0]"."""
    cell = EstimateCell(estimate)
    return f"{cell.value}% {cell.interval}".rstrip()
