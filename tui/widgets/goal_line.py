"""The line on the review screen that says how far the votes have come toward their goal."""

from textual.content import Content

from rejudge.engine.review import DecisionProgress
from rejudge.tui.themes import MUTED
from rejudge.tui.widgets.line import Line, short_line

_METER_WIDTH = 12


class GoalLine(Line):
    """It takes no room in a queue that has no goal."""

    def __init__(self) -> None:
        super().__init__("goal")
        self.display = False

    def show_text(self, text: str, *, is_reached: bool = False) -> None:
        self.display = bool(text)
        if is_reached:
            self.update(Content.styled(f"✓ {short_line(text)}", "bold $success"))
        else:
            self.update(Content.styled(short_line(text), MUTED))

    def show_decision(self, progress: DecisionProgress) -> None:
        if progress.is_decided:
            self.show_text(progress.text, is_reached=True)
            return
        filled = int(progress.share * _METER_WIDTH)
        self.display = True
        self.update(
            Content.assemble(
                ("Decision  ", "bold"),
                ("█" * filled, "$primary"),
                ("░" * (_METER_WIDTH - filled), "$foreground 60%"),
                (f"  {progress.text}", MUTED),
            )
        )
