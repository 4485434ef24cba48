import pytest
from textual import events

from tests.samples import verdict

LONG = "\n".join(f"line {n}" for n in range(200))


async def test_markdown_is_rendered_on_a_key_and_labelled(project, opened):
    project.load([verdict(output_a="**bold** \u202e")])
    async with opened() as app:
        assert "**bold**" in app.text
        await app.press("m")
        assert "bold <U+202E>" in app.text
        assert "rendered" in app.text


async def test_answers_scroll_together_or_apart(project, opened):
    project.load([verdict(n, output_a=LONG, output_b=LONG + ".") for n in range(2)])
    async with opened() as app:
        panes = app.screen.pair.answers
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


async def test_answers_stack_in_a_narrow_terminal(judged_pairs, opened):
    async with opened((60, 30)) as app:
        first, second = (pane.region for pane in app.screen.pair.answers)
        assert first.x == second.x
        assert first.bottom <= second.y
        assert "1 Top" in app.text


async def test_nearly_identical_answers_show_their_differences_unasked(project, opened):
    same = "the quick brown fox jumps over the lazy dog and then sleeps until"
    project.load([verdict(output_a=f"{same} noon today", output_b=f"{same} dusk today")])
    async with opened() as app:
        assert app.text.count("1 difference underlined") == 2
        strips = app.screen._compositor.render_strips()
        underlined = {
            part.text for strip in strips for part in strip if part.style and part.style.underline
        }
        assert underlined == {"noon", "dusk"}


async def test_copy_takes_the_text_exactly_and_nothing_hidden(project, opened):
    project.load([verdict(output_a="one\ttwo [b]", output_b="one\ttwo [b]", context_a="Page 1")])
    async with opened() as app:
        await app.press("c")
        assert "bee" not in app.app.clipboard
        await app.press("tab", "c")
        assert app.app.clipboard == "one\ttwo [b]"


async def test_the_verdict_line_names_the_pane_that_the_judge_picked(judged_pairs, opened):
    async with opened() as app:
        panes = set()
        for _ in range(6):
            pane = 1 if app.item.pair.a.model == "ant" else 2
            assert f"prefers {pane}" in app.line("Judge  ")
            panes.add(pane)
            await app.press("s")
    assert panes == {1, 2}


@pytest.mark.parametrize(
    ("winner", "loser", "is_flagged"),
    [
        ("considerable " * 53, "ok " * 52, False),
        ("yes it is", "no", False),
        ("word " * 70, "word " * 52, True),
        ("长" * 70, "短" * 30, True),
    ],
    ids=["longer words", "both short", "more words", "no spaces"],
)
async def test_picking_the_longer_one_goes_by_the_words_shown(
    project, opened, winner, loser, is_flagged
):
    project.load([verdict(output_a=winner, output_b=loser)])
    async with opened() as app:
        assert ("picked the longer one" in app.text) == is_flagged


@pytest.mark.parametrize(
    ("answer", "prompt_rows"), [("short", 25), (LONG, 8)], ids=["short", "long"]
)
async def test_a_long_prompt_takes_the_rows_that_the_answers_leave(
    project, opened, answer, prompt_rows
):
    prompt = "\n".join(f"clause {n}" for n in range(25))
    project.load([verdict(instruction=prompt, output_a=answer, output_b="brief")])
    async with opened() as app:
        assert app.text.count("clause") == prompt_rows
        assert "brief" in app.text


async def test_the_rest_of_a_huge_answer_is_folded_and_can_be_found(project, opened):
    same = "several words on a line\n" * 5000
    project.load([verdict(output_a=f"{same}needle", output_b=f"{same}thread")])
    async with opened() as app:
        await app.press("d", "end")
        assert app.text.count("▸ 20,023 more characters") == 2
        assert "only the start is compared" in app.text
        await app.press("slash", *"needl", "enter")
        assert "needle" in app.text


async def test_a_huge_answer_opens_a_few_parts_at_once(project, opened):
    huge = "word " * 300_000
    project.load([verdict(output_a=f"{huge}needle", output_b="brief")])
    async with opened() as app:
        assert "at least 200,000 words" in app.text
        await app.press("end")
        assert "more characters, part 15 of 15" in app.text
        await app.press("e")
        assert "Too much to open at once: 9 left folded" in app.text
        await app.press("e", "K")
        assert "needle" in app.text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("needle", "Match 1 of 1 "),
        ("word", "Match 1 of 5,000. The search ended early"),
        ("rare", "Match 1 of 11. The search ended early"),
    ],
)
async def test_find_says_when_it_has_not_searched_everything(project, opened, words, message):
    huge = ("rare " + "word " * 19_999) * 15
    project.load([verdict(output_a=f"{huge}NEEDLE", output_b="brief")])
    async with opened() as app:
        await app.press("slash", *words, "enter")
        assert message in app.text


async def test_markdown_that_would_stall_stays_source(project, opened):
    project.load([verdict(output_a="> " * 18 + "deep", output_b="**bold**")])
    async with opened() as app:
        await app.press("m")
        assert "> > > deep" in app.text
        assert "**bold**" not in app.text
        assert app.text.count("too long or complex to render") == 1


async def test_the_rest_of_huge_reasoning_opens_by_key(project, opened):
    project.load([verdict(reasoning="because\n" * 5001 + "finale")])
    async with opened() as app:
        await app.press(*["tab"] * 4, "e", "end")
        assert "finale" in app.text
