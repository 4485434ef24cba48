"""The app: its screens, and what can be done from any of them."""

import sys
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, cast

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.screen import Screen

from rejudge.engine import RejudgeError
from rejudge.engine.review import Search
from rejudge.engine.support import escape_controls
from rejudge.tui import memory
from rejudge.tui.actions import ACTIONS, Action
from rejudge.tui.key_guard import KeyGuard
from rejudge.tui.keymap import DEFAULTS, Keymap, as_typed
from rejudge.tui.screens.base import MainScreen
from rejudge.tui.screens.review import ReviewScreen
from rejudge.tui.themes import DARK, LIGHT
from rejudge.tui.workspace import Workspace

if TYPE_CHECKING:
    from rejudge.tui.screens.pairs import PairsScreen

POLL_SECONDS = 1.0
_RENEW_SECONDS = 30.0


def _later(name: str) -> Callable[[], Screen[Any]]:
    """A screen whose module is imported on the first visit, so that launch does not wait for it."""
    return lambda: getattr(import_module(f"rejudge.tui.screens.{name}"), f"{name.title()}Screen")()


class Rejudge(App[None]):
    TITLE = "rejudge"
    CSS_PATH = "app.tcss"
    MODES: ClassVar = {"review": ReviewScreen} | {
        name: _later(name) for name in ("pairs", "leaderboard", "agreement")
    }
    DEFAULT_MODE = "review"
    ALLOW_SELECT = False

    def __init__(
        self, workspace: Workspace, keys: Keymap = DEFAULTS, notice: str | None = None
    ) -> None:
        super().__init__()
        self.workspace, self.keys, self.notice = workspace, keys, notice
        self.guard, self._guidelines = KeyGuard(), ""
        self.animation_level = "none"  # Every frame of an animation costs a round trip over SSH.
        for theme in (DARK, LIGHT):
            self.register_theme(theme)
        remembered = workspace.services.reviews.preference(workspace.reviewer, "theme")
        self.theme = remembered if remembered in self.available_themes else DARK.name
        if keys != DEFAULTS:
            self.set_keymap(
                {
                    action: ",".join(mine)
                    for action, mine in keys.items()
                    if mine != DEFAULTS[action]
                }
            )

    def on_ready(self) -> None:
        memory.running()
        self.set_interval(POLL_SECONDS, self.poll)
        self.set_interval(_RENEW_SECONDS, lambda: self.workspace.review.keep_claim())
        if self._has_new_guidelines():
            self.action_guidelines()

    def _has_new_guidelines(self) -> bool:
        """True once for each text that the reviewer has not read."""
        services, before = self.workspace.services, self._guidelines
        self._guidelines = text = services.project.settings().guidelines
        return bool(text.strip()) and text not in (
            before,
            services.reviews.preference(self.workspace.reviewer, "has_read"),
        )

    def on_unmount(self) -> None:
        self.workspace.background.close()

    def on_key(self, event: events.Key) -> None:
        self.guard.pressed(event.key, event.time)

    def poll(self) -> None:
        """Show what a running judge, an import or a colleague has added."""
        if self.screen_stack and isinstance(self.screen, MainScreen):
            with suppress(RejudgeError):  # The next thing that the user does will report it.
                self.screen.catch_up(changed=(changed := self.workspace.has_changed()))
                if changed:  # An idle app must draw nothing, since each frame goes over SSH.
                    self.screen.refresh_bars()
                if changed and self._has_new_guidelines():  # A dialog now could swallow a vote.
                    self.notify(
                        f"The guidelines have changed. Press {self.key_for('app.guidelines')}.",
                        timeout=20,
                        markup=False,
                    )

    def _print_error_renderables(self) -> None:
        """Textual's crash report shows local variables, which hold private texts. It has no setting for that."""
        if self._exception:
            cause = getattr(self._exception, "error", self._exception)
            print(escape_controls("".join(traceback.format_exception(cause))), file=sys.stderr)
            print("rejudge has crashed. Every vote that it acknowledged is saved.", file=sys.stderr)

    def get_key_display(self, binding: Binding) -> str:
        return (
            as_typed(binding.key)
            if binding.key in ("enter", "backspace", "comma")
            else super().get_key_display(binding)
        )

    def key_for(self, action: str) -> str:
        return self.get_key_display(Binding(self.keys[action][0], ""))

    def complain(self, error: object, title: str = "") -> None:
        self.notify(
            escape_controls(str(error)), title=title, severity="error", timeout=15, markup=False
        )

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        async def run(action: Action, node: Any) -> None:
            with self.guard.chosen():
                await self.run_action(action.run, node)

        offered = {
            active.binding.id: active.node
            for active in screen.active_bindings.values()
            if active.enabled
        }
        for action in ACTIONS:
            if action.id in offered and not action.run.startswith(
                ("scroll", "page", "move", "app.command_palette")
            ):
                help = f"{action.help} ({self.key_for(action.id)})".replace("[", r"\[")
                yield SystemCommand(action.label, help, partial(run, action, offered[action.id]))

    async def open_pairs(self, title: str, search: Search) -> None:
        """Drill down from a figure."""
        origin = self.current_mode
        await self.switch_mode("pairs")
        cast("PairsScreen", self.screen).drill(title, search, origin)

    def action_go(self, mode: str) -> None:
        self.switch_mode(mode)

    def action_step(self, step: int) -> None:
        modes = list(self.MODES)
        self.switch_mode(modes[(modes.index(self.current_mode) + step) % len(modes)])

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name
        self.workspace.remember("theme", self.theme)
        if isinstance(self.screen, MainScreen):
            self.screen.redraw()

    def action_help(self) -> None:
        from rejudge.tui.dialogs.help import HelpDialog

        self.push_screen(HelpDialog(cast(MainScreen, self.screen).PLACES, self.keys))

    def action_filter(self) -> None:
        cast(MainScreen, self.screen).open_filter()

    def action_guidelines(self) -> None:
        from rejudge.tui.dialogs.guidelines import GuidelinesDialog

        self.push_screen(GuidelinesDialog(self.workspace))

    def action_import(self) -> None:
        from rejudge.tui.dialogs.import_files import ImportDialog

        def closed(result: None) -> None:
            self.call_later(self.poll)

        self.push_screen(ImportDialog(self.workspace), closed)
