"""The bar at the top of each screen: a tab for each screen, and as many facts as fit."""

from rich.cells import cell_len
from textual.content import Content

from rejudge.tui.themes import MUTED
from rejudge.tui.widgets.line import Line, clickable

_MIN_WIDTH_FOR_NAME = 100


class TopBar(Line):
    def __init__(self) -> None:
        super().__init__()
        self._ranks: dict[str, int] = {}
        self._titles: list[str] = []

    def show(self, ranks: dict[str, int], titles: list[str]) -> None:
        """Show the screens' titles, and facts. The highest rank goes first when space is short."""
        if (ranks, titles) != (self._ranks, self._titles):
            self._ranks = ranks
            self._titles = titles
            self.refresh()

    def render(self) -> Content:
        tabs = self._tabs()
        menu = clickable(Content.styled(" ≡ ", "bold $accent"), "app.command_palette")
        room = self.size.width - tabs.cell_length - menu.cell_length
        facts = self._facts(room)
        padding = Content(" " * (room - facts.cell_length))
        return tabs + padding + clickable(facts, "app.filter") + menu

    def _tabs(self) -> Content:
        app_name = " rejudge " if self.size.width >= _MIN_WIDTH_FOR_NAME else ""
        tabs = Content.styled(app_name, "bold $accent")
        for mode, title in zip(self.app.MODES, self._titles, strict=False):
            style = "bold reverse $primary" if mode == self.app.current_mode else "$foreground"
            tab = Content.styled(f" {title} ", style)
            tabs += clickable(tab, f"app.go('{mode}')")
        return tabs

    def _facts(self, room: int) -> Content:
        facts = list(self._ranks)
        while len(facts) > 1 and cell_len(" · ".join(facts)) >= room:
            facts.remove(max(facts, key=lambda fact: self._ranks[fact]))
        content = Content.styled(" · ".join(facts), MUTED)
        return content.truncate(max(room - 1, 0), ellipsis=True)
