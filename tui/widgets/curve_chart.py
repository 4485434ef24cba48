"""A chart of the judge's curve beside the reviewers', drawn with characters."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rich.text import Text

from rejudge.engine import Estimate

_PLOT_ROWS = 11
CHART_HEIGHT = _PLOT_ROWS + 2
"""The plot, with the legend above it and the points' names below."""

_AXIS_WIDTH = 5
_ROWS_PER_TICK = 5
_MAX_POINT_WIDTH = 18


class Point(NamedTuple):
    """One position along the chart, with the height of each curve as a percentage."""

    name: str
    judge: float | None
    reviewers: Estimate | None


class _Plot:
    """A canvas for percentages from `bottom` to 100. What is drawn later covers the earlier."""

    def __init__(self, *, point_count: int, point_width: int, bottom: int) -> None:
        self._point_width = point_width
        self._width = point_width * point_count
        self._bottom = bottom
        self._cells: dict[tuple[int, int], tuple[str, str]] = {}

    def centre_of(self, point_index: int) -> int:
        return point_index * self._point_width + self._point_width // 2

    def _row_of(self, percent: float) -> int:
        depth = 100 - max(percent, self._bottom)
        return round(depth / (100 - self._bottom) * (_PLOT_ROWS - 1))

    def draw_marker(self, x: int, percent: float, character: str, style: str) -> None:
        self._cells[self._row_of(percent), x] = (character, style)

    def draw_guide(self, percent: float) -> None:
        for x in range(self._width):
            self.draw_marker(x, percent, "┄", "dim")

    def draw_interval(self, x: int, estimate: Estimate, colour: str) -> None:
        for row in range(self._row_of(estimate.high), self._row_of(estimate.low) + 1):
            self._cells[row, x] = ("│", colour)

    def draw_curve(self, percents: list[float | None], colour: str, *, shift: int) -> None:
        """Draw dots between each two neighbouring points that both have a value."""
        for index, (start, end) in enumerate(pairwise(percents)):
            if start is None or end is None:
                continue
            start_x = self.centre_of(index) + shift
            for offset in range(2, self._point_width - 1, 2):
                percent = start + (end - start) * offset / self._point_width
                self.draw_marker(start_x + offset, percent, "·", colour)

    def lines(self) -> list[Text]:
        """Return the rows from the top, each after its part of the vertical axis."""
        lines = []
        for row in range(_PLOT_ROWS):
            percent = 100 - (100 - self._bottom) * row // (_PLOT_ROWS - 1)
            axis = f"{percent:>3} ┤" if row % _ROWS_PER_TICK == 0 else "    │"
            cells = [self._cells.get((row, x), " ") for x in range(self._width)]
            lines.append(Text.assemble((axis, "dim"), *cells))
        return lines


def curve_chart(
    points: Sequence[Point], width: int, *, judge_colour: str, reviewer_colour: str
) -> Text:
    """Draw both curves, on an axis that starts at 50% unless a value is lower."""
    judge_curve = [point.judge for point in points]
    reviewer_curve = [point.reviewers.value if point.reviewers else None for point in points]
    percents = [percent for percent in judge_curve + reviewer_curve if percent is not None]
    bottom = 50 if all(percent >= 50 for percent in percents) else 0
    point_width = min((width - _AXIS_WIDTH) // max(len(points), 1), _MAX_POINT_WIDTH)

    plot = _Plot(point_count=len(points), point_width=point_width, bottom=bottom)
    plot.draw_guide(50)
    # The judge is drawn one cell to the left, so that both show where they are equal.
    plot.draw_curve(judge_curve, judge_colour, shift=-1)
    plot.draw_curve(reviewer_curve, reviewer_colour, shift=0)
    for index, point in enumerate(points):
        x = plot.centre_of(index)
        if point.judge is not None:
            plot.draw_marker(x - 1, point.judge, "◆", judge_colour)
        if point.reviewers:
            plot.draw_interval(x, point.reviewers, reviewer_colour)
            plot.draw_marker(x, point.reviewers.value, "●", reviewer_colour)

    indent = " " * _AXIS_WIDTH
    legend = Text.assemble(
        indent, ("◆ judge", judge_colour), "   ", ("● reviewers, with interval", reviewer_colour)
    )
    names = "".join(point.name.center(point_width) for point in points)
    return Text("\n", no_wrap=True).join([legend, *plot.lines(), Text(indent + names, "dim")])
