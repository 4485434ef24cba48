import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual import events

from rejudge.engine.support.text import escape_controls
from rejudge.tui.key_guard import KeyGuard
from rejudge.tui.widgets.source import Passage, lay_out
from tests.samples import by_model, tournament, verdict

AWKWARD = "[/INST] x[0] [b + <think>hm</think> List<String> 2*3*4 [docs](url) $x"
LONG = "\n".join(f"line {n}" for n in range(200))


@pytest.fixture
def pairs(project):
    project.load(
        [
            verdict(n, output_a=f"first {n}", output_b=f"second {n}", reasoning="Because.")
            for n in range(6)
        ]
    )


async def test_each_key_votes_saves_and_moves_on(project, pairs, opened):
    async with opened() as app:
        expected = []
        for key in ("1", "2", "t", "enter"):
            pair = app.item.pair
            assert pair.a.replies[0] in app.text
            expected.append({"1": pair.a.model, "2": pair.b.model, "t": None, "enter": "ant"}[key])
            await app.press(key)
            assert [row.get(row["winner"]) for row in project.exported("votes")] == expected
        assert "4 voted" in app.text


async def test_names_are_hidden_until_the_vote(pairs, opened):
    async with opened() as app:
        assert "bee" not in app.text
        await app.press("enter")
        assert "ant beats bee" in app.text
        await app.press("left")
        assert "✓ your vote · ant" in app.text
        await app.press("right", "u")
        assert "bee" not in app.text


async def test_blind_mode_hides_the_verdict_stops_on_an_override_and_is_remembered(
    project, pairs, opened
):
    async with opened() as app:
        await app.press("b", "s")
    async with opened() as app:
        assert not any(words in app.text for words in ("Because.", "judge's pick", "prefers"))
        await app.press("enter")
        assert project.exported("votes") == []
        await app.press("t")
        assert "Because." in app.text
        assert "judge disagrees" in app.text
        await app.press("y")
        assert "hidden until you vote" in app.text
    assert [(row["winner"], row["blind"]) for row in project.exported("votes")] == [("tie", True)]


async def test_a_note_takes_keys_as_text(project, pairs, opened):
    async with opened() as app:
        await app.press("n", *"12 [qt", "enter")
        assert "Note  12 [qt" in app.text
        await app.press("s", "u", "1")
    assert [row["note"] for row in project.exported("votes")] == ["12 [qt"]


async def test_awkward_text_is_shown_whole_everywhere(project, opened):
    cells = {
        "instruction": f"P {AWKWARD}",
        "output_a": f"A {AWKWARD}",
        "output_b": "\x1b[31m\u202e\x9b",
        "reasoning": f"R {AWKWARD}",
    }
    project.load([verdict(a="[/b]x", b="\x1b]0;y", category="[/c]", judge="[/j]", **cells)])
    async with opened((200, 40)) as app:
        for words in (
            f"P {AWKWARD}",
            f"A {AWKWARD}",
            f"R {AWKWARD}",
            "␛[31m<U+202E><U+009B>",
            "[/c]",
        ):
            assert words in app.text
        await app.press("enter")
        assert "[/b]x beats ␛]0;y" in app.text
        for key, words in (
            ("P", "[/b]x"),
            ("v", "[/j]"),
            ("escape", "P [/INST]"),
            ("h", "[/j]"),
            ("escape", ""),
            ("L", "[/b]x"),
            ("h", "[/b]x"),
            ("A", "[/j]"),
        ):
            await app.press(key)
            assert words in app.text
            assert "\x1b" not in app.text


@given(st.text(st.sampled_from("ab -*#`\n\t日🙂é\u0301\x1b\r"), max_size=200), st.integers(4, 40))
def test_wrapping_keeps_every_character_and_fits(text, width):
    layout = lay_out((Passage(text),), width)
    rows = [
        (" " * row.indent, layout.lines[row.line].text[row.start : row.end]) for row in layout.rows
    ]
    assert "".join(piece for _, piece in rows) == escape_controls(text).expandtabs(4).replace(
        "\n", ""
    )
    assert all(cell_len((indent + piece).rstrip(" ")) <= width for indent, piece in rows)


async def test_markdown_is_rendered_on_a_key_and_labelled(project, opened):
    project.load([verdict(output_a="**bold** &#x202e;")])
    async with opened() as app:
        assert "**bold**" in app.text
        await app.press("m")
        assert "bold <U+202E>" in app.text
        assert "may hide text" in app.text


