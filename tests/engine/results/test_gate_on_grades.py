"""Pass rates, people's correction of them, and `--fail-under`."""

import csv
import io
import json

import pytest

from rejudge.db.records import Filters
from rejudge.db.scales import Scale
from rejudge.engine import RejudgeError
from rejudge.engine.sampling.grade_sample import read_grade_sample
from tests.singles import CRITERION, answers, fill, graded, label

ALL_PASS = {"grade": "pass"}


def labels(rows, reviewer="ann"):
    table = graded(rows, errors=0)
    return [
        {key: row[key] for key in row if key != "judge"} | {"reviewer": reviewer} for row in table
    ]


def kind_judge(project, rows):
    fill(project, rows, judge=None)
    project.load([row | ALL_PASS for row in graded(rows)])


def decision(project, bar, **options):
    [row] = project.grades(fail_under=bar, **options).rows
    return row.decision, row.decided_by


def test_each_model_is_corrected_by_its_own_labels_and_ranked_by_that(project):
    kind_judge(project, answers(40, "a", failing=0.5) + answers(40, "b", failing=0.25))
    assert [row.calibrated for row in project.grades().rows] == [None, None]
    label(project, 80)
    result = project.grades()

    assert [(row.model, row.grade.value, row.n_audit) for row in result.rows] == [
        ("b", 100, 40),
        ("a", 100, 40),
    ]
    assert [row.calibrated.value for row in result.rows] == pytest.approx([75, 50])
    assert result.summary.startswith(
        "By 80 random labels, the pass rate on faithful runs from 75.0%"
    )


def test_scores_are_on_their_own_scale(project):
    scale = Scale("score", 1, 5)
    fill(project, answers(60, failing=0, scale=scale), scale=scale, errors=0)
    label(project, 60)
    [row] = project.grades().rows

    assert 4 < row.calibrated.low < row.calibrated.value < row.calibrated.high <= 5
    assert row.calibrated.value == pytest.approx(row.grade.value)
    assert decision(project, 3) == ("at least", "people")
    with pytest.raises(RejudgeError, match="from 1 to 5"):
        project.grades(fail_under=90)


@pytest.mark.parametrize("sample", [None, "random"])
def test_labels_need_no_judge_and_calibrate_only_if_random(project, sample):
    project.load(labels(answers(40, failing=0.25)), sample=sample)
    result = project.grades(fail_under=30)
    [row] = result.rows

    assert (result.judge, row.grade, row.reviewed.value, row.n_votes) == (None, None, 75, 40)
    assert bool(row.calibrated) == bool(row.n_audit) == (not result.fails()) == bool(sample)


def test_a_declared_sample_is_not_tested_in_the_order_of_its_file(project):
    passes_first = sorted(labels(answers(200, failing=0.2)), key=lambda row: row["grade"] == "fail")
    project.load(passes_first, sample="random")
    sample = read_grade_sample(project.store, None, Filters(criterion=CRITERION))
    assert 0 in [entry.first for entry in sample.models["m"].entries[:40]]


def test_a_slice_is_corrected_by_its_own_labels(project):
    rows = answers(40, failing=0.5)
    kind_judge(project, [row | {"category": row["output"][-3:]} for row in rows])
    label(project, 40)
    [row] = project.grades().rows
    figures = {name: each.value for name, each in row.calibrated_slices.items()}
    assert figures == pytest.approx({"0.0": 0, "1.0": 100})


@pytest.mark.parametrize(
    ("bar", "code", "words"), [(80, 0, "passes"), (88, 3, "as low as"), (97, 3, "under")]
)
def test_the_judge_decides_by_its_whole_interval(project, run, bar, code, words):
    fill(project, answers(200, failing=0.1), errors=0)
    assert words in run("grades", "--fail-under", bar, code=code).stderr


def test_people_overrule_the_judge_either_way(new_project):
    for failing, errors, side in ((0.5, 0.5, "under"), (0, 1, "at least")):
        project = new_project()
        rows = answers(100, failing=failing)
        kind_judge(project, rows) if failing else fill(project, rows, errors=errors)
        label(project, 60, fail_under=80, until_decided=True)
        assert decision(project, 80) == (side, "people")


