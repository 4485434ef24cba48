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
    def name(self) -> str:
        return self.id.partition(".")[2]

    @property
    def place(self) -> str:
        return self.id.partition(".")[0]


PLACES = {
    "review": "Review",
    "pairs": "Pairs",
    "read": "Reading a pair",
    "leaderboard": "Leaderboard",
    "matrix": "Head to head",
    "agreement": "Agreement",
    "list": "Lists and tables",
    "app": "Everywhere",
}

TOGETHER = (
    ("review", "read", "app"),
    ("pairs", "read", "app"),
    *((screen, "list", "app") for screen in ("pairs", "leaderboard", "matrix", "agreement")),
)
"""Places whose keys are in force at once, and so must differ."""

ACTIONS = (
    Action("review.accept", "enter", "accept", "Accept", "Vote as the judge did", 1),
    Action("review.first", "1", "vote(1.0)", "Left", "Vote for answer 1", 1),
    Action("review.second", "2", "vote(0.0)", "Right", "Vote for answer 2", 1),
    Action("review.tie", "t,3", "vote(0.5)", "Tie", "Vote that neither is better", 1),
    Action(
        "review.keep", "y", "keep", "Keep my vote", "After a blind override: keep it and go on", 1
    ),
    Action("review.skip", "s", "skip", "Skip", "Leave this pair until the end", 2),
    Action("review.undo", "u", "undo", "Undo", "Take back your last vote, skip or exclusion", 2),
    Action("review.note", "n", "note", "Note", "Write a note on this pair", 3),
    Action("review.reasons", "r", "reasons", "Reasons", "Say why you overrode the judge", 5),
    Action("review.back", "left", "back", "Back", "Look at the previous pair", 7),
    Action("review.forward", "right", "forward", "Forward", "Return towards the open pair", 3),
    Action("review.blind", "b", "blind", "Blind", "Hide each verdict until you have voted", 4),
    Action("review.find", "slash", "find", "Find", "Find words in the prompt and the answers", 6),
    Action(
        "review.exclude",
        "x",
        "exclude",
        "Exclude",
        "Exclude this prompt for everyone, with a reason",
        9,
    ),
    Action(
        "review.leave",
        "escape",
        "leave",
        "Close",
        "End the zoom, the find, or a queue of picked pairs",
        2,
    ),
    Action("pairs.search", "slash", "search", "Search", "Search the prompts and answers", 1),
    Action(
        "pairs.state",
        "s",
        "state",
        "Show",
        "Show unreviewed, overridden, disputed, failed, … in turn",
        2,
    ),
    Action(
        "pairs.outcome",
        "w",
        "outcome",
        "Wins/losses",
        "Show a model's wins, losses and ties in turn",
        1,
    ),
    Action("pairs.preview", "p", "preview", "Preview", "Hide or show the preview", 5),
    Action(
        "pairs.exclude",
        "x",
        "exclude",
        "Exclude",
        "Exclude this prompt for everyone, or put it back",
        7,
    ),
    Action(
        "pairs.leave",
        "escape",
        "leave",
        "Back",
        "Clear the search, or go back to where you came from",
        2,
    ),
    Action("read.down", "down,j", "scroll(1)", "Down", "Scroll down"),
    Action("read.up", "up,k", "scroll(-1)", "Up", "Scroll up"),
    Action("read.page_down", "space,pagedown", "page(1)", "Page down", "Scroll down a page"),
    Action("read.page_up", "pageup,backspace", "page(-1)", "Page up", "Scroll up a page"),
    Action("read.top", "home,g", "scroll(-1000000)", "Top", "Scroll to the top"),
    Action("read.bottom", "end,G", "scroll(1000000)", "Bottom", "Scroll to the end"),
    Action(
        "read.pane",
        "tab",
        "next_pane",
        "Pane",
        "Scroll one pane alone; after the last, both answers",
        9,
    ),
    Action("read.zoom", "z", "zoom", "Zoom", "Give one pane the whole screen", 6),
    Action("read.diff", "d", "diff", "Diff", "Mark the words that differ between the answers", 8),
    Action(
        "read.next_match",
        "full_stop",
        "match(1)",
        "Next match",
        "Go to the next match or difference",
        2,
    ),
    Action(
        "read.previous_match",
        "comma",
        "match(-1)",
        "Previous match",
        "Go to the previous match or difference",
    ),
    Action(
        "read.verdicts", "v", "verdicts", "Verdicts", "Show every judge's verdict and raw reply", 8
    ),
    Action("read.history", "h", "history", "History", "Show what has happened to this pair", 9),
    Action("read.copy", "c", "copy", "Copy", "Copy the chosen pane, or else the whole pair", 10),
    Action(
        "read.markdown",
        "m",
        "markdown",
        "Markdown",
        "Render Markdown (may hide text), or show source",
        10,
    ),
    Action(
        "leaderboard.sort", "s", "sort", "Sort", "Rank by the next figure; or click a heading", 1
    ),
    Action(
        "leaderboard.compare",
        "c,space",
        "compare",
        "Compare",
        "Pick this model, then another, to compare",
        1,
    ),
    Action(
        "leaderboard.matrix",
        "h",
        "matrix",
        "Matrix",
        "Show each model head to head with each other",
        2,
    ),
    Action("leaderboard.export", "e", "export", "Export", "Write this leaderboard to a file", 2),
    Action(
        "leaderboard.style", "m", "style", "Style", "Hold markdown equal too in the LC figures", 7
    ),
    Action(
        "leaderboard.grades", "d", "grades", "Grades", "Show mean grades by turn and category", 3
    ),
    Action("leaderboard.notes", "n", "notes", "Notes", "Read all of the notes", 4),
    Action(
        "matrix.compare", "c,space", "compare", "Compare", "Compare the two models of this cell", 1
    ),
    Action("matrix.leave", "escape,h", "leave", "Back", "Go back to the leaderboard", 1),
    Action("agreement.next", "tab", "app.focus_next", "Next table", "Go to the next table", 2),
    Action(
        "agreement.previous",
        "shift+tab",
        "app.focus_previous",
        "Previous table",
        "Go to the previous table",
    ),
    Action(
        "list.open",
        "enter",
        "open",
        "Open",
        "Open these pairs, or review them; also a double click",
        1,
    ),
    Action("list.down", "down,j", "move(1, 0)", "Down", "Move down"),
    Action("list.up", "up,k", "move(-1, 0)", "Up", "Move up"),
    Action("list.left", "left", "move(0, -1)", "Left", "Move left"),
    Action("list.right", "right", "move(0, 1)", "Right", "Move right"),
    Action("list.page_down", "pagedown", "page(1)", "Page down", "Move down a page"),
    Action("list.page_up", "pageup", "page(-1)", "Page up", "Move up a page"),
    Action("list.top", "home,g", "page(-1000000000)", "First", "Move to the first row"),
    Action("list.bottom", "end,G", "page(1000000000)", "Last", "Move to the last row"),
    Action(
        "app.filter",
        "f",
        "app.filter",
        "Filter",
        "Choose the queue, judge, baseline, model, category, …",
        3,
    ),
    Action("app.review", "R", "app.go('review')", "Review", "Go to Review"),
    Action("app.pairs", "P", "app.go('pairs')", "Pairs", "Go to Pairs"),
    Action("app.leaderboard", "L", "app.go('leaderboard')", "Leaderboard", "Go to the Leaderboard"),
    Action("app.agreement", "A", "app.go('agreement')", "Agreement", "Go to Agreement"),
    Action(
        "app.next",
        "right_square_bracket",
        "app.step(1)",
        "Next screen",
        "Go to the next screen",
        11,
    ),
    Action(
        "app.previous",
        "left_square_bracket",
        "app.step(-1)",
        "Previous screen",
        "Go to the previous screen",
    ),
    Action(
        "app.guidelines",
        "i",
        "app.guidelines",
        "Guidelines",
        "Read or edit the project's review guidelines",
        10,
    ),
    Action("app.import", "o", "app.import", "Import", "Import files, or merge a colleague's store"),
    Action("app.theme", "T", "app.switch_theme", "Theme", "Switch between light and dark"),
    Action(
        "app.palette",
        "colon,ctrl+p",
        "app.command_palette",
        "Commands",
        "List every command that applies now",
        5,
    ),
    Action("app.help", "question_mark,f1", "app.help", "Help", "Show the keys", 1),
    Action("app.quit", "q,ctrl+q", "app.quit", "Quit", "Quit; every vote is already saved", 6),
)


def bindings(*places: str) -> list[BindingType]:
    return [
        Binding(action.keys, action.run, action.label, show=False, id=action.id)
        for action in ACTIONS
        if action.place in places
    ]
