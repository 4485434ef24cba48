import pytest

from rejudge.db.records import Filters
from rejudge.engine.sampling.grade_sample import read_grade_sample
from rejudge.engine.stats.grades import corrected_rate
from tests.singles import CRITERION, answers, fill, graded, label, truth


def sample_of(project, model="m", judge="j", **filters):
    sample = read_grade_sample(project.store, judge, Filters(criterion=CRITERION, **filters))
    return sample.models[model]


def test_flagged_answers_are_asked_about_more_often_and_weighed_back(project):
    fill(project, answers(1500, failing=0.1), errors=0)
    label(project, 10**6, fail_under=90)
    grades = sample_of(project)
    labels = [entry.first for entry in grades.entries]

    assert labels.count(1) == pytest.approx(0.2 * 1350, rel=0.2)
    assert labels.count(0) == pytest.approx(0.36 * 150, rel=0.25)
    assert corrected_rate(grades.labelled()).value == pytest.approx(90)


def test_labels_go_on_counting_when_a_judge_comes_or_changes(project):
    rows = answers(600)
    fill(project, rows, judge=None)
    label(project, 20)
    project.load(graded(rows, "j"))
    label(project, 20)
    project.load(graded(rows, "k", errors=0.4))
    label(project, 20, judge="k")

    assert [sample_of(project, judge=judge).n_labelled for judge in ("j", "k", None)] == [60] * 3


def test_a_later_judge_cannot_change_what_people_decided(project):
    rows = answers(1000, failing=0.5)
    fill(project, rows)
    label(project, 200, fail_under=90, until_decided=True)
    before = sample_of(project).decide(0.9)
    project.load(graded(rows, "j", errors=0.5, seed=1))

    assert before.side == "under"
    assert sample_of(project).decide(0.9) == before


def test_last_weeks_labels_do_not_count_for_a_new_run(project):
    fill(project, answers(100, failing=0))
    label(project, 60)
    assert sample_of(project).decide(0.8).side == "at least"

    project.load(answers(100, failing=0.5, seed=1))
    assert sample_of(project).n_labelled == 0
    assert sample_of(project).decide(0.8).side == "open"


def test_an_unchanged_answer_is_not_asked_about_again(project):
    rows = answers(40)
    fill(project, rows)
    label(project, 40)
    project.load(rows[:30] + answers(40, seed=1)[30:])

    assert label(project, 40).voted == 50
    assert sample_of(project).n_labelled == 40


def test_a_new_run_takes_over_a_label_only_on_the_same_answer_and_in_its_turn(project):
    rows = answers(20, failing=0)
    fill(project, rows, judge=None)
    label(project, 20)
    project.load(rows[:10] + answers(20, failing=1, seed=1)[10:])
    assert sample_of(project).n_labelled == 0

    handout = project.next_pairs(criterion=CRITERION, limit=20)
    assert len(handout) == 10


def test_each_model_has_only_its_own_labels(project):
    fill(project, answers(50, "a", failing=0) + answers(50, "b", failing=1))
    label(project, 40)
    of_a, of_b = (sample_of(project, model) for model in "ab")

    assert (of_a.n_labelled, of_b.n_labelled) == (20, 20)
    assert corrected_rate(of_a.labelled()).value == pytest.approx(100)
    assert corrected_rate(of_b.labelled()).value == pytest.approx(0)


@pytest.mark.parametrize("escape", ["skip", "exclude", "change"])
def test_getting_round_the_fails_does_not_pass_a_model(project, escape):
    fill(project, answers(200, failing=0.3))
    review = project.review(criterion=CRITERION, fail_under=90)
    review.stops_to_reconsider = False
    for _ in range(120):
        if truth(review.item.shown):
            review.vote(1.0)
        elif escape == "skip":
            review.skip()
        elif escape == "exclude":
            review.exclude("It is unfair.")
        else:
            review.vote(0.0)
            review.back()
            review.vote(1.0)
    assert sample_of(project).decide(0.9).side != "at least"


def test_skipped_answers_come_back_when_they_hold_up_the_decision(project):
    fill(project, answers(200, failing=0))
    review = project.review(criterion=CRITERION, fail_under=90)
    review.stops_to_reconsider = False
    for _ in range(8):
        review.skip()
    for _ in range(60):
        review.vote(1.0)

    assert sample_of(project).n_skipped == 0
    assert review.queue.decision_progress().is_decided


def test_repeats_of_three_cases_decide_nothing(project):
    rows = [
        {
            "instruction": f"Question {number % 3}?",
            "output": f"{number} is worth 1",
            "generator": "m",
        }
        for number in range(90)
    ]
    project.settings(criteria={CRITERION: "Is it?"}, scale="pass-fail")
    project.load(rows, repeats="samples")
    label(project, 90)

    assert sample_of(project, judge=None).n_labelled == 90
    assert sample_of(project, judge=None).decide(0.8).side == "open"


def test_a_run_that_was_cut_off_lacks_the_other_prompts_until_a_new_one_comes(project):
    fill(project, answers(40))
    for count, seed in [(30, 1), (30, 2)]:
        project.load(answers(count, seed=seed))
        assert sample_of(project).missing == 10
    project.load(answers(50, seed=3)[25:])
    assert sample_of(project).missing == 0


def test_only_the_latest_answers_in_tables_of_grades_are_sampled(project):
    project.load(graded(answers(30, failing=0)))
    project.load(graded(answers(30, failing=1, seed=1), errors=0))
    assert sample_of(project).grades.tolist() == [0] * 30


def test_exported_labels_carry_their_lottery(project, new_project):
    rows = answers(800)
    fill(project, rows)
    label(project, 50)
    other = new_project()
    fill(other, rows)
    other.load(project.exported("votes"))

    assert sample_of(other).decide(0.7) == sample_of(project).decide(0.7)
    assert corrected_rate(sample_of(other).labelled()) == corrected_rate(
        sample_of(project).labelled()
    )


def test_the_audit_keeps_to_graded_models_unless_a_gate_needs_the_others(project):
    fill(project, answers(30, "graded"))
    project.load(answers(30, "other"))
    label(project, 10)
    assert sample_of(project, "other").n_labelled == 0
    label(project, 10, fail_under=50)
    assert sample_of(project, "other").n_labelled > 0
