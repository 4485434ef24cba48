"""A model over time: the finding, the curve, and its runs, each of which opens its cases."""

import glob
import re
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from rejudge.engine import History, Project
from rejudge.engine.reports import cell_text, pairs_behind, without_flags
from rejudge.engine.review import Search, search_by_names
from rejudge.engine.support import one_line
from rejudge.tui.actions import bindings
from rejudge.tui.dialogs.report import bullet_list
from rejudge.tui.dialogs.text import TextDialog
from rejudge.tui.screens.results import ResultsScreen
from rejudge.tui.tables import fit_table
from rejudge.tui.widgets.curve_chart import panel_chart
from rejudge.tui.widgets.grid import FRAME_WIDTH, Column, Grid
from rejudge.tui.widgets.text_layout import Passage

_ROOMY_HEIGHT = 32
_SHORT_PLOT_ROWS = 7


class HistoryScreen(ResultsScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("history")
    PLACES = ("history", "list")
    DEFAULT_CSS = "HistoryScreen Grid { height: 1fr; }"

    def __init__(self, model: str) -> None:
        super().__init__()
        self.history: History | None = None
        self.findings = Static(classes="findings")
        self.chart = Static(classes="findings")
        self.grid = Grid()
        self.grid.open_label = "Cases"
        self._model = model

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield Vertical(self.findings, self.chart, self.grid, classes="results")
        yield self.message
        yield self.key_bar

    async def load(self) -> None:
        """Show the model's runs or, if it has only one, the names that differ only in numbers."""
        workspace = self.workspace
        keywords = {**workspace.selection.keywords("model"), "votes": workspace.votes}
        history = await workspace.background.call(Project.history, self._model, **keywords)
        if len(history.rows) == 1:
            shape = re.compile("[0-9]+".join(map(re.escape, re.split("[0-9]+", self._model))))
            if len(list(filter(shape.fullmatch, workspace.browser.contestants()))) > 1:
                family = re.sub("[0-9]+", "[0-9]*", glob.escape(self._model))
                history = await workspace.background.call(Project.history, family, **keywords)
        row = self.grid.row if self.history else len(history.rows) - 1
        self.history = history
        self.redraw()
        self.grid.focus()
        self.call_after_refresh(self.grid.move_to, row)

    def redraw(self) -> None:
        if self.history is None:
            return
        report = self.history.report()
        self.findings.update(Content.styled(one_line(report.summary), "bold"))
        layout = fit_table(report.tables[0], self.size.width - FRAME_WIDTH)
        columns = [
            Column(title, layout.widths[index], is_right_aligned=index > 0)
            for index, title in enumerate(layout.table.header)
        ]
        self.grid.show(columns, len(self.history.rows), layout.row)
        self.show_message(without_flags([*report.notes, report.caption][0]))
        self.on_grid_moved()

    def on_grid_moved(self) -> None:
        if self.history and (curve := self.history.report().curve):
            theme = self.app.current_theme
            rows = {} if self.size.height >= _ROOMY_HEIGHT else {"rows": _SHORT_PLOT_ROWS}
            colours = (str(theme.primary), str(theme.success))
            width = self.size.width - 2
            self.chart.update(panel_chart(curve, width, colours, marked=self.grid.row, **rows))

    async def on_grid_opened(self) -> None:
        if self.history:
            name = cell_text(self.history.report().tables[0].rows[self.grid.row][0])
            search = Search(among=pairs_behind(self.history.rows[self.grid.row]))
            await self.rejudge.open_pairs(f"{name}, worst first", search)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("failing", "notes"):
            return bool(self.history and (action == "notes" or self.history.newly_failing))
        return True

    async def action_failing(self) -> None:
        if self.history:
            names = [case.pair_id for case in self.history.newly_failing]
            await self.rejudge.open_pairs("Newly failing", search_by_names(names))

    def action_notes(self) -> None:
        if self.history:
            report = self.history.report()
            notes = [*report.notes, *report.key, report.caption]
            self.app.push_screen(TextDialog("Notes", Passage(bullet_list(notes))))

    def action_leave(self) -> None:
        self.app.pop_screen()
