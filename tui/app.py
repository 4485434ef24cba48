"""The Textual app: its screens, and what can be done from any of them."""

import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, cast

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

from rejudge.engine import RejudgeError
from rejudge.engine.review import ReviewOptions, Search
from rejudge.engine.support import escape_controls
from rejudge.tui import dialogs, memory, screens
from rejudge.tui.actions import ACTIONS, Action
from rejudge.tui.flags import with_flags
from rejudge.tui.key_guard import KeyGuard
from rejudge.tui.keymap import DEFAULTS, Keymap, as_typed
from rejudge.tui.screens.base import MainScreen
from rejudge.tui.screens.review import ReviewScreen
from rejudge.tui.themes import DARK, LIGHT
from rejudge.tui.workspace import Workspace

POLL_SECONDS = 1.0
_RENEW_CLAIM_SECONDS = 30.0
_NOT_IN_PALETTE = ("scroll", "page", "move", "score", "app.command_palette")


class Rejudge(App[None]):
    """The app on one workspace. A `notice` is shown on the first screen."""

    TITLE = "rejudge"
    CSS_PATH = "app.tcss"
    MODES: ClassVar = {
        "review": ReviewScreen,
        # These are imported on first use, so that launch does not wait for them.
        "pairs": lambda: screens.PairsScreen(),
        "leaderboard": lambda: screens.LeaderboardScreen(),
        "agreement": lambda: screens.AgreementScreen(),
        "tags": lambda: screens.TagsScreen(),
    }
    DEFAULT_MODE = "review"
    ALLOW_SELECT = False

    def __init__(
        self, workspace: Workspace, keys: Keymap = DEFAULTS, notice: str | None = None
    ) -> None:
        super().__init__()
        self.workspace = workspace
        self.keys = keys
        self.notice = notice
        self.guard = KeyGuard()
        self._last_guidelines = ""
        self.animation_level = "none"  # Every frame of an animation costs a round trip over SSH.
        self._restore_theme()
        self._remap_keys()

    def _restore_theme(self) -> None:
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        remembered = self.workspace.recall("theme")
        self.theme = remembered if remembered in self.available_themes else DARK.name

    def _remap_keys(self) -> None:
        remapped = {
            action_id: ",".join(keys)
            for action_id, keys in self.keys.items()
            if keys != DEFAULTS[action_id]
        }
        if remapped:
            self.set_keymap(remapped)

    def on_ready(self) -> None:
        memory.running()
        self.set_interval(POLL_SECONDS, self.poll)
        self.set_interval(_RENEW_CLAIM_SECONDS, lambda: self.workspace.review.renew_claim())
        if self._has_new_guidelines():
            self.action_guidelines()

    def on_unmount(self) -> None:
        self.workspace.background.close()

    def on_key(self, event: events.Key) -> None:
        """Take note of a key. This runs just before the action that the key is bound to."""
        self.guard.key_pressed(event.key, at=event.time)
        if isinstance(self.screen, ReviewScreen):
            self.screen.explain_if_disabled(event.key)

    def poll(self) -> None:
        """Show what a running judge, an import or a colleague has added."""
        if not self.screen_stack or not isinstance(self.screen, MainScreen):
            return
        with suppress(RejudgeError):  # The next thing that the user does will report it.
            changed = self.workspace.has_changed()
            self.screen.catch_up(changed=changed)
            if not changed:
                return  # An idle app must draw nothing, since each frame goes over SSH.
            self.screen.refresh_bars()
            if self._has_new_guidelines():
                # This is only a notification, because a dialog now could swallow a vote.
                key = self.key_for("app.guidelines")
                self.notify(f"The guidelines have changed. Press {key}.", timeout=20, markup=False)

    def _has_new_guidelines(self) -> bool:
        """Return True once for each text of the guidelines that the reviewer has not read."""
        previous = self._last_guidelines
        guidelines = self.workspace.project.settings().guidelines
        self._last_guidelines = guidelines
        if not guidelines.strip():
            return False
        return guidelines not in (previous, self.workspace.recall("has_read"))

    def _print_error_renderables(self) -> None:
        """Print a plain traceback after a crash, unless the store turns out to be damaged.

        Textual's own report shows local variables, which hold private texts. It has no setting
        for that.
        """
        if not self._exception:
            return
        try:
            self.workspace.browser.verify()
        except RejudgeError as damage:
            print(f"Error: {escape_controls(with_flags(damage))}", file=sys.stderr)
            return
        cause = getattr(self._exception, "error", self._exception)  # A worker wraps its error.
        report = "".join(traceback.format_exception(cause))
        print(escape_controls(report), file=sys.stderr)
        print("rejudge has crashed. Every vote that it acknowledged is saved.", file=sys.stderr)

    def get_key_display(self, binding: Binding) -> str:
        if binding.key in ("enter", "backspace", "comma"):
            return as_typed(binding.key)
        return super().get_key_display(binding)

    def key_label(self, key: str) -> str:
        """Return a key as the screens show it, such as `?` for `question_mark`."""
        return self.get_key_display(Binding(key, ""))

    def key_for(self, action_id: str) -> str:
        """Return an action's first key, as the screens show it."""
        keys = self.keys[action_id]
        # While `f` fails an answer, the filter goes by its second key.
        active = self.screen.active_bindings if len(keys) > 1 else {}
        own = (key for key in keys if key in active and active[key].binding.id == action_id)
        return self.key_label(next(own, keys[0]))

    def show_error(self, error: RejudgeError | str, title: str = "") -> None:
        """Show an error as a notification."""
        text = escape_controls(with_flags(error))
        self.notify(text, title=title, severity="error", timeout=15, markup=False)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """List the actions that apply now, for the command palette."""
        owners = {
            active.binding.id: active.node
            for active in screen.active_bindings.values()
            if active.enabled
        }
        for action in ACTIONS:
            if action.id not in owners or action.run.startswith(_NOT_IN_PALETTE):
                continue
            description = f"{action.help} ({self.key_for(action.id)})"
            markup = description.replace("[", r"\[")
            run = partial(self._run_from_palette, action, owners[action.id])
            yield SystemCommand(cast(MainScreen, screen).label_of(action), markup, run)

    async def _run_from_palette(self, action: Action, owner: DOMNode) -> None:
        with self.guard.bypassed():
            await self.run_action(action.run, owner)

    async def open_pairs(self, title: str, search: Search) -> None:
        """Go to the pairs behind a result. Leaving them comes back to the current screen."""
        origin = self.current_mode
        await self.switch_mode("pairs")
        cast(screens.PairsScreen, self.screen).drill_down(title, search, origin)

    def start_head_to_head(self, a: str, b: str) -> None:
        """Go to the review screen, to vote on one model's answers beside the other's."""
        selection = replace(self.workspace.selection, model=())
        try:
            self.workspace.select(ReviewOptions(compare=(a, b), selection=selection))
        except RejudgeError as error:
            self.show_error(error)
        else:
            self.switch_mode("review")

    def action_go(self, mode: str) -> None:
        self.switch_mode(mode)

    def action_step(self, step: int) -> None:
        modes = list(self.MODES)
        index = modes.index(self.current_mode) + step
        self.switch_mode(modes[index % len(modes)])

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name
        self.workspace.remember("theme", self.theme)
        if isinstance(self.screen, MainScreen):
            self.screen.redraw()

    def action_help(self) -> None:
        screen = cast(MainScreen, self.screen)
        self.push_screen(dialogs.HelpDialog(screen.PLACES, self.keys))

    def action_filter(self) -> None:
        cast(MainScreen, self.screen).open_filter()

    def action_jobs(self) -> None:
        self.push_screen(dialogs.JobsDialog())

    def action_guidelines(self) -> None:
        self.push_screen(dialogs.GuidelinesDialog(self.workspace))

    def action_import(self) -> None:
        def show_imported(result: None) -> None:
            self.call_later(self.poll)

        self.push_screen(dialogs.ImportDialog(self.workspace), show_imported)