def test_a_few_random_labels_can_contradict_the_judge(project):
    kind_judge(project, answers(400, failing=1))
    assert decision(project, 60) == ("at least", "judge")
    label(project, 2)
    assert decision(project, 60) == ("open", None)


def test_labels_that_were_set_aside_still_contradict_it(project):
    rows = answers(400, failing=0.6)
    kind_judge(project, rows[:300])
    label(project, 20)
    kind_judge(project, rows[300:])
    [row] = project.grades(fail_under=85).rows
    assert (row.n_audit, row.decision) == (0, "open")


def test_overrides_can_stop_a_pass_and_cannot_make_one(new_project):
    rows = answers(100, failing=0.2)
    kind, harsh = new_project(), new_project()
    kind_judge(kind, rows)
    fill(harsh, rows, errors=0.5)
    for project, bar in ((kind, 90), (harsh, 70)):
        project.load(labels(rows))
        assert decision(project, bar) == ("open", None)


@pytest.mark.parametrize("lacking", ["failed", "not judged"])
def test_grades_that_are_lacking_cannot_help(project, lacking):
    rows = answers(200, failing=0.08)
    fill(project, rows, judge=None)
    table = graded(rows, errors=0)
    failed = [row | {"grade": None} for row in table if row["grade"] == "fail"]
    project.load([row for row in table if row["grade"] == "pass"] + failed * (lacking == "failed"))
    result = project.grades(fail_under=95)

    assert result.rows[0].grade.value == 100
    assert result.fails()
    assert "16 answers with no grade taken as a fail" in result.gate[0]


@pytest.mark.parametrize("new_prompts", [0, 5])
def test_prompts_that_a_run_dropped_count_as_fails(project, new_prompts):
    fill(project, answers(100, failing=0.3), errors=0)
    rows = answers(100 + new_prompts, failing=0, seed=1)[30:]
    fill(project, rows, errors=0)
    assert project.grades().rows[0].n_missing == 30
    assert decision(project, 90) == ("under", "judge")

    label(project, 100)
    assert project.grades(fail_under=90).fails()
    assert decision(project, 50) == ("at least", "people")


def test_a_run_that_nobody_judged_fails_beside_one_that_passes(project, run):
    fill(project, answers(100, "a", failing=0) + answers(100, "b", failing=0), errors=0)
    assert "all 2 models" in run("grades", "--fail-under", 90).stderr
    project.load(answers(100, "b", seed=1))

    assert "no grade on the latest answers: b." in run("grades").stderr
    assert "b has no grades" in run("grades", "--fail-under", 90, code=3).stderr
    run("grades", "--fail-under", 90, "--model", "a")


def test_every_format_has_the_corrected_rate(project, run, tmp_path):
    kind_judge(project, answers(20, "<b>", failing=0.25))
    label(project, 20)

    def printed(format):
        return run("grades", "--fail-under", 20, "--format", format).stdout

    assert json.loads(printed("json"))["rows"][0]["calibrated"]["value"] == pytest.approx(75)
    first = next(csv.DictReader(io.StringIO(printed("csv"))))
    assert (float(first["calibrated"]), first["decision"]) == (pytest.approx(75), "at least")
    for format in ("table", "markdown", "latex", "html"):
        assert "75.0" in printed(format)
    page = printed("html")
    assert "<figure" in page
    assert '"row">&lt;b&gt;' in page
    assert "20 answers drawn at random" in printed("methods")
    assert "waudbysmith" in printed("bibtex")
    assert "Is every claim supported?" in printed("methods-latex")


def test_drawn_labels_contradict_a_judge_though_its_verdicts_were_in_view(project):
    kind_judge(project, answers(200, failing=0.5))
    label(project, 30, blind=False)

    assert "contradict" in project.grades(fail_under=75).gate[0]


def test_excluding_the_failed_checks_does_not_let_the_judge_pass_a_model(project):
    kind_judge(project, answers(200, failing=0.5))
    label(project, 20)
    for row in project.exported("votes"):
        if row["output"].endswith("0.0"):
            project.exclude(row["pair_id"], "It failed.")

    assert project.grades(fail_under=75).fails()
