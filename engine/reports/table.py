"""A table that any output can show: the terminal, the app, Markdown, LaTeX or HTML."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Protocol

from rejudge.engine.analysis.drill_down import HasPairs
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.support.text import one_line

MISSING = "–"


@dataclass(frozen=True, slots=True)
class EstimateCell:
    """An estimate with the number of decimals that it is shown to."""

    estimate: Estimate | None
    decimals: int = 1

    @classmethod
    def exactly(cls, value: float | None, decimals: int = 1) -> "EstimateCell":
        """A number that has no interval."""
        return cls(None if value is None else Estimate(value, value, value), decimals)

    @property
    def value(self) -> str:
        return f"{self.estimate.value:z.{self.decimals}f}" if self.estimate else MISSING

    @property
    def bounds(self) -> tuple[str, str] | None:
        if self.estimate is None or self.estimate.low == self.estimate.high:
            return None
        return f"{self.estimate.low:z.{self.decimals}f}", f"{self.estimate.high:z.{self.decimals}f}"

    @property
    def interval(self) -> str:
        return f"[{self.bounds[0]}, {self.bounds[1]}]" if self.bounds else ""

    @property
    def margin(self) -> str:
        """For where both ends do not fit: the wider side, or the ends in whole numbers if they are lopsided."""
        if not ((one := self.estimate) and self.bounds):
            return ""
        narrower, wider = sorted((one.high - one.value, one.value - one.low))
        if self.decimals == 1 and wider - narrower > 3 and one.low >= 0:
            return f"{one.low:.0f}–{one.high:.0f}"
        return f"±{wider:.{self.decimals}f}"


def estimate_columns(estimate: Estimate | None) -> dict[str, object]:
    """An estimate as three cells of a spreadsheet."""
    return asdict(estimate) if estimate else dict.fromkeys(("value", "low", "high"))


Cell = str | int | EstimateCell | None


def cell_text(cell: Cell) -> str:
    if isinstance(cell, EstimateCell):
        return f"{cell.value} {cell.interval}".rstrip()
    if cell is None:
        return MISSING
    return f"{cell:,}" if isinstance(cell, int) else one_line(cell)


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    spare: tuple[str, ...] = ()
    """The columns to give up where there is no room, least useful first."""
    sources: list[list[HasPairs | None]] = field(default_factory=list)
    """For each cell, if the table has them: the pairs behind it."""

    def without(self, title: str) -> "Table":
        kept = [column for column, name in enumerate(self.header) if name != title]
        rows = [[row[column] for column in kept] for row in self.rows]
        return Table(
            self.title,
            [self.header[column] for column in kept],
            rows,
            tuple(name for name in self.spare if name != title),
            [[row[column] for column in kept] for row in self.sources],
        )

    def with_header(self) -> list[list[Cell]]:
        return [[*self.header], *self.rows]

    def is_text(self, column: int) -> bool:
        return any(isinstance(row[column], str) for row in self.rows)


@dataclass(frozen=True, slots=True)
class Report:
    tables: list[Table]
    caption: str
    """What the figures are of, in one line."""
    notes: list[str] = field(default_factory=list)
    lead: str = ""
    """The finding in a sentence, to go first."""


class Dated(Protocol):
    @property
    def judge(self) -> str | None: ...
    @property
    def filters(self) -> str: ...
    @property
    def as_of(self) -> str | None: ...
    @property
    def version(self) -> str: ...


def caption_for(result: Dated, methods: Mapping[str, object]) -> str:
    """A caption from which the figures can be made again."""
    facts = {"Judge": result.judge, **methods, "Only": result.filters}
    said = " ".join(f"{name}: {value}." for name, value in facts.items() if value)
    return f"{said} Intervals are 95%. rejudge {result.version}, data as of {result.as_of}".lstrip()
