"""What the screens of figures share: they are worked out in the background, and again when the store changes."""

from collections.abc import Awaitable, Callable
from time import monotonic

from textual import work

from rejudge.engine import RejudgeError
from rejudge.engine.reports import Report, comparison_report
from rejudge.engine.services import Services
from rejudge.tui.dialogs.report import ReportDialog
from rejudge.tui.screens.base import MainScreen

_IDLE_SHARE = 3
"""While a judge runs, figures wait this many times as long as they took before they are worked out again."""


class ResultsScreen(MainScreen):
    """A subclass puts its figures in a widget with the class `figures`."""

    def __init__(self) -> None:
        super().__init__()
        self._loaded_for: object = None
        self._next_load = 0.0

    async def load(self) -> None:
        raise NotImplementedError

    def on_screen_resume(self) -> None:
        self.refresh_bars()
        self.load_if_stale()

    def on_resize(self) -> None:
        self.redraw()

    def catch_up(self, *, changed: bool) -> None:
        if monotonic() >= self._next_load:
            self.load_if_stale()

    def load_if_stale(self) -> None:
        if not (self.workspace.services.has_pairs() or self.workspace.services.graders()):
            self._fail(
                f"There are no verdicts or votes on pairs yet. Press {self.rejudge.key_for('app.import')} to "
                "import some."
            )
        elif (
            state := (
                self.workspace.services.revision(),
                self.workspace.selection,
                self.workspace.style,
            )
        ) != self._loaded_for:
            self._loaded_for, self._next_load = state, float("inf")
            self._reload()

    def _fail(self, reason: str) -> None:
        self.query_one(".figures").visible = False
        self.say(reason, "$warning")

    @work(exclusive=True)
    async def _reload(self) -> None:
        started = monotonic()
        self.say("Working out the figures…", "italic $foreground 70%")
        try:
            self.query_one(".figures").visible = True
            await self.load()
        except RejudgeError as error:
            self._fail(str(error))
        self._next_load = monotonic() + _IDLE_SHARE * (monotonic() - started)
        self.key_bar.refresh()

    def compare(self, a: str, b: str) -> None:
        async def fetch() -> Report:
            return comparison_report(
                await self.workspace.background.call(
                    Services.compare, a, b, self.workspace.selection, style=self.workspace.style
                )
            )

        self.show_report(f"{a} against {b}", fetch)

    @work(exclusive=True, group="report")
    async def show_report(self, title: str, fetch: Callable[[], Awaitable[Report]]) -> None:
        self.say(f"{title}…", "italic $foreground 70%")
        try:
            report = await fetch()
        except RejudgeError as error:
            self.rejudge.complain(error)
        else:
            if self.is_active:
                self.app.push_screen(ReportDialog(title, report))
        self.redraw()
