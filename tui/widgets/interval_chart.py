"""Every model's intervals on one axis: the judge's, and under it what the votes made of that.

It takes the height that the leaderboard's table leaves, on a screen that has room for both.
"""

from rich.cells import set_cell_size
from rich.text import Text
from textual.widget import Widget

from rejudge.engine.reports import Standings
from rejudge.engine.support import one_line
from rejudge.tui.widgets.interval_bar import interval_bar, series_colour, tick_labels

_NAME_WIDTH = 20
_TITLE_WIDTH = 18
_MIN_SCREEN_WIDTH = 70
_OTHER_ROWS = 13
"""The rows of the screen's bars, its sentence, its headings and its notes."""
_MAX_GAP = 3


class IntervalChart(Widget):
    DEFAULT_CSS = "IntervalChart { height: 1fr; padding: 0 1; }"

    def __init__(self) -> None:
        super().__init__()
        self._standings: Standings | None = None

    def draw(self, standings: Standings) -> bool:
        """Draw the standings if they fit under their table, and return whether they do."""
        width, height = self.app.size
        rows = len(standings.models) * (1 + len(standings.drawn))
        fits = width >= _MIN_SCREEN_WIDTH and rows + _OTHER_ROWS <= height
        self._standings = standings if fits else None
        self.refresh()
        return fits

    def render(self) -> Text:
        standings = self._standings
        if standings is None:
            return Text()
        left = _NAME_WIDTH + _TITLE_WIDTH
        width = self.size.width - left
        axis = standings.axis()
        gap = min(self.size.height // len(standings.models) - len(standings.drawn), _MAX_GAP)

        lines = [Text(" " * left + tick_labels(axis, width), "dim")]
        for row, model in enumerate(standings.models):
            name = Text(one_line(model), "bold")
            name.truncate(_NAME_WIDTH - 1, overflow="ellipsis", pad=True)
            for title, series in standings.drawn.items():
                colour = series_colour(self.app.current_theme, series)
                estimate = standings.cell(row, title).estimate
                bar = interval_bar(estimate, axis, width=width, colour=colour)
                label = Text(set_cell_size(title, _TITLE_WIDTH), colour)
                lines.append(Text.assemble(name, " ", label, bar))
                name = Text(" " * name.cell_len)
            lines += [Text()] * gap
        return Text("\n", no_wrap=True).join(lines)
