"""The leaderboard's table, and every figure for one model drawn large."""

from rich.cells import cell_len
from rich.console import Group
from rich.table import Table
from rich.text import Text
from textual.content import Content
from textual.theme import Theme
from textual.widgets import Static

from rejudge.engine import Leaderboard, LeaderboardRow
from rejudge.engine.reports import (
    METRIC_TITLES,
    MISSING,
    Axis,
    cell_text,
    estimate_cell,
    extra_columns,
    place,
    shown_metrics,
)
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.tables import aligned
from rejudge.tui.widgets.grid import FRAME, Column, Grid
from rejudge.tui.widgets.intervals import bar

_SHORTEST_NAME = 16
_BAR_WIDTHS = range(8, 41)


def _colour(theme: Theme, key: str) -> str:
    """A figure's colour, the same in the table and below it."""
    if key.startswith("calibrated"):
        return str(theme.success)
    return str(
        {"lc_win_rate": theme.accent, "reviewed_win_rate": theme.warning}.get(key, theme.primary)
    )


class BoardTable(Grid):
    def __init__(self) -> None:
        super().__init__()
        self.keys: list[str] = []
        """The figure in each column; empty for the others."""

    def draw(self, board: Leaderboard, picked: str | None) -> None:
        columns, barred = self._columns(board, picked)
        from_left = {
            "Model",
            *barred,
        }  # Over the end of a bar, a heading would seem to belong to the next figure.
        self.show(
            [
                Column(
                    title,
                    max(cell_len(title), *(cell.cell_len for cell in cells)),
                    title not in from_left,
                )
                for title, cells in columns.items()
            ],
            len(board.rows),
            lambda row: [cells[row] for cells in columns.values()],
        )
        self.styles.max_height = self.header_rows + len(board.rows) + 1

    def _columns(
        self, board: Leaderboard, picked: str | None
    ) -> tuple[dict[str, list[Text]], list[str]]:
        """As much as fits, and which have bars. Figures go before names in full, and those before counts and bars."""
        rows = board.rows
        figures = {
            key: aligned([estimate_cell(row, key) for row in rows], compact=True)
            for key in shown_metrics(board)
        }
        room = self.screen.size.width - FRAME - (len(str(len(rows))) + 2)

        titles = {key: METRIC_TITLES[key] + "▼" * (key == board.ranked_by) for key in figures}

        def width(key: str) -> int:
            return max(len(titles[key]), *(cell.cell_len for cell in figures[key]))

        while len(figures) > 1 and room - sum(width(key) + 2 for key in figures) < _SHORTEST_NAME:
            del figures[next(key for key in reversed(figures) if key != board.ranked_by)]
        room -= sum(width(key) + 2 for key in figures)
        names = [
            Text.assemble(
                ("✓ " * (row.model == picked), "bold"),
                ("! " * row.flagged, f"bold {self.app.current_theme.error}"),
                one_line(row.model),
            )
            for row in rows
        ]
        name_width = min(room, max(5, *(cell_len(name.plain) for name in names)))
        for name in names:
            name.truncate(name_width, overflow="ellipsis")
        room -= name_width
        counts = {}
        extra = {}
        for title, cells in extra_columns(board).items():
            shown = aligned(cells, compact=True)
            if (
                needs := max(cell_len(title := one_line(title)), *(cell.cell_len for cell in shown))
                + 2
            ) <= room:
                extra[title], room = shown, room - needs
        if room >= 16:
            room -= 16
            counts = {
                title: [Text(f"{getattr(row, key):,}") for row in rows]
                for title, key in (("Pairs", "n"), ("Votes", "n_votes"))
            }
        barred = list(figures) if room // len(figures) - 1 >= _BAR_WIDTHS[0] else [board.ranked_by]
        bar_width = min(room // len(barred) - 1, _BAR_WIDTHS[-1])
        barred = [key for key in barred if key in figures and bar_width in _BAR_WIDTHS]
        for key in barred:
            alike = [
                other for other in figures if other.endswith("rating") == key.endswith("rating")
            ]
            axis = Axis.around(getattr(row, other) for row in rows for other in alike)
            widest = max(cell.cell_len for cell in figures[key])
            for cell, row in zip(figures[key], rows, strict=True):
                cell.pad_left(widest - cell.cell_len)
                cell.append(" ").append(
                    bar(axis, getattr(row, key), bar_width, _colour(self.app.current_theme, key))
                )
        self.keys = ["", "", *figures]
        return {
            "#": [Text(cell_text(place(row, board.ranked_by)[0]), "dim") for row in rows],
            "Model": names,
            **{titles[key]: cells for key, cells in figures.items()},
            **extra,
            **counts,
        }, [titles[key] for key in barred]


class ModelDetail(Static):
    def draw(self, board: Leaderboard, row: LeaderboardRow) -> None:
        keys = [key for key in shown_metrics(board) if getattr(row, key)]
        axes = {
            rated: Axis.around(getattr(row, key) for key in keys if key.endswith("rating") == rated)
            for rated in (False, True)
        }
        values = aligned([estimate_cell(row, key) for key in keys], compact=False)
        width = (
            self.screen.size.width
            - 32
            - max((len(METRIC_TITLES[key]) for key in keys), default=0)
            - 10
        )
        grid = Table.grid(padding=(0, 1))
        for justify in ("left", "right", "right", "left", "left"):
            grid.add_column(justify=justify, no_wrap=True)
        for key, value in zip(keys, values, strict=True):
            axis = axes[key.endswith("rating")]
            line = bar(axis, getattr(row, key), width, _colour(self.app.current_theme, key))
            grid.add_row(
                METRIC_TITLES[key],
                value,
                Text(f"  {axis.low:g}", "dim"),
                line,
                Text(f"{axis.high:g}", "dim"),
            )
        place_in_board = board.rows.index(row)
        others = [
            f"{title} {cell_text(cells[place_in_board])}"
            for title, cells in extra_columns(board).items()
        ]
        said = one_line(" · ".join(fact for fact in others if not fact.endswith(MISSING)))
        self.update(
            Group(grid, Text(said, "dim", no_wrap=True, overflow="ellipsis")) if others else grid
        )
        facts = [
            one_line(row.model),
            "baseline" * row.is_baseline,
            f"rank {cell_text(place(row, board.ranked_by)[1])}",
            pluralize(row.n, "pair"),
            pluralize(row.n_votes, "vote"),
        ]
        self.border_title = Content(" · ".join(filter(None, facts)))
        warnings = ["! people and the judge part ways"] * row.flagged
        if row.audit_in_view and row.calibrated_win_rate:
            warnings.append(f"{row.audit_in_view:.0f}% of audit votes saw the verdict")
        self.border_subtitle = Content.styled(" · ".join(warnings), "$warning")
