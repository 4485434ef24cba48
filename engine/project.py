"""The front door, shared by the command line, the app and notebooks.

Each method imports its own machinery, so that a command pays at start-up only for what it does.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TextIO

from rejudge.db.connection.backup import back_up, passes_quick_check
from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import open_as_of
from rejudge.db.derived.refresh import refresh_derived
from rejudge.db.errors import RejudgeError
from rejudge.db.ids import parse_pair_name
from rejudge.db.ingest import batches
from rejudge.db.queries import exclusions, queues, summary
from rejudge.db.records import DISPUTED, timestamp
from rejudge.engine.analysis.calibration import CalibrationMethod
from rejudge.engine.review.queues.base import make_scope
from rejudge.engine.selection import (
    Names,
    Selection,
    choose_filters,
    default_reviewer,
)
from rejudge.engine.settings import Settings, change_settings, read_settings

if TYPE_CHECKING:
    from rejudge.engine.analysis import length_control as length
    from rejudge.engine.analysis.agreement import Agreement
    from rejudge.engine.analysis.comparison import Comparison
    from rejudge.engine.analysis.correlation import Correlations
    from rejudge.engine.analysis.grades import Grades
    from rejudge.engine.analysis.leaderboard import Leaderboard
    from rejudge.engine.analysis.status import Status
    from rejudge.engine.exporting.tables import ExportReport
    from rejudge.engine.importing.pipeline import Progress
    from rejudge.engine.importing.report import ImportReport

PathName = str | os.PathLike[str]


def _moment(given: str | datetime) -> str:
    try:
        moment = datetime.fromisoformat(given) if isinstance(given, str) else given
        if isinstance(given, str) and len(given) <= len("2026-01-31"):  # A day means its end.
            moment = datetime.combine(moment, time.max)
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise RejudgeError(
            f"'{given}' is not a time like 2026-01-31T09:30:00Z, or a day like 2026-01-31."
        ) from None


def _pair(name: str) -> int:
    if (pair_id := parse_pair_name(name.strip())) is None:
        raise RejudgeError(
            f"'{name}' is not a pair_id, which is a p and 16 hex digits. Exports and the app show them."
        )
    return pair_id


class Project:
    """One store. Use it from the thread that opened it; any number of threads and processes may open their own.

    Wherever they appear, `model`, `category` and `reviewer` take a name, a glob, or several of either.
    """

    def __init__(
        self,
        path: PathName = "rejudge.db",
        *,
        create: bool = False,
        as_of: str | datetime | None = None,
    ) -> None:
        """With `as_of`, a time in ISO 8601, the store is read-only and is seen as it was then."""
        self.path = Path(os.path.expanduser(path)).absolute()
        self._is_new = not self.path.exists()
        moment = as_of and _moment(as_of)
        self._store = Store(self.path, create=create)
        if moment:
            if moment < (first := min((one.finished_at for one in self.imports()), default=moment)):
                self.close()
                raise RejudgeError(
                    f"The store had no data as of {as_of}. Its first came at {first}."
                )
            open_as_of(self._store, moment)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        """A store that was created only to fail is removed again."""
        unwanted = error is not None and self._is_new and summary.is_unused(self._store)
        self.close()
        if unwanted:
            self.path.unlink(missing_ok=True)

    def close(self) -> None:
        self._store.close()

    def import_files(
        self, *paths: PathName, progress: Progress | None = None, **options: Any
    ) -> ImportReport:
        """Import files, folders and globs: all of them, or none. `options` are the fields of `ImportOptions`."""
        from rejudge.engine.formats.base import ImportOptions
        from rejudge.engine.importing.pipeline import import_files

        return import_files(self._store, paths, ImportOptions(**options), progress)

    def imports(self) -> list[batches.Batch]:
        """Every import, oldest first."""
        return batches.list_batches(self._store)

    def take_back(self, number: int) -> batches.Batch:
        """Stop what an import added from counting. Votes cast on its pairs are kept."""
        return batches.take_back(self._store, number)

    def status(self) -> Status:
        from rejudge.engine.analysis.status import build_status

        return build_status(self._store)

    def leaderboard(
        self,
        *,
        judge: str | None = None,
        baseline: str | None = None,
        length_control: length.LengthMethod = "auto",
        style: bool = False,
        calibration: CalibrationMethod = "pooled",
        benchmark: Names = (),
        model: Names = (),
        category: Names = (),
        turn: int | None = None,
    ) -> Leaderboard:
        from rejudge.engine.analysis.context import AnalysisOptions
        from rejudge.engine.analysis.leaderboard import build_leaderboard

        filters = choose_filters(self._store, model, category, turn)
        return build_leaderboard(
            self._store,
            AnalysisOptions(judge, filters, baseline, length_control, calibration, style),
            benchmark,
        )

    def compare(
        self,
        a: str,
        b: str,
        *,
        judge: str | None = None,
        baseline: str | None = None,
        length_control: length.LengthMethod = "auto",
        style: bool = False,
        calibration: CalibrationMethod = "pooled",
        category: Names = (),
        turn: int | None = None,
    ) -> Comparison:
        """Model `a` less model `b`, on the prompts that they share."""
        from rejudge.engine.analysis.comparison import build_comparison
        from rejudge.engine.analysis.context import AnalysisOptions

        filters = choose_filters(self._store, (), category, turn)
        return build_comparison(
            self._store,
            (a, b),
            AnalysisOptions(judge, filters, baseline, length_control, calibration, style),
        )

    def agreement(
        self,
        *,
        judge: str | None = None,
        reviewer: Names = (),
        model: Names = (),
        category: Names = (),
        turn: int | None = None,
    ) -> Agreement:
        from rejudge.engine.analysis.agreement import build_agreement

        return build_agreement(
            self._store, judge, choose_filters(self._store, model, category, turn), reviewer
        )

    def grades(
        self,
        *,
        judge: str | None = None,
        model: Names = (),
        category: Names = (),
        turn: int | None = None,
    ) -> Grades:
        from rejudge.engine.analysis.grades import build_grades

        return build_grades(self._store, judge, choose_filters(self._store, model, category, turn))

    def correlate(
        self,
        x: str | None = None,
        y: str | None = None,
        *,
        category: Names = (),
        turn: int | None = None,
        **choices: Any,
    ) -> Correlations:
        """Rank correlations between figures, ours or imported. The other `choices` are those of `leaderboard`."""
        from rejudge.engine.analysis.correlation import build_correlations

        board = (
            self.leaderboard(category=category, turn=turn, **choices)
            if summary.has_pairs(self._store)
            else None
        )
        filters = choose_filters(self._store, (), category, turn)
        return build_correlations(self._store, board, filters, x, y)

    def aliases(self, changes: Mapping[str, str | None] | None = None) -> dict[str, str]:
        """From names in imported results to ours, after any `changes`. None removes an alias."""
        from rejudge.engine.analysis.other_benchmarks import change_aliases

        return change_aliases(self._store, changes or {})

    def export(
        self,
        what: str,
        to: PathName | TextIO,
        *,
        format: str | None = None,
        judge: str | None = None,
        baseline: str | None = None,
        with_verdicts: bool = False,
        reviewer: Names = (),
        model: Names = (),
        category: Names = (),
        turn: int | None = None,
    ) -> ExportReport:
        """Write `votes`, `verdicts`, `grades`, `annotations` or `preferences`. A file's extension picks the format."""
        from rejudge.engine.exporting import tables

        request = tables.ExportRequest(
            judge,
            choose_filters(self._store, model, category, turn),
            reviewer,
            baseline,
            with_verdicts,
        )
        return tables.export(self._store, what, to, format, request)

    def hand_out(
        self,
        to: PathName | TextIO,
        *,
        queue: str | None = None,
        against: str | None = None,
        limit: int = 50,
        blind: bool = False,
        seed: int = 0,
        format: str | None = None,
        reviewer: str | None = None,
        judge: str | None = None,
        model: Names = (),
        category: Names = (),
        turn: int | None = None,
    ) -> int:
        """Write a queue's next pairs with an empty `winner`, and return how many. Audit draws are recorded."""
        from rejudge.engine.exporting import handouts, tables
        from rejudge.engine.review.queues.factory import make_queue

        if queue == DISPUTED:
            raise RejudgeError(
                "Settling a dispute needs its votes in view. Use `rejudge review --queue disputed`."
            )
        # Where no pair has texts, the reviewer must have them elsewhere.
        need_texts = queues.has_reviewable_pairs(self._store)
        selection = Selection(judge=judge, model=model, category=category, turn=turn)
        scope = make_scope(self._store, reviewer, selection, need_texts=need_texts)
        blind = blind or self.settings().require_blind
        rows = handouts.handout_rows(
            make_queue(scope, queue, against=against, seed=seed), limit, hide_names=blind
        )
        return tables.write_table(self._store, to, format, handouts.COLUMNS, rows)

    def settings(self, **changes: Any) -> Settings:
        """The rules for everyone who reviews here, after any `changes` to the fields of `Settings`."""
        if changes:
            change_settings(self._store, changes)
        return read_settings(self._store)

    def exclude(self, pair_id: str, reason: str, *, reviewer: str | None = None) -> None:
        """Take a pair's prompt out of every figure and queue, for everyone."""
        if not reason.strip():
            raise RejudgeError("Give a reason for excluding the prompt, with --reason.")
        exclusions.set_excluded(
            self._store, _pair(pair_id), reviewer or default_reviewer(), reason.strip()
        )

    def restore(self, pair_id: str, *, reviewer: str | None = None) -> None:
        """Put a pair's excluded prompt back."""
        exclusions.set_excluded(self._store, _pair(pair_id), reviewer or default_reviewer(), None)

    def exclusions(self) -> list[exclusions.Exclusion]:
        return exclusions.list_exclusions(self._store)

    def backup(self, to: PathName | None = None) -> Path:
        """Copy the store, which may be in use, to a new file. By default that is beside it, named by the time."""
        target = Path(os.path.expanduser(to)) if to else None
        copy = back_up(self.path, target, in_folder=str(to).endswith(("/", os.sep)))
        if not passes_quick_check(copy):
            raise RejudgeError(
                f"Wrote {copy}, but the store is damaged, and so is that copy. Keep your older backups."
            )
        return copy

    def check(self, *, repair: bool = False) -> list[str]:
        """What is wrong with the store, if anything. With `repair`, the derived tables are rebuilt first."""
        from rejudge.db.derived import integrity

        if repair:
            with self._store.writing():
                refresh_derived(self._store, everything=True)
        with closing(Store(self.path)) as store:
            return integrity.find_problems(store)


def store_of(project: Project) -> Store:
    """Give the engine's own services a project's store. It is no part of the public interface."""
    return project._store
