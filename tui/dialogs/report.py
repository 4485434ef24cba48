"""A dialog with a report, such as the comparison of two models."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from rejudge.engine.reports import Report
from rejudge.engine.support import one_line
from rejudge.tui.dialogs.base import Dialog
from rejudge.tui.tables import Fitted


class ReportDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,enter", "cancel")]

    def __init__(self, title: str, report: Report) -> None:
        super().__init__()
        self._title, self._report = title, report

    def compose(self) -> ComposeResult:
        with self.framed(VerticalScroll(), self._title, {"escape": "Close"}):
            if self._report.lead:
                yield Static(Content.styled(one_line(self._report.lead), "bold"), classes="section")
            for table in self._report.tables:
                yield Static(Fitted(table), classes="section")
            yield Static(
                Content.styled(
                    "\n".join(f"• {one_line(note)}" for note in self._report.notes),
                    "$foreground 70%",
                )
            )
