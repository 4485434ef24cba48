"""The list of the jobs that the store allows, and the questions that start one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from rejudge.engine import RejudgeError
from rejudge.engine.review import Browser, Job, ReviewOptions
from rejudge.engine.selection import Selection
from rejudge.tui.dialogs.ask import AskDialog
from rejudge.tui.dialogs.base import Dialog
from rejudge.tui.dialogs.ticks import TicksDialog
from rejudge.tui.themes import MUTED
from rejudge.tui.widgets.line import short_line

_TITLE_WIDTH = 44
_NEW_CRITERION = "new"


class JobsDialog(Dialog[None]):
    """Choosing a job asks for whatever it lacks, and goes to the review screen."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "move(1)"),
        Binding("k", "move(-1)"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._jobs: list[Job] = []
        self._list = OptionList(Option("Looking…", disabled=True))

    def compose(self) -> ComposeResult:
        yield self.add_frame(self._list, "Jobs", {"enter": "Start", "escape": "Close"})

    @work
    async def on_mount(self) -> None:
        workspace = self.rejudge.workspace
        try:
            self._jobs = await workspace.background.browse(Browser.jobs, workspace.reviewer)
        except RejudgeError as error:
            self.rejudge.show_error(error)
        self._list.clear_options()
        for group, jobs in groupby(enumerate(self._jobs), lambda entry: entry[1].group):
            self._list.add_option(Option(Content.styled(short_line(group), "bold"), disabled=True))
            for number, job in jobs:
                title = f"  {short_line(job.title):<{_TITLE_WIDTH}}  "
                row = Content.assemble(title, (short_line(job.progress), MUTED))
                self._list.add_option(Option(row, id=str(number)))
        self._list.add_option(Option("Ask a new question…", id=_NEW_CRITERION))
        self._list.action_first()

    def action_move(self, rows: int) -> None:
        (self._list.action_cursor_down if rows > 0 else self._list.action_cursor_up)()

    @work(group="asking")
    async def on_option_list_option_selected(self, message: OptionList.OptionSelected) -> None:
        try:
            if message.option_id == _NEW_CRITERION:
                await self._add_criterion()
            elif options := await self._complete(self._jobs[int(message.option_id or 0)]):
                self.rejudge.workspace.select(options)
                self.finish(result=None)
                self.app.switch_mode("review")
        except RejudgeError as error:
            self.rejudge.show_error(error)

    async def _complete(self, job: Job) -> ReviewOptions | None:
        """Ask for what a job lacks, and return its options, or None if that is cancelled."""
        browser = self.rejudge.workspace.browser
        options = job.options
        match job.asks:
            case "two models":
                models = await self._tick("Tick two models", browser.contestants(), exactly=2)
                return replace(options, compare=(models[0], models[1])) if models else None
            case "models":
                models = await self._tick("Tick the models", browser.contestants())
                selection = replace(options.selection, model=models)
                return replace(options, selection=selection) if models else None
            case "judge":
                offered = list(browser.judges("" if job.group == "overall" else job.group))
                judges = await self._tick("Tick two judges", offered, exactly=2)
                selection = replace(options.selection, judge=next(iter(judges), None))
                return replace(options, against=judges[1], selection=selection) if judges else None
            case "threshold":
                text = await self._ask("The percentage that must pass, or the mean score to reach")
                try:
                    return replace(options, fail_under=float(text.rstrip("% "))) if text else None
                except ValueError:
                    raise RejudgeError(f"'{text}' is not a number.") from None
        return options

    async def _add_criterion(self) -> None:
        question = await self._ask("The question, such as: Is every claim supported?")
        name = question and await self._ask("A short name for it")
        scale = name and await self._ask("Its scale: pass-fail, 1-5 or preference", "pass-fail")
        if scale:
            workspace = self.rejudge.workspace
            workspace.project.settings(criteria={name: question}, scale=scale)
            workspace.select(ReviewOptions(selection=Selection(criterion=name)))
            self.finish(result=None)
            self.app.switch_mode("review")

    async def _ask(self, question: str, default: str = "") -> str:
        dialog = AskDialog(question, default, select_default=True)
        return (await self.app.push_screen_wait(dialog) or "").strip()

    async def _tick(self, title: str, offered: Sequence[str], exactly: int = 0) -> list[str]:
        if len(offered) == exactly:
            return list(offered)
        ticked = await self.app.push_screen_wait(TicksDialog(title, offered=offered, ticked=()))
        if ticked and exactly and len(ticked) != exactly:
            raise RejudgeError(f"That takes {exactly}, and {len(ticked)} were ticked.")
        return ticked or []
