"""The quality of a judge of single answers: its rates, its queues, and a second judge."""

import krippendorff
import numpy as np
import pytest

from rejudge.db.scales import PASS_FAIL, Scale
from rejudge.engine import Project, render
from tests.singles import CRITERION, answers, fill, graded, label

FIVE_POINTS = Scale("score", 1, 5)
both_scales = pytest.mark.parametrize("scale", [PASS_FAIL, FIVE_POINTS], ids=lambda s: s.name)


def table(grades, **rater):
    rows = [{"instruction": f"Q{n}?", "output": "A.", "model": "m"} for n in range(len(grades))]
    return [
        {**row, "criterion": CRITERION, "grade": grade, **rater}
        for row, grade in zip(rows, grades, strict=True)
    ]


def test_rates_of_a_table_counted_by_hand(project):
    project.load(table(["pass"] * 5 + ["fail"] * 4 + ["pass"], judge="j"))
    project.load(table(["pass"] * 6 + ["fail"] * 4, reviewer="r"))
    result = project.agreement()
    assert (result.basis, result.n, result.agreement.value) == ("blind", 10, 80)
    assert result.true_positive_rate.value == pytest.approx(500 / 6)
    assert result.true_negative_rate.value == 75
    assert (result.outcomes, result.confusion) == (["pass", "fail"], [[5, 1], [1, 3]])
    assert result.kappa.value == pytest.approx((0.8 - 0.52) / (1 - 0.52))
    assert result.report().summary.startswith("The judge catches 75.0% [")
    assert "true_negative_rate,4,75.0" in render(result, "csv")
    words = render(result, "markdown").lower()
    assert not [word for word in ("pair", " tie", "longer", "first") if word in words]


def test_scores_count_by_their_distance(project):
    project.settings(criteria={CRITERION: "How good?"}, scale="1-5")
    judged, first, second = [1, 2, 3, 4, 5, 4], [1, 3, 3, 5, 5, 1], [2, 3, 3, 4, 5, 2]
    project.load(table(judged, judge="j"))
    project.load(table(first, reviewer="r1") + table(second, reviewer="r2"))
    result = project.agreement(reviewer="r1")
    by_chance = np.mean(np.subtract.outer(judged, first) ** 2)
    assert result.kappa.value == pytest.approx(1 - (11 / 6) / by_chance)
    assert (result.agreement.value, result.true_negative_rate) == (50, None)
    assert result.confusion[3] == [1, 0, 0, 0, 1]
    assert not result.reliability
    people = project.agreement().human_human
    assert people.agreement.value == 50
    assert people.alpha.value == pytest.approx(krippendorff.alpha([first, second]))


def test_flags_are_drawn_more_often_and_count_no_more_for_it(project):
    rows = answers(1500, failing=0.2)
    grades = graded(rows, errors=0)
    for row in [row for row in grades if row["grade"] == "fail"][::2]:
        row["grade"] = "pass"
    fill(project, rows, judge=None)
    project.load(grades)
    label(project, 300)
    result = project.agreement()
    (passed, missed), (_, caught) = result.confusion
    assert caught / 300 > 0.15
    # All 150 flags are real failures, and the labels say how many of the 1,350 passes are.
    by_hand = 100 * 150 / (150 + 1350 * missed / (passed + missed))
    assert result.true_negative_rate.value == pytest.approx(by_hand)
    assert result.true_negative_rate.low < 50 < result.true_negative_rate.high
    assert result.agreement == result.audit_agreement == result.judges[0].agreement

    # The same grades from a judge that saw only the labelled answers.
    labelled = {row["instruction"] for row in project.exported("votes", criterion=CRITERION)}
    project.load([{**row, "judge": "k"} for row in grades if row["instruction"] in labelled])
    partial = project.agreement(judge="k")
    # A flag was 1.8 times as likely to be drawn.
    assert partial.true_negative_rate.value == pytest.approx(100 * caught / (caught + 1.8 * missed))
    assert partial.agreement.value == pytest.approx(result.agreement.value)
    assert partial.judges[0].agreement.value == pytest.approx(partial.judges[1].agreement.value)


@pytest.mark.parametrize("options", [{"queue": "doubtful"}, {"blind": False}])
def test_picked_labels_and_those_in_view_measure_nothing(project, options):
    fill(project, answers(60))
    label(project, 20, **options)
    result = project.agreement()
    assert (result.n, result.true_positive_rate, result.judges[0].n) == (0, None, 0)
    assert result.notes[0].startswith("Not counted: 20 labels")


@both_scales
def test_doubts_and_disagreements_lead_to_the_wrong_grades(project, scale):
    rows = answers(60, scale=scale)
    fill(project, rows, scale=scale, errors=0.2)
    project.load(graded(rows, "right", errors=0, scale=scale))
    review = project.review(queue="doubtful", judge="j", blind=False)
    assert "another judge disagrees" in review.queue.picks[0].reason
    assert any("the judge flagged it" in pick.reason for pick in review.queue.picks)
    review.close()

    right, own = (graded(rows, "j", errors=errors, scale=scale) for errors in (0, 0.2))
    wrong = sum(a != b for a, b in zip(right, own, strict=True))
    assert label(project, 60, queue="disagreements", judge="j").voted == wrong > 0


@both_scales
def test_a_better_judge_is_shown_by_labels_where_the_two_differ(project, scale):
    rows = answers(200, scale=scale) + answers(200, "n", scale=scale)
    fill(project, rows, scale=scale, errors=0.25)
    project.load(graded(rows, "new", errors=0, scale=scale))
    label(project, 30, judge="j")
    result = project.agreement(judge="new", against="j")
    new, old = (row.agreement.value for row in result.judges)
    assert result.against.difference.value == pytest.approx(new - old)

    label(project, 30, queue="disagreements", judge="new", against="j")
    against = project.agreement(judge="new", against="j").against
    assert (against.decision, against.broken, against.n) == ("better", 0, 60)
    assert against.difference.value == pytest.approx(against.n_differing / 4)
    assert against.summary.endswith("on 60 labels.")


@both_scales
def test_the_audit_has_doubtful_answers_between_its_checks(project, scale):
    fill(project, answers(200, scale=scale), scale=scale)
    label(project, 20, blind=None)
    queues = [row["queue"] for row in project.exported("votes", criterion=CRITERION)]
    assert (queues.count("audit"), queues.count("doubtful")) == (10, 10)
    assert project.agreement().n == 10


def test_undoing_a_check_to_side_with_the_judge_does_not_flatter_it(project):
    fill(project, answers(30, failing=0.5), errors=0.4)
    overrides = 0
    with Project.review(project, criterion=CRITERION, blind=True) as review:
        while review.pair:
            own = "pass" if review.pair.output.endswith("1.0") else "fail"
            if (verdict := review.vote(own)) != own:
                overrides += 1
                review.undo()
                review.vote(verdict)
    result = project.agreement(criterion=CRITERION)

    assert overrides
    assert (result.n, result.agreement.value) == (30, pytest.approx(100 - overrides / 0.3))
