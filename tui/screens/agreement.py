"""The agreement screen: a page of tables on the judge and the reviewers, whose cells open pairs."""

from math import ceil, inf
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.geometry import Region
from textual.widget import Widget
from textual.widgets import Static

from rejudge.engine import Agreement, Project
from rejudge.engine.reports import Table
from rejudge.engine.results import length_table, reliability_table
from rejudge.engine.review import Search
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.actions import bindings
from rejudge.tui.dialogs.report import bullet_list
from rejudge.tui.screens.results import ResultsScreen
from rejudge.tui.widgets.curve_chart import Point, curve_chart
from rejudge.tui.widgets.grid import Grid
from rejudge.tui.widgets.table_card import TableCard

_MIN_COLUMN_WIDTH = 58
_MAX_COLUMN_WIDTH = 104
_MIN_SUMMARY_WIDTH = 80
_CHART_MARGINS = 4


def _chart_points(agreement: Agreement) -> dict[str, list[Point]]:
    """Return the points of each chart, by the title of the table that it goes above."""
    by_confidence = [
        Point(band.name, band.confidence, band.reviewers) for band in agreement.reliability
    ]
    by_length = []
    for band in agreement.length_curve:
        judge_rate = band.judge.rate.value if band.judge.rate else None
        by_length.append(Point(band.name, judge_rate, band.reviewers.rate))
    return {
        reliability_table(agreement.reliability).title: by_confidence,
        length_table(agreement.length_curve).title: by_length,
    }


def _count_columns(width: int) -> int:
    """Return as few columns as keep each under the maximum width, if that many fit."""
    needed = ceil(width / _MAX_COLUMN_WIDTH)
    possible = width // _MIN_COLUMN_WIDTH
    return max(min(needed, possible), 1)


def _arrange_in_columns(table_cards: list[TableCard], column_count: int) -> Horizontal:
    """Put each table under the column that is shortest so far."""
    columns: list[list[TableCard]] = [[] for _ in range(column_count)]

    def height(column: list[TableCard]) -> int:
        return sum(table_card.total_height for table_card in column)

    for table_card in table_cards:
        min(columns, key=height).append(table_card)
    return Horizontal(*(Vertical(*column) for column in columns))


def _distance(here: Region, there: Region, *, down: int, across: int) -> float:
    """Return how far away a region is in one direction, or infinity if it is not that way."""
    vertical = abs(there.y - here.y)
    if down:
        is_ahead = (there.y - here.y) * down > 0
        is_in_line = there.x < here.right and here.x < there.right
        # Of two at the same height, the one on the left is nearer.
        return vertical + there.x / 1000 if is_ahead and is_in_line else inf
    is_ahead = there.x >= here.right if across > 0 else there.right <= here.x
    # Everything in the next column is nearer than anything in the one beyond it.
    return vertical + 1000 * abs(there.x - here.x) if is_ahead else inf


