from contextlib import asynccontextmanager, closing, suppress

import pytest
from textual.worker import WorkerCancelled

from rejudge.tui import key_guard
from rejudge.tui.app import Rejudge
from rejudge.tui.keymap import read_keymap
from rejudge.tui.place import Place
from rejudge.tui.workspace import Workspace


class Driver:
    """Textual's pilot, with a way to wait for the screen and to read it."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def settle(self):
        """Wait for the workers, and for those that they start. One that waits for a dialog's answer is let be."""
        await self.pilot.pause()
        while busy := [
            worker for worker in self.app.workers if not (worker.is_finished or self._waits(worker))
        ]:
            with suppress(WorkerCancelled):
                await busy[0].wait()
            await self.pilot.pause()
        await self.pilot.pause()

    def _waits(self, worker):
        return worker.group == "export" and self.app.screen.is_modal

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def type(self, text):
        await self.pilot.press(*text)
        await self.settle()

    async def poll(self):
        """What the app does every second."""
        self.app.poll()
        await self.settle()

    def line(self, words):
        return next(line for line in self.text.split("\n") if words in line)

    async def click(self, words, times=1):
        """Click on the first place where these words show."""
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if words in line)
        await self.pilot.click(offset=(line.index(words), y), times=times)
        await self.settle()

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def screen(self):
        return self.app.screen

    @property
    def item(self):
        return self.app.workspace.review.item


@pytest.fixture
def opened(project, monkeypatch):
    monkeypatch.setattr(key_guard, "REPEAT_GAP", 0)  # The pilot presses faster than a finger.
    monkeypatch.setattr("rejudge.tui.app.POLL_SECONDS", 3600)  # Tests say when.

    @asynccontextmanager
    async def open_app(size=(120, 40), path=None, reviewer=None, seed=0, blind=None, **place):
        with closing(
            Workspace(
                path or project.path,
                Place.from_dict(place),
                reviewer=reviewer,
                seed=seed,
                blind=blind,
            )
        ) as workspace:
            async with Rejudge(workspace, read_keymap()).run_test(
                size=size, notifications=True
            ) as pilot:
                driver = Driver(pilot)
                await driver.settle()
                yield driver

    return open_app
