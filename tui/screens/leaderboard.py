"""The leaderboard, with every figure for the model under the cursor drawn large."""

from typing import ClassVar

from rich.cells import cell_len
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import DataTable, Static

from rejudge.engine import Leaderboard, LeaderboardRow
from rejudge.engine.leaderboard import ranked
from rejudge.engine.reports.axis import Axis
from rejudge.engine.reports.leaderboard import MEANINGS, TITLES, figure, place, shown_figures
from rejudge.engine.reports.table import plain
from rejudge.engine.review.desk import Desk
from rejudge.engine.text import counted, one_line
from rejudge.tui.actions import bindings
from rejudge.tui.screens.figures import FiguresScreen
from rejudge.tui.tables import aligned
from rejudge.tui.widgets.bars import KeyBar, TopBar
from rejudge.tui.widgets.intervals import bar

_SHORTEST_NAME = 16
_BAR_WIDTHS = range(8, 41)


def _colour(key: str) -> str:
    """The theme's colour for a figure, the same in the table and below it."""
    if key.startswith("calibrated"):
        return "success"
    return {"lc_win_rate": "accent", "reviewed_win_rate": "warning"}.get(key, "primary")


class LeaderboardScreen(FiguresScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("leaderboard")

    def __init__(self) -> None:
        super().__init__()
        self.board: Leaderboard | None = None
        self.table: DataTable[Text] = DataTable(cursor_type="row", cursor_foreground_priority="renderable")
        self.detail = Static(id="detail")
        self.notes = Static(markup=False)
        self._sort: str | None = None
        self._keys: list[str] = []

    def compose(self) -> ComposeResult:
        yield TopBar()
        with Vertical(classes="figures"):
            yield self.table
            yield self.detail
            yield VerticalScroll(self.notes, id="notes", can_focus=False)
        yield self.message
        yield KeyBar()

    async def load(self) -> None:
        self.board = await self.rejudge.background.call(Desk.leaderboard, **self.rejudge.selection)
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _paint(self, key: str) -> str:
        return str(getattr(self.app.current_theme, _colour(key)))

    @property
    def current(self) -> LeaderboardRow | None:
        rows = self.board.rows if self.board else []
        return rows[self.table.cursor_row] if self.table.cursor_row < len(rows) else None

    def _columns(self, board: Leaderboard) -> dict[str, list[Text]]:
        """As much as fits: figures before names in full, and those before counts and bars."""
        rows = board.rows
        figures = {key: aligned([figure(row, key) for row in rows], compact=True) for key in shown_figures(board)}
        room = self.size.width - 2 - (len(str(len(rows))) + 2) - 2

        def width(key: str) -> int:
            return max(len(TITLES[key]) + (key == board.ranked_by), *(cell.cell_len for cell in figures[key]))

        while len(figures) > 1 and room - sum(width(key) + 2 for key in figures) < _SHORTEST_NAME:
            del figures[next(key for key in reversed(figures) if key != board.ranked_by)]
        room -= sum(width(key) + 2 for key in figures)
        names = [
            Text.assemble(("! " * row.flagged, f"bold {self.app.current_theme.error}"), one_line(row.model))
            for row in rows
        ]
        name_width = min(room, max(5, *(cell_len(name.plain) for name in names)))
        for name in names:
            name.truncate(name_width, overflow="ellipsis")
        room -= name_width
        counts = {}
        if room >= 16:
            room -= 16
            counts = {
                title: [Text(f"{getattr(row, key):,}") for row in rows]
                for title, key in (("Pairs", "n"), ("Votes", "n_votes"))
            }
        barred = list(figures) if room // len(figures) - 1 >= _BAR_WIDTHS[0] else [board.ranked_by]
        bar_width = min(room // len(barred) - 1, _BAR_WIDTHS[-1])
        for key in barred if bar_width in _BAR_WIDTHS else []:
            alike = [other for other in figures if other.endswith("rating") == key.endswith("rating")]
            axis = Axis.around(getattr(row, other) for row in rows for other in alike)
            for cell, row in zip(figures.get(key, ()), rows, strict=False):
                cell.append(" ").append(bar(axis, getattr(row, key), bar_width, self._paint(key)))
        self._keys = ["", "", *figures]
        return {
            "#": [Text(plain(place(row, board.ranked_by)[0]), "dim") for row in rows],
            "Model": names,
            **{TITLES[key] + "▼" * (key == board.ranked_by): cells for key, cells in figures.items()},
            **counts,
        }

    def _draw(self) -> None:
        if self.board is None or not self.board.rows:
            return
        under_cursor = (
            self.table.coordinate_to_cell_key(self.table.cursor_coordinate).row_key if self.table.rows else None
        )
        if self._sort in shown_figures(self.board):
            self.board = ranked(self.board, str(self._sort))
        board, columns = self.board, self._columns(self.board)
        self.table.clear(columns=True)
        for title, cells in columns.items():
            widest = max(len(title), *(cell.cell_len for cell in cells))
            self.table.add_column(Text(title), width=widest)
            for cell in cells if title != "Model" else ():
                cell.pad_left(widest - cell.cell_len)
        for row, *cells in zip(board.rows, *columns.values(), strict=True):
            self.table.add_row(*cells, key=row.model)
        if under_cursor in self.table.rows:
            self.table.move_cursor(row=self.table.get_row_index(under_cursor))
        self.notes.update("\n".join(f"• {one_line(note)}" for note in board.notes))
        against = f" · against {board.baseline}" if board.baseline else ""
        wanted = (
            f" · {counted(board.votes_needed, 'more audit vote')} to calibrate"
            if board.votes_needed and board.judge
            else ""
        )
        self.say(f"Ranked by {MEANINGS[board.ranked_by]}{wanted}{against} · judge {board.judge or 'none'}")
        self._draw_detail()

    def _draw_detail(self) -> None:
        if (row := self.current) is None or self.board is None:
            return
        keys = [key for key in shown_figures(self.board) if getattr(row, key)]
        axes = {
            rated: Axis.around(getattr(row, key) for key in keys if key.endswith("rating") == rated)
            for rated in (False, True)
        }
        values = aligned([figure(row, key) for key in keys], compact=False)
        width = self.size.width - 32 - max((len(TITLES[key]) for key in keys), default=0) - 10
        grid = Table.grid(padding=(0, 1))
        for justify in ("left", "right", "right", "left", "left"):
            grid.add_column(justify=justify, no_wrap=True)
        for key, value in zip(keys, values, strict=True):
            axis = axes[key.endswith("rating")]
            line = bar(axis, getattr(row, key), width, self._paint(key))
            grid.add_row(TITLES[key], value, Text(f"  {axis.low:g}", "dim"), line, Text(f"{axis.high:g}", "dim"))
        self.detail.update(grid)
        facts = [
            one_line(row.model),
            "baseline" * row.is_baseline,
            f"rank {plain(place(row, self.board.ranked_by)[1])}",
            counted(row.n, "pair"),
            counted(row.n_votes, "vote"),
        ]
        self.detail.border_title = Content(" · ".join(filter(None, facts)))
        warnings = ["! people and the judge part ways"] * row.flagged
        if row.audit_in_view and row.calibrated_win_rate:
            warnings.append(f"{row.audit_in_view:.0f}% of audit votes saw the verdict")
        self.detail.border_subtitle = Content.styled(" · ".join(warnings), "$warning")

    def on_data_table_row_highlighted(self) -> None:
        self._draw_detail()

    def on_data_table_header_selected(self, message: DataTable.HeaderSelected) -> None:
        if message.column_index < len(self._keys) and self._keys[message.column_index]:
            self._sort = self._keys[message.column_index]
            self._draw()

    def action_sort(self) -> None:
        if self.board and self.board.ranked_by in (keys := shown_figures(self.board)):
            self._sort = keys[(keys.index(self.board.ranked_by) + 1) % len(keys)]
            self._draw()

    def action_notes(self) -> None:
        self.query_one("#notes").toggle_class("-whole")
