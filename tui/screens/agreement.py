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
from rejudge.engine.reports import without_flags
from rejudge.engine.review import Search
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.actions import bindings
from rejudge.tui.dialogs.report import bullet_list
from rejudge.tui.screens.results import ResultsScreen
from rejudge.tui.widgets.grid import Grid
from rejudge.tui.widgets.table_card import TableCard

_MIN_COLUMN_WIDTH = 58
_MAX_COLUMN_WIDTH = 104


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
        """Return the findings, the brief tables and the notes, and then the other tables."""
        report = agreement.report()
        page_width = self.size.width - 1  # The page has a scrollbar.
        column_count = _count_columns(page_width)
        column_width = page_width // column_count

        brief = agreement.report(brief=True).tables
        titles = {table.title for table in brief}
        first = [TableCard(table, column_width) for table in brief]
        others = [
            TableCard(each, column_width) for each in report.tables if each.title not in titles
        ]
        self._table_cards = [*first, *others]
        details = [f"\n{one_line(line)}" for line in map(without_flags, report.details) if line]
        words = Content.assemble((one_line(without_flags(report.summary)), "bold"), *details)
        return [
            Static(words, classes="findings"),
            _arrange_in_columns(first, column_count),
            Static(bullet_list([*report.notes, *report.key]), markup=False, classes="notes"),
            _arrange_in_columns(others, column_count),
        ]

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

        pairs = pluralize(len(table_card.cell_pair_ids()), self.workspace.scale.noun)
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
