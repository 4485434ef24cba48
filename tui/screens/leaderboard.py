"""The leaderboard screen, from which to compare models, open their pairs and export."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from rejudge.engine import Leaderboard, LeaderboardRow, Project, RejudgeError
from rejudge.engine.results import (
    METRICS,
    leaderboard_caption,
    shown_metrics,
    sort_by,
)
from rejudge.engine.review import Search
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.actions import bindings
from rejudge.tui.background import save_report
from rejudge.tui.dialogs.ask import AskDialog
from rejudge.tui.dialogs.report import ReportDialog, bullet_list
from rejudge.tui.dialogs.text import TextDialog
from rejudge.tui.screens.history import HistoryScreen
from rejudge.tui.screens.matrix import MatrixScreen
from rejudge.tui.screens.results import ResultsScreen
from rejudge.tui.widgets.grid import Grid
from rejudge.tui.widgets.interval_chart import IntervalChart
from rejudge.tui.widgets.leaderboard_table import LeaderboardTable
from rejudge.tui.widgets.model_detail import ModelDetail
from rejudge.tui.widgets.text_layout import Passage

_ACTIONS_THAT_NEED_ROWS = {"style", "sort", "compare", "matrix", "export", "notes"}


def _describe(board: Leaderboard) -> str:
    """Return one line on how a leaderboard was made."""
    facts = [f"Ranked by {METRICS[board.ranked_by].phrase}"]
    if board.judge and board.votes_needed:
        facts.append(f"{pluralize(board.votes_needed, 'more blind check')} to calibrate")
    if board.style:
        facts.append("LC holds markdown equal")
    if board.baseline:
        facts.append(f"against {board.baseline}")
    facts.append(f"judge {board.judge or 'none'}")
    return " · ".join(facts)


class LeaderboardScreen(ResultsScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("leaderboard")
    PLACES = ("leaderboard", "list")

    def __init__(self) -> None:
        super().__init__()
        self.board: Leaderboard | None = None
        self.findings = Static(classes="findings")
        self.table = LeaderboardTable()
        self.chart = IntervalChart()
        self.detail = ModelDetail(id="detail")
        self.notes = Static(markup=False)
        self._sort_metric: str | None = None
        self._picked_model: str | None = None
        """The first of two models to compare."""
        self._has_grades = False

    def compose(self) -> ComposeResult:
        yield self.top_bar
        with Vertical(classes="results"):
            yield self.findings
            yield self.table
            yield self.chart
            yield self.detail
            yield VerticalScroll(self.notes, id="notes", can_focus=False)
        yield self.message
        yield self.key_bar

    def on_screen_resume(self) -> None:
        self._has_grades = bool(self.workspace.browser.graders())

    def load_if_stale(self) -> None:
        """Load, and if there are only answers so far, say how to start comparing them."""
        super().load_if_stale()
        browser = self.workspace.browser
        if browser.has_pairs(self.workspace.criterion) or browser.graders():
            return
        models = browser.contestants()
        if len(models) > 1:
            command = shlex.join(["rejudge", "review", "--compare", *models[:2]])
            self.show_warning(f"No verdicts or votes yet. To vote, run `{command}`")

    def own_choices(self) -> object:
        return self.workspace.style_control

    async def load(self) -> None:
        workspace = self.workspace
        board = await workspace.background.call(
            Project.leaderboard,
            style=workspace.style_control,
            votes=workspace.votes,
            **workspace.selection.keywords(),
        )
        self._show_board(board)
        self.table.focus()

    @property
    def current_row(self) -> LeaderboardRow | None:
        if self.board is None or not self.board.rows:
            return None
        return self.board.rows[self.table.row]

    def redraw(self) -> None:
        if self.board:
            self._show_board(self.board)

    def _show_board(self, board: Leaderboard) -> None:
        """Show a leaderboard in the chosen order. The cursor stays on its model."""
        if not board.rows:
            raise RejudgeError("No model fits the filter.")
        cursor_model = self.current_row.model if self.current_row else None
        if self._sort_metric and self._sort_metric in shown_metrics(board):
            board = sort_by(board, self._sort_metric)
        self.board = board

        self.table.draw(board, self._picked_model)
        models = [row.model for row in board.rows]
        self.table.move_to(models.index(cursor_model) if cursor_model in models else 0)
        report = board.report(brief=True)
        self.findings.update(Content.styled(one_line(report.summary), "bold"))
        self.notes.update(bullet_list(report.notes))
        self.chart.draw(board)
        if self._picked_model:
            key = self.rejudge.key_for("leaderboard.compare")
            self.show_message(f"Picked {self._picked_model}. Pick another with {key}.", "bold")
        else:
            self.show_message(_describe(board))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "grades":
            return self._has_grades
        if action == "history":
            return self._has_grades or self.current_row is not None
        if action in _ACTIONS_THAT_NEED_ROWS:
            return self.current_row is not None
        return True

    def on_grid_moved(self) -> None:
        if self.board and self.current_row:
            self.detail.draw(self.board, self.current_row)

    async def on_grid_opened(self) -> None:
        row = self.current_row
        if row:
            await self.rejudge.open_pairs(row.model, Search(model=row.model))

    def on_grid_heading_clicked(self, message: Grid.HeadingClicked) -> None:
        metric = self.table.metric_at(message.column)
        if metric:
            self._sort_metric = metric
            self.redraw()

    def action_sort(self) -> None:
        if self.board is None:
            return
        metrics = shown_metrics(self.board)
        if self.board.ranked_by in metrics:
            index = metrics.index(self.board.ranked_by) + 1
            self._sort_metric = metrics[index % len(metrics)]
            self.redraw()

    def action_compare(self) -> None:
        """Pick a model, or compare it with the one that is picked. Picking it again unpicks it."""
        row = self.current_row
        if row is None:
            return
        first_model = self._picked_model
        self._picked_model = None if first_model else row.model
        self.redraw()
        if first_model and first_model != row.model:
            self.compare(first_model, row.model)

    def action_matrix(self) -> None:
        if self.board:
            self.app.push_screen(MatrixScreen([row.model for row in self.board.rows]))

    def action_history(self) -> None:
        """Show the runs of the model under the cursor or, with no rows, of the filter's model."""
        models = self.workspace.review.scope.filters.models or self.workspace.browser.contestants()
        self.app.push_screen(
            HistoryScreen(self.current_row.model if self.current_row else models[0])
        )

    def action_style(self) -> None:
        self.workspace.style_control = not self.workspace.style_control
        self.load_if_stale()

    def action_grades(self) -> None:
        self.show_report("Grades", self._fetch_grades)

    async def _fetch_grades(self) -> ReportDialog:
        """Return the grades of the leaderboard's judge if it has any, or else the default ones."""
        judge = None
        if self.board and self.board.judge in self.workspace.browser.graders():
            judge = self.board.judge
        selection = replace(self.workspace.selection, judge=judge)
        grades = await self.workspace.background.call(
            Project.grades, **selection.keywords("baseline", "criterion")
        )
        return ReportDialog("Grades", grades.report())

    def action_notes(self) -> None:
        if self.board:
            text = f"{bullet_list(self.board.notes)}\n\n{one_line(leaderboard_caption(self.board))}"
            self.app.push_screen(TextDialog("Notes", Passage(text.lstrip())))

    def action_export(self) -> None:
        self._export()

    @work(group="export")
    async def _export(self) -> None:
        name = await self._ask_file_name()
        if not name or self.board is None:
            return
        workspace = self.workspace
        try:
            await workspace.background.call(
                save_report, self.board, name, workspace.selection, workspace.votes
            )
        except RejudgeError as error:
            self.rejudge.show_error(error, "Not written")
        else:
            self.show_message(f"✓ Wrote {Path(name).expanduser().absolute()}", "bold $success")

    async def _ask_file_name(self) -> str | None:
        """Ask where to export. The name of a file that exists has to be entered twice."""
        question = "Write to a file ending in .html, .pdf, .svg, .png, .csv, .md, .tex or .json"
        name = await self.app.push_screen_wait(AskDialog(question, "leaderboard.html"))
        while name and Path(name).expanduser().is_file():
            warning = "That file exists. Keep the name to replace it"
            new_name = await self.app.push_screen_wait(AskDialog(warning, name))
            if new_name == name:
                break
            name = new_name
        return name
