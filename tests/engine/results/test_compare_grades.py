import pytest

from rejudge.db.scales import PASS_FAIL, Scale
from rejudge.engine import RejudgeError
from tests.singles import CRITERION, answers, fill, graded, label


def two_models(new, old, count=200, scale=PASS_FAIL):
    return answers(count, "new", failing=new, scale=scale) + answers(
        count, "old", failing=old, scale=scale
    )


def test_the_judges_lead_is_the_difference_in_the_share_that_pass(project, run):
    fill(project, two_models(0.4, 0.1), errors=0)
    result = project.compare("new", "old", criterion=CRITERION)

    assert (result.decision, result.decided_by) == ("b", "judge")
    assert result.judge_lead.raw.value == pytest.approx(-30)
    assert "old leads new by 30.0 points" in result.summary
    assert {lost.lead for lost in result.lost} == {-100}
    run("compare", "new", "old", "--fail-if", "worse", code=3)


@pytest.mark.parametrize("scale", [PASS_FAIL, Scale("score", 1, 5)])
def test_people_label_both_answers_to_a_prompt_until_they_have_decided(project, scale):
    fill(project, two_models(0.05, 0.5, scale=scale), scale=scale, errors=0.95)
    review = label(project, 400, compare=("new", "old"), until_decided=True)
    result = project.compare("new", "old", criterion=CRITERION)

    assert (result.decision, result.decided_by) == ("a", "people")
    assert review.voted == 2 * result.head_to_head.n < 120
    assert result.head_to_head.lead.low > 0
    assert review.queue.decision_progress().text.rstrip(".") in result.summary


def test_identical_answers_are_never_served(project):
    rows = answers(40, "old")
    changed = answers(5, "new", failing=0)
    fill(project, rows + changed + [{**row, "generator": "new"} for row in rows[5:]], judge=None)

    assert label(project, 100, compare=("new", "old")).voted == 10
    assert project.compare("new", "old", criterion=CRITERION).head_to_head.n_identical == 35


def test_a_declared_sample_of_both_models_decides(project):
    rows = two_models(0.05, 0.5)
    fill(project, rows, judge=None)
    labels = [
        {**row, "reviewer": row.pop("judge")}
        for row in graded(rows[:90] + rows[200:280], "r", errors=0)
    ]
    project.load(
        [{key: row[key] for key in row if key != "judge"} for row in labels], sample="random"
    )
    result = project.compare("new", "old", criterion=CRITERION)

    assert (result.decision, result.decided_by, result.head_to_head.n) == ("a", "people", 80)


def test_an_earlier_run_keeps_its_grades(project):
    fill(project, answers(100, failing=0), errors=0)
    fill(project, answers(100, failing=0.3, seed=1), errors=0)

    assert project.compare("m", "m@1", criterion=CRITERION).judge_lead.raw.value == pytest.approx(
        -30
    )
    label(project, 200, compare=("m", "m@1"), until_decided=True)
    assert project.compare("m", "m@1", criterion=CRITERION).settled


def test_missing_answers_fail_and_missing_grades_stop_the_gate(project):
    rows = two_models(0, 0, count=50)
    fill(project, rows[30:], errors=0)
    assert project.compare("new", "old").judge_lead.raw.value == pytest.approx(-60)

    project.load(rows[:30])
    with pytest.raises(RejudgeError, match="on 30 of 50 prompts"):
        project.compare("new", "old").fails("worse")


def test_an_audit_that_shows_the_judge_fooled_stops_the_gate(project):
    rows = two_models(0.6, 0)
    fill(project, rows, judge=None)
    project.load([{**row, "grade": "pass"} for row in graded(rows)])
    assert not project.compare("new", "old").fails("worse")

    label(project, 40, model="new")
    with pytest.raises(RejudgeError, match="only one of the two has been audited"):
        project.compare("new", "old").fails("worse")
    label(project, 40, model="old")
    assert project.compare("new", "old").fails("worse")
    assert "by each model's own audit, old leads new" in project.compare("new", "old").summary
    assert project.compare("new", "old").notes == []


def test_every_lead_in_scores_is_on_their_scale_and_so_is_the_margin(project):
    scale = Scale("score", 1, 5)
    rows = [
        {"instruction": f"Q{n}", "output": f"{model} {value}", "generator": model}
        | {"category": "ab"[n % 2]}
        for model, value in (("new", 0.5), ("old", 0.75))
        for n in range(60)
    ]
    fill(project, rows, scale=scale, errors=0)
    label(project, 40, compare=("new", "old"))
    result = project.compare("new", "old", criterion=CRITERION)

    leads = [result.judge_lead.raw, result.head_to_head.lead, result.by_category[0].lead]
    leads += [result.slices[0].judge_lead, result.slices[0].people_lead]
    assert [lead.value for lead in leads] == pytest.approx([-1] * 5)
    assert (result.lost[0].lead, result.margin) == (-1, 0.2)
    assert "old leads new by 1.00 (" in result.summary
    with pytest.raises(RejudgeError, match="under 2,"):
        project.compare("new", "old", criterion=CRITERION, margin=5)


def test_prompts_without_a_grade_are_counted_in_a_note(project):
    rows = two_models(0.1, 0.1, count=40)
    fill(project, rows, judge=None)
    project.load(graded(rows[3:]))

    assert "3 prompts" in project.compare("new", "old", criterion=CRITERION).notes[0]


def test_labels_from_a_head_to_head_contradict_a_judge_at_a_threshold(project):
    rows = two_models(0.6, 0.1, count=300)
    fill(project, rows, judge=None)
    project.load([{**row, "grade": "pass"} for row in graded(rows)])
    assert not project.grades(model="new", fail_under=80).fails()
    label(project, 40, compare=("new", "old"))

    assert "contradict" in project.grades(model="new", fail_under=80).gate[0]


def test_labels_that_are_no_sample_speak_only_for_their_own_answers(project):
    rows = answers(50)
    fill(project, rows, judge=None)
    project.load(
        [{**row, "criterion": CRITERION, "grade": "pass", "reviewer": "r"} for row in rows[:20]]
    )

    assert project.grades().summary.startswith("On the 20 labelled answers alone")
