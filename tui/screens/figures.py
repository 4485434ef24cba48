"""What the screens of figures share: they are worked out in the background each time they come into view."""

from textual import work
from textual.content import Content

from rejudge.engine import RejudgeError
from rejudge.engine.text import one_line
from rejudge.tui.screens.base import MainScreen
from rejudge.tui.widgets.bars import Line


class FiguresScreen(MainScreen):
    """A subclass yields `self.message` and a widget with the class `figures`."""

    def __init__(self) -> None:
        super().__init__()
        self.message = Line("message")

    async def load(self) -> None:
        raise NotImplementedError

    def on_screen_resume(self) -> None:
        self.refresh_bars()
        self.reload()

    @work(exclusive=True)
    async def reload(self) -> None:
        self.message.update(Content.styled("Working out the figures…", "italic $foreground 60%"))
        try:
            await self.load()
        except RejudgeError as error:
            self.query_one(".figures").visible = False
            self.message.update(Content.styled(one_line(str(error)), "$warning"))
        else:
            self.query_one(".figures").visible = True

    def say(self, text: str) -> None:
        self.message.update(Content.styled(one_line(text), "$foreground 60%"))
