"""The app: its screens, and the choices that they share."""

import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.screen import Screen

from rejudge.engine import RejudgeError
from rejudge.engine.review.desk import Desk
from rejudge.engine.text import visible
from rejudge.tui import memory
from rejudge.tui.actions import ACTIONS
from rejudge.tui.background import Background
from rejudge.tui.keys import KeyGuard
from rejudge.tui.screens.review import ReviewScreen
from rejudge.tui.themes import DARK, LIGHT

_SELECTION = ("judge", "model", "category", "turn")


def _later(name: str) -> Callable[[], Screen[Any]]:
    """A screen whose module is imported on the first visit, so that launch does not wait for it."""
    return lambda: getattr(import_module(f"rejudge.tui.screens.{name}"), f"{name.title()}Screen")()


class Rejudge(App[None]):
    TITLE = "rejudge"
    CSS_PATH = "app.tcss"
    MODES: ClassVar = {"review": ReviewScreen, "leaderboard": _later("leaderboard"), "agreement": _later("agreement")}
    DEFAULT_MODE = "review"
    ALLOW_SELECT = False

    def __init__(self, desk: Desk, choices: Mapping[str, Any], notice: str | None = None) -> None:
        """`choices` are keywords for `Desk.review`."""
        super().__init__()
        self.desk = desk
        self.notice = notice
        self.selection = {name: choices[name] for name in _SELECTION if name in choices}
        """The judge and filters, as keywords for the project's methods."""
        self.review = desk.review(**choices)
        self._seed = choices.get("seed", 0)
        self.reviewer = self.review.scope.reviewer
        self.background = Background(desk.path)
        self.guard = KeyGuard()
        self.animation_level = "none"  # Every frame of an animation costs a round trip over SSH.
        for theme in (DARK, LIGHT):
            self.register_theme(theme)
        remembered = desk.setting(self.reviewer, "theme")
        self.theme = remembered if remembered in self.available_themes else DARK.name

    def on_ready(self) -> None:
        memory.running()

    def on_unmount(self) -> None:
        self.background.close()

    def on_key(self, event: events.Key) -> None:
        self.guard.pressed(event.key, event.time)

    def _print_error_renderables(self) -> None:
        """Textual's crash report shows local variables, which hold private texts. It has no setting for that."""
        if self._exception:
            cause = getattr(self._exception, "error", self._exception)
            print(visible("".join(traceback.format_exception(cause))), file=sys.stderr)
            print("rejudge has crashed. Every vote that it acknowledged is saved.", file=sys.stderr)

    def get_key_display(self, binding: Binding) -> str:
        return binding.key if binding.key in ("enter", "backspace") else super().get_key_display(binding)

    def remember(self, name: str, value: object) -> None:
        with suppress(RejudgeError):  # A choice that cannot be saved still holds for this run.
            self.desk.remember(self.reviewer, name, value)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        offered = {active.binding.id for active in screen.active_bindings.values() if active.enabled}
        for action in ACTIONS:
            if action.id in offered:
                yield SystemCommand(action.label, action.help, partial(self.run_action, action.run, screen))

    def action_go(self, mode: str) -> None:
        self.switch_mode(mode)

    def action_step(self, step: int) -> None:
        modes = list(self.MODES)
        self.switch_mode(modes[(modes.index(self.current_mode) + step) % len(modes)])

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name
        self.remember("theme", self.theme)

    def action_help(self) -> None:
        from rejudge.tui.screens.help import HelpScreen

        self.push_screen(HelpScreen(self.current_mode))

    def action_filter(self) -> None:
        from rejudge.tui.screens.filter import FilterScreen

        self.push_screen(FilterScreen(self.desk.choices(), self.review.queue), self.select)

    def select(self, choices: dict[str, Any] | None) -> None:
        """Change the queue, judge and filters. The screen that is uncovered next reads them afresh."""
        if choices is not None:
            kept = {"reviewer": self.reviewer, "blind": self.review.blind, "seed": self._seed}
            try:
                self.review = self.desk.review(**kept, **choices)
            except RejudgeError as error:
                self.notify(visible(str(error)), severity="error", markup=False)
                return
            self.selection = {name: choices[name] for name in _SELECTION if name in choices}
