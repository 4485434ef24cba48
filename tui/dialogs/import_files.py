"""A dialog that imports files, or merges another store."""

import glob
import os
import shlex
from typing import Any

from textual import work
from textual.app import ComposeResult
from textual.containers import Grid, VerticalScroll
from textual.content import Content
from textual.suggester import Suggester
from textual.widgets import Input, Label, Select, Static

from rejudge.engine import Project, RejudgeError
from rejudge.engine.importing import reading_lines, remark_lines, summary_lines
from rejudge.engine.support import escape_controls, one_line
from rejudge.tui.dialogs.base import Dialog
from rejudge.tui.flags import with_flags
from rejudge.tui.workspace import Workspace


class _PathSuggester(Suggester):
    """Completes a path to the first file or folder that starts with it."""

    async def get_suggestion(self, value: str) -> str | None:
        if "\0" in value:
            return None
        prefix = os.path.expanduser(value)
        match = min(glob.iglob(glob.escape(prefix) + "*"), default=None)
        if match is None:
            return None
        suggestion = value + one_line(match[len(prefix) :])
        return f"{suggestion}/" if os.path.isdir(match) else suggestion


def _where_flags_go(text: str) -> str:
    return "\nTo give a flag, run `rejudge import` in a terminal." if " --" in text else ""


def _split_paths(typed: str) -> list[str]:
    """Return one path, spaces and all, or else several as a shell would read them."""
    if os.path.exists(os.path.expanduser(typed)):
        return [typed]
    try:
        return shlex.split(typed)
    except ValueError:
        return [typed]


class ImportDialog(Dialog[None]):
    """It stays open after an import, to show the outcome and take another path."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._is_importing = False
        self._path_field = Input(
            placeholder="A file, folder, glob, archive or store; → completes",
            suggester=_PathSuggester(use_cache=False, case_sensitive=True),
            compact=True,
        )
        self._kind_field = Select(
            [("People", "votes"), ("A judge", "verdicts")], prompt="As the files say", compact=True
        )
        self._name_field = Input(placeholder="As the files say", compact=True)
        self._outcome = Static()

    def compose(self) -> ComposeResult:
        title = f"Import into {self._workspace.path.name}"
        key_labels = {"tab": "Next", "enter": "Import", "escape": "Close"}
        with self.add_frame(VerticalScroll(can_focus=False), title, key_labels):
            with Grid(classes="form"):
                yield Label("Path")
                yield self._path_field
                yield Label("Decided by")
                yield self._kind_field
                yield Label("Their name")
                yield self._name_field
            yield self._outcome

    def action_cancel(self) -> None:
        if not self._is_importing:
            super().action_cancel()

    def on_input_submitted(self) -> None:
        if self._is_importing:
            return
        typed = self._path_field.value.strip()
        if not typed:
            self.action_cancel()
            return
        self._is_importing = True
        self._outcome.update(Content.styled("Importing…", "italic"))
        self._import(_split_paths(typed), self._import_options())

    def _import_options(self) -> dict[str, Any]:
        kind = self._kind_field.selection
        name = self._name_field.value.strip() or None
        if kind == "votes":
            return {"kind": kind, "reviewer": name}
        return {"kind": kind, "judge": name}

    @work()
    async def _import(self, paths: list[str], options: dict[str, Any]) -> None:
        try:
            report = await self._workspace.background.call(Project.import_files, *paths, **options)
        except RejudgeError as error:
            text = escape_controls(with_flags(error))
            self._outcome.update(Content.styled(f"✗ {text}{_where_flags_go(text)}", "$error"))
        else:
            summary = " ".join(map(with_flags, summary_lines(report)))
            lines = [*remark_lines(report), *reading_lines(report)]
            remarks = "".join(f"\n{one_line(with_flags(line))}" for line in lines)
            remarks += _where_flags_go(remarks)
            self._outcome.update(Content.assemble((f"✓ {summary}", "bold $success"), remarks))
            self._path_field.clear()
        finally:
            self._is_importing = False
