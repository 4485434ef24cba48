"""A judge's agreement with reviewers, and the biases of both."""

import json

import pytest

from rejudge.engine import RejudgeError, render
from rejudge.engine.reports.table import percent
from tests.samples import tournament, verdict, vote


def test_estimates_on_a_case_worked_by_hand(project):
    judged = ["model_a", "model_a", "tie", "model_b", "failed"]
    votes = [vote(0), vote(1, "model_b"), vote(2), vote(3, "model_b"), vote(4)]
    others = [
        vote(0, reviewer="r2"),
        vote(1, "tie", reviewer="r2"),
        vote(0, "model_b", reviewer="r3", blind=True),
    ]
    project.load(
        [
            verdict(n, winner, baseline="bee", category=f"c{n % 2}")
            for n, winner in enumerate(judged)
        ]
        + votes
        + others
    )
    result = project.agreement()
    assert result.n == 7
    assert result.n_no_ties == 5
    assert result.human_human.n == 4
    assert (result.agreement.value, result.agreement_no_ties.value) == pytest.approx((300 / 7, 60))
    assert result.human_human.agreement.value == 25
    assert result.confusion == [[2, 1, 2], [1, 0, 0], [0, 0, 1]]
    assert result.kappa.value == pytest.approx((3 / 7 - 19 / 49) / (1 - 19 / 49))
    assert [(group.name, group.n) for group in result.by["category"]] == [("c0", 4), ("c1", 3)]
    assert [(group.name, group.n) for group in result.by["view"]] == [
        ("blind", 1),
        ("not recorded", 6),
    ]
    assert "1 vote on pairs whose verdict failed" in " ".join(result.notes)
    assert project.agreement(reviewer="r[23]").n == 3
    with pytest.raises(RejudgeError, match="no reviewer"):
        project.agreement(reviewer="nobody*")


def test_biases_count_only_decided_pairs_that_differ(project):
    long = "x" * 60
    listed = "- one"
    project.load(
        [
            verdict(0, "model_a", output_a=long, shown_first="model_b"),
            verdict(1, "model_a", output_b=long, shown_first="model_a"),
            verdict(2, "model_b", output_b=long, shown_first="model_b"),
            verdict(3, "tie", output_a=long, shown_first="model_a"),
            verdict(4, "model_b", output_b=listed),
            vote(0, "model_b", output_a=long),
        ]
    )
    result = project.agreement()
    judge = result.judge_bias
    assert judge.prefers_longer.n == 3
    assert judge.prefers_lists.n == 1
    assert judge.prefers_first.n == 3
    assert judge.flips.n == 0
    assert (
        judge.prefers_longer.rate.value == judge.prefers_first.rate.value == pytest.approx(200 / 3)
    )
    assert result.reviewer_bias.prefers_longer.rate.value == 0


def test_the_reliability_curve_bands_by_confidence(project):
    chances = [0.95, 0.05, 0.6, 0.65]
    project.load(
        [verdict(n, None, probability_a=p) for n, p in enumerate(chances)]
        + [vote(n) for n in range(4)]
    )
    curve = [
        (point.name, point.n, point.confidence, point.reviewers.value)
        for point in project.agreement().reliability
    ]
    assert curve == [("60–70%", 2, pytest.approx(62.5), 100), ("90–100%", 2, pytest.approx(95), 50)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "rows",
    [
        tournament(prompts=2),
        [vote()],
        [verdict(), vote()],
        [verdict(0), verdict(1), vote(0), vote(1)],
    ],
)
def test_too_little_data_gives_null_and_a_reason(project, rows):
    project.load(rows, baseline="bee")
    result = json.loads(render(project.agreement(), "json"))
    assert result["kappa"] is result["human_human"]["agreement"] is None
    assert result["notes"]
    for form in ("csv", "markdown", "latex"):
        assert "nan" not in render(project.agreement(), form).lower()


def test_asking_for_one_model_does_not_make_it_the_baseline(project):
    project.load(tournament(prompts=3))
    project.review(model="cat", blind=True).vote(1)
    result = project.agreement(model="cat")
    assert result.n == 1
    assert result.outcomes[0] == "first"
    assert "cat" in [group.name for group in result.by["model"]]


