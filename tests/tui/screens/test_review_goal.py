"""What the review screen says about the goal of its votes."""

import pytest

from tests.samples import outputs, tournament, verdict


async def vote_for(app, model):
    await app.press("1" if app.item.pair.a.replies[-1].startswith(model) else "2")


async def test_a_head_to_head_hides_who_leads_until_it_is_decided(project, opened):
    project.load(outputs("alder", "good", count=16) + outputs("birch", "poor", count=16))
    async with opened(size=(80, 24), compare=("birch", "alder")) as app:
        assert "0 votes, 16 prompts left" in app.line("Decision")
        while "Decision" in app.text:
            assert "alder" not in app.text.split("\n", 1)[1]
            await vote_for(app, "good")
        votes = app.workspace.review.voted
        assert f"of {votes} votes" in app.line("✓ People prefer alder to birch: it won 100.0%")
        while app.item:
            await app.press("3")
        assert "of 16 votes" in app.line("People prefer alder to birch")


@pytest.mark.slow
async def test_two_models_picked_on_the_leaderboard_lead_to_votes_and_lost_prompts(project, opened):
    project.load(tournament(baseline="ant", prompts=12))
    async with opened() as app:
        app.app.switch_mode("leaderboard")
        await app.wait_until_idle()
        await app.press("c", "down", "c")
        first, second = (row.model for row in project.leaderboard().rows[:2])
        lost = project.compare(first, second).lost
        await app.press("l")
        assert f"Lost by {first}" in app.text
        assert lost[0].instruction in app.text
        await app.press("escape", "c", "up", "c", "v")
        assert app.app.current_mode == "review"
        await app.press("1")
    [row] = project.exported("votes")
    assert ({row["model_a"], row["model_b"]}, row["queue"]) == ({first, second}, "compare")


@pytest.mark.slow
async def test_the_audit_counts_down_and_then_gives_its_precision(project, opened):
    project.load([verdict(n, baseline="bee") for n in range(40)])
    review = project.review(blind=True)
    for _ in range(28):
        review.vote(1)
    async with opened(blind=True) as app:
        assert "2 more blind checks until calibrated estimates appear" in app.text
        await app.press("1", "1")
        rate = project.row("ant").calibrated_win_rate
        assert f"within about ±{(rate.high - rate.low) / 2:.1f}" in app.text


async def test_the_filter_takes_several_models(project, opened):
    project.load(tournament(baseline="ant", prompts=3))
    async with opened() as app:
        await app.press("f")
        app.screen.query_one("TicksField").focus()
        await app.press("enter", "2", "4", "enter")
        assert "bee, dog" in app.text
        await app.press("f")
        assert app.workspace.review.scope.filters.models == ("bee", "dog")


async def test_the_filter_offers_the_columns_that_describe_cases(project, opened):
    rows = tournament(baseline="ant", prompts=4)
    project.load(
        [row | {"level": row["instruction"][-2], "took_a": n} for n, row in enumerate(rows)]
    )
    async with opened(where={"level": "0"}) as app:
        await app.press("f")
        app.screen.query("TicksField").last().focus()
        await app.press("enter")
        assert "[✓] level=0" in app.text
        assert "took" not in app.text
        await app.press("3", "enter", "f")
        assert app.workspace.review.scope.filters.where == (("level", "0"), ("level", "2"))


async def test_a_blind_reviewer_sees_the_reference_and_no_column(project, opened):
    own = {"reference": "It is [b]four[/b].", "route_a": "secret"}
    project.load([row | own for row in tournament(baseline="ant", prompts=1)])
    async with opened(blind=True) as app:
        assert "reference answer" in app.text
        assert "It is [b]four[/b]." in app.text
        assert "secret" not in app.text


async def test_each_criterion_is_asked_in_turn_about_the_same_pair(project, opened):
    project.load(outputs("alder", "good") + outputs("birch", "poor"))
    project.settings(criteria={"tone": "Is it [b]polite[/b]?"})
    async with opened(compare=("alder", "birch"), criterion=["overall", "tone"]) as app:
        pair_id = app.item.pair_id
        assert "overall (1 of 2): Which answer is better overall?" in app.text
        await vote_for(app, "good")
        assert "tone (2 of 2): Is it [b]polite[/b]?" in app.text
        assert app.item.pair_id == pair_id
        await vote_for(app, "poor")
        assert app.item.pair_id != pair_id
    votes = [(row["criterion"], row[row["winner"]]) for row in project.exported("votes")]
    assert votes == [(None, "alder"), ("tone", "birch")]


async def test_a_head_to_head_counts_an_undo_and_a_colleague(project, opened):
    project.load(outputs("alder", "good", count=16) + outputs("birch", "poor", count=16))
    async with opened(compare=("birch", "alder")) as app:
        await app.press("1", "2", "u")
        assert "1 vote, 15 prompts left" in app.text
        async with opened(compare=("birch", "alder"), reviewer="colleague") as other:
            await other.press("1")
        await app.poll()
        assert "2 votes, 14 prompts left" in app.text


async def test_a_question_is_shown_in_full_unless_it_is_far_too_long(project, opened):
    project.load(outputs("alder", "good") + outputs("birch", "poor"))
    project.settings(criteria={"long": "word " * 70 + "finale", "huge": "word " * 10_000})
    async with opened((80, 24), compare=("alder", "birch"), criterion=["long", "huge"]) as app:
        assert "finale" in app.text
        await app.press("1")
        assert "…" in app.text
