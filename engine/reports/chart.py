"""What a plot of intervals shows, whether it is drawn in a file or in the app."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, floor
from typing import Literal, NamedTuple, Self

from rejudge.engine.stats.intervals import Estimate

Series = Literal["judge", "controlled", "people", "other"]
"""Whose estimate a point is. Each series has one marker and colour in every plot."""


_MAX_TICK_GAPS = 10
_STEPS = (1, 2, 5, 10, 20, 25, 50, 100, 200, 500)


class PanelRow(NamedTuple):
    """One line of a panel."""

    label: str
    points: dict[Series, Estimate]

    @classmethod
    def of(cls, label: str, points: Mapping[Series, Estimate | None]) -> Self:
        """Return a line with those of the points that are not missing."""
        return cls(label, {series: point for series, point in points.items() if point})


@dataclass(frozen=True, slots=True)
class Panel:
    """Rows that share an axis."""

    axis_label: str
    rows: list[PanelRow]
    even: float | None = None
    """Where to draw the line at which nobody leads."""
    margin: float = 0
    """How far to shade on either side of `even`."""
    legend: dict[Series, str] = field(default_factory=dict)
    curve_range: tuple[float, float] | None = None
    """The ends of the scale, if the rows follow each other in time and so run left to right."""

    @property
    def is_empty(self) -> bool:
        return not any(row.points for row in self.rows)

    def axis(self) -> "Axis":
        """Return an axis with a few round ticks, which holds the intervals and the even line."""
        points = [point for row in self.rows for point in row.points.values()]
        if self.even is not None:
            points.append(Estimate(self.even, self.even - self.margin, self.even + self.margin))
        span = max(point.high for point in points) - min(point.low for point in points)
        step = next((step for step in _STEPS if span <= 4 * step), _STEPS[-1])
        return Axis.around(points, step)


@dataclass(frozen=True, slots=True)
class Bars:
    """Stacked bars of wins, ties and losses."""

    axis_label: str
    outcomes: tuple[str, str, str]
    rows: dict[str, tuple[int, int, int]]
    """The three counts, by each bar's label."""

    @property
    def is_empty(self) -> bool:
        return not self.rows


Panels = Sequence[Panel | Bars]


@dataclass(frozen=True, slots=True)
class Axis:
    """A linear scale from `low` to `high`, both of which are multiples of `step`."""

    low: int
    high: int
    step: int

    @classmethod
    def around(cls, estimates: Iterable[Estimate | None], step: int = 10) -> "Axis":
        """Return the smallest axis with round ends that holds every interval."""
        present = [estimate for estimate in estimates if estimate is not None]
        lowest = min((estimate.low for estimate in present), default=0.0)
        highest = max((estimate.high for estimate in present), default=0.0)
        low = floor(lowest / step) * step
        high = ceil(highest / step) * step
        return cls(low, max(high, low + step), step)

    @property
    def ticks(self) -> range:
        """The values to label. A long axis skips steps, so that the labels stay apart."""
        steps = (self.high - self.low) / self.step
        steps_per_tick = ceil(steps / _MAX_TICK_GAPS)
        return range(self.low, self.high + 1, self.step * steps_per_tick)

    def share(self, value: float) -> float:
        """Return how far along the axis a value is, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)
