"""The table of the models, with as many columns as fit, and a bar beside the one that ranks."""

from dataclasses import replace

from rich.text import Text

from rejudge.engine.reports import Standings
from rejudge.engine.support import one_line
from rejudge.tui.tables import GAP, fit_table
from rejudge.tui.widgets.grid import FRAME_WIDTH, Column, Grid
from rejudge.tui.widgets.interval_bar import interval_bar, series_colour, tick_labels, with_origin

_MIN_BAR_WIDTH = 12
_BAR_SHARE = 0.2
"""Optional columns leave this share of the screen's width to the bars."""


class LeaderboardTable(Grid):
    def draw(self, standings: Standings, picked: str | None, *, with_bars: bool) -> str:
        """Show the models, with a tick beside one that is picked. Return the bars' legend."""
        ranking = f"{standings.ranked_by}▼"
        header = [ranking if t == standings.ranked_by else t for t in standings.table.header]
        droppable = tuple(title for title in standings.table.droppable if title in header)
        rows = [list(cells) for cells in standings.table.rows]
        if picked in standings.models:
            of_picked, name = rows[standings.models.index(picked)], header.index("Model")
            of_picked[name] = f"✓ {of_picked[name]}"
        table = replace(standings.table, header=header, rows=rows, droppable=droppable)
        room = self.screen.size.width - FRAME_WIDTH
        for_bars = max(int(room * _BAR_SHARE), _MIN_BAR_WIDTH) + GAP if with_bars else 0
        layout = fit_table(table, room - for_bars)

        titles = layout.table.header
        cells = layout.columns
        columns = [
            Column(one_line(title), width, is_right_aligned=not layout.table.is_text(index))
            for index, (title, width) in enumerate(zip(titles, layout.widths, strict=True))
        ]

        legend = ""
        bar_width = room - layout.width - GAP
        if with_bars and bar_width >= _MIN_BAR_WIDTH:
            place = titles.index(ranking) + 1
            # A title is wrapped as words, so its spacing has to be of spaces that do not break.
            ticks = tick_labels(standings.axis(), bar_width).replace(" ", "\N{NO-BREAK SPACE}")
            columns.insert(place, Column(ticks, bar_width))
            origin = next(iter(standings.drawn))
            cells.insert(place, self._bars(standings, origin, bar_width))
            if origin != standings.ranked_by:
                legend = f"● {standings.ranked_by} ○ {origin}"

        self.show(columns, len(standings.models), lambda row: [column[row] for column in cells])
        # The table takes all the height that it can use, and leaves the rest to the chart.
        self.styles.height = "1000fr"
        self.styles.max_height = self.header_rows + len(standings.models) + 1
        return legend

    def _bars(self, standings: Standings, origin: str, width: int) -> list[Text]:
        """Draw the estimate that ranks, and a ring at that of the column `origin`."""
        theme = self.app.current_theme
        axis = standings.axis()
        colour = series_colour(theme, standings.drawn[standings.ranked_by])
        bars = []
        for row in range(len(standings.models)):
            estimate = standings.cell(row, standings.ranked_by).estimate
            bar = interval_bar(estimate, axis, width=width, colour=colour)
            before = standings.cell(row, origin).estimate
            bars.append(with_origin(bar, before, axis, colour=theme.primary))
        return bars
