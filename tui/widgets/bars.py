"""The one-line bars at the top and bottom of each screen."""

from rich.cells import cell_len
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from rejudge.tui.actions import ACTIONS, Action

SIDE_BY_SIDE = 76
"""In fewer columns than this, the answers are stacked."""


def clickable(content: Content, action: str) -> Content:
    return content.stylize(Style.from_meta({"@click": action}))


def key_hint(key: str, shown_as: str, label: str) -> Content:
    """A key and what it does. Clicking it presses the key."""
    return clickable(
        Content.assemble((f" {shown_as}", "bold $accent"), f" {label} "),
        f"app.simulate_key({key!r})",
    )


class Line(Widget):
    """One line of ready-made content. Changing it never lays the screen out again."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self.content = Content()

    def update(self, content: Content) -> None:
        if not content.is_same(self.content):
            self.content = content
            self.refresh()

    def render(self) -> Content:
        return self.content


class TopBar(Line):
    """The screens as tabs, and on the right as many facts as fit."""

    def __init__(self) -> None:
        super().__init__()
        self._facts: dict[str, int] = {}

    def show(self, facts: dict[str, int]) -> None:
        """Each fact has a rank, as keys do: the highest goes first when space is short."""
        self._facts = facts
        self.refresh()

    def render(self) -> Content:
        tabs = Content.styled(" rejudge " if self.size.width >= 100 else "", "bold $accent")
        for mode in self.app.MODES:
            style = "bold reverse $primary" if mode == self.app.current_mode else "$foreground"
            tabs += clickable(Content.styled(f" {mode.title()} ", style), f"app.go('{mode}')")
        menu = clickable(Content.styled(" ≡ ", "bold $accent"), "app.command_palette")
        room, facts = self.size.width - tabs.cell_length - menu.cell_length, dict(self._facts)
        while len(facts) > 1 and cell_len(" · ".join(facts)) >= room:
            del facts[max(facts, key=facts.__getitem__)]
        said = Content.styled(" · ".join(facts), "$foreground 70%").truncate(
            max(room - 1, 0), ellipsis=True
        )
        return (
            tabs + Content(" " * (room - said.cell_length)) + clickable(said, "app.filter") + menu
        )


class KeyBar(Line):
    """The keys that apply now, as many as fit. Each can be clicked."""

    def _label(self, action: Action) -> str:
        if action.id == "list.open":
            return str(getattr(self.screen.focused, "open_label", action.label))
        is_stacked = self.size.width < SIDE_BY_SIDE
        return (
            {"Left": "Top", "Right": "Bottom"}.get(action.label, action.label)
            if is_stacked
            else action.label
        )

    def render(self) -> Content:
        active = {
            one.binding.id: one.binding for one in reversed(self.screen.active_bindings.values())
        }
        items = {
            action: key_hint(
                active[action.id].key,
                self.app.get_key_display(active[action.id]),
                self._label(action),
            )
            for action in sorted(ACTIONS, key=lambda action: action.place != "list")
            if action.rank and action.id in active
        }
        while items and sum(item.cell_length for item in items.values()) > self.size.width:
            del items[max(reversed(items), key=lambda action: action.rank)]
        return Content("").join(items.values())
