"""Calibration through the store: when it applies, and what the leaderboard then says."""

import csv
import io
import json

import numpy as np
import pytest

from rejudge.engine import Project, RejudgeError, render
from rejudge.engine.review.session import NotApplicable
from tests.engine.audits import (
    MODELS,
    audit,
    calibrated,
    contestant,
    handed_out,
)
from tests.samples import by_model, numbers, tournament, verdict, vote


def test_too_few_votes_say_how_many_more_and_enough_take_over_the_ranking(judged):
    audit(judged, 12)
    board = judged.leaderboard()
    assert board.votes_needed == 18
    assert board.ranked_by == "lc_win_rate"
    assert board.rows[0].calibrated_win_rate is None
    assert "need 18 more audit votes" in " ".join(board.report(brief=True).details)
    audit(judged, 18)
    board = judged.leaderboard()
    assert board.votes_needed == 0
    assert board.ranked_by == "calibrated_win_rate"
    assert {row.model: row.n_audit for row in board.rows} == {
        "base": 30,
        "ant": 10,
        "bee": 10,
        "cat": 10,
    }
    assert "highest calibrated win rate" in render(board, "markdown")


@pytest.mark.slow
def test_ordinary_reviewing_calibrates_by_its_blind_checks_alone(judged):
    review = judged.review(blind=None)
    for _ in range(70):
        review.vote(review.item.judge_summary.pick)
    board = judged.leaderboard()
    assert (board.ranked_by, board.audited_pairs) == ("calibrated_win_rate", 35)
    assert by_model(board)["ant"].audit_in_view == 0
    assert judged.agreement().audit_agreement.value == 100


def test_the_audits_agreement_is_exported_with_its_own_count(judged):
    audit(judged, 12)
    judged.review(reviewer="picky", queue="doubtful").vote(1)
    rows = csv.DictReader(io.StringIO(render(judged.agreement(), "csv")))
    counts = {row["figure"]: row["n"] for row in rows if row["section"] == "overall"}
    assert counts["agreement"] == counts["audit_agreement"] == "12"


@pytest.mark.slow
@pytest.mark.parametrize("method", ["pooled", "ppi"])
def test_with_every_pair_audited_it_is_the_human_win_rate(judged, method):
    audit(judged, 1000, lambda row: "model_a" if len(row["instruction"]) % 2 else "base")
    for row in judged.leaderboard(calibration=method).rows:
        assert numbers(value_and_interval(row.calibrated_win_rate)) == pytest.approx(
            numbers(value_and_interval(row.reviewed_win_rate))
        )
    assert handed_out(judged) == []


def value_and_interval(estimate):
    return [estimate.value, estimate.low, estimate.high]


@pytest.mark.slow
def test_ppi_weights_match_ups_that_were_drawn_at_different_rates(project):
    """People prefer ant to bee and cat to ant. Bee's pairs are audited nine times as heavily."""
    project.load(
        [
            verdict(n, "tie", a, b)
            for n in range(100)
            for a, b in (("ant", "bee"), ("ant", "cat"), ("bee", "cat"))
        ]
    )
    votes = [vote(n, "ant") for n in range(90)] + [
        vote(n, "cat", a, "cat") for n in range(10) for a in ("ant", "bee")
    ]
    project.load(votes, sample="random")
    assert project.row("ant", calibration="ppi").calibrated_win_rate.value == pytest.approx(50)
    assert project.leaderboard().ranked_by == "calibrated_rating"


def test_skipped_draws_are_reported(judged):
    judged.review(blind=True).skip()
    assert "1 drawn pair with no blind vote" in " ".join(judged.leaderboard().notes)


@pytest.mark.slow
def test_a_model_that_fools_the_judge_is_brought_down_and_flagged(judged):
    judged.load(
        [verdict(n, None, "cheat", "base", probability_a=0.95, baseline="base") for n in range(60)]
    )
    random = np.random.default_rng(0)
    chances = {
        row["pair_id"]: (row["model_a"], row["model_b"], row["probability_a"])
        for row in judged.exported("verdicts")
    }

    def prefers(row):
        a, b, chance = chances[row["pair_id"]]
        if contestant(row) == "cheat":
            return "base"
        return a if random.random() < chance else b

    audit(judged, 80, prefers)
    board = judged.leaderboard()
    assert [row.model for row in board.rows if row.flagged] == [board.rows[-1].model] == ["cheat"]
    assert board.rows[-1].calibrated_win_rate.value < 15
    assert board.rows[-1].ranks["win_rate"].high == 1
    assert board.rows[-1].ranks["calibrated_win_rate"].low == 5


def test_the_same_verdicts_and_votes_under_two_names_give_the_same_estimates(project):
    rows = tournament(prompts=40, models=MODELS, baseline="base")
    rows += [row | {"model_a": "twin"} for row in rows if row["model_a"] == "ant"]
    project.load(rows)
    audited = [row for row in rows if row["instruction"][-2] in "123"]
    project.load(
        [
            row | {"judge": None, "probability_a": None, "winner": "tie", "reviewer": "r"}
            for row in audited
        ],
        sample="random",
    )
    rates = calibrated(project)
    assert [value_and_interval(rate) for rate in rates["ant"]] == [
        pytest.approx(value_and_interval(rate)) for rate in rates["twin"]
    ]


def test_a_project_can_require_blind_review(judged, run):
    assert "required" in run("settings", "--require-blind").stdout
    review = judged.review(blind=False)
    assert not review.verdict_in_view
    with pytest.raises(NotApplicable, match="requires blind"):
        review.set_blind(False)


@pytest.mark.slow
def test_as_of_gives_the_same_tables_whatever_happens_later(judged, run):
    review = judged.review()
    for _ in range(35):
        review.vote(1)
    commands = [["leaderboard", "--format", form] for form in ("json", "html", "latex")]
    commands += [
        ["agreement"],
        ["compare", "ant", "cat"],
        ["export", "votes"],
        ["export", "preferences"],
    ]
    before = [run(*command).stdout for command in commands]
    moment = json.loads(before[0])["as_of"]
    review.undo()
    review.skip()
    audit(judged, 20)
    judged.load(tournament(seed=1, prompts=60, models=MODELS, baseline="base"))
    judged.take_back(1)
    assert run(*commands[0]).stdout != before[0]
    assert [run(*command, "--as-of", moment).stdout for command in commands] == before
    assert "no data as of" in run("leaderboard", "--as-of", "2020-01-01", code=1).stderr
    assert "not a time" in run("leaderboard", "--as-of", "Tuesday", code=1).stderr
    with Project(judged.path, as_of=moment) as past, pytest.raises(RejudgeError, match="read-only"):
        past.settings(require_blind=True)


def test_without_a_baseline_one_vote_counts_for_two_models(project):
    project.load(tournament(prompts=4, models=list("abcdefgh")))
    assert project.leaderboard(calibration="ppi").votes_needed == 8 * 10 / 2
