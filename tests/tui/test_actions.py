"""Every action in the table of keys, pressed by its first key."""

import pytest

from rejudge.db.scales import PASS_FAIL, TEN_POINTS
from rejudge.tui.actions import ACTIONS, ACTIVE_TOGETHER
from rejudge.tui.keymap import DEFAULTS
from tests import images
from tests.engine.results.test_history import duel
from tests.samples import tournament
from tests.singles import answers, fill
from tests.tui.traces import store_traced_pair

LONG = "\n".join(f"line {n}" for n in range(100))


def shows(words):
    return lambda app: words in app.text


def lacks(words):
    return lambda app: words not in app.text


def voted_for_pane(number):
    def holds(app):
        pair = app.first_item.pair
        model = pair.a.model if number == 1 else pair.b.model
        votes = app.project.exported("votes")
        return [vote[vote["winner"]] for vote in votes] == [model]

    return holds


def mode(name):
    return lambda app: app.app.current_mode == name


def top(test):
    return lambda app: test(app.screen.pair.answers[0].top)


def cursor(test):
    return lambda app: test(app.screen.focused.row, app.screen.focused.column)


CASES = {
    # Action: the keys before it, the keys after it, and what then holds that did not hold before.
    "review.accept": ("", "", shows("✓ Accepted")),
    "review.first": ("", "", voted_for_pane(1)),
    "review.second": ("", "", voted_for_pane(2)),
    "review.tie": ("", "", shows(" ties ")),
    "grade.pass": ("", "", shows("you said pass")),
    "grade.fail": ("", "", shows("you said fail")),
    "grade.score": ("", "", shows("you said 0")),
    "app.jobs": ("", "", shows("Check the judge")),
    "read.image": ("", "", shows("Image 1 of 1")),
    "review.keep": ("t b left", "", shows("hidden until you vote")),
    "review.stops": ("b", "", shows("will not stop")),
    "review.skip": ("", "", shows("Skipped")),
    "review.undo": ("t", "", shows("0 voted")),
    "review.note": ("", "h i enter", shows("Note  hi")),
    "review.reasons": ("t", "w r tab enter", shows("Tagged  wrong facts")),
    "read.tag": ("", "o d d enter", shows("#odd")),
    "app.tags": ("", "", mode("tags")),
    "tags.rename": ("number_sign o enter Y", "n e w enter", shows("▶new")),
    "tags.criterion": (
        "number_sign o enter Y",
        "enter",
        lambda app: "no-o" in app.project.settings().criteria,
    ),
    "tags.propose": ("Y", "", shows("Which model")),
    "review.back": ("t", "", shows("= your tie")),
    "review.forward": ("t left", "", lacks("= your tie")),
    "review.blind": ("", "", shows("hidden until you vote")),
    "review.find": ("", "9 9 enter", shows("Match 1 of 2")),
    "review.exclude": ("", "n o enter", shows("Excluded the last prompt")),
    "review.leave": ("z", "", shows("Prompt")),
    "pairs.search": ("P", "d o g enter", shows(" 12 pairs ")),
    "pairs.state": ("t P", "", shows("unreviewed · 23 pairs")),
    "pairs.outcome": ("L enter", "", shows("wins · ")),
    "pairs.preview": ("P", "", lacks("line 0")),
    "pairs.reveal": ("P", "", shows("No colleague has voted")),
    "agreement.against": ("t A", "", shows("Fixed: only owl")),
    "pairs.exclude": ("P", "n o enter", shows("excluded: no")),
    "pairs.leave": ("L enter", "", mode("leaderboard")),
    "read.down": ("", "", top(lambda row: row == 1)),
    "read.up": ("j j", "", top(lambda row: row == 1)),
    "read.page_down": ("", "", top(lambda row: 10 < row < 40)),
    "read.page_up": ("space", "", top(lambda row: row == 0)),
    "read.top": ("G", "", top(lambda row: row == 0)),
    "read.bottom": ("", "", shows("line 99")),
    "read.pane": ("", "", shows("┏")),
    "read.zoom": ("", "", lacks("Prompt")),
    "read.steps": ("", "", shows("▾ system")),
    "read.next_step": ("", "", shows("▾ context returns policy")),
    "read.previous_step": ("", "", shows("Step 20 of 20, answer 2")),
    "read.names": ("t b left", "", shows("your tie · ")),
    "read.diff": (
        "",
        "",
        lambda app: app.screen.pair.highlights.shows_differences != app.showed_differences,
    ),
    "read.next_match": ("slash 9 9 enter", "", shows("Match 2 of 2")),
    "read.previous_match": ("slash l i n e enter", "", shows("Match 200 of 200")),
    "read.verdicts": ("", "", shows("the raw words")),
    "read.history": ("", "", shows("Drawn at random")),
    "read.copy": ("", "", lambda app: "## Answer 2" in app.app.clipboard),
    "read.markdown": ("", "", shows("rendered")),
    "leaderboard.sort": ("L", "", shows(" Win rate▼")),
    "leaderboard.compare": ("L", "down c", shows("Vote head to head")),
    "leaderboard.matrix": ("L", "", shows("Win % of row")),
    "leaderboard.export": (
        "L",
        "enter",
        lambda app: app.workspace.path.with_name("leaderboard.html").exists(),
    ),
    "leaderboard.style": ("L", "", shows("holds markdown equal")),
    "leaderboard.grades": ("L", "", shows("Mean grade")),
    "leaderboard.notes": ("L", "", shows("Judge: owl.")),
    "leaderboard.history": ("L", "", shows("is the only run")),
    "history.failing": ("L G t", "", shows("Newly failing ·")),
    "history.notes": ("L t", "", shows("Change is the judge's")),
    "history.leave": ("L t", "", shows("judge owl")),
    "matrix.compare": ("L h", "", shows("Vote head to head")),
    "matrix.leave": ("L h", "", shows("judge owl")),
    "agreement.next": ("t A", "", shows("Agreement › ")),
    "agreement.previous": ("t A tab", "", shows("Disagreements to read › ")),
    "list.open": ("P", "", shows("your pick, 1 of 24")),
    "list.down": ("P", "", cursor(lambda row, column: row == 1)),
    "list.up": ("P j j", "", cursor(lambda row, column: row == 1)),
    "list.left": ("L h", "", cursor(lambda row, column: column == 1)),
    "list.right": ("L h", "", cursor(lambda row, column: column == 3)),
    "list.page_down": ("P", "", cursor(lambda row, column: 5 < row < 23)),
    "list.page_up": ("P pagedown", "", cursor(lambda row, column: row == 0)),
    "list.top": ("P G", "", cursor(lambda row, column: row == 0)),
    "list.bottom": ("P", "", cursor(lambda row, column: row == 23)),
    "app.filter": ("", "enter down enter f", shows("doubtful · 0 voted")),
    "app.review": ("P", "", mode("review")),
    "app.pairs": ("", "", mode("pairs")),
    "app.leaderboard": ("", "", mode("leaderboard")),
    "app.agreement": ("", "", mode("agreement")),
    "app.next": ("", "", mode("pairs")),
    "app.previous": ("", "", mode("tags")),
    "app.guidelines": (
        "",
        "e o k ctrl+s",
        lambda app: app.workspace.project.settings().guidelines == "ok",
    ),
    "app.import": ("", "n o enter", shows("There is no file or folder at no")),
    "app.theme": ("", "", lambda app: not app.app.current_theme.dark),
    "app.palette": ("", "", shows("Search for commands")),
    "app.help": ("", "", shows("Vote as the judge did")),
    "app.quit": ("", "", lambda app: app.app._exit),
}


