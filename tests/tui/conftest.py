from contextlib import asynccontextmanager

import pytest

from rejudge.tui import keys
from rejudge.tui.app import Rejudge


class Driver:
    """Textual's pilot, with a way to wait for the screen and to read it."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def settle(self):
        await self.pilot.pause()
        for worker in list(self.app.workers):
            if not worker.is_cancelled:
                await worker.wait()
        await self.pilot.pause()

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def click(self, words):
        """Click on the first place where these words show."""
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if words in line)
        await self.pilot.click(offset=(line.index(words), y))
        await self.settle()

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def card(self):
        return self.app.review.card


@pytest.fixture
def opened(project, monkeypatch):
    monkeypatch.setattr(keys, "REPEAT_GAP", 0)  # The pilot presses faster than a finger.

    @asynccontextmanager
    async def open_app(size=(120, 40), desk=project, **launch):
        async with Rejudge(desk, launch).run_test(size=size, notifications=True) as pilot:
            driver = Driver(pilot)
            await driver.settle()
            yield driver

    return open_app
