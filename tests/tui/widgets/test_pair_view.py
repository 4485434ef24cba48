from textual import events

from tests.samples import verdict

LONG = "\n".join(f"line {n}" for n in range(200))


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
    project.load([verdict(output_a="one\ttwo [b]", output_b="one\ttwo [b]")])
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