@pytest.mark.parametrize("action", DEFAULTS)
async def test_action(action, project, opened, monkeypatch):
    before, after, holds = CASES[action]
    rows = tournament(prompts=4)
    for row in rows:
        row["output_a"] += f"\n{LONG}"
        row["output_b"] += f"\n{LONG}"
        row["reply"] = "the raw words"
        row["reasoning"] = "Because."
    if action in ("read.steps", "read.next_step", "read.previous_step"):
        store_traced_pair(project.store)
    elif action.startswith("grade."):
        scale = TEN_POINTS if action == "grade.score" else PASS_FAIL
        fill(project, answers(3, scale=scale), scale=scale)
    elif action == "read.image":
        monkeypatch.setenv("SSH_CONNECTION", "a test, so that no viewer is started")
        project.load(images.logs(images.RED)[:1])
    elif action == "history.failing":
        for night in range(2):
            project.load(duel(night, losing=night))
    else:
        project.load(rows)
    if action == "agreement.against":
        project.load([row | {"judge": "hawk"} for row in rows])
    if action == "leaderboard.grades":
        project.load(
            [{"instruction": "Q?", "model": "ant", "output": "A.", "judge": "marker", "grade": 7}]
        )
    # Only a blind vote fills the tables of the agreement.
    blind = action in ("agreement.next", "agreement.previous")
    async with opened(queue="all" if action == "list.open" else None, blind=blind) as app:
        app.project = project
        app.first_item = app.item
        app.showed_differences = app.screen.pair.highlights.shows_differences
        await app.press(*before.split())
        assert not holds(app)
        await app.press(DEFAULTS[action][0], *after.split())
        assert holds(app), app.text


@pytest.mark.parametrize("places", ACTIVE_TOGETHER)
def test_no_key_does_two_things_at_once(places):
    keys = [key for action in ACTIONS if action.place in places for key in DEFAULTS[action.id]]
    assert len(keys) == len(set(keys))
