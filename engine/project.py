"""The front door, shared by the command line, the app and notebooks.

Each method imports its own machinery, so that a command pays at start-up only for what it does.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TextIO

from rejudge.db import batches, contents
from rejudge.db.store import Store
from rejudge.engine.selection import Names, choose_filters

if TYPE_CHECKING:
    from rejudge.engine.agreement import Agreement
    from rejudge.engine.exporting import ExportReport
    from rejudge.engine.importing import ImportReport, Progress
    from rejudge.engine.leaderboard import Leaderboard
    from rejudge.engine.length_control import Method
    from rejudge.engine.status import Status

PathName = str | os.PathLike[str]


class Project:
    """One store. Use it from the thread that opened it; any number of threads and processes may open their own.

    Wherever they appear, `model`, `category` and `reviewer` take a name, a glob, or several of either.
    """

    def __init__(self, path: PathName = "rejudge.db", *, create: bool = False) -> None:
        self.path = Path(path).expanduser()
        self._is_new = not self.path.exists()
        self._store = Store(self.path, create=create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        """A store that was created only to fail is removed again."""
        unwanted = error is not None and self._is_new and contents.is_unused(self._store)
        self.close()
        if unwanted:
            self.path.unlink(missing_ok=True)

    def close(self) -> None:
        self._store.close()

    def import_files(self, *paths: PathName, progress: Progress | None = None, **options: Any) -> ImportReport:
        """Import files, folders and globs: all of them, or none. `options` are the fields of `ImportOptions`."""
        from rejudge.engine.formats.format import ImportOptions
        from rejudge.engine.importing import import_files

        return import_files(self._store, paths, ImportOptions(**options), progress)

    def imports(self) -> list[batches.Batch]:
        """Every import, oldest first."""
        return batches.list_batches(self._store)

    def take_back(self, number: int) -> batches.Batch:
        """Stop what an import added from counting. Votes cast on its pairs are kept."""
        return batches.take_back(self._store, number)

    def status(self) -> Status:
        from rejudge.engine.status import build_status

        return build_status(self._store)

    def leaderboard(
        self,
        *,
        judge: str | None = None,
        baseline: str | None = None,
        length_control: Method = "auto",
        model: Names = (),
        category: Names = (),
        turn: int | None = None,
    ) -> Leaderboard:
        from rejudge.engine.leaderboard import build_leaderboard

        filters = choose_filters(self._store, model, category, turn)
        return build_leaderboard(self._store, judge, filters, baseline, length_control)

    def agreement(
        self,
        *,
        judge: str | None = None,
        reviewer: Names = (),
        model: Names = (),
        category: Names = (),
        turn: int | None = None,
    ) -> Agreement:
        from rejudge.engine.agreement import build_agreement

        return build_agreement(self._store, judge, choose_filters(self._store, model, category, turn), reviewer)

    def export(
        self,
        what: str,
        to: PathName | TextIO,
        *,
        format: str | None = None,
        judge: str | None = None,
        baseline: str | None = None,
        reviewer: Names = (),
        model: Names = (),
        category: Names = (),
        turn: int | None = None,
    ) -> ExportReport:
        """Write `votes`, `verdicts` or `annotations` to a file, whose extension picks the format, or a stream."""
        from rejudge.engine import exporting

        request = exporting.Request(judge, choose_filters(self._store, model, category, turn), reviewer, baseline)
        target = Path(to).expanduser() if isinstance(to, str | os.PathLike) else to
        return exporting.export(self._store, what, target, format, request)
