"""The words that open a leaderboard and an agreement claim no more than the estimates show."""

import textwrap
from dataclasses import replace
from unittest.mock import patch

import pytest

from tests.samples import tournament, verdict, vote


def summary(project, **options):
    return project.leaderboard(**options).report(brief=True).summary


def test_a_sure_lead_is_called_clear(project):
    project.load([verdict(n, "model_a" if n < 27 else "model_b") for n in range(30)])
    assert summary(project).startswith("By the judge, ant leads in ")
    assert summary(project).endswith("clearly ahead of bee.")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_lead_is_clear_only_if_its_range_of_ranks_is_first_place(project, seed):
    project.load(tournament(seed=seed, prompts=4 + 6 * seed, baseline="ant"))
    board = project.leaderboard()
    is_sure = board.rows[0].ranks[board.ranked_by].high == 1
    assert ("clearly ahead" in summary(project)) == is_sure
    assert ("no lead is clear" in summary(project)) != is_sure


def test_a_sweep_of_three_prompts_is_no_clear_lead(project):
    project.load([verdict(n) for n in range(3)])
    assert project.row("ant").win_rate.low < 50
    assert "no lead is clear" in summary(project)


def test_equal_models_share_the_top(project):
    project.load([verdict(n, "tie") for n in range(4)])
    assert "shares the highest" in summary(project)
    assert "bee could also be first" in summary(project)


def test_the_best_of_a_selection_is_not_said_to_lead(project):
    project.load(tournament())
    assert "bee has the highest Bradley-Terry rating of those shown" in summary(
        project, model=["ant", "bee"]
    )


def test_nobody_leads_models_that_they_never_met(project):
    project.load([verdict(n, a=a, b=b) for n in range(20) for a, b in ("ab", "cd")])
    assert summary(project).startswith("No model leads overall")


def test_votes_alone_are_not_put_down_to_a_judge(votes_only, run):
    printed = run("leaderboard")
    assert printed.stdout.startswith("By the votes, new leads")
    assert "Win rate: by the votes." in printed.stdout
    assert "`rejudge compare new old`" in printed.stdout


@pytest.mark.slow
def test_the_default_table_is_brief_and_wide_has_the_rest(audited, run):
    def header(*flags):
        lines = run("leaderboard", *flags).stdout.splitlines()
        return next(line for line in lines if line.startswith("#"))

    assert " ".join(header().split()) == "# Range Model Calibrated Win rate LC win rate"
    assert len(header()) <= 80
    assert all(title in header("--wide") for title in ("Reviewed", "Calibrated LC", "Audit"))
    assert "pooled" not in run("leaderboard").output.lower()
    assert "pooled" not in run("leaderboard", "--wide").stdout.lower()


def test_only_notes_that_warn_are_printed_by_default(project, run):
    project.load(tournament(prompts=40))
    assert run("leaderboard").stderr == ""
    assert project.leaderboard().notes == []

    project.load([verdict(judge="lark")])
    review = project.review(blind=False)
    for _ in range(30):
        review.vote(0.5)
    notes = run("leaderboard").stderr
    assert "Using owl" in notes
    assert "had the verdict in view" in notes


def test_past_three_notes_the_rest_are_counted(project):
    project.load(tournament(prompts=12))
    board = replace(project.leaderboard(), notes=["One.", "Two.", "Three.", "Four."])
    assert board.report(brief=True).notes[2:] == ["`rejudge leaderboard --wide` has 2 more notes."]
    assert board.report().notes == board.notes


def test_a_paper_has_no_column_that_mixes_votes_with_verdicts(project, run):
    project.load([*tournament(prompts=12), vote(0, output_a="x", output_b="y")])
    project.review(queue="all").vote(0.5)
    assert "& Reviewed" not in run("leaderboard", "--format", "latex").stdout
    assert "Reviewed" in run("leaderboard", "--wide").stdout


def test_a_forecast_needs_votes_and_a_gate_gives_no_advice(project, run):
    project.load(tournament(prompts=40, models=("ant", "bee")))
    assert "likely" not in project.compare("bee", "ant").summary
    review = project.review(compare=("bee", "ant"), blind=True)
    review.stops_to_reconsider = False
    for number in range(36):
        review.vote(float(review.item.pair[number % 2].model == "ant"))
    summary = project.compare("bee", "ant").summary
    assert "A decision is unlikely with the 4 prompts left" in summary

    passed = run("compare", "bee", "ant", "--fail-if", "worse").output
    assert "likely" not in passed
    assert "`rejudge" not in passed
    failed = run("compare", "ant", "bee", "--fail-if", "not-better", code=3)
    assert "likely" not in failed.output
    assert "rejudge review --compare ant bee" in failed.stderr


