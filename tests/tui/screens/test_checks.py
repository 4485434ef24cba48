"""The app's default: pairs with their verdicts in view, and blind checks among them."""

import re
import subprocess
import sys

import pytest

from rejudge.engine import Project
from tests.samples import tournament, verdict

GIVEAWAYS = re.compile(r"\b(ant|bee|prefers|Because|judge's pick|won|lost)\b")


@pytest.fixture
def pairs(project):
    """Twenty pairs that ant won, whose texts name no model."""
    rows = [
        verdict(n, output_a=f"first {n}", output_b=f"second {n}", baseline="bee") for n in range(20)
    ]
    project.load(rows)


def key_for(app, model):
    return "1" if app.item.pair.a.model == model else "2"


async def go_to_check(app):
    while "BLIND CHECK" not in app.text:
        await app.press("enter")


async def test_it_opens_with_a_verdict_in_view_and_then_checks_one_pair_in_two(
    project, pairs, opened
):
    async with opened((80, 24), blind=None) as app:
        assert "judge's pick" in app.text
        assert "enter Accept" in app.text
        shown_as_check = []
        for _ in range(12):
            shown_as_check.append("BLIND CHECK" in app.text)
            assert ("judge's pick" in app.text) != shown_as_check[-1]
            await app.press("t")
    assert sum(shown_as_check) == 6
    votes = project.exported("votes")
    assert [row["blind"] for row in votes] == shown_as_check
    assert {(row["blind"], row["queue"]) for row in votes} == {(True, "audit"), (False, "doubtful")}


async def test_a_checks_verdict_shows_with_the_next_pair(pairs, opened):
    async with opened((80, 24), blind=None) as app:
        await go_to_check(app)
        await app.press(key_for(app, "ant"))
        assert "Last check: ✓ The judge agrees  you both chose ant" in app.text
        await go_to_check(app)
        await app.press(key_for(app, "bee"))
        assert "Last check: ≠ The judge differs  it chose ant, you chose bee" in app.text
        assert "r Tag it" in app.text


async def test_a_judge_that_says_why_stops_a_check_without_costing_a_turn(project, opened):
    project.load([verdict(n, reasoning="Because.") for n in range(30)])
    async with opened(blind=None) as app:
        for _ in range(12):
            await app.press("t")
            if "judge disagrees" in app.text:
                assert "Because." in app.text
                await app.press("enter")
    assert sum(row["blind"] for row in project.exported("votes")) == 6


async def test_enter_again_and_again_moves_no_calibrated_estimate(project, opened):
    project.load(tournament(baseline="ant", prompts=60))
    honest = project.review(reviewer="honest", blind=True)
    for _ in range(45):
        honest.vote(0.5)

    def estimates():
        return {row.model: row.calibrated_win_rate for row in project.leaderboard().rows}

    before = estimates()
    assert None not in before.values()
    async with opened((80, 24), blind=None) as app:
        await app.press(*["enter"] * 5)
        assert "A blind check tests the judge, so there is nothing to accept. Vote 1, 2" in app.text
        assert "1 voted" in app.text
    async with opened(blind=False) as app:
        await app.press(*["enter"] * 31)
        assert "these votes fix verdicts and calibrate nothing" in app.text
    assert len(project.exported("votes")) == 45 + 32
    assert estimates() == before


async def test_nothing_gives_a_check_away(project, pairs, opened):
    async with opened(blind=None) as app:
        await go_to_check(app)
        name = app.item.name
        for keys in ("v", "h", "escape b b", "s left", "v"):
            await app.press(*keys.split())
            assert not GIVEAWAYS.search(app.text), keys
        await app.press("P", "slash")
        await app.type(name)
        for keys in ("enter", "v", "h", "escape", "V", "enter"):
            await app.press(keys)
            assert not GIVEAWAYS.search(app.text), keys
        assert "one of your next blind checks" in app.text
    async with opened(blind=False) as app:
        await app.press("P", "slash")
        await app.type(name)
        assert not GIVEAWAYS.search(app.text)


async def test_browsing_a_models_wins_spoils_no_check(project, pairs, opened):
    async with opened(blind=None) as app:
        await app.press("L", "enter", "w")
        listed = len(app.screen.pair_list.pair_ids)
        assert 0 < listed < 20
        assert "Your next blind checks are left out" in app.text
        await app.press(*["down"] * listed, "escape", "P", *["down"] * 20, "R")
        while app.item:
            await app.press("t")
    assert sum(row["blind"] for row in project.exported("votes")) == 20 - listed


