"""What the main screens share."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any, ClassVar, cast

from textual.binding import BindingType
from textual.content import Content
from textual.screen import Screen

from rejudge.engine import RejudgeError
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.actions import bindings
from rejudge.tui.place import Place
from rejudge.tui.widgets.bars import KeyBar, Line, TopBar
from rejudge.tui.workspace import Workspace

if TYPE_CHECKING:
    from rejudge.tui.app import Rejudge


class MainScreen(Screen[None], inherit_bindings=False):
    """A subclass yields `top_bar`, its own widgets, `message` and `key_bar`."""

    BINDINGS: ClassVar[list[BindingType]] = bindings("app")
    PLACES: ClassVar[tuple[str, ...]]
    """Whose keys the help shows first."""

    def __init__(self) -> None:
        super().__init__()
        self.top_bar, self.message, self.key_bar = TopBar(), Line("message"), KeyBar()

    @property
    def rejudge(self) -> "Rejudge":
        return cast("Rejudge", self.app)

    @property
    def workspace(self) -> Workspace:
        return self.rejudge.workspace

    def redraw(self) -> None:
        """Draw again what has the theme's colours built in."""

    def catch_up(self, *, changed: bool) -> None:
        """Called every second. `changed` says whether the store has."""

    def say(self, text: str, style: str = "$foreground 70%") -> None:
        self.message.update(Content.styled(one_line(text), style))

    def refresh_bars(self) -> None:
        workspace, review = self.workspace, self.workspace.review
        facts = {
            workspace.reviewer: 5,
            f"{pluralize(workspace.judged, 'pair')} judged": 4,
            review.queue.name: 1,
            str(review.scope.filters): 0,
            "blind" if review.blind else "": 1,
            f"{review.voted:,} voted": 2,
            f"{review.overridden:,} overridden": 3,
        }
        self.top_bar.show({one_line(fact): rank for fact, rank in facts.items() if fact})
        self.key_bar.refresh()

    def own_fields(self) -> dict[str, tuple[list[Any], Any]]:
        """Fields of the filter dialog that hold only on this screen: the values of each, and the present one."""
        return {}

    def set_own_fields(self, values: dict[str, Any]) -> None:
        pass

    def open_filter(self) -> None:
        from rejudge.tui.dialogs.filter import FilterDialog

        workspace, own = self.workspace, self.own_fields()
        shared = asdict(workspace.services.choices())
        usual = shared["queue"][0]

        def apply(chosen: dict[str, Any] | None) -> None:
            if chosen is not None:
                self.set_own_fields({name: chosen.pop(name, None) for name in own})
                if chosen["queue"] == usual:
                    del chosen["queue"]
                try:
                    workspace.select(Place.from_dict(chosen))
                except RejudgeError as error:
                    self.rejudge.complain(error)

        choices = {name: values for name, (values, _) in own.items()} | shared
        current = (
            {name: value for name, (_, value) in own.items()}
            | {"queue": usual}
            | workspace.place.to_dict()
        )
        self.app.push_screen(FilterDialog(choices, current), apply)
