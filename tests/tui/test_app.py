from tests.samples import tournament, verdict

AWKWARD = "[/INST] x[0] [b + <think>hm</think> List<String> 2*3*4 [docs](url) $x"


async def test_awkward_text_is_shown_in_full_everywhere(project, opened):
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


async def test_the_results_follow_each_vote(project, opened):
    project.load([verdict(n, baseline="bee") for n in range(4)])
    async with opened(blind=True) as app:
        await app.press("L")
        assert "Reviewed" not in app.text
        await app.press("R", "t", "L")
        assert "87.5" in app.text
        await app.press("R", "1" if app.item.pair.a.model == "ant" else "2", "A")
        assert "50.0%" in app.line("The judge agrees with")


async def test_a_filter_holds_on_every_screen(project, opened):
    project.load(tournament(prompts=4))
    async with opened() as app:
        await app.press("f", "tab", "tab", "tab", "enter", "down", "down", "enter", "f")
        assert app.item.pair.prompt.category == "odd"
        await app.press("L")
        assert app.line("▶1").split()[-2] == "6"
        await app.press("P")
        assert "12 pairs" in app.text


async def test_help_theme_and_the_mouse(project, judged_pairs, opened):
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
        assert "no verdicts" in app.text.lower()
        await app.press("A")
        assert "no verdicts" in app.text.lower()


async def test_verdicts_from_a_running_judge_appear(project, opened):
    async with opened() as app:
        project.load([verdict(0)])
        await app.poll()
        assert "Question 0?" in app.text
        await app.press("1", "P")
        project.load([verdict(1)])
        await app.poll()
        assert "2 pairs" in app.line("⌕")
        await app.press("R")
        assert "Question 1?" in app.text


async def test_the_mouse_alone_sorts_drills_down_and_votes(project, opened):
    project.load(tournament(prompts=5, baseline="ant"))
    async with opened(queue="all") as app:
        await app.click("Leaderboard")
        await app.click(" Win rate")
        assert " Win rate▼" in app.text
        await app.click("cat  ", times=2)
        assert "cat · 5 pairs" in app.text
        await app.click("Question", times=2)
        await app.click("≡")
        await app.click("Vote as the judge did")
        assert "✓ Accepted" in app.text
        await app.click("Note")
        await app.click("Cancel")
        assert not app.screen.is_modal


async def test_the_queue_and_filter_are_remembered_for_each_reviewer(voted_pairs, opened):
    async with opened() as app:
        await app.press("f", "enter", "end", "up", "enter", "f")
    for launch, queue in (
        ({}, "all"),
        ({"reviewer": "other"}, "audit"),
        ({"queue": "audit"}, "audit"),
    ):
        async with opened(**launch) as app:
            assert app.workspace.review.queue.name == queue


async def test_without_colour_the_cursor_and_the_verdict_still_show(project, opened, monkeypatch):
    project.load([verdict(n, output_a="one\n\ntwo", output_b="") for n in range(3)])
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened() as app:
        assert "◀ judge's pick" in app.text
        await app.press("P", "down")
        assert app.text.count("▶") == 1
        colours = {
            part.style.color
            for strip in app.screen._compositor.render_strips()
            for part in strip
            if part.style
        }
        assert all(colour is None or len(set(colour.get_truecolor())) == 1 for colour in colours)
