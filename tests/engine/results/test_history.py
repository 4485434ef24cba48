"""A model over time."""

import json

import pytest

from rejudge.db.scales import Scale
from rejudge.engine import RejudgeError, render
from tests import singles
from tests.samples import verdict
from tests.singles import CRITERION, answers, graded


def nights(project, rates, count=60, *, name="m", given=True, judge="j"):
    """Import a run for each failure rate. `name` may have a place for the night's number."""
    for night, failing in enumerate(rates, 1):
        rows = answers(count, name.format(night), failing=failing, seed=night)
        if given:
            project.load(rows)
        project.load(graded(rows, judge, errors=0))


def test_labels_on_the_last_run_alone_cannot_pass_it(project):
    nights(project, [0.1, 0.1])
    rows = answers(60, failing=0.7, seed=3)
    project.load(rows)
    singles.label(project, 30)
    assert project.history("m", criterion=CRITERION).trend is None

    project.load([{**row, "grade": "pass"} for row in graded(rows)])
    with pytest.raises(RejudgeError, match="People put m@3 at"):
        project.history("m", criterion=CRITERION).fails()


def test_a_run_that_drops_a_few_cases_cannot_hide_a_fall(project):
    nights(project, [0], count=100)
    rows = answers(90, failing=0, seed=2)
    project.load(rows)
    project.load(graded(rows, errors=0))

    assert project.history("m", criterion=CRITERION).trend is None


def duel(night, losing, a="new", b="old", of_b="old", count=40):
    """Return verdicts in which `a` loses that share of the prompts, and ties the others."""
    return [
        verdict(
            n,
            "model_b" if n < losing * count else "tie",
            a,
            b,
            output_a=f"night {night} says {n}",
            output_b=f"{of_b} says {n}",
            baseline=b,
        )
        for n in range(count)
    ]


def side(rows, letter):
    return [
        {"instruction": row["instruction"], "output": row[f"output_{letter}"]}
        | {"generator": row[f"model_{letter}"]}
        for row in rows
    ]


def values(history):
    return [row.estimate and round(row.estimate.value, 1) for row in history.rows]


@pytest.mark.parametrize(
    ("name", "asked", "given"), [("m", "m", True), ("m", "m", False), ("n{}", "n*", False)]
)
def test_a_slow_slide_is_caught_however_the_nights_came(project, name, asked, given):
    rates = [0.02 + 0.04 * night for night in range(10)]
    nights(project, rates, 50, name=name, given=given)
    history = project.history(asked)
    assert values(history) == [round(100 - 100 * rate) for rate in rates]
    assert history.trend == "worse"
    assert history.summary.startswith("Worse: by the judge, on the same 50 cases")
    assert history.fails()
    assert not history.notes
    if name == "m":
        assert [row.run for row in history.rows] == list(range(1, 11))


def test_nights_that_came_in_one_import_are_told_apart(project):
    rows = [answers(40, failing=failing, seed=n) for n, failing in enumerate((0, 0.25, 0.5))]
    project.load(graded([row for night in rows for row in night], errors=0), repeats="runs")
    assert values(project.history("m")) == [100, 75, 50]


def test_a_quoted_night_counts_the_answers_that_have_not_changed(project):
    first, second = answers(20, failing=0), answers(20, failing=1, seed=1)
    for rows in (first, second[:5] + first[5:], first[:10] + second[10:]):
        project.load(graded(rows, errors=0))
    history = project.history("m")
    assert values(history) == [100, 75, 50]
    assert [case.since for case in history.newly_failing] == ["m@3"] * 10


def test_checkpoints_come_in_the_order_given(project):
    nights(project, [0.5, 0.25, 0], name="step{}")
    assert project.history("step1", "step2", "step3").trend == "better"
    assert project.history("step3", "step2", "step1").trend == "worse"
    with pytest.raises(RejudgeError, match="no model 'stop'"):
        project.history("stop")
    with pytest.raises(RejudgeError, match="no run step1@2"):
        project.history("step1@2")


def test_labels_correct_their_own_run_and_make_no_trend(project):
    project.settings(criteria={CRITERION: "Is it?"}, scale="pass-fail")
    for night in range(3):
        rows = answers(80, failing=0.5, seed=night)
        project.load(rows)
        project.load([{**row, "grade": "pass"} for row in graded(rows)])
        if night == 1:
            singles.label(project, 50)
    history = project.history("m")
    assert [row.basis for row in history.rows] == ["judge", "calibrated", "judge"]
    assert history.rows[1].estimate.high < 70
    assert [row.judged.value for row in history.rows] == [100] * 3
    assert history.trend == "open"


def test_people_find_a_fall_that_the_judge_misses(project):
    project.settings(criteria={CRITERION: "Is it?"}, scale="pass-fail")
    for night, failing in enumerate((0, 0.6)):
        rows = answers(50, failing=failing, seed=night)
        project.load(rows)
        project.load([{**row, "grade": "pass"} for row in graded(rows)])
        singles.label(project, 40)
    assert project.history("m").summary.startswith("Worse: by people's labels")


def test_a_run_by_another_judge_has_no_estimate(project):
    nights(project, [0, 0], judge="lenient")
    rows = answers(60, failing=0.5, seed=9)
    project.load(rows)
    project.load(graded(rows, "strict", errors=0))
    assert values(project.history("m")) == [None, None, 50]
    history = project.history("m", judge="lenient")
    assert values(history) == [100, 100, None]
    with pytest.raises(RejudgeError, match=r"Cannot tell.* Over a tenth of m@3"):
        history.fails()


