"""Keeping the review screen's goal line, and a focused audit's contenders, up to date."""

import asyncio
from contextlib import suppress
from time import monotonic

from rejudge.engine import RejudgeError
from rejudge.engine.review import AuditQueue, Browser
from rejudge.engine.sampling import describe_votes_needed
from rejudge.tui.screens.base import MainScreen
from rejudge.tui.widgets.goal_line import GoalLine

_REST_FACTOR = 3
"""After a fit, the next waits this many times as long as it took."""

_PAUSE_SECONDS = 1.0
"""A fit waits until a pair has been up for this long, so as not to compete with drawing one."""

_NO_CHECKS = "Nothing is a blind check, so these votes fix verdicts and calibrate nothing."
_TOO_FEW_CHECKS = (
    "With so few to draw from, calibration takes voting blind throughout, or two reviewers."
)


class GoalTracker:
    """Works out what is cheap at once, and fits the calibration in the background."""

    def __init__(self, screen: MainScreen, line: GoalLine) -> None:
        self._screen = screen
        self._line = line
        self._fitted: tuple[AuditQueue, int] | None = None
        """The queue, and the number of its audited pairs, at the start of the latest fit."""
        self._is_fitting = False
        self._next_fit_at = 0.0

    def pair_changed(self) -> None:
        """Show the progress, and put off any fit until the reviewer stops to read."""
        self._next_fit_at = max(self._next_fit_at, monotonic() + _PAUSE_SECONDS)
        self.show()

    def show(self) -> None:
        """Show the progress of the queue under review."""
        queue = self._screen.workspace.review.queue
        # The next step will report any trouble with the store.
        with suppress(RejudgeError):
            progress = queue.decision_progress()
            if isinstance(queue, AuditQueue) and not progress:
                self._show_audit(queue)
                return
            self._fitted = None
            if progress:
                self._line.show_decision(progress)
            else:
                self._line.show_text("")

    def _show_audit(self, queue: AuditQueue) -> None:
        if queue.blind is False:
            self._fitted = None
            self._line.show_text(_NO_CHECKS)
            return
        audited = queue.count_audited()
        shortfall = queue.min_votes() - audited
        if shortfall > 0 or not audited:
            self._fitted = None
            if queue.has_too_few_checks():
                self._line.show_text(_TOO_FEW_CHECKS)
            else:
                self._line.show_text(describe_votes_needed(shortfall) if shortfall else "")
            return
        if self._fitted is None or self._fitted[0] is not queue:
            self._line.show_text("Working out the calibration…")
        if self._fitted != (queue, audited) and not self._is_fitting:
            self._is_fitting = True
            self._screen.run_worker(self._fit_in_turn(queue), group="goal")

    async def _fit_in_turn(self, queue: AuditQueue) -> None:
        while monotonic() < self._next_fit_at:
            await asyncio.sleep(self._next_fit_at - monotonic())
        try:
            await self._fit(queue)
        except RejudgeError:
            return
        finally:
            self._is_fitting = False
        self.show()  # Votes may have come in meanwhile.

    async def _fit(self, queue: AuditQueue) -> None:
        workspace = self._screen.workspace
        if workspace.review.queue is not queue:
            return
        self._fitted = (queue, queue.count_audited())
        started_at = monotonic()
        progress = await workspace.background.browse(Browser.audit_progress, workspace.selection)
        rested_at = monotonic() + _REST_FACTOR * (monotonic() - started_at)
        self._next_fit_at = max(self._next_fit_at, rested_at)

        if self._fitted is None or workspace.review.queue is not queue:
            return
        if queue.is_focused:
            queue.focus_on(progress.model_weights())
            has_winner = len(progress.contenders) == 1
            self._line.show_text(progress.describe_top(), is_reached=has_winner)
        else:
            self._line.show_text(progress.describe())
