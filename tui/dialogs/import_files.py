"""A dialog that imports files, or merges another store."""

import glob
import os
import shlex
from contextlib import suppress
from typing import Any

from textual import work
from textual.app import ComposeResult
from textual.containers import Grid, VerticalScroll
from textual.content import Content
from textual.suggester import Suggester
from textual.widgets import Input, Label, Select, Static

from rejudge.engine import RejudgeError
from rejudge.engine.importing import remark_lines, summary_lines
from rejudge.engine.services import Services
from rejudge.engine.support import escape_controls, one_line
from rejudge.tui.dialogs.base import Dialog
from rejudge.tui.workspace import Workspace


class _Paths(Suggester):
    async def get_suggestion(self, value: str) -> str | None:
        start = os.path.expanduser(value)
        found = (
            min(glob.iglob(glob.escape(start) + "*"), default=None) if "\0" not in value else None
        )
        return found and value + one_line(found[len(start) :]) + "/" * os.path.isdir(found)


def _paths(typed: str) -> list[str]:
    """One path, spaces and all, or several as a shell would read them."""
    if not os.path.exists(os.path.expanduser(typed)):
        with suppress(ValueError):
            return shlex.split(typed)
    return [typed]


class ImportDialog(Dialog[None]):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._is_busy = workspace, False
        suggester = _Paths(use_cache=False, case_sensitive=True)
        self._path = Input(
            placeholder="A file, folder, glob, archive or store; → completes",
            suggester=suggester,
            compact=True,
        )
        self._kind = Select(
            [("People", "votes"), ("A judge", "verdicts")], prompt="As the files say", compact=True
        )
        self._who = Input(placeholder="As the files say", compact=True)
        self._outcome = Static()

    def compose(self) -> ComposeResult:
        with self.framed(
            VerticalScroll(can_focus=False),
            f"Import into {self._workspace.path.name}",
            {"tab": "Next", "enter": "Import", "escape": "Close"},
        ):
            yield Grid(
                Label("Path"),
                self._path,
                Label("Decided by"),
                self._kind,
                Label("Their name"),
                self._who,
                classes="form",
            )
            yield self._outcome

    def action_cancel(self) -> None:
        if not self._is_busy:
            super().action_cancel()

    def on_input_submitted(self) -> None:
        if self._is_busy:
            return
        if not (typed := self._path.value.strip()):
            self.action_cancel()
            return
        options: dict[str, Any] = {"kind": self._kind.selection}
        options["reviewer" if self._kind.selection == "votes" else "judge"] = (
            self._who.value.strip() or None
        )
        self._is_busy = True
        self._outcome.update(Content.styled("Importing…", "italic"))
        self._import(_paths(typed), options)

    @work()
    async def _import(self, paths: list[str], options: dict[str, Any]) -> None:
        try:
            report = await self._workspace.background.call(Services.import_files, paths, **options)
        except RejudgeError as error:
            self._outcome.update(Content.styled(f"✗ {escape_controls(str(error))}", "$error"))
        else:
            more = "".join(f"\n{one_line(line)}" for line in remark_lines(report))
            self._outcome.update(
                Content.assemble((f"✓ {' '.join(summary_lines(report))}", "bold $success"), more)
            )
            self._path.clear()
        finally:
            self._is_busy = False
