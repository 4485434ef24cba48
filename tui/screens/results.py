"""What the screens of results share.

Their results are worked out in the background, and again when the store or the filters change.
"""

from collections.abc import Awaitable, Callable
from math import inf
from time import monotonic
from typing import Any

from textual import work

from rejudge.engine import Project, RejudgeError
from rejudge.tui.dialogs.report import ComparisonDialog, ReportDialog
from rejudge.tui.screens.base import FilterField, MainScreen
from rejudge.tui.themes import MUTED

_REST_FACTOR = 3
"""While a judge runs, results rest this many times as long as they took before they reload."""


class ResultsScreen(MainScreen):
    """A subclass implements `load`, and puts its results in a widget with the class `results`."""

    DEFAULT_CSS = "ResultsScreen .findings { height: auto; padding: 0 1; }"

    def __init__(self) -> None:
        super().__init__()
        self._loaded_inputs: object = None
        self._next_load_at = 0.0

    async def load(self) -> None:
        """Work the results out, and show them."""
        raise NotImplementedError

    def on_screen_resume(self) -> None:
        self.refresh_bars()
        self.load_if_stale()

    def on_resize(self) -> None:
        self.redraw()

    def catch_up(self, *, changed: bool) -> None:
        if monotonic() >= self._next_load_at:
            self.load_if_stale()

    def load_if_stale(self) -> None:
        """Start loading, unless nothing that the results depend on has changed."""
        workspace = self.workspace
        if not self.has_results():
            jobs, files = map(self.rejudge.key_for, ("app.jobs", "app.import"))
            self._hide_results(
                f"No verdicts or votes yet. {jobs} starts a job, and {files} imports."
            )
            return
        revision = workspace.browser.revision()
        inputs = (revision, workspace.selection, workspace.votes, self.own_choices())
        if inputs != self._loaded_inputs:
            self._loaded_inputs = inputs
            self._next_load_at = inf
            self._reload()

    def has_results(self) -> bool:
        workspace = self.workspace
        return workspace.browser.has_pairs(workspace.criterion) or bool(workspace.browser.graders())

    def own_choices(self) -> object:
        """Return whatever else the results depend on, besides the store and the filters."""
        return None

    def own_filters(self) -> dict[str, FilterField]:
        return {"votes": FilterField(["blind", "all"], self.workspace.votes)}

    def set_own_filters(self, values: dict[str, Any]) -> None:
        self.workspace.votes = values["votes"] or "blind"

    def _hide_results(self, reason: RejudgeError | str) -> None:
        self.query_one(".results").visible = False
        self.show_warning(reason)

    @work(exclusive=True)
    async def _reload(self) -> None:
        started_at = monotonic()
        self.show_message("Working out the results…", f"italic {MUTED}")
        try:
            self.query_one(".results").visible = True
            await self.load()
        except RejudgeError as error:
            self._hide_results(error)
        finished_at = monotonic()
        self._next_load_at = finished_at + _REST_FACTOR * (finished_at - started_at)
        self.key_bar.refresh_keys()

    def compare(self, first: str, second: str) -> None:
        """Show the comparison of two models in a dialog."""
        workspace = self.workspace

        async def fetch() -> ReportDialog:
            comparison = await workspace.background.call(
                Project.compare,
                first,
                second,
                style=workspace.style_control,
                votes=workspace.votes,
                **workspace.selection.keywords("model"),
            )
            return ComparisonDialog(comparison)

        self.show_report(f"{first} against {second}", fetch)

    @work(exclusive=True, group="report")
    async def show_report(self, title: str, fetch: Callable[[], Awaitable[ReportDialog]]) -> None:
        """Fetch a report and show it in a dialog, unless the user has left the screen by then."""
        self.show_message(f"{title}…", f"italic {MUTED}")
        try:
            dialog = await fetch()
        except RejudgeError as error:
            self.rejudge.show_error(error)
        else:
            if self.is_active:
                self.app.push_screen(dialog)
        self.redraw()
