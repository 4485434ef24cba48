"""A chart of the judge's curve beside the reviewers', drawn with characters."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, floor
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from rejudge.engine import Estimate
from rejudge.engine.reports import Panel
from rejudge.engine.support import one_line

_PLOT_ROWS = 11

_AXIS_WIDTH = 5
_MAX_POINT_WIDTH = 18


class Point(NamedTuple):
    """One position along the chart, with the height of each curve."""

    name: str
    judge: float | None
    reviewers: Estimate | None


class _Plot:
    """A canvas for the values between two ends. What is drawn later covers the earlier."""

    def __init__(self, point_count: int, width: int, rows: int, ends: tuple[float, float]) -> None:
        room = min(width - _AXIS_WIDTH, _MAX_POINT_WIDTH * point_count)
        self._point_width = room / point_count if room < 4 * point_count else room // point_count
        self._width = round(self._point_width * point_count)
        self._rows = rows
        self._bottom, self._top = ends
        self._cells: dict[tuple[int, int], tuple[str, str]] = {}

    def centre_of(self, point_index: int) -> int:
        return int((point_index + 0.5) * self._point_width)

    def _row_of(self, value: float) -> int:
        depth = self._top - min(max(value, self._bottom), self._top)
        return round(depth / (self._top - self._bottom) * (self._rows - 1))

    def draw_marker(self, x: int, value: float, character: str, style: str) -> None:
        self._cells[self._row_of(value), max(x, 0)] = (character, style)

    def draw_guide(self, value: float) -> None:
        for x in range(self._width):
            self.draw_marker(x, value, "┄", "dim")

    def draw_interval(self, x: int, low: float, high: float, line: str, style: str) -> None:
        for row in range(self._row_of(high), self._row_of(low) + 1):
            self._cells[row, max(x, 0)] = (line, style)

    def draw_curve(self, values: list[float | None], colour: str, *, shift: int) -> None:
        """Draw dots between each two neighbouring points that both have a value."""
        for index, (start, end) in enumerate(pairwise(values)):
            if start is None or end is None:
                continue
            start_x = self.centre_of(index) + shift
            for offset in range(2, int(self._point_width) - 1, 2):
                value = start + (end - start) * offset / self._point_width
                self.draw_marker(start_x + offset, value, "·", colour)

    def lines(self) -> list[Text]:
        """Return the rows from the top, each after its part of the vertical axis."""
        lines = []
        for row in range(self._rows):
            value = self._top - (self._top - self._bottom) * row / (self._rows - 1)
            axis = f"{value:3g}".ljust(4)[:4] + "┤" if row % (self._rows // 2) == 0 else "    │"
            cells = [self._cells.get((row, x), " ") for x in range(self._width)]
            lines.append(Text.assemble((axis, "dim"), *cells))
        return lines

    def names(self, names: Sequence[str]) -> str:
        """Return a line with each name under its point, but for those that have no room."""
        line = ""
        room = self._width + 1
        for index, name in reversed(list(enumerate(map(one_line, names)))):
            length = cell_len(name)
            start = min(max(self.centre_of(index) - length // 2, 0), self._width - length)
            if 0 <= start < room - length:
                line = name + " " * (room - start - length) + line
                room = start
        return (" " * room + line).rstrip()


def curve_chart(
    points: Sequence[Point],
    width: int,
    colours: tuple[str, str],
    *,
    rows: int = _PLOT_ROWS,
    ends: tuple[float, float] | None = None,
    guide: float | None = 50,
    marked: int | None = None,
) -> Text:
    """Draw both curves, by default on an axis that starts at 50% unless a value is lower.

    `colours` are the judge's and the reviewers'. `marked` is a point to draw a line through.
    """
    judge_colour, reviewer_colour = colours
    judge_curve = [point.judge for point in points]
    reviewer_curve = [point.reviewers.value if point.reviewers else None for point in points]
    values = [value for value in judge_curve + reviewer_curve if value is not None]
    ends = ends or (50 if all(value >= 50 for value in values) else 0, 100)

    plot = _Plot(len(points), width, rows, ends)
    if guide is not None:
        plot.draw_guide(guide)
    if marked is not None:
        plot.draw_interval(plot.centre_of(marked) - 1, ends[0], ends[1], "┊", "dim")
    # The judge is drawn one cell to the left, so that both show where they are equal.
    plot.draw_curve(judge_curve, judge_colour, shift=-1)
    plot.draw_curve(reviewer_curve, reviewer_colour, shift=0)
    for index, point in enumerate(points):
        if point.judge is not None:
            plot.draw_marker(plot.centre_of(index) - 1, point.judge, "◆", judge_colour)
    for index, (_, _, estimate) in enumerate(points):
        if estimate:
            x = plot.centre_of(index)
            plot.draw_interval(x, estimate.low, estimate.high, "│", reviewer_colour)
            plot.draw_marker(x, estimate.value, "●", reviewer_colour)

    indent = " " * _AXIS_WIDTH
    legend = Text.assemble(indent, ("◆ judge", judge_colour))
    if any(point.reviewers for point in points):
        legend.append("   ").append("● reviewers, with interval", reviewer_colour)
    names = Text(indent + plot.names([point.name for point in points]), "dim")
    return Text("\n", no_wrap=True).join([legend, *plot.lines(), names])


def panel_chart(
    panel: Panel,
    width: int,
    colours: tuple[str, str],
    *,
    rows: int = _PLOT_ROWS,
    marked: int | None = None,
) -> Text:
    """Draw a result's curve, on the quarters of its scale that it reaches."""
    points = [
        Point(label, values["judge"].value if "judge" in values else None, values.get("people"))
        for label, values in panel.rows
    ]
    low, high = panel.curve_range or (0, 100)
    quarter = (high - low) / 4
    values = [each.value for row in panel.rows for each in row.points.values()]
    places = [(value - low) / quarter for value in [*values, panel.even] if value is not None]
    bottom = min(floor(min(places, default=0)), 3)
    top = max(ceil(max(places, default=4)), bottom + 1)
    ends = (low + bottom * quarter, low + top * quarter)
    return curve_chart(
        points, width, colours, rows=rows, ends=ends, guide=panel.even, marked=marked
    )
