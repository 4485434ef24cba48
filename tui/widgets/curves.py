"""The judge's curve beside the reviewers', drawn with characters."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rich.text import Text

from rejudge.engine import Estimate

ROWS = 11
HEIGHT = ROWS + 2
_AXIS = 5


class Point(NamedTuple):
    """Percentages."""

    name: str
    judge: float | None
    reviewers: Estimate | None


def curves(points: Sequence[Point], width: int, colours: tuple[str, str]) -> Text:
    step = min((width - _AXIS) // max(len(points), 1), 18)
    series = (
        [p.judge for p in points],
        [p.reviewers.value if p.reviewers else None for p in points],
    )
    low = 50 if all(value is None or value >= 50 for line in series for value in line) else 0
    cells: dict[tuple[int, int], tuple[str, str]] = {}

    def row(value: float) -> int:
        return round((100 - max(value, low)) / (100 - low) * (ROWS - 1))

    cells |= {(row(50), x): ("┄", "dim") for x in range(step * len(points))}
    for line, colour, shift in zip(series, colours, (-1, 0), strict=True):
        for n, (here, there) in enumerate(pairwise(line)):
            if here is not None and there is not None:
                start = n * step + step // 2 + shift
                cells |= {
                    (row(here + (there - here) * x / step), start + x): ("·", colour)
                    for x in range(2, step - 1, 2)
                }
    for n, point in enumerate(points):
        x = n * step + step // 2
        if point.judge is not None:
            cells[row(point.judge), x - 1] = ("◆", colours[0])
        if people := point.reviewers:
            cells |= {
                (y, x): ("│", colours[1]) for y in range(row(people.high), row(people.low) + 1)
            }
            cells[row(people.value), x] = ("●", colours[1])
    lines = [
        Text.assemble(
            " " * _AXIS, ("◆ judge", colours[0]), "   ", ("● reviewers, with interval", colours[1])
        )
    ]
    for y in range(ROWS):
        label = f"{100 - (100 - low) * y // (ROWS - 1):>3} ┤" if y % 5 == 0 else "    │"
        lines.append(
            Text.assemble(
                (label, "dim"), *(cells.get((y, x), " ") for x in range(step * len(points)))
            )
        )
    lines.append(Text(" " * _AXIS + "".join(point.name.center(step) for point in points), "dim"))
    return Text("\n", no_wrap=True).join(lines)
