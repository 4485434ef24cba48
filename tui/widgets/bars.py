"""The one-line bars at the top and bottom of each screen."""

from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from rejudge.tui.actions import ACTIONS, Action

SIDE_BY_SIDE = 76
"""In fewer columns than this, the answers are stacked."""


def clickable(content: Content, action: str) -> Content:
    return content.stylize(Style.from_meta({"@click": action}))


class Line(Widget):
    """One line of ready-made content. Changing it never lays the screen out again."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self.content = Content()

    def update(self, content: Content) -> None:
        self.content = content
        self.refresh()

    def render(self) -> Content:
        return self.content


class TopBar(Line):
    """The screens as tabs, and on the right as many facts as fit, the last ones first."""

    def __init__(self) -> None:
        super().__init__()
        self._facts: list[str] = []

    def show(self, facts: list[str]) -> None:
        self._facts = facts
        self.refresh()

    def render(self) -> Content:
        tabs = Content.styled(" rejudge " if self.size.width >= 100 else "", "bold $accent")
        for mode in self.app.MODES:
            style = "bold reverse $primary" if mode == self.app.current_mode else "$foreground"
            tabs += clickable(Content.styled(f" {mode.title()} ", style), f"app.go('{mode}')")
        room = self.size.width - tabs.cell_length - 1
        facts = Content(" · ".join(self._facts))
        if facts.cell_length >= room:
            facts = Content(" · ".join(self._facts[:-1])).truncate(max(room - 1, 0), ellipsis=True)
        return tabs + Content(" " * (room - facts.cell_length)) + facts.stylize("$foreground 60%")


class KeyBar(Line):
    """The keys that apply now, as many as fit. Each can be clicked."""

    def _item(self, action: Action, key: str, shown_as: str) -> Content:
        label = action.label
        if self.size.width < SIDE_BY_SIDE:
            label = {"Left": "Top", "Right": "Bottom"}.get(label, label)
        item = Content.assemble((f" {shown_as}", "bold $accent"), f" {label} ")
        return clickable(item, f"app.simulate_key({key!r})")

    def render(self) -> Content:
        active = {one.binding.id: one.binding for one in reversed(self.screen.active_bindings.values())}
        items = {
            action: self._item(action, active[action.id].key, self.app.get_key_display(active[action.id]))
            for action in ACTIONS
            if action.rank and action.id in active
        }
        while items and sum(item.cell_length for item in items.values()) > self.size.width:
            del items[max(reversed(items), key=lambda action: action.rank)]
        return Content("").join(items.values())