def test_each_printed_time_repeats_its_result_though_changes_share_a_second(project, run):
    def printed(*flags):
        return run("leaderboard", "--wide", *flags).stdout

    project.load(tournament(prompts=12, models=("ant", "bee")))
    review = project.review(queue="all")
    tables = {}
    for time in ("00.250000", "00.750000", "00.750300", "01.500000"):
        with patch("rejudge.db.records.timestamp", return_value=f"2999-01-01T00:00:{time}Z"):
            review.vote(0.5)
        tables[printed().split()[-1]] = printed()
    assert [time.split(":")[-1] for time in tables] == ["00Z", "00.7Z", "00.7503Z", "01Z"]
    assert {time: printed("--as-of", time) for time in tables} == tables


def test_agreement_opens_with_both_rates_and_the_worst_habit(project, run):
    texts = {"output_a": "long " * 30, "output_b": "short"}
    project.load([verdict(n, **texts) for n in range(40)])
    for reviewer in ("r1", "r2"):
        winners = ["model_a" if n < 10 else "model_b" for n in range(40)]
        project.load([vote(n, w, reviewer=reviewer, **texts) for n, w in enumerate(winners)])
    first, second = run("agreement").stdout.splitlines()[:2]
    assert first.startswith("The judge has done no better than chance: kappa is -0.50 [")
    assert "It agrees with 25.0% " in first
    assert "of 80 votes. Reviewers agree with each other in 100.0% " in first
    assert second == (
        "Its worst habit: it picks the longer answer 100.0% of the time, and people 25.0%."
    )


def test_a_taste_for_length_is_no_fault_until_people_differ(project):
    texts = {"output_a": "long " * 30, "output_b": "short"}
    project.load([verdict(n, **texts) for n in range(40)])
    assert not project.agreement().report().details
    project.load([vote(n, **texts) for n in range(40)])
    assert not project.agreement().report().details


def test_a_few_votes_show_no_habit(project):
    texts = {"output_a": "long " * 30, "output_b": "short"}
    project.load([verdict(n, **texts) for n in range(40)])
    project.load([vote(n, "model_b", **texts) for n in range(8)])
    assert not project.agreement().report().details


@pytest.mark.parametrize(("wrong", "is_named"), [(8, True), (6, False)])
def test_a_model_on_which_the_judge_is_wrong_comes_first(project, wrong, is_named):
    for model in ("ant", "cat", "dog"):
        winners = ["model_a", "model_b"] * 4
        project.load([verdict(n, w, a=model, baseline="bee") for n, w in enumerate(winners)])
        if model == "cat":
            winners[:wrong] = winners[:wrong][::-1]
        project.load([vote(n, w, a=model) for n, w in enumerate(winners)])
    report = project.agreement().report(brief=True)
    assert report.summary.startswith("The judge is mostly wrong on cat.") == is_named
    worst, disagreements = report.tables
    assert [row[0] for row in worst.rows] == ["model cat"]
    assert disagreements.title == f"Disagreements to read: {wrong} pairs"


def test_agreement_is_one_screenful_unless_it_is_wide(project, run):
    for model in range(12):
        project.load([verdict(n, a=f"a{model}", baseline="bee") for n in range(20)])
    review = project.review(blind=None)
    review.stops_to_reconsider = False
    for turn in range(72):
        review.vote(turn % 3 / 2) if turn % 9 else review.skip()
    review.close()
    brief = run("agreement")
    lines = (brief.stdout + brief.stderr).splitlines()
    assert sum(len(textwrap.wrap(line, 80)) or 1 for line in lines) <= 24
    assert "review --queue disagreements" in brief.stdout
    assert "By model" not in brief.stdout
    assert "By model" in run("agreement", "--wide").stdout


def test_many_ties_do_not_hide_that_the_judge_picks_the_winners(project):
    project.load([verdict(n) for n in range(40)])
    project.load([vote(n, "model_a" if n < 10 else "tie") for n in range(40)])
    sentence = project.agreement().report().summary
    assert sentence.startswith("The judge agrees with 25.0% ")
    assert "and with 100.0% " in sentence
    assert "of the 10 where neither is a tie." in sentence
