"""What the main screens share."""

from typing import TYPE_CHECKING, ClassVar, cast

from textual.binding import BindingType
from textual.screen import Screen

from rejudge.engine.text import one_line
from rejudge.tui.actions import bindings
from rejudge.tui.widgets.bars import KeyBar, TopBar

if TYPE_CHECKING:
    from rejudge.tui.app import Rejudge


class MainScreen(Screen[None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = bindings("app")

    @property
    def rejudge(self) -> "Rejudge":
        return cast("Rejudge", self.app)

    def refresh_bars(self) -> None:
        review = self.rejudge.review
        parts = [
            review.queue.name,
            str(review.scope.filters),
            "blind" if review.blind else "",
            f"{review.voted:,} voted",
            f"{review.overridden:,} overridden",
        ]
        self.query_one(TopBar).show([one_line(part) for part in parts if part])
        self.query_one(KeyBar).refresh()
