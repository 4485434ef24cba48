"""The leaderboard, from which to compare models, open their pairs and export."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Static

from rejudge.engine import Leaderboard, LeaderboardRow, RejudgeError
from rejudge.engine.analysis import sort_by
from rejudge.engine.reports import METRIC_MEANINGS, Report, caption, grades_report, shown_metrics
from rejudge.engine.review import Search
from rejudge.engine.services import Services
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.actions import bindings
from rejudge.tui.dialogs.ask import AskDialog
from rejudge.tui.dialogs.text import TextDialog
from rejudge.tui.screens.matrix import MatrixScreen
from rejudge.tui.screens.results import ResultsScreen
from rejudge.tui.widgets.board import BoardTable, ModelDetail
from rejudge.tui.widgets.grid import Grid
from rejudge.tui.widgets.source import Passage


class LeaderboardScreen(ResultsScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("leaderboard")
    PLACES = ("leaderboard", "list")

    def __init__(self) -> None:
        super().__init__()
        self.board: Leaderboard | None = None
        self.table, self.detail, self.notes = (
            BoardTable(),
            ModelDetail(id="detail"),
            Static(markup=False),
        )
        self._sort: str | None = None
        self._picked: str | None = None
        self._has_grades = False

    def on_screen_resume(self) -> None:
        self._has_grades = bool(self.workspace.services.graders())

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield Vertical(
            self.table,
            self.detail,
            VerticalScroll(self.notes, id="notes", can_focus=False),
            classes="figures",
        )
        yield from (self.message, self.key_bar)

    async def load(self) -> None:
        self._show(
            await self.workspace.background.call(
                Services.leaderboard, self.workspace.selection, style=self.workspace.style
            )
        )
        self.table.focus()

    @property
    def current(self) -> LeaderboardRow | None:
        return self.board.rows[self.table.row] if self.board and self.board.rows else None

    def redraw(self) -> None:
        if self.board:
            self._show(self.board)

    def _show(self, board: Leaderboard) -> None:
        """The cursor stays on its model."""
        if not board.rows:
            raise RejudgeError("No model fits the filter.")
        under_cursor = self.current and self.current.model
        self.board = board = (
            sort_by(board, str(self._sort)) if self._sort in shown_metrics(board) else board
        )
        self.table.draw(board, self._picked)
        self.table.move_to(
            next((n for n, row in enumerate(board.rows) if row.model == under_cursor), 0)
        )
        self.notes.update("\n".join(f"• {one_line(note)}" for note in board.notes))
        facts = [
            f"Ranked by {METRIC_MEANINGS[board.ranked_by]}",
            board.judge
            and board.votes_needed
            and f"{pluralize(board.votes_needed, 'more audit vote')} to calibrate",
            board.style and "LC holds markdown equal",
            board.baseline and f"against {board.baseline}",
            f"judge {board.judge or 'none'}",
        ]
        if self._picked:
            self.say(
                f"Picked {self._picked}. Pick another with {self.rejudge.key_for('leaderboard.compare')}.",
                "bold",
            )
        else:
            self.say(" · ".join(str(fact) for fact in facts if fact))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "grades":
            return self._has_grades
        return self.current is not None or action not in (
            "style",
            "sort",
            "compare",
            "matrix",
            "export",
            "notes",
        )

    def on_grid_moved(self) -> None:
        if self.board and self.current:
            self.detail.draw(self.board, self.current)

    async def on_grid_opened(self) -> None:
        if row := self.current:
            await self.rejudge.open_pairs(row.model, Search(model=row.model))

    def on_grid_heading_clicked(self, message: Grid.HeadingClicked) -> None:
        if key := "".join(self.table.keys[message.column : message.column + 1]):
            self._sort = key
            self.redraw()

    def action_sort(self) -> None:
        if self.board and self.board.ranked_by in (keys := shown_metrics(self.board)):
            self._sort = keys[(keys.index(self.board.ranked_by) + 1) % len(keys)]
            self.redraw()

    def action_compare(self) -> None:
        if row := self.current:
            first, self._picked = self._picked, None if self._picked else row.model
            self.redraw()
            if first and first != row.model:
                self.compare(first, row.model)

    def action_matrix(self) -> None:
        if self.board:
            self.app.push_screen(MatrixScreen([row.model for row in self.board.rows]))

    def action_style(self) -> None:
        self.workspace.style = not self.workspace.style
        self.load_if_stale()

    def action_grades(self) -> None:
        async def fetch() -> Report:
            judge = (
                self.board.judge
                if self.board and self.board.judge in self.workspace.services.graders()
                else None
            )
            return grades_report(
                await self.workspace.background.call(
                    Services.grades, replace(self.workspace.selection, judge=judge)
                )
            )

        self.show_report("Grades", fetch)

    def action_notes(self) -> None:
        if self.board:
            notes = "\n".join(f"• {one_line(note)}" for note in self.board.notes)
            self.app.push_screen(
                TextDialog("Notes", Passage(f"{notes}\n\n{one_line(caption(self.board))}".lstrip()))
            )

    def action_export(self) -> None:
        self._export()

    @work(group="export")
    async def _export(self) -> None:
        question = "Write to a file ending in .html, .csv, .md, .tex or .json"
        name = await self.app.push_screen_wait(AskDialog(question, "leaderboard.html"))
        while name and Path(name).expanduser().is_file():
            again = await self.app.push_screen_wait(
                AskDialog("That file exists. Keep the name to replace it", name)
            )
            name, is_confirmed = again, again == name
            if is_confirmed:
                break
        if name and self.board:
            try:
                await self.workspace.background.call(
                    Services.save_report, self.board, name, self.workspace.selection
                )
            except RejudgeError as error:
                self.rejudge.complain(error, "Not written")
            else:
                self.say(f"✓ Wrote {Path(name).expanduser().absolute()}", "bold $success")
