import pytest

from rejudge.engine import RejudgeError
from rejudge.tui.keymap import DEFAULTS, keymap_path, keymap_text, read_keymap
from tests.samples import tournament, verdict, vote, write


@pytest.fixture
def mixed(project):
    project.load([verdict(n, "model_a" if n < 4 else "model_b", baseline="bee") for n in range(6)])
    project.load(
        [
            vote(0, "model_b", note="secret note"),
            vote(0, "model_a", reviewer="r2"),
            vote(1),
            vote(5, "tie"),
        ]
    )


async def test_search_finds_chinese_and_marks_it_in_the_preview(project, opened):
    project.load(
        [verdict(0, output_a="我喜欢北京的秋天"), verdict(1, output_a="京北 is not it"), verdict(2)]
    )
    async with opened() as app:
        await app.press("P", "slash")
        await app.type("北京")
        assert "1 pair " in app.line("⌕")
        await app.press("enter", "full_stop")
        assert "Match 1 of 1" in app.text


async def test_a_cell_of_the_confusion_matrix_opens_its_pairs_and_they_become_a_queue(
    project, mixed, opened
):
    async with opened() as app:
        await app.press("A", "tab", "right", "right", "enter")
        assert "Who won › model › baseline · 1 pair" in app.text
        assert "Question 0?" in app.text
        await app.press("enter", "t")
        assert "Back to the list" in app.text
        await app.press("escape", "escape")
        assert app.app.current_mode == "agreement"
        assert app.app.workspace.review.queue.name == "audit"
    assert [
        (row["instruction"], row["queue"]) for row in project.exported("votes", reviewer="me")
    ] == [("Question 0?", "picked")]


async def test_a_models_row_opens_its_wins_and_losses(mixed, opened):
    async with opened() as app:
        await app.press("P", "G", "L", "enter")
        assert app.screen.list.row == 0
        await app.press("w")
        assert "ant · wins · 4 pairs" in app.text
        await app.press("w")
        assert "ant · losses · 2 pairs" in app.text
        assert app.text.count("lost") == 2


async def test_colleagues_votes_stay_hidden_until_mine_is_in(mixed, opened):
    async with opened(queue="all") as app:
        await app.press("P", "s", "s", "s", "s")
        assert "disputed · 1 pair" in app.text
        for keys in ((), ("h",), ("escape", "enter"), ("h",)):
            await app.press(*keys)
            assert not any(words in app.text for words in ("secret note", "r1: ", "r2: "))
        await app.press("escape", "t", "left")
        assert "secret note" in app.text


async def test_an_adjudicator_sees_every_vote_and_note(project, mixed, opened):
    async with opened(queue="disputed") as app:
        assert all(
            words in app.text
            for words in ("Votes to settle", "secret note", "r1: prefers", "r2: prefers")
        )
        await app.press("t")
        assert "No dispute is left" in app.text
    assert project.status().disputed == 0


async def test_blind_mode_holds_in_the_list_and_in_the_dialogs(mixed, opened):
    async with opened(blind=True) as app:
        for keys in (("v",), ("h",), ("escape", "P"), ("v",)):
            await app.press(*keys)
            assert not any(words in app.text for words in ("prefers", "judge's pick", "bee  "))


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


async def test_with_no_store_none_is_made_until_something_is_imported(tmp_path, opened):
    path = tmp_path / "new.db"
    write(tmp_path / "my rows.jsonl", [verdict(0)])
    async with opened(path=path) as app:
        assert "There is no store" in app.text
        await app.press("T", "L", "P", "R")
        await app.click("Import files")
        await app.type("missing")
        await app.press("enter")
        assert not path.exists()
        await app.press("ctrl+u")
        await app.type("my")
        await app.press("right", "enter")
        assert "Added: 1 verdict" in app.text
        await app.press("escape")
        assert "Question 0?" in app.text
        await app.press("1")
        assert "1 voted" in app.text
        assert app.app.workspace.services.path == path


async def test_the_mouse_alone_sorts_drills_down_and_votes(project, opened):
    project.load(tournament(prompts=5, baseline="ant"))
    async with opened(queue="all") as app:
        await app.click("Leaderboard")
        await app.click(" Win rate")
        assert " Win rate▼" in app.text
        await app.click("cat", times=2)
        assert "cat · 5 pairs" in app.text
        await app.click("Question", times=2)
        await app.click("≡")
        await app.click("Vote as the judge did")
        assert "✓ Accepted" in app.text
        await app.click("Note")
        await app.click("Cancel")
        assert not app.screen.is_modal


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


async def test_guidelines_open_once_and_again_when_they_change(project, mixed, opened):
    for text, is_shown in (
        ("Prefer [b] facts.", True),
        ("Prefer [b] facts.", False),
        ("Prefer brevity.", True),
    ):
        project.settings(guidelines=text)
        async with opened() as app:
            assert (text in app.text) == is_shown


async def test_the_queue_and_filter_are_remembered_for_each_reviewer(mixed, opened):
    async with opened() as app:
        await app.press("f", "enter", "end", "enter", "f")
    for launch, queue in (
        ({}, "all"),
        ({"reviewer": "other"}, "audit"),
        ({"queue": "audit"}, "audit"),
    ):
        async with opened(**launch) as app:
            assert app.app.workspace.review.queue.name == queue


async def test_export_asks_before_it_replaces_a_file(tmp_path, mixed, opened):
    (target := tmp_path / "leaderboard.html").write_text("mine")
    async with opened() as app:
        await app.press("L", "e", "enter", "escape")
        assert target.read_text() == "mine"
        await app.press("e", "enter", "enter")
        assert "<html" in target.read_text()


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


def save_keys(text):
    keymap_path().parent.mkdir(parents=True, exist_ok=True)
    keymap_path().write_text(text, encoding="utf-8")


async def test_remapped_keys_work_and_show_in_the_bar_and_the_help(project, mixed, opened):
    save_keys('\ufeff[review]\nfirst = "j"\nsecond = ["k", "/"]\nfind = "ctrl+f"\n')
    async with opened() as app:
        assert "j Left" in app.text
        await app.press("1", "j", "slash", "question_mark")
        assert "k /  Vote for answer 2" in app.text
    assert len(project.exported("votes", reviewer="me")) == 2


def test_the_printed_key_file_reads_back_as_the_defaults():
    save_keys(
        "\n".join(
            line.removeprefix("# ") if " = " in line else line for line in keymap_text().split("\n")
        )
    )
    assert read_keymap() == DEFAULTS


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[review]\nfrist = "a"', "Did you mean review.first"),
        ('[review]\nfirst = "s"', "both review.first and review.skip"),
        ('[review]\nfirst = "hyper+a"', "is not a key"),
        ("[review]\nfirst = []", "has no key"),
        ("[review", "keys.toml"),
    ],
)
def test_a_bad_key_file_says_what_is_wrong(text, said):
    save_keys(text)
    with pytest.raises(RejudgeError, match=said):
        read_keymap()
