"""Agreement between the judge and the reviewers."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from rejudge.engine.reports.agreement import agreement_report
from rejudge.engine.review.desk import Desk
from rejudge.engine.text import one_line
from rejudge.tui.screens.figures import FiguresScreen
from rejudge.tui.tables import Fitted
from rejudge.tui.widgets.bars import KeyBar, TopBar


class AgreementScreen(FiguresScreen):
    def compose(self) -> ComposeResult:
        yield TopBar()
        yield VerticalScroll(classes="figures")
        yield self.message
        yield KeyBar()

    async def load(self) -> None:
        result = await self.rejudge.background.call(Desk.agreement, **self.rejudge.selection)
        report = agreement_report(result)
        cards = []
        for table in report.tables:
            cards.append(card := Static(Fitted(table), classes="card"))
            card.border_title = Content(table.title)
        cards.insert(
            1, Static("\n".join(f"• {one_line(note)}" for note in report.notes), markup=False, classes="notes")
        )
        page = self.query_one(VerticalScroll)
        async with page.batch():
            await page.remove_children()
            await page.mount_all(cards)
        self.say(f"Judge {result.judge or 'none'} · 95% intervals · ↑ ↓ to scroll")
