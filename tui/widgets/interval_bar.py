"""An estimate and its interval, drawn with characters as a bar."""

from rich.text import Text
from textual.theme import Theme

from rejudge.engine import Estimate
from rejudge.engine.reports import Axis

_CHARACTERS = {(False, False): " ", (False, True): "╺", (True, False): "╸", (True, True): "━"}
"""By whether the interval covers a cell's left half, and its right half."""


def metric_colour(theme: Theme, metric: str) -> str:
    """Return the colour of a metric's bars, which is the same wherever they are drawn."""
    if metric.startswith("calibrated"):
        return str(theme.success)
    if metric == "lc_win_rate":
        return str(theme.accent)
    if metric == "reviewed_win_rate":
        return str(theme.warning)
    return theme.primary


def same_scale(metric: str, metrics: list[str]) -> list[str]:
    """Return the metrics that can share an axis with this one: the ratings, or the win rates."""
    is_rating = metric.endswith("rating")
    return [other for other in metrics if other.endswith("rating") == is_rating]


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
