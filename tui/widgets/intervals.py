"""Intervals drawn with characters."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor

from rich.text import Text

from rejudge.engine import Estimate


@dataclass(frozen=True, slots=True)
class Axis:
    low: float
    high: float

    @classmethod
    def around(cls, estimates: Iterable[Estimate | None], step: float = 10) -> "Axis":
        """The smallest axis with round ends that holds every interval."""
        ends = [end for one in estimates if one for end in (one.low, one.high)] or [0.0]
        low = floor(min(ends) / step) * step
        return cls(low, max(ceil(max(ends) / step) * step, low + step))

    def bar(self, estimate: Estimate | None, width: int, colour: str) -> Text:
        """A line from the interval's low end to its high end, to the half cell, with a dot at the value."""
        if estimate is None or width < 1:
            return Text(" " * width)
        low, value, high = (
            min(max(int((x - self.low) / (self.high - self.low) * 2 * width), 0), 2 * width - 1)
            for x in (estimate.low, estimate.value, estimate.high)
        )
        cells = [
            " ╺╸━"[2 * (low <= 2 * cell <= high) + (low <= 2 * cell + 1 <= high)]
            for cell in range(low // 2, high // 2 + 1)
        ]
        cells[value // 2 - low // 2] = "●"
        return Text.assemble(
            ("·" * (low // 2), "dim"), ("".join(cells), colour), ("·" * (width - 1 - high // 2), "dim")
        )
