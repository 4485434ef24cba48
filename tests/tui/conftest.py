import asyncio
from contextlib import asynccontextmanager, closing

import pytest

from rejudge.engine.review import ReviewOptions
from rejudge.tui import key_guard
from rejudge.tui.app import Rejudge
from rejudge.tui.keymap import read_keymap
from rejudge.tui.workspace import Workspace
from tests.samples import verdict, vote


class Driver:
    """Textual's pilot, with a way to wait for the screen and to read it."""

    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    async def wait_until_idle(self):
        """Wait until no worker, message or frame is pending.

        The pilot's own pause guesses that from the CPU time used, which a busy machine misleads.
        """
        async with asyncio.timeout(300):
            await self.pilot.pause(0)
            while self._is_busy():
                await self.pilot.pause(0.005)

    def _is_busy(self):
        if self.app._exit or self.app._exception:
            return False
        screen = self.screen
        for worker in self.app.workers:
            waits_for_dialog = worker.group in ("export", "asking") and screen.is_modal
            if not worker.is_finished and not waits_for_dialog:
                return True
        nodes = [self.app, *screen.walk_children(with_self=True)]
        if any(node.message_queue_size or node._next_callbacks for node in nodes):
            return True
        needs_frame = screen._dirty_widgets or screen._layout_required or screen._repaint_required
        return bool(needs_frame or screen._callbacks)

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.wait_until_idle()

    async def type(self, text):
        await self.pilot.press(*text)
        await self.wait_until_idle()

    async def poll(self):
        """Do what the app does every second."""
        self.app.poll()
        await self.wait_until_idle()

    def line(self, words):
        """Return the first line of the screen that has these words."""
        return next(line for line in self.text.split("\n") if words in line)

    async def click(self, words, times=1):
        """Click on the first place where these words show."""
        line = self.line(words)
        y = self.text.split("\n").index(line)
        await self.pilot.click(offset=(line.index(words), y), times=times)
        await self.wait_until_idle()

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.screen._compositor.render_strips())

    @property
    def screen(self):
        return self.app.screen

    @property
    def workspace(self):
        return self.app.workspace

    @property
    def item(self):
        return self.workspace.review.item


@pytest.fixture
def opened(project, monkeypatch):
    """Open the app on the project's store, with `async with opened() as app`.

    Every verdict is in view, as with --no-blind. `blind=None` is the app's own default.
    """
    monkeypatch.setattr(key_guard, "REPEAT_GAP", 0)  # The pilot presses faster than a finger.
    monkeypatch.setattr("rejudge.tui.app.POLL_SECONDS", 3600)  # Tests say when.

    @asynccontextmanager
    async def open_app(size=(120, 40), path=None, reviewer=None, seed=0, blind=False, **place):
        workspace = Workspace(
            path or project.path,
            ReviewOptions.from_dict(place),
            reviewer=reviewer,
            seed=seed,
            blind=blind,
        )
        with closing(workspace):
            app = Rejudge(workspace, read_keymap())
            async with app.run_test(size=size, notifications=True) as pilot:
                driver = Driver(pilot)
                await driver.wait_until_idle()
                yield driver

    return open_app


@pytest.fixture
def judged_pairs(project):
    """Six pairs that ant won against bee, with no votes."""
    project.load(
        [
            verdict(n, output_a=f"first {n}", output_b=f"second {n}", reasoning="Because.")
            for n in range(6)
        ]
    )


@pytest.fixture
def voted_pairs(project):
    """Six pairs of which ant won four, with colleagues' votes and a dispute on the first."""
    project.load([verdict(n, "model_a" if n < 4 else "model_b", baseline="bee") for n in range(6)])
    project.load(
        [
            vote(0, "model_b", note="secret note"),
            vote(0, "model_a", reviewer="r2"),
            vote(1),
            vote(5, "tie"),
        ]
    )
