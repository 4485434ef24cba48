"""Dialogs that show a report. That of a comparison leads on to voting, or to the pairs lost."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from rejudge.engine import Comparison
from rejudge.engine.reports import Report, without_flags
from rejudge.engine.review import search_by_names
from rejudge.engine.support import one_line
from rejudge.tui.dialogs.base import Dialog
from rejudge.tui.tables import Fitted
from rejudge.tui.themes import MUTED


def bullet_list(notes: Iterable[str]) -> str:
    """Return a report's notes, each on a line after a bullet."""
    return "\n".join(f"• {one_line(note)}" for note in map(without_flags, notes) if note)


class ReportDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,enter", "cancel")]

    def __init__(
        self, title: str, report: Report, key_labels: dict[str, str] | None = None
    ) -> None:
        super().__init__()
        self._key_labels = {**(key_labels or {}), "escape": "Close"}
        self._title = title
        self._report = report

    def compose(self) -> ComposeResult:
        report = self._report
        with self.add_frame(VerticalScroll(), self._title, self._key_labels):
            if summary := without_flags(report.summary):
                yield Static(Content.styled(one_line(summary), "bold"), classes="section")
            for table in report.tables:
                if len(report.tables) > 1:
                    yield Static(Content.styled(one_line(table.title), "bold $accent"))
                yield Static(Fitted(table), classes="section")
            yield Static(Content.styled(bullet_list(report.notes), MUTED))


class ComparisonDialog(ReportDialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("v", "vote"), Binding("l", "open_lost")]

    def __init__(self, comparison: Comparison) -> None:
        key_labels = {"v": "Vote head to head"}
        if comparison.lost:
            key_labels["l"] = "Lost prompts"
        title = f"{comparison.a} against {comparison.b}"
        super().__init__(title, comparison.report(), key_labels)
        self._comparison = comparison

    def action_vote(self) -> None:
        self.action_cancel()
        self.rejudge.start_head_to_head(self._comparison.a, self._comparison.b)

    def action_open_lost(self) -> None:
        if not self._comparison.lost:
            return
        self.action_cancel()
        search = search_by_names([lost.pair_id for lost in self._comparison.lost])
        title = f"Lost by {self._comparison.a}"
        self.app.call_later(self.rejudge.open_pairs, title, search)
