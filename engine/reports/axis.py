"""The scale on which intervals are drawn, in the app."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor

from rejudge.engine.stats.intervals import Estimate

_MAX_TICK_GAPS = 10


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