def test_reviewers_are_compared_only_on_votes_from_before_they_saw_a_colleague(project):
    project.load(
        [
            verdict(0),
            vote(0, "model_a"),
            vote(0, "model_b", reviewer="r2", voted_at="2026-01-01"),
            vote(0, "model_a", reviewer="r2", voted_at="2026-01-02", saw_colleagues=True),
        ],
        repeats="runs",
    )
    result = project.agreement()
    assert result.agreement.value == 100
    assert result.human_human.agreement.value == 0


@pytest.mark.parametrize("baseline", ["ant", "bee"])
def test_position_bias_is_the_same_whichever_side_is_the_baseline(project, baseline):
    project.load([verdict(0, "model_a", shown_first="model_a", baseline=baseline)])
    assert project.agreement().judge_bias.prefers_first.rate.value == 100


def test_audit_agreement_weights_each_match_up_by_its_pairs_and_not_its_votes(project):
    for model in ("ant", "cat"):
        project.load([verdict(n, a=model, baseline="bee") for n in range(10)])
    agreeing = [vote(n, "ant") for n in range(8)]
    disagreeing = [vote(n, "bee", a="cat") for n in range(2)]
    project.load(agreeing + disagreeing, sample="random")
    result = project.agreement()
    assert result.agreement.value == result.audit_agreement.value == pytest.approx(50)
    assert project.agreement(votes="all").agreement.value == 80

    project.load([vote(0, "bee", reviewer="r2")], sample="random")
    result = project.agreement()
    assert result.agreement.value == pytest.approx(50 * 7.5 / 8)
    assert result.agreement == result.audit_agreement == result.judges[0].agreement
    assert percent(result.agreement) in render(project.leaderboard(), "methods")


def test_votes_with_the_verdict_in_view_count_only_when_asked_for(project):
    project.load([verdict(n) for n in range(40)])
    project.load([vote(n, "model_b", blind=n % 2 or None) for n in range(10)])
    project.load([vote(n, blind=False, reviewer=name) for n in range(40) for name in ("r1", "r2")])
    result = project.agreement()
    assert (result.basis, result.n, result.agreement.value) == ("blind", 10, 0)
    assert (result.human_human.n, result.judges[0].n, result.confusion[0]) == (0, 10, [0, 0, 10])
    assert "Not counted: 70 votes with the verdict in view" in " ".join(result.notes)

    assert "agreed with 0.0% [0.0, 27.8] of the 10 " in render(project.leaderboard(), "methods")

    everything = project.agreement(votes="all")
    assert (everything.basis, everything.n, everything.agreement.value) == ("all", 80, 100)
    assert "of 80 votes (80 with the verdict in view)" in everything.report().summary
    assert (everything.human_human.n, everything.judges[0].n) == (40, 80)


def test_random_checks_come_before_other_blind_votes(project):
    project.load([verdict(n) for n in range(40)])
    project.load([vote(n, "model_b", queue="doubtful", blind=True) for n in range(20)])
    assert "of 20 votes (20 on picked pairs)" in project.agreement().report().summary
    project.load([vote(n, "tie") for n in range(30, 35)])
    assert project.agreement().n == project.agreement().judges[0].n == 5
    project.load([vote(n) for n in range(20, 30)], sample="random")
    result = project.agreement()
    assert (result.basis, result.n, result.agreement.value) == ("checks", 10, 100)
    assert "of 10 random checks." in result.report().summary
    assert [(group.name, group.n) for group in result.by["sample"]] == [
        ("audit", 10),
        ("hand-picked", 25),
    ]
    assert result.judges[0].agreement == result.agreement


def test_skipping_the_checks_that_the_judge_got_wrong_proves_nothing(project):
    project.load([verdict(n) for n in range(200)])
    review = project.review(blind=True)
    for _ in range(30):
        review.skip()
        review.vote(float(review.item.pair.a.model == "ant"))
    result = project.agreement()
    assert result.agreement.value == 100
    assert result.agreement.low < 50


def test_a_first_check_does_not_take_the_place_of_many_other_votes(project):
    project.load([verdict(number) for number in range(100)])
    project.load([vote(number) for number in range(40)])
    project.review(blind=True).vote(0.5)

    result = project.agreement()
    assert (result.basis, result.n) == ("blind", 41)
