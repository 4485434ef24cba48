"""Intervals drawn with characters."""

from rich.text import Text

from rejudge.engine import Estimate
from rejudge.engine.reports import Axis


def bar(axis: Axis, estimate: Estimate | None, width: int, colour: str) -> Text:
    """A line from the interval's low end to its high end, to the half cell, with a dot at the value."""
    if estimate is None or width < 1:
        return Text(" " * width)
    ends = (estimate.low, estimate.value, estimate.high)
    low, value, high = (min(max(int(axis.share(x) * 2 * width), 0), 2 * width - 1) for x in ends)
    cells = [
        " ╺╸━"[2 * (low <= 2 * cell <= high) + (low <= 2 * cell + 1 <= high)]
        for cell in range(low // 2, high // 2 + 1)
    ]
    cells[value // 2 - low // 2] = "●"
    return Text.assemble(
        ("·" * (low // 2), "dim"), ("".join(cells), colour), ("·" * (width - 1 - high // 2), "dim")
    )
