"""The scale on which intervals are drawn."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor

from rejudge.engine.stats.intervals import Estimate


@dataclass(frozen=True, slots=True)
class Axis:
    low: int
    high: int
    step: int

    @classmethod
    def around(cls, estimates: Iterable[Estimate | None], step: int = 10) -> "Axis":
        """The smallest axis with round ends that holds every interval."""
        ends = [end for one in estimates if one for end in (one.low, one.high)] or [0.0]
        low = floor(min(ends) / step) * step
        return cls(low, max(ceil(max(ends) / step) * step, low + step), step)

    @property
    def ticks(self) -> range:
        return range(
            self.low, self.high + 1, self.step * ceil((self.high - self.low) / self.step / 10)
        )

    def share(self, value: float) -> float:
        """How far along the axis a value is, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)