def test_a_new_model_behind_the_judge_makes_no_trend(project):
    for night, (losing, served) in enumerate([(0, "v1"), (0.8, "v2"), (0.8, "v2")]):
        project.load([{**row, "served_model": served} for row in duel(night, losing)])
    history = project.history("new")
    assert history.trend == "open"
    assert "not yet v2: new@1" in history.notes[0]


def test_grades_that_go_missing_make_no_trend(project):
    first = answers(300, failing=0.1)
    second = answers(300, failing=0.1, seed=1)
    for rows in (first, second):
        project.load(rows)
        table = graded(rows, errors=0)
        project.load([row for row in table if rows is first or row["grade"] == "pass"])
    history = project.history("m")
    assert history.trend is None
    assert "Missing verdicts could explain" in history.summary


def test_harder_prompts_make_no_trend(project):
    project.load(graded(answers(40, failing=0), errors=0))
    rows = answers(40, failing=0, seed=1) + answers(80, failing=1)[40:]
    project.load(graded(rows, errors=0))
    history = project.history("m")
    assert values(history) == [100, 50]
    assert (history.trend, history.rows[1].change.value) == ("open", 0)
    assert not history.newly_failing


def test_the_gate_cannot_tell_from_a_run_that_was_cut_off(project):
    nights(project, [0])
    nights(project, [0, 0], count=20)
    with pytest.raises(RejudgeError, match="has 20 prompts, and the run before it 60"):
        project.history("m@1", "m").fails()


def test_the_baseline_is_one_run(project):
    for night, (losing, of_b) in enumerate([(0, "old"), (0.1, "old"), (0.9, "better")]):
        rows = duel(night, losing, of_b=of_b)
        project.load(side(rows, "a") + side(rows, "b"))
        project.load(rows)
    history = project.history("new")
    assert (history.baseline, values(history)) == ("old@1", [50, 45, None])
    assert history.trend != "worse"
    latest = project.history("new", baseline="old")
    assert (latest.baseline, values(latest)) == ("old@2", [None, None, 5])
    assert "baseline='old@1'" in latest.notes[1]


def test_a_model_against_its_own_first_run(project):
    for night in (1, 2, 3):
        project.load(side(duel(night, 0), "a"))
        if night > 1:
            project.load(duel(night, night / 4, b="new@1", of_b="night 1"))
    history = project.history("new", baseline="new@1")
    assert (values(history), history.trend) == ([50, 25, 12.5], "worse")
    assert project.history("new") == history
    assert [case.since for case in history.newly_failing] == ["new@3"] * 10 + ["new@2"] * 20


def test_nights_that_each_met_the_one_before_lead_to_one_baseline(project):
    for night in range(2, 8):
        project.load(duel(night, 0.05, f"n{night}", f"n{night - 1}", f"night {night - 1}"))
    assert any("rejudge history" in note for note in project.leaderboard().report(brief=True).notes)
    history = project.history("n*")
    assert values(history) == [50, 47.5, *[None] * 5]
    assert "`rejudge judge --baseline n1 --model" in history.notes[0]
    with pytest.raises(RejudgeError, match="Cannot tell"):
        history.fails()


def test_scores_are_on_their_scale(project):
    scale = Scale("score", 1, 5)
    project.settings(criteria={CRITERION: "How good?"}, scale=scale.name)
    for night, failing in enumerate((0, 1)):
        rows = answers(20, failing=failing, seed=night, scale=scale)
        project.load(graded(rows, errors=0, scale=scale))
    first, last = project.history("m").rows
    assert last.estimate.value == 1
    assert last.change.value == pytest.approx(1 - first.estimate.value)


def test_a_graded_model_needs_no_criterion_beside_pairs_of_others(project):
    project.load([verdict()])
    nights(project, [0, 0.5])
    assert values(project.history("m")) == [100, 50]


def test_the_command_writes_every_format_and_gates(project, run, tmp_path):
    nights(project, [0, 0.1, 0.5], name="<b>{}")
    for extension in ("png", "svg", "pdf", "html", "md", "csv", "tex"):
        run("history", "<b>*", "-o", f"x.{extension}")
    page = (tmp_path / "x.html").read_text()
    assert "&lt;b&gt;3" in page
    assert "<b>3" not in page
    rows = json.loads(render(project.history("<b>*"), "json"))["rows"]
    assert {"model", "run", "date", "estimate", "basis"} <= rows[0].keys()
    assert "Question" in run("history", "<b>*").output
    gated = run("history", "<b>*", "--fail-if", "worse", code=3)
    assert "◆" in gated.output
    assert "Question" not in gated.output
    run("history", "<b>3", "<b>1", "--fail-if", "worse")


def test_a_page_has_the_question_and_the_start_of_a_prompt_without_spaces(project):
    for failing in (0, 1):
        rows = answers(30, "m", failing=failing)
        rows = [row | {"instruction": f"{n}{'包裹在哪里' * 30}"} for n, row in enumerate(rows)]
        project.load(rows)
        project.load(graded(rows, "j", errors=0))
    project.settings(criteria={CRITERION: "Is it so?"})
    page = render(project.history("m"), "html")
    assert "Over time: Is it so?" in page
    assert "包裹在哪里" in page


def test_one_command_judges_every_run_that_the_history_lacks(project):
    for night in range(3):
        singles.fill(project, singles.answers(20, seed=night), judge="j" if not night else None)
    assert "--model 'm@*'" in project.history("m").notes[0]

    def judge(answer):
        return answer.output.endswith("1.0")

    project.judge(judge, model="m@*")
    assert [row.n for row in project.history("m", judge="judge@python").rows] == [20] * 3
