"""The table of everything that a key can do.

The bindings, the key bar, the help, the command palette and the manual all come from it.
"""

from dataclasses import KW_ONLY, dataclass

from textual.binding import Binding, BindingType


@dataclass(frozen=True, slots=True)
class Action:
    """One thing that a key does."""

    id: str
    """`place.name`: where it applies, and what a key map calls it."""
    keys: str
    """Textual's names for its default keys, with commas between them."""
    run: str
    """The Textual action to run, such as `vote(1.0)` for `action_vote(1.0)`."""
    _: KW_ONLY
    label: str
    help: str
    rank: int = 0
    """Its priority in the key bar: 1 is the last to go when space is short, 0 is never shown."""

    @property
    def name(self) -> str:
        return self.id.partition(".")[2]

    @property
    def place(self) -> str:
        return self.id.partition(".")[0]


PLACES = {
    "review": "Review",
    "grade": "Grading one answer",
    "pairs": "Pairs",
    "read": "Reading a pair",
    "leaderboard": "Leaderboard",
    "matrix": "Head to head",
    "history": "Over time",
    "agreement": "Agreement",
    "tags": "Tags",
    "list": "Lists and tables",
    "app": "Everywhere",
}
"""The title of each place where keys apply."""

ACTIVE_TOGETHER = (
    ("review", "read", "app"),
    ("pairs", "read", "app"),
    ("pairs", "list", "app"),
    ("leaderboard", "list", "app"),
    ("matrix", "list", "app"),
    ("history", "list", "app"),
    ("agreement", "list", "app"),
    ("tags", "list", "app"),
)
"""Places whose keys are in force at once, and so must differ."""