async def test_a_check_whose_verdict_was_seen_is_not_passed_off_as_one(pairs, opened):
    async with opened(blind=False) as app:
        await app.press("P", *["down"] * 20)
    async with opened(blind=None) as app:
        await app.press("enter")
        assert "BLIND CHECK" not in app.text
        assert "but you have seen its verdict" in app.text


async def test_a_check_tells_nothing_between_its_questions(project, pairs, opened):
    project.settings(criteria={"tone": "Which is more polite?"})
    async with opened(blind=None, criterion=["overall", "tone"]) as app:
        await app.press("t", "t", "1")
        assert "BLIND CHECK" in app.text
        assert app.line("Last pair").strip() == "Last pair: ✓ Saved  you chose 1"


async def test_an_undone_check_says_that_its_first_vote_stays(pairs, opened):
    async with opened(blind=None) as app:
        await app.press("enter", "t", "u")
        assert "calibration will keep your first vote" in app.text


async def test_the_goal_counts_only_checks(project, opened):
    project.load(tournament(baseline="ant", prompts=40))
    async with opened(blind=None) as app:
        assert "30 more blind checks until" in app.text
        await app.press("enter")
        assert "30 more blind checks until" in app.text
        await app.press("t")
        assert "29 more blind checks until" in app.text


async def test_the_goal_says_when_half_of_the_pairs_is_too_few(pairs, opened):
    async with opened(blind=None) as app:
        assert "calibration takes voting blind throughout" in app.text
        await app.press("b")
        assert "20 more blind checks until" in app.text


async def test_leaving_blind_review_goes_back_to_the_mix(pairs, opened):
    async with opened(blind=True) as app:
        await app.press("b")
        assert "About half of the pairs are now blind" in app.text
    async with opened(blind=None) as app:
        assert "judge's pick" in app.text
        await app.press("enter")
        assert "BLIND CHECK" in app.text


async def test_the_pairs_in_view_are_the_doubtful_ones_once_they_are_ranked(project, opened):
    project.load(tournament(prompts=20))
    async with opened(blind=None) as app:
        await app.press("t", "t")
        while "BLIND CHECK" in app.text:
            assert "Why: " not in app.text
            await app.press("t")
        assert "Why: " in app.text


def test_python_has_the_same_mix_with_the_ranking_at_once(project):
    rows = [verdict(n, probability_a=0.99 if n % 4 else 0.51) for n in range(80)]
    project.load(rows)
    with Project(project.path) as plain, plain.review() as review:
        for _ in range(8):
            pair = review.pair
            assert (pair.verdict is None) == pair.is_check
            assert review.vote("tie") in ("model_a", "model_b")
    seen = [row["seen_probability_a"] for row in project.exported("votes") if not row["blind"]]
    assert [max(share, 1 - share) for share in seen] == pytest.approx([0.51] * 4)


async def test_the_filter_can_count_the_votes_that_were_in_view(project, opened):
    project.load(tournament(baseline="ant", prompts=20))
    review = project.review(blind=False)
    for _ in range(36):
        review.accept()
    async with opened((160, 40)) as app:
        await app.press("L")
        assert "more blind checks to calibrate" in app.text
        await app.press("f", "enter", "down", "enter", "f")
        assert "Calibrated▼" in app.text
        assert "all votes count" in app.text


def test_a_pair_that_a_colleague_holds_costs_no_check(project):
    project.load(tournament(baseline="ant", prompts=40))
    project.review(reviewer="colleague", blind=True).vote(1)
    review = project.review(blind=None)
    for _ in range(20):
        review.vote(0.5)
    mine = project.exported("votes", reviewer="me")
    assert sum(row["blind"] for row in mine) == 10


def test_the_mix_opens_and_takes_votes_without_numpy(project, pairs):
    script = """
import pathlib, sys
sys.modules["numpy"] = None
import rejudge.tui.app, rejudge.tui.workspace

workspace = rejudge.tui.workspace.Workspace(pathlib.Path(sys.argv[1]))
workspace.review.accept()
workspace.find_pending_checks()
print(workspace.review.is_check)
"""
    command = [sys.executable, "-c", script, project.path]
    assert subprocess.check_output(command, text=True).strip() == "True"
