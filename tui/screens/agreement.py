"""Agreement between the judge and the reviewers, as a page of tables whose cells open their pairs."""

from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from rejudge.engine import Agreement
from rejudge.engine.analysis import pairs_behind
from rejudge.engine.reports import (
    Table,
    agreement_report,
    cell_text,
    length_table,
    reliability_table,
)
from rejudge.engine.review import Search
from rejudge.engine.services import Services
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.actions import bindings
from rejudge.tui.screens.results import ResultsScreen
from rejudge.tui.tables import fit
from rejudge.tui.widgets import curves
from rejudge.tui.widgets.grid import FRAME, Column, Grid

_NARROWEST_CARD = 58
_WIDEST_CARD = 104
_MOST_ROWS = 10


def _curves(result: Agreement) -> dict[str, list[curves.Point]]:
    """By the title of the table that each goes above."""
    return {
        reliability_table(result).title: [
            curves.Point(p.name, p.confidence, p.reviewers) for p in result.reliability
        ],
        length_table(result).title: [
            curves.Point(p.name, p.judge.rate.value if p.judge.rate else None, p.reviewers.rate)
            for p in result.length_curve
        ],
    }


class TableCard(Vertical):
    def __init__(self, table: Table, width: int, chart: Static | None) -> None:
        self.table, cells, widths = fit(table, width - 2 - FRAME + 1)
        self.grid = Grid(by_cell=True)
        columns = [Column(title, widths[n], n > 0) for n, title in enumerate(self.table.header)]
        self.grid.show(columns, len(table.rows), lambda row: [column[row] for column in cells])
        self.grid.styles.height = rows = self.grid.header_rows + min(len(table.rows), _MOST_ROWS)
        self.rows = rows + 2 + (curves.HEIGHT + 1 if chart else 0)
        super().__init__(*filter(None, [chart]), self.grid, classes="card")
        self.border_title = Content(table.title)

    def selected(self) -> tuple[str, list[int]]:
        """The cell under the cursor: its name, and the pairs behind it."""
        table, row, column = self.table, self.grid.row, self.grid.column
        source = table.sources[row][column]
        name = f"{table.title.partition(':')[0]} › {cell_text(table.rows[row][0])} › {table.header[column]}"
        return name, pairs_behind(source) if source else []


class AgreementScreen(ResultsScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("agreement")
    PLACES = ("agreement", "list")

    def __init__(self) -> None:
        super().__init__()
        self.result: Agreement | None = None
        self.page = VerticalScroll(classes="figures", can_focus=False)
        self._cards: list[TableCard] = []
        self._current: TableCard | None = None

    def compose(self) -> ComposeResult:
        yield from (self.top_bar, self.page, self.message, self.key_bar)

    async def load(self) -> None:
        self.result = await self.workspace.background.call(
            Services.agreement, self.workspace.selection
        )
        self.redraw()

    def _card(
        self, table: Table, width: int, points: list[curves.Point] | None = None
    ) -> TableCard:
        theme = self.app.current_theme
        chart = points and Static(
            curves.curves(points, width - 4, (theme.primary, str(theme.success))), classes="chart"
        )
        return TableCard(table, width, chart or None)

    def _widgets(self, result: Agreement) -> list[Widget]:
        """The summary and the notes, and then each card under the shortest column so far."""
        report, points, width = agreement_report(result), _curves(result), self.size.width - 1
        count = max(min(width // _NARROWEST_CARD, -(-width // _WIDEST_CARD)), 1)
        summary = self._card(report.tables[0], width if width // count < 80 else width // count)
        notes = Static(
            "\n".join(f"• {one_line(note)}" for note in report.notes), markup=False, classes="notes"
        )
        self._cards = [
            summary,
            *(
                self._card(table, width // count, points.get(table.title))
                for table in report.tables[1:]
            ),
        ]
        columns: list[list[TableCard]] = [[] for _ in range(count)]
        for item in self._cards[1:]:
            min(columns, key=lambda cards: sum(one.rows for one in cards)).append(item)
        top: list[Widget] = [summary, notes]
        if count > 1 and width // count >= 80:
            top = [Horizontal(Vertical(summary), Vertical(notes))]
        return [*top, Horizontal(*(Vertical(*cards) for cards in columns))]

    def redraw(self) -> None:
        if self.result:
            self._rebuild(self.result)

    @work(group="draw")
    async def _rebuild(self, result: Agreement) -> None:
        async with self.page.batch():
            before = self._current
            await self.page.remove_children()
            await self.page.mount_all(self._widgets(result))
            item = next(
                (one for one in self._cards if before and one.table.title == before.table.title),
                self._cards[0],
            )
            if before and before.table.title == item.table.title:
                item.grid.move_to(before.grid.row, before.grid.column)
            self.set_focus(item.grid, scroll_visible=False)

    def on_grid_moved(self) -> None:
        item = next((item for item in self._cards if item.grid is self.focused), None)
        if item and self.result:
            if item is not self._current and not (
                self._current and self._current.table.title == item.table.title
            ):
                self.page.scroll_to_widget(item, animate=False)
            self._current = item
            name, pair_ids = item.selected()
            self.say(
                f"{name}: {pluralize(len(pair_ids), 'pair')} · judge {self.result.judge or 'none'}"
            )
            self.key_bar.refresh()

    def on_grid_left(self, message: Grid.Left) -> None:
        """Go on to the nearest table in that direction."""
        here = message.grid.region

        def distance(item: TableCard) -> float:
            there = item.grid.region
            if message.down:
                is_ahead = (
                    (there.y - here.y) * message.down > 0
                    and there.x < here.right
                    and here.x < there.right
                )
                return abs(there.y - here.y) + there.x / 1000 if is_ahead else float("inf")
            is_ahead = there.x >= here.right if message.across > 0 else there.right <= here.x
            return (
                abs(there.y - here.y) + 1000 * abs(there.x - here.x) if is_ahead else float("inf")
            )

        if distance(item := min(self._cards, key=distance)) < float("inf"):
            self.set_focus(item.grid, scroll_visible=False)

    async def on_grid_opened(self) -> None:
        name, pair_ids = self._current.selected() if self._current else ("", [])
        if pair_ids:
            await self.rejudge.open_pairs(name, Search(among=pair_ids))