ACTIONS = (
    Action(
        "review.accept",
        "enter",
        "accept",
        label="Accept",
        help="Vote as the judge did; after a blind vote, keep yours",
        rank=1,
    ),
    Action("review.first", "1", "vote(1.0)", label="Left", help="Vote for answer 1", rank=1),
    Action("review.second", "2", "vote(0.0)", label="Right", help="Vote for answer 2", rank=1),
    Action(
        "review.tie", "t,3", "vote(0.5)", label="Tie", help="Vote that neither is better", rank=1
    ),
    Action("grade.pass", "p", "grade(1.0)", label="Pass", help="The answer passes", rank=1),
    Action("grade.fail", "f", "grade(0.0)", label="Fail", help="The answer fails", rank=1),
    Action(
        "grade.score",
        "0,1,2,3,4,5,6,7,8,9,t",
        "score",
        label="Score",
        help="Give that score; t is ten. On a wider scale, they are its tenths",
        rank=1,
    ),
    Action(
        "review.keep",
        "y",
        "keep",
        label="Keep my vote",
        help="After a blind override: keep it and go on",
    ),
    Action("review.skip", "s", "skip", label="Skip", help="Leave this pair until the end", rank=2),
    Action(
        "review.undo",
        "u",
        "undo",
        label="Undo",
        help="Take back your last vote, skip or exclusion",
        rank=2,
    ),
    Action("review.note", "n", "note", label="Note", help="Write a note on this pair", rank=3),
    Action(
        "review.reasons",
        "r",
        "reasons",
        label="Tag last",
        help="Tag the pair that you have just voted on",
    ),
    Action("review.back", "left", "back", label="Back", help="Look at the previous pair", rank=7),
    Action(
        "review.forward",
        "right",
        "forward",
        label="Forward",
        help="Return towards the open pair",
        rank=3,
    ),
    Action(
        "review.blind",
        "b",
        "blind",
        label="Blind",
        help="Hide every verdict until you have voted, or only those of checks",
        rank=4,
    ),
    Action(
        "review.stops",
        "S,f4",
        "stops",
        label="Stops",
        help="After a blind vote, stop or not when the judge disagrees",
    ),
    Action(
        "review.find",
        "slash",
        "find",
        label="Find",
        help="Find words in the prompt, the steps and the answers",
        rank=6,
    ),
    Action(
        "review.exclude",
        "x",
        "exclude",
        label="Exclude",
        help="Exclude this prompt for everyone, with a reason",
        rank=9,
    ),
    Action(
        "review.leave",
        "escape",
        "leave",
        label="Close",
        help="End the zoom, the find, or a queue of picked pairs",
        rank=2,
    ),
    Action(
        "pairs.search",
        "slash",
        "search",
        label="Search",
        help="Search the prompts, steps, answers, notes and tags",
        rank=1,
    ),
    Action(
        "pairs.state",
        "s",
        "state",
        label="Show",
        help="Show unreviewed, overridden, disputed, failed, … in turn",
        rank=2,
    ),
    Action(
        "pairs.outcome",
        "w",
        "outcome",
        label="Wins/losses",
        help="Show a model's wins, losses and ties in turn",
        rank=1,
    ),
    Action(
        "pairs.preview", "p", "preview", label="Preview", help="Hide or show the preview", rank=5
    ),
    Action(
        "pairs.reveal",
        "V",
        "reveal",
        label="Reveal",
        help="Show the votes, notes and every judge's reasoning; it is recorded that you saw them",
        rank=4,
    ),
    Action(
        "pairs.exclude",
        "x",
        "exclude",
        label="Exclude",
        help="Exclude this prompt for everyone, or put it back",
        rank=7,
    ),
    Action(
        "pairs.leave",
        "escape",
        "leave",
        label="Back",
        help="Clear the search, or go back to where you came from",
        rank=2,
    ),
    Action(
        "read.tag",
        "number_sign",
        "tag",
        label="Tag",
        help="Tag what is wrong with an answer",
        rank=3,
    ),
    Action("read.down", "down,j", "scroll(1)", label="Down", help="Scroll down"),
    Action("read.up", "up,k", "scroll(-1)", label="Up", help="Scroll up"),
    Action(
        "read.page_down", "space,pagedown", "page(1)", label="Page down", help="Scroll down a page"
    ),
    Action(
        "read.page_up", "pageup,backspace", "page(-1)", label="Page up", help="Scroll up a page"
    ),
    Action("read.top", "home,g", "scroll(-1000000)", label="Top", help="Scroll to the top"),
    Action("read.bottom", "end,G", "scroll(1000000)", label="Bottom", help="Scroll to the end"),
    Action(
        "read.pane",
        "tab",
        "next_pane",
        label="Pane",
        help="Scroll one pane alone; after the last, both answers",
        rank=9,
    ),
    Action("read.zoom", "z", "zoom", label="Zoom", help="Give one pane the whole screen", rank=6),
    Action(
        "read.steps",
        "e,f2",
        "steps",
        label="Steps",
        help="Open or fold the steps; a click opens one",
        rank=2,
    ),
    Action(
        "read.next_step",
        "J,greater_than_sign",
        "open_step(1)",
        label="Next step",
        help="Open the next step alone",
        rank=4,
    ),
    Action(
        "read.previous_step",
        "K,less_than_sign",
        "open_step(-1)",
        label="Previous step",
        help="Open the previous step alone",
    ),
    Action(
        "read.image",
        "I",
        "image",
        label="Image",
        help="Open the next image in full, and say where its file is",
        rank=3,
    ),
    Action(
        "read.names",
        "N,f3",
        "names",
        label="Names",
        help="Show or hide the models' names after a blind vote",
        rank=10,
    ),
    Action(
        "read.diff",
        "d",
        "diff",
        label="Diff",
        help="Mark the words that differ between the answers",
        rank=8,
    ),
    Action(
        "read.next_match",
        "full_stop",
        "match(1)",
        label="Next match",
        help="Go to the next match or difference",
        rank=2,
    ),
    Action(
        "read.previous_match",
        "comma",
        "match(-1)",
        label="Previous match",
        help="Go to the previous match or difference",
    ),
    Action(
        "read.verdicts",
        "v",
        "verdicts",
        label="Verdicts",
        help="Show every judge's verdict and raw reply",
        rank=8,
    ),
    Action(
        "read.history",
        "h",
        "history",
        label="History",
        help="Show what has happened to this pair",
        rank=9,
    ),
    Action(
        "read.copy",
        "c",
        "copy",
        label="Copy",
        help="Copy the chosen pane, or else the whole pair",
        rank=10,
    ),
    Action(
        "read.markdown",
        "m",
        "markdown",
        label="Markdown",
        help="Render Markdown, or show source",
        rank=10,
    ),
    Action(
        "leaderboard.sort",
        "s",
        "sort",
        label="Sort",
        help="Rank by the next metric; or click a heading",
        rank=1,
    ),
    Action(
        "leaderboard.compare",
        "c,space",
        "compare",
        label="Compare",
        help="Pick this model, then another, to compare them or vote head to head",
        rank=1,
    ),
    Action(
        "leaderboard.matrix",
        "h",
        "matrix",
        label="Matrix",
        help="Show each model head to head with each other",
        rank=2,
    ),
    Action(
        "leaderboard.history",
        "t",
        "history",
        label="Over time",
        help="Show this model's runs, and whether it is getting worse",
        rank=3,
    ),
    Action(
        "leaderboard.export",
        "e",
        "export",
        label="Export",
        help="Write this leaderboard to a file",
        rank=2,
    ),
    Action(
        "leaderboard.style",
        "m",
        "style",
        label="Style",
        help="Hold markdown equal too in the LC estimates",
        rank=7,
    ),
    Action(
        "leaderboard.grades",
        "d",
        "grades",
        label="Grades",
        help="Switch between the grades and the win rates, if the store has both",
        rank=3,
    ),
    Action(
        "leaderboard.notes",
        "n",
        "notes",
        label="Notes",
        help="Read the key and all notes",
        rank=4,
    ),
    Action(
        "matrix.compare",
        "c,space",
        "compare",
        label="Compare",
        help="Compare the two models of this cell",
        rank=1,
    ),
    Action(
        "matrix.leave", "escape,h", "leave", label="Back", help="Go back to the leaderboard", rank=1
    ),
    Action(
        "history.failing",
        "l",
        "failing",
        label="Newly failing",
        help="List the cases that have begun to fail or lose",
        rank=1,
    ),
    Action("history.notes", "n", "notes", label="Notes", help="Read all of the notes", rank=2),
    Action(
        "history.leave",
        "escape,t",
        "leave",
        label="Back",
        help="Go back to the leaderboard",
        rank=1,
    ),
    Action(
        "agreement.against",
        "c",
        "against",
        label="Compare judges",
        help="Compare the judge with another, and list the pairs that it fixed and broke",
        rank=1,
    ),
    Action(
        "agreement.next",
        "tab",
        "app.focus_next",
        label="Next table",
        help="Go to the next table",
        rank=2,
    ),
    Action(
        "agreement.previous",
        "shift+tab",
        "app.focus_previous",
        label="Previous table",
        help="Go to the previous table",
    ),
    Action("tags.rename", "r", "rename", label="Rename", help="Rename or merge this tag", rank=1),
    Action(
        "tags.criterion",
        "c",
        "criterion",
        label="To criterion",
        help="Make a pass-fail criterion that the tagged answers fail",
        rank=1,
    ),
    Action(
        "tags.propose",
        "p",
        "propose",
        label="Propose",
        help="Have a model propose tags from the notes; its cost is shown first",
        rank=1,
    ),
    Action(
        "list.open",
        "enter",
        "open",
        label="Open",
        help="Open these pairs, or review them; also a double click",
        rank=1,
    ),
    Action("list.down", "down,j", "move(1, 0)", label="Down", help="Move down"),
    Action("list.up", "up,k", "move(-1, 0)", label="Up", help="Move up"),
    Action("list.left", "left", "move(0, -1)", label="Left", help="Move left"),
    Action("list.right", "right", "move(0, 1)", label="Right", help="Move right"),
    Action("list.page_down", "pagedown", "page(1)", label="Page down", help="Move down a page"),
    Action("list.page_up", "pageup", "page(-1)", label="Page up", help="Move up a page"),
    Action("list.top", "home,g", "page(-1000000000)", label="First", help="Move to the first row"),
    Action("list.bottom", "end,G", "page(1000000000)", label="Last", help="Move to the last row"),
    Action(
        "app.jobs",
        "W",
        "app.jobs",
        label="Jobs",
        help="List what there is to work on, with its progress, and start any of it",
        rank=2,
    ),
    Action(
        "app.filter",
        "f,F",
        "app.filter",
        label="Filter",
        help="Choose the queue, judge, baseline, model, category, …",
        rank=3,
    ),
    Action("app.review", "R", "app.go('review')", label="Review", help="Go to Review"),
    Action("app.pairs", "P", "app.go('pairs')", label="Pairs", help="Go to Pairs"),
    Action(
        "app.leaderboard",
        "L",
        "app.go('leaderboard')",
        label="Leaderboard",
        help="Go to the Leaderboard",
    ),
    Action("app.agreement", "A", "app.go('agreement')", label="Agreement", help="Go to Agreement"),
    Action("app.tags", "Y", "app.go('tags')", label="Tags", help="Go to Tags: what goes wrong"),
    Action(
        "app.next",
        "right_square_bracket",
        "app.step(1)",
        label="Next screen",
        help="Go to the next screen",
        rank=11,
    ),
    Action(
        "app.previous",
        "left_square_bracket",
        "app.step(-1)",
        label="Previous screen",
        help="Go to the previous screen",
    ),
    Action(
        "app.guidelines",
        "i",
        "app.guidelines",
        label="Guidelines",
        help="Read or edit the project's review guidelines",
        rank=10,
    ),
    Action(
        "app.import",
        "o",
        "app.import",
        label="Import",
        help="Import files, or merge a colleague's store",
    ),
    Action(
        "app.theme", "T", "app.switch_theme", label="Theme", help="Switch between light and dark"
    ),
    Action(
        "app.palette",
        "colon,ctrl+p",
        "app.command_palette",
        label="Commands",
        help="List every command that applies now",
        rank=5,
    ),
    Action("app.help", "question_mark,f1", "app.help", label="Help", help="Show the keys", rank=1),
    Action(
        "app.quit",
        "q,ctrl+q",
        "app.quit",
        label="Quit",
        help="Quit; every vote is already saved",
        rank=6,
    ),
)


def actions_in(*places: str) -> list[Action]:
    """Return the actions of these places, in the order of the table."""
    return [action for action in ACTIONS if action.place in places]


def bindings(*places: str) -> list[BindingType]:
    """Return Textual's bindings for the actions of these places."""
    return [
        Binding(action.keys, action.run, action.label, show=False, id=action.id)
        for action in actions_in(*places)
    ]
