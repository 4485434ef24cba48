"""Everything that a key can do. The bindings, the key bar, the help and the palette all come from this table."""

from dataclasses import dataclass

from textual.binding import Binding, BindingType


@dataclass(frozen=True, slots=True)
class Action:
    id: str
    """`place.name`: where it applies, and what a key map calls it."""
    keys: str
    run: str
    label: str
    help: str
    rank: int = 0
    """Its claim to a place in the key bar: 1 is the last to go when space is short, 0 is never shown."""

    @property
    def place(self) -> str:
        return self.id.partition(".")[0]


PLACES = {
    "review": "Review",
    "read": "Reading a pair",
    "leaderboard": "Leaderboard",
    "agreement": "Agreement",
    "app": "Everywhere",
}

ACTIONS = (
    Action("review.accept", "enter", "accept", "Accept", "Vote as the judge did", 1),
    Action("review.first", "1", "vote(1.0)", "Left", "Vote for answer 1", 1),
    Action("review.second", "2", "vote(0.0)", "Right", "Vote for answer 2", 1),
    Action("review.tie", "t,3", "vote(0.5)", "Tie", "Vote that neither is better", 1),
    Action("review.keep", "y", "keep", "Keep my vote", "After a blind override: keep it and go on", 1),
    Action("review.skip", "s", "skip", "Skip", "Leave this pair until the end", 2),
    Action("review.undo", "u", "undo", "Undo", "Take back your last vote or skip", 2),
    Action("review.note", "n", "note", "Note", "Write a note on this pair", 3),
    Action("review.back", "left", "back", "Back", "Look at the previous pair", 5),
    Action("review.forward", "right", "forward", "Forward", "Return towards the open pair", 3),
    Action("review.blind", "b", "blind", "Blind", "Hide each verdict until you have voted", 4),
    Action("read.down", "down,j", "scroll(1)", "Down", "Scroll down"),
    Action("read.up", "up,k", "scroll(-1)", "Up", "Scroll up"),
    Action("read.page_down", "space,pagedown", "page(1)", "Page down", "Scroll down a page"),
    Action("read.page_up", "pageup,backspace", "page(-1)", "Page up", "Scroll up a page"),
    Action("read.top", "home,g", "scroll(-1000000)", "Top", "Scroll to the top"),
    Action("read.bottom", "end,G", "scroll(1000000)", "Bottom", "Scroll to the end"),
    Action("read.pane", "tab", "next_pane", "Pane", "Scroll one pane alone; after the last, both answers", 8),
    Action("read.markdown", "m", "markdown", "Markdown", "Render Markdown (may hide text), or show source", 7),
    Action("leaderboard.sort", "s", "sort", "Sort", "Rank by the next figure", 1),
    Action("leaderboard.notes", "n", "notes", "Notes", "Show all of the notes, or give the room back", 2),
    Action("app.filter", "f", "app.filter", "Filter", "Choose the queue, judge, model, category and turn", 4),
    Action("app.review", "R", "app.go('review')", "Review", "Go to Review"),
    Action("app.leaderboard", "L", "app.go('leaderboard')", "Leaderboard", "Go to the Leaderboard"),
    Action("app.agreement", "A", "app.go('agreement')", "Agreement", "Go to Agreement"),
    Action("app.next", "right_square_bracket", "app.step(1)", "Next screen", "Go to the next screen", 6),
    Action("app.previous", "left_square_bracket", "app.step(-1)", "Previous screen", "Go to the previous screen"),
    Action("app.theme", "T", "app.switch_theme", "Theme", "Switch between light and dark"),
    Action("app.help", "question_mark,f1", "app.help", "Help", "Show the keys", 1),
    Action("app.quit", "q,ctrl+q", "app.quit", "Quit", "Quit; every vote is already saved", 5),
)


def bindings(*places: str) -> list[BindingType]:
    return [
        Binding(action.keys, action.run, action.label, show=False, id=action.id)
        for action in ACTIONS
        if action.place in places
    ]
