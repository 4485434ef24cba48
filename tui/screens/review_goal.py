"""Keeping the review screen's goal line, and a focused audit's contenders, up to date."""

from contextlib import suppress
from time import monotonic

from rejudge.engine import RejudgeError
from rejudge.engine.analysis import describe_votes_needed
from rejudge.engine.review import AuditQueue
from rejudge.engine.services import Services
from rejudge.tui.screens.base import MainScreen
from rejudge.tui.widgets.goal_line import GoalLine

_REST_FACTOR = 3
"""After a fit, the next waits this many times as long as it took."""


class GoalTracker:
    """Works out what is cheap at once, and fits the calibration in the background."""

    def __init__(self, screen: MainScreen, line: GoalLine) -> None:
        self._screen = screen
        self._line = line
        self._fitted: tuple[AuditQueue, int] | None = None
        """The queue, and the number of its audited pairs, at the start of the latest fit."""
        self._is_fitting = False
        self._next_fit_at = 0.0

    def show(self) -> None:
        """Show the progress of the queue under review."""
        queue = self._screen.workspace.review.queue
        # The next step will report any trouble with the store.
        with suppress(RejudgeError):
            if isinstance(queue, AuditQueue):
                self._show_audit(queue)
                return
            self._fitted = None
            progress = queue.decision_progress()
            if progress:
                self._line.show_decision(progress)
            else:
                self._line.show_text("")

    def _show_audit(self, queue: AuditQueue) -> None:
        audited = queue.count_audited()
        shortfall = queue.min_votes() - audited
        if shortfall > 0 or not audited:
            self._fitted = None
            self._line.show_text(describe_votes_needed(shortfall) if shortfall else "")
            return
        if self._fitted is None or self._fitted[0] is not queue:
            self._line.show_text("Working out the calibration…")
        elif self._fitted == (queue, audited) or monotonic() < self._next_fit_at:
            return
        if not self._is_fitting:
            self._is_fitting = True
            self._fitted = (queue, audited)
            self._screen.run_worker(self._fit(queue), group="goal")

    async def _fit(self, queue: AuditQueue) -> None:
        workspace = self._screen.workspace
        started_at = monotonic()
        try:
            progress = await workspace.background.call(Services.audit_progress, workspace.selection)
        except RejudgeError:
            return
        finally:
            self._is_fitting = False
        finished_at = monotonic()
        self._next_fit_at = finished_at + _REST_FACTOR * (finished_at - started_at)

        if self._fitted is not None and workspace.review.queue is queue:
            if queue.is_focused:
                queue.focus_on(progress.model_weights())
                has_winner = len(progress.contenders) == 1
                self._line.show_text(progress.describe_top(), is_reached=has_winner)
            else:
                self._line.show_text(progress.describe())
        # Votes may have come in meanwhile, or may come during the rest.
        self._screen.set_timer(self._next_fit_at - finished_at + 0.01, self.show)
