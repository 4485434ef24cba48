"""An estimate and its interval, drawn with characters as a bar."""

from math import ceil

from rich.text import Text
from textual.theme import Theme

from rejudge.engine import Estimate
from rejudge.engine.reports import Axis, Series

_CHARACTERS = {(False, False): " ", (False, True): "╺", (True, False): "╸", (True, True): "━"}
"""By whether the interval covers a cell's left half, and its right half."""


def series_colour(theme: Theme, series: Series) -> str:
    """Return the colour of a kind of estimate, which is the same wherever it is drawn."""
    colours = {"people": theme.success, "controlled": theme.accent, "other": theme.warning}
    return colours.get(series) or theme.primary


def tick_labels(axis: Axis, width: int) -> str:
    """Return a line with as many of an axis's ticks as fit, each over its place on a bar."""
    ticks = axis.ticks
    label_width = len(str(axis.high)) + 2
    line = ""
    for tick in ticks[:: ceil(len(ticks) * label_width / max(width, 1))]:
        label = str(tick)
        start = min(max(_cell_of(tick, axis, width) - len(label) // 2, 0), width - len(label))
        if not line or start > len(line):
            line = line.ljust(start) + label
    return line


def _cell_of(value: float, axis: Axis, width: int) -> int:
    return min(max(int(axis.share(value) * width), 0), width - 1)


def with_origin(bar: Text, origin: Estimate | None, axis: Axis, *, colour: str) -> Text:
    """Put a ring on a bar where the judge had the model, unless the bar's own dot is there."""
    if origin is None:
        return bar
    cell = _cell_of(origin.value, axis, len(bar))
    if bar.plain[cell] == "●":
        return bar
    return Text.assemble(bar[:cell], ("○", f"bold {colour}"), bar[cell + 1 :])


def interval_bar(estimate: Estimate | None, axis: Axis, *, width: int, colour: str) -> Text:
    """Draw a line over the interval, to the half cell, with a dot at the value."""
    if estimate is None or width < 1:
        return Text(" " * width)

    def half_cell(number: float) -> int:
        position = int(axis.share(number) * 2 * width)
        return min(max(position, 0), 2 * width - 1)

    low = half_cell(estimate.low)
    high = half_cell(estimate.high)
    first_cell = low // 2
    last_cell = high // 2
    characters = []
    for cell in range(first_cell, last_cell + 1):
        covers_left = low <= 2 * cell <= high
        covers_right = low <= 2 * cell + 1 <= high
        characters.append(_CHARACTERS[covers_left, covers_right])
    value_cell = half_cell(estimate.value) // 2
    characters[value_cell - first_cell] = "●"
    return Text.assemble(
        ("·" * first_cell, "dim"),
        ("".join(characters), colour),
        ("·" * (width - 1 - last_cell), "dim"),
    )