class AgreementScreen(ResultsScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("agreement")
    PLACES = ("agreement", "list")

    def __init__(self) -> None:
        super().__init__()
        self.agreement: Agreement | None = None
        self.page = VerticalScroll(classes="results", can_focus=False)
        self._against: str | None = None
        """The other judge, if the page compares two."""
        self._table_cards: list[TableCard] = []
        self._current_table_card: TableCard | None = None

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield self.page
        yield self.message
        yield self.key_bar

    async def load(self) -> None:
        workspace = self.workspace
        self.agreement = await workspace.background.call(
            Project.agreement,
            against=self.own_choices(),
            votes=workspace.votes,
            **workspace.selection.keywords("baseline"),
        )
        self.redraw()

    def own_choices(self) -> str | None:
        return self._against if self._against in self._other_judges() else None

    def _other_judges(self) -> list[str]:
        workspace = self.workspace
        return [
            judge
            for judge in workspace.browser.judges(workspace.criterion)
            if judge != workspace.review.scope.judge
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "against" or bool(self._other_judges())

    def action_against(self) -> None:
        """Compare the judge with each other judge in turn, and then with none."""
        choices = [None, *self._other_judges()]
        self._against = choices[(choices.index(self.own_choices()) + 1) % len(choices)]
        self.load_if_stale()

    def redraw(self) -> None:
        if self.agreement:
            self._rebuild_page(self.agreement)

    @work(group="draw")
    async def _rebuild_page(self, agreement: Agreement) -> None:
        async with self.page.batch():
            previous = self._current_table_card
            await self.page.remove_children()
            await self.page.mount_all(self._build_page(agreement))
            self._restore_cursor(previous)

    def _restore_cursor(self, previous: TableCard | None) -> None:
        """Focus the table that replaces `previous`, at the same cell, or else the first table."""
        for table_card in self._table_cards:
            if previous and table_card.table.title == previous.table.title:
                table_card.grid.move_to(previous.grid.row, previous.grid.column)
                self.set_focus(table_card.grid, scroll_visible=False)
                return
        self.set_focus(self._table_cards[0].grid, scroll_visible=False)

    def _build_page(self, agreement: Agreement) -> list[Widget]:
        """Return the findings, the summary and the notes, and then the other tables in columns."""
        report = agreement.report()
        summary_table, *other_tables = report.tables
        points = _chart_points(agreement)
        page_width = self.size.width - 1  # The page has a scrollbar.
        column_count = _count_columns(page_width)
        column_width = page_width // column_count
        notes_fit_beside = column_count > 1 and column_width >= _MIN_SUMMARY_WIDTH

        summary_width = column_width if notes_fit_beside else page_width
        summary = TableCard(summary_table, summary_width, chart=None)
        words = Content.assemble(
            (one_line(report.summary), "bold"), *(f"\n{one_line(line)}" for line in report.details)
        )
        findings = Static(words, classes="findings")
        notes = Static(bullet_list([*report.notes, *report.key]), markup=False, classes="notes")
        others = [
            self._table_card(table, column_width, points.get(table.title, []))
            for table in other_tables
        ]
        self._table_cards = [summary, *others]

        columns = _arrange_in_columns(others, column_count)
        if notes_fit_beside:
            return [findings, Horizontal(Vertical(summary), Vertical(notes)), columns]
        return [findings, summary, notes, columns]

    def _table_card(self, table: Table, width: int, points: list[Point]) -> TableCard:
        if not points:
            return TableCard(table, width, chart=None)
        theme = self.app.current_theme
        chart = curve_chart(points, width - _CHART_MARGINS, (theme.primary, str(theme.success)))
        return TableCard(table, width, Static(chart, classes="chart"))

    def _focused_table_card(self) -> TableCard | None:
        for table_card in self._table_cards:
            if table_card.grid is self.focused:
                return table_card
        return None

    def on_grid_moved(self) -> None:
        table_card = self._focused_table_card()
        if table_card is None or self.agreement is None:
            return
        # Titles are compared, since a table that was only rebuilt must not move the page.
        previous = self._current_table_card
        if previous is None or previous.table.title != table_card.table.title:
            if table_card is self._table_cards[0]:
                # The findings are above the first table, and have no cursor of their own.
                self.page.scroll_home(animate=False)
            else:
                self.page.scroll_to_widget(table_card, animate=False)
        self._current_table_card = table_card

        pairs = pluralize(len(table_card.cell_pair_ids()), "pair")
        judge = self.agreement.judge or "none"
        self.show_message(f"{table_card.cell_name()}: {pairs} · judge {judge}")
        self.key_bar.refresh_keys()

    def on_grid_edge_reached(self, message: Grid.EdgeReached) -> None:
        """Go on to the nearest table in that direction."""

        def distance_to(table_card: TableCard) -> float:
            here = message.grid.region
            return _distance(here, table_card.grid.region, down=message.down, across=message.across)

        nearest = min(self._table_cards, key=distance_to)
        if distance_to(nearest) < inf:
            self.set_focus(nearest.grid, scroll_visible=False)

    async def on_grid_opened(self) -> None:
        table_card = self._current_table_card
        if table_card is None:
            return
        pair_ids = table_card.cell_pair_ids()
        if pair_ids:
            await self.rejudge.open_pairs(table_card.cell_name(), Search(among=pair_ids))
