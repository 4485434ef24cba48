"""What the main screens share: the bars, the message line and the filter dialog."""

from typing import Any, ClassVar, NamedTuple, cast

from textual.binding import BindingType
from textual.content import Content
from textual.screen import Screen

from rejudge import tui
from rejudge.engine import RejudgeError
from rejudge.engine.support import pluralize
from rejudge.tui import dialogs
from rejudge.tui.actions import Action, bindings
from rejudge.tui.flags import with_flags
from rejudge.tui.themes import MUTED
from rejudge.tui.widgets.key_bar import KeyBar
from rejudge.tui.widgets.line import Line, short_line
from rejudge.tui.widgets.top_bar import TopBar
from rejudge.tui.workspace import FOCUS_LABEL, Workspace


class FilterField(NamedTuple):
    """A field of the filter dialog that holds on one screen only."""

    choices: list[str]
    current: str | None


class MainScreen(Screen[None], inherit_bindings=False):
    """A subclass yields `top_bar`, its own widgets, `message` and `key_bar`."""

    BINDINGS: ClassVar[list[BindingType]] = bindings("app")
    PLACES: ClassVar[tuple[str, ...]]
    """The places whose keys the help shows first."""

    def __init__(self) -> None:
        super().__init__()
        self.top_bar = TopBar()
        self.message = Line("message")
        self.key_bar = KeyBar()

    @property
    def rejudge(self) -> "tui.Rejudge":
        return cast("tui.Rejudge", self.app)

    @property
    def workspace(self) -> Workspace:
        return self.rejudge.workspace

    def redraw(self) -> None:
        """Draw again whatever has the theme's colours built in."""

    def catch_up(self, *, changed: bool) -> None:
        """Bring the screen up to date, once a second. `changed` is whether the store has."""

    def label_of(self, action: Action) -> str:
        """Return what the key bar and the palette call an action now."""
        is_screen = action.place == "app" and action.name in self.app.MODES
        return self.title_of(action.name) if is_screen else action.label

    def title_of(self, mode: str) -> str:
        """Return what a screen is called, which depends on whether the items are pairs."""
        titles = {"pairs": "Answers", "leaderboard": "Grades"}
        return titles.get(mode, mode.title()) if self.workspace.scale.arity == 1 else mode.title()

    def key_label_of(self, action: Action, key: str) -> str:
        """Return how the key bar shows the key of an action."""
        return self.rejudge.key_label(key)

    def show_message(self, text: str, style: str = MUTED) -> None:
        self.message.update(Content.styled(short_line(text), style))

    def show_warning(self, warning: RejudgeError | str) -> None:
        self.show_message(with_flags(warning), "$warning")

    def refresh_bars(self) -> None:
        workspace = self.workspace
        review = workspace.review
        blind = (
            "blind" if review.blind and (review.scope.judge or workspace.options.compare) else ""
        )
        count = workspace.judged_count
        judged = f"{pluralize(count, workspace.scale.noun)} judged" if count else ""
        ranks = {
            workspace.reviewer: 5,
            judged: 4,
            workspace.queue_label: 1,
            str(review.scope.filters): 0,
            blind: 1,
            "all votes count" if workspace.votes == "all" else "": 0,
            f"{review.voted:,} voted": 2,
        }
        if review.scope.judge and not review.queue.hides_identities:
            ranks[f"{review.overridden:,} overridden"] = 3
        facts = {short_line(fact): rank for fact, rank in ranks.items() if fact}
        self.top_bar.show(facts, [self.title_of(mode) for mode in self.app.MODES])
        self.key_bar.refresh_keys()

    def own_filters(self) -> dict[str, FilterField]:
        """Return the fields that this screen adds to the filter dialog."""
        return {}

    def set_own_filters(self, values: dict[str, Any]) -> None:
        """Take what was chosen for the fields of `own_filters`."""

    def open_filter(self) -> None:
        own_filters = self.own_filters()
        shared_choices = self.workspace.browser.choices(self.workspace.criterion)
        default_queue = shared_choices["queue"][0]

        choices = {name: field.choices for name, field in own_filters.items()}
        choices.update(shared_choices)
        if shared_choices["judge"] and self.workspace.scale.arity == 2:
            choices["queue"].append(FOCUS_LABEL)
        current = {name: field.current for name, field in own_filters.items()}
        current.update(self.workspace.options.to_dict())
        current["queue"] = self.workspace.chosen_queue_label or default_queue

        def apply(chosen: dict[str, Any] | None) -> None:
            if chosen is None:
                return
            self.set_own_filters({name: chosen.get(name) for name in own_filters})
            if chosen["queue"] == default_queue:
                del chosen["queue"]
            try:
                self.workspace.select_fields(chosen)
            except RejudgeError as error:
                self.rejudge.show_error(error)

        self.app.push_screen(dialogs.FilterDialog(choices, current), apply)
