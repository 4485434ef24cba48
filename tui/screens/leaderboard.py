"""The models in order, by win rate or by grade: to compare, to open and to export."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from rejudge.engine import Grades, Leaderboard, Project, RejudgeError
from rejudge.engine.reports import without_flags
from rejudge.engine.results import (
    grade_standings,
    leaderboard_standings,
    metric_title,
    shown_metrics,
    sort_by,
)
from rejudge.engine.review import Search
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.actions import Action, bindings
from rejudge.tui.background import save_report
from rejudge.tui.dialogs.ask import AskDialog
from rejudge.tui.dialogs.report import ReportDialog, bullet_list
from rejudge.tui.screens.history import HistoryScreen
from rejudge.tui.screens.matrix import MatrixScreen
from rejudge.tui.screens.results import ResultsScreen
from rejudge.tui.widgets.grid import Grid
from rejudge.tui.widgets.interval_chart import IntervalChart
from rejudge.tui.widgets.leaderboard_table import LeaderboardTable

_ACTIONS_THAT_NEED_ROWS = {"compare", "history", "export", "notes"}
_ACTIONS_ON_WIN_RATES = {"style", "sort", "matrix"}


def _describe(board: Leaderboard | Grades) -> Iterator[str]:
    """Yield a few facts on how the table was made."""
    if isinstance(board, Leaderboard):
        if any(row.flagged for row in board.rows):
            yield "(!) people and the judge disagree"
        if board.judge and board.votes_needed:
            yield f"{pluralize(board.votes_needed, 'more blind check')} to calibrate"
        if board.style:
            yield "LC holds markdown equal"
        if board.baseline:
            yield f"against {board.baseline}"
    yield f"judge {board.judge or 'none'}"


class LeaderboardScreen(ResultsScreen):
    BINDINGS: ClassVar[list[BindingType]] = bindings("leaderboard")
    PLACES = ("leaderboard", "list")

    def __init__(self) -> None:
        super().__init__()
        self.board: Leaderboard | Grades | None = None
        self.findings = Static(classes="findings")
        self.table = LeaderboardTable()
        self.chart = IntervalChart()
        self.notes = Static(markup=False)
        self._sort_metric: str | None = None
        self._picked_model: str | None = None
        """The first of two models to compare."""
        self._has_both = False
        """Whether there are grades beside the pairs that are under review."""
        self._wants_grades = False

    def compose(self) -> ComposeResult:
        yield self.top_bar
        with Vertical(classes="results"):
            yield self.findings
            yield self.table
            yield self.chart
            yield VerticalScroll(self.notes, id="notes", can_focus=False)
        yield self.message
        yield self.key_bar

    def on_screen_resume(self) -> None:
        browser = self.workspace.browser
        self._has_both = self.workspace.scale.arity == 2 and bool(browser.graders())

    def has_results(self) -> bool:
        return self.workspace.scale.arity == 1 or super().has_results()

    def own_choices(self) -> object:
        return self.workspace.style_control, self._wants_grades

    async def load(self) -> None:
        workspace = self.workspace
        selection = workspace.selection
        call = workspace.background.call
        board: Leaderboard | Grades
        if workspace.scale.arity == 1:
            keywords = selection.keywords("baseline")
            board = await call(Project.grades, votes=workspace.votes, **keywords)
        elif self._wants_grades:
            is_grader = workspace.review.scope.judge in workspace.browser.graders()
            selection = replace(
                selection, judge=workspace.review.scope.judge if is_grader else None
            )
            board = await call(Project.grades, **selection.keywords("baseline", "criterion"))
        else:
            keywords = selection.keywords() | {"style": workspace.style_control}
            board = await call(Project.leaderboard, votes=workspace.votes, **keywords)
        self._show_board(board)
        self.table.focus()

    @property
    def current_model(self) -> str | None:
        return self.board.rows[self.table.row].model if self.board else None

    def redraw(self) -> None:
        if self.board:
            self._show_board(self.board)

    def _show_board(self, board: Leaderboard | Grades) -> None:
        """Show the models in the chosen order. The cursor stays on its model."""
        if not board.rows:
            raise RejudgeError("No model fits the filter.")
        cursor_model = self.current_model
        if isinstance(board, Grades):
            standings = grade_standings(board)
        else:
            if self._sort_metric and self._sort_metric in shown_metrics(board):
                board = sort_by(board, self._sort_metric)
            standings = leaderboard_standings(board)
        self.board = board

        report = board.report(brief=True)
        self.findings.update(Content.styled(one_line(without_flags(report.summary)), "bold"))
        self.notes.update(bullet_list(report.notes))
        has_chart = self.chart.draw(standings)
        legend = self.table.draw(standings, self._picked_model, with_bars=not has_chart)
        self.table.open_label = self.title_of("pairs")
        models = standings.models
        self.table.move_to(models.index(cursor_model) if cursor_model in models else 0)
        if self._picked_model:
            key = self.rejudge.key_for("leaderboard.compare")
            self.show_message(f"Picked {self._picked_model}. Pick another with {key}.", "bold")
        else:
            self.show_message(" · ".join(filter(None, [legend, *_describe(board)])))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "grades":
            return self._has_both
        if action in _ACTIONS_ON_WIN_RATES:
            return isinstance(self.board, Leaderboard)
        return action not in _ACTIONS_THAT_NEED_ROWS or self.board is not None

    def label_of(self, action: Action) -> str:
        is_way_back = action.id == "leaderboard.grades" and self._wants_grades
        return "Win rates" if is_way_back else super().label_of(action)

    async def on_grid_opened(self) -> None:
        if model := self.current_model:
            await self.rejudge.open_pairs(model, Search(model=model))

    def on_grid_heading_clicked(self, message: Grid.HeadingClicked) -> None:
        if not isinstance(self.board, Leaderboard):
            return
        metrics = {metric_title(self.board, name): name for name in shown_metrics(self.board)}
        self._sort_metric = metrics.get(self.table.columns[message.column].title, self._sort_metric)
        self.redraw()

    def action_sort(self) -> None:
        assert isinstance(self.board, Leaderboard)
        metrics = shown_metrics(self.board)
        if self.board.ranked_by in metrics:
            index = metrics.index(self.board.ranked_by) + 1
            self._sort_metric = metrics[index % len(metrics)]
            self.redraw()

    def action_compare(self) -> None:
        """Pick a model, or compare it with the one that is picked. Picking it again unpicks it."""
        first, second = self._picked_model, self.current_model
        self._picked_model = None if first else second
        self.redraw()
        if first and second and first != second:
            self.compare(first, second)

    def action_matrix(self) -> None:
        if self.board:
            self.app.push_screen(MatrixScreen([row.model for row in self.board.rows]))

    def action_history(self) -> None:
        if model := self.current_model:
            self.app.push_screen(HistoryScreen(model))

    def action_style(self) -> None:
        self.workspace.style_control = not self.workspace.style_control
        self.load_if_stale()

    def action_grades(self) -> None:
        self._wants_grades = not self._wants_grades
        self.load_if_stale()

    def action_notes(self) -> None:
        """Show all of the report that the screen leaves out."""
        assert self.board is not None
        report = self.board.report()
        notes = [*report.notes, *report.key, report.caption]
        rest = replace(report, summary="", tables=report.tables[1:], notes=notes)
        self.app.push_screen(ReportDialog("Notes", rest))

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
        default = "grades.html" if isinstance(self.board, Grades) else "leaderboard.html"
        name = await self.app.push_screen_wait(AskDialog(question, default))
        while name and Path(name).expanduser().is_file():
            warning = "That file exists. Keep the name to replace it"
            new_name = await self.app.push_screen_wait(AskDialog(warning, name))
            if new_name == name:
                break
            name = new_name
        return name