async def test_answers_scroll_together_or_apart(project, opened):
    project.load([verdict(n, output_a=LONG, output_b=LONG + ".") for n in range(2)])
    async with opened() as app:
        panes = app.app.screen.pair.answers
        await app.press("down", "j", "j", "k")
        assert [pane.top for pane in panes] == [2, 2]
        await app.press("tab", "end")
        assert app.text.count("line 199") == 1
        await app.press("1")
        assert [pane.top for pane in panes] == [0, 0]
        await app.pilot._post_mouse_events([events.MouseScrollDown], "#first", (5, 5))
        assert [pane.top for pane in panes] == [3, 3]
        await app.pilot.click("#second", (panes[1].region.width - 2, panes[1].region.height - 2))
        assert app.text.count("line 199") == 1


async def test_answers_stack_in_a_narrow_terminal(pairs, opened):
    async with opened((60, 30)) as app:
        first, second = (pane.region for pane in app.app.screen.pair.answers)
        assert first.x == second.x
        assert first.bottom <= second.y
        assert "1 Top" in app.text


async def test_keys_typed_ahead_and_pastes_land_on_no_unseen_pair(project, pairs, opened):
    async with opened() as app:
        for key in "12t":
            app.app.post_message(events.Key(key, key))
        app.app.post_message(events.Paste("1212"))
        await app.settle()
    assert len(project.exported("votes")) == 1


def test_a_held_key_counts_once_and_a_quick_finger_each_time():
    def counted(gap):
        guard, count = KeyGuard(), 0
        guard.painted(0)
        for press in range(20):
            guard.pressed("1", 1 + press * gap)
            count += guard.is_meant
        return count

    assert (counted(0.033), counted(0.085), counted(0.2)) == (1, 1, 20)


async def test_a_vote_that_was_not_saved_says_so_and_stays(project, pairs, opened):
    async with opened() as app:
        item = app.item
        app.app.workspace.services.store.run("PRAGMA query_only = ON")
        await app.press("1")
        assert "NOT SAVED" in app.text
        assert app.item == item


async def test_the_figures_follow_each_vote(project, opened):
    project.load([verdict(n, baseline="bee") for n in range(4)])
    async with opened() as app:
        await app.press("L")
        assert "Reviewed" not in app.text
        await app.press("R", "t", "L")
        assert "87.5" in app.text
        await app.press("R", "enter", "A")
        assert "50.0" in next(
            line for line in app.text.split("\n") if "Judge and reviewers" in line
        )


async def test_a_filter_holds_on_every_screen(project, opened):
    project.load(tournament(prompts=4))
    async with opened() as app:
        await app.press("f", "tab", "tab", "tab", "enter", "down", "down", "enter", "f")
        assert app.item.pair.prompt.category == "odd"
        await app.press("L")
        assert "6 pairs" in app.text


async def test_help_theme_and_the_mouse(project, pairs, opened):
    async with opened() as app:
        await app.press("question_mark")
        assert "Vote as the judge did" in app.text
        await app.press("1", "escape", "T")
        await app.click("Tie")
        await app.click("Agreement")
        assert app.app.current_mode == "agreement"
    async with opened() as app:
        assert not app.app.current_theme.dark
    assert [row["winner"] for row in project.exported("votes")] == ["tie"]


async def test_an_empty_store_explains_itself(opened):
    async with opened() as app:
        await app.press("1", "u", "n", "m", "down")
        assert "no pairs yet" in app.text
        await app.press("P", "enter", "x", "z", "v", "s")
        assert "no pairs yet" in app.text
        await app.press("L", "s")
        assert "no verdicts" in app.text
        await app.press("A")
        assert "no verdicts" in app.text


async def test_calibrated_intervals_appear_and_narrow_as_votes_come_in(project, opened):
    project.load(tournament(prompts=60, baseline="ant"))
    async with opened((160, 40)) as app:
        await app.press("L")
        assert "30 more audit votes to calibrate" in app.text
        widths = []
        for _ in range(2):
            for _ in range(45):
                app.app.workspace.review.vote(0.5 if app.item.pair_id % 3 else 1)
            await app.press("R", "L")
            assert all(
                title in app.text
                for title in ("Win rate", "LC win rate", "Reviewed", "Calibrated▼", "●")
            )
            rate = by_model(app.app.screen.board)["dog"].calibrated_win_rate
            widths.append(rate.high - rate.low)
        assert widths[1] < widths[0]
        await app.press("s")
        assert "Calibrated LC▼" in app.text


async def test_the_doubtful_queue_says_why_and_learns_in_the_background(project, opened):
    project.load(tournament(prompts=20))
    review = project.review(reviewer="other")
    for _ in range(40):
        review.vote(1)
    async with opened(queue="doubtful") as app:
        assert "Why: " in app.text
        await app.press("1")
        assert "chance of an override" in app.text
