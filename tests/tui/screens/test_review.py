import re

import pytest
from textual import events

from tests.samples import tournament, verdict


async def test_an_adjudicator_sees_every_vote_and_note(project, voted_pairs, opened):
    async with opened(queue="disputed") as app:
        assert all(
            words in app.text
            for words in ("Votes to adjudicate", "secret note", "r1: prefers", "r2: prefers")
        )
        await app.press("t")
        assert "No dispute is left" in app.text
    assert project.status().disputed == 0


async def test_each_key_votes_saves_and_moves_on(project, judged_pairs, opened):
    async with opened() as app:
        expected = []
        for key in ("1", "2", "t", "enter"):
            pair = app.item.pair
            assert pair.a.replies[0] in app.text
            expected.append({"1": pair.a.model, "2": pair.b.model, "t": None, "enter": "ant"}[key])
            await app.press(key)
            assert [row.get(row["winner"]) for row in project.exported("votes")] == expected
        assert "4 voted" in app.text


async def test_names_are_hidden_until_the_vote(judged_pairs, opened):
    async with opened() as app:
        assert "bee" not in app.text
        await app.press("enter")
        assert "ant beats bee" in app.text
        await app.press("left")
        assert "✓ your vote · ant" in app.text
        await app.press("right", "u")
        assert "bee" not in app.text


async def test_blind_mode_hides_the_verdict_stops_on_an_override_and_is_remembered(
    project, judged_pairs, opened
):
    async with opened() as app:
        await app.press("b", "s")
    async with opened(blind=None) as app:
        assert not any(words in app.text for words in ("Because.", "judge's pick", "prefers"))
        await app.press("enter")
        assert project.exported("votes") == []
        await app.press("t")
        assert "Because." in app.text
        assert "judge disagrees" in app.text
        await app.press("y")
        assert "hidden until you vote" in app.text
    assert [(row["winner"], row["blind"]) for row in project.exported("votes")] == [("tie", True)]


async def test_a_note_takes_keys_as_text(project, judged_pairs, opened):
    async with opened() as app:
        await app.press("n", *"12 [qt", "enter")
        assert "Note  12 [qt" in app.text
        await app.press("s", "u", "1")
    assert [row["note"] for row in project.exported("votes")] == ["12 [qt"]


async def test_a_vote_that_was_not_saved_says_so_and_stays(project, judged_pairs, opened):
    async with opened() as app:
        item = app.item
        app.workspace.project._store.run("PRAGMA query_only = ON")
        await app.press("1")
        assert "NOT SAVED" in app.text
        assert app.item == item


async def test_the_doubtful_queue_says_why_and_learns_in_the_background(project, opened):
    project.load(tournament(prompts=20))
    review = project.review(reviewer="other")
    for _ in range(40):
        review.vote(1)
    async with opened(queue="doubtful") as app:
        assert "Why: " in app.text
        await app.press("1")
        assert "chance of an override" in app.text


@pytest.mark.parametrize("left_model", ["ant", "bee"], ids=["as stored", "swapped"])
@pytest.mark.parametrize("key", ["1", "2"])
async def test_keys_1_and_2_vote_for_the_model_in_that_pane(project, opened, key, left_model):
    project.load([verdict(number) for number in range(12)])
    async with opened() as app:
        # The sides are shuffled for each pair. Where they are is read from the screen alone.
        for _ in range(12):
            if app.line(" says ").index(f"{left_model} says") < 60:
                break
            await app.press("s")
        left, right = re.findall(r"(\w+) says", app.line(" says "))
        assert left == left_model
        await app.press(key)
    [stored] = project.exported("votes")
    assert stored[stored["winner"]] == {"1": left, "2": right}[key]


async def test_a_vote_key_after_a_blind_override_changes_that_vote(project, judged_pairs, opened):
    async with opened(blind=True) as app:
        await app.press("t", "1")
        assert "1 voted" in app.text
        assert "hidden until you vote" in app.text
    blind_vote, second_thought = project.exported("votes")
    assert blind_vote["instruction"] == second_thought["instruction"]
    assert blind_vote["winner"] == "tie"
    assert second_thought["winner"] != "tie"


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ("y", "There is no blind override to keep."),
        ("t s", "Saved, but the judge disagrees."),
        ("right", "This is the newest one."),
        ("escape", "There is nothing to close."),
        ("t y 1", "There is no pair in view."),
    ],
)
async def test_a_key_that_does_not_apply_says_why(project, opened, keys, reason):
    project.load([verdict(reasoning="Because.")])
    async with opened(blind=True) as app:
        await app.press(*keys.split())
        assert f"Ignored that key. {reason}" in app.text


async def test_a_paste_says_that_it_was_ignored(project, judged_pairs, opened):
    async with opened() as app:
        app.app.post_message(events.Paste("1212"))
        await app.wait_until_idle()
        assert "Ignored pasted text." in app.text
    assert project.exported("votes") == []


async def test_enter_keeps_a_blind_vote_at_the_stop_and_when_looking_back(
    project, judged_pairs, opened
):
    async with opened((80, 24), blind=True) as app:
        await app.press("t")
        assert "enter Keep my vote" in app.text
        assert "S Don't stop again" in app.text
        await app.press("enter", "left", "enter")
        assert "hidden until you vote" in app.text
    assert [row["winner"] for row in project.exported("votes")] == ["tie"]


async def test_the_choices_of_stops_names_and_markdown_are_each_reviewers_own(judged_pairs, opened):
    async with opened(blind=True) as app:
        await app.press("S", "N", "m", "slash", "Q", "enter")  # A find shows source for one pair.
    async with opened(blind=True) as app:
        assert "rendered" in app.text
        await app.press("t")
        assert "judge disagrees" not in app.text
        assert "it chose ant" in app.line("Last check: ")
    async with opened(blind=True, reviewer="other") as app:
        assert "rendered" not in app.text
        await app.press("t")
        assert "judge disagrees" in app.text
        assert "bee" not in app.text


async def test_names_stay_hidden_everywhere_after_a_blind_vote(project, opened):
    project.load([verdict(output_a="one", output_b="two", reasoning="Because.")])
    async with opened(blind=True) as app:
        for keys in ("t", "enter", "left", "v", "escape h", "escape P", "v", "escape h"):
            await app.press(*keys.split())
            assert not re.search(r"\b(ant|bee)\b", app.text), keys
        await app.press("escape", "N")
        assert app.text.count("bee") == 2


async def test_the_outcome_of_a_vote_says_that_it_is_the_last_pairs(judged_pairs, opened):
    async with opened() as app:
        await app.press("enter")
        assert app.line("Accepted").strip().startswith("Last pair: ✓ Accepted  ant beats bee")


async def test_a_vote_lays_out_once_and_the_poll_after_it_draws_nothing(
    project, opened, monkeypatch
):
    project.load([verdict(n, instruction="line\n" * (2 * n + 2)) for n in range(4)])
    async with opened() as app:
        layouts = []
        app.screen.screen_layout_refresh_signal.subscribe(app.app, layouts.append, immediate=True)
        await app.press("1")
        assert len(layouts) == 1

        frames = []
        monkeypatch.setattr(app.app, "_display", lambda screen, frame: frames.append(frame))
        await app.poll()
        assert frames == []
