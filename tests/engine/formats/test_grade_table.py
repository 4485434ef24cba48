import io
import shlex

import pytest

from rejudge.db.queries import criteria
from rejudge.engine import Project, RejudgeError
from tests.samples import query, vote, write


def row(number=0, grade="pass", **cells):
    texts = {"instruction": f"Question {number}?", "output": f"Answer {number}."}
    return {**texts, "model": "ant", "grade": grade, **cells}


def table(grades, **cells):
    return [row(number, grade, **cells) for number, grade in enumerate(grades)]


def log(number=0, case=None, context="Orders ship in two days."):
    messages = [
        {"role": "system", "content": context},
        {"role": "user", "content": f"Question {number}?"},
        {"role": "assistant", "content": f"Answer {number}."},
    ]
    return {"id": case or f"t{number}", "model": "ant", "messages": messages}


def cells(project, what, *columns):
    return [tuple(each[column] for column in columns) for each in project.exported(what)]


@pytest.mark.parametrize(
    ("grades", "who", "scale", "read"),
    [
        (["PASS", " fail", "Yes", False, True], "judge", "pass-fail", [1, 0, 1, 0, 1]),
        (["no", 1, "0"], "reviewer", "pass-fail", [0, 1, 0]),
        ([1, 0, 1], "reviewer", "pass-fail", [1, 0, 1]),
        ([1, 0, None, -1], "judge", "pass-fail", [1, 0, None, None]),
        ([1, 7, "8,5"], "judge", "0-10", [1, 7, 8.5]),
        ([0.25, 1], "judge", "0-1", [0.25, 1]),
    ],
)
def test_the_grades_tell_a_new_criterions_scale(project, grades, who, scale, read):
    project.load(table(grades, criterion="Faithful", **{who: "x"}))
    assert criteria.scale_of(project.store, "faithful").name == scale
    what = "grades" if who == "judge" else "votes"
    assert cells(project, what, "grade") == [(grade,) for grade in read]


def test_the_stores_scale_holds_and_a_grade_off_it_is_refused(project):
    project.load(table([4], criterion="tone", judge="owl", scale="1-5"))
    project.load(table([1], criterion="tone", reviewer="r1"))
    assert query(project.path, "SELECT value FROM votes") == [(0.0,)]
    for grade in (0, 6, "pass"):
        with pytest.raises(RejudgeError, match=r"line 1: grade is .*tone is a grade from 1 to 5"):
            project.load(table([grade], criterion="tone", reviewer="r1"))
    with pytest.raises(RejudgeError, match="which is a grade from 1 to 5"):
        project.load(table([2], criterion="tone", reviewer="r1", scale="0-3"))


def test_peoples_scores_on_a_new_criterion_need_its_scale(project):
    with pytest.raises(RejudgeError, match="which scale tone is on"):
        project.load(table([2, 4], criterion="tone", reviewer="r1"))


def test_zeros_alone_are_on_the_scale_of_the_files_other_grades(project):
    project.load(table([10], criterion="a", judge="j") + table([0], criterion="b", judge="j"))
    assert criteria.scale_of(project.store, "b").name == "0-10"


def test_labels_keep_their_notes_and_times_and_may_be_a_sample(project):
    rows = table([1, 0], reviewer="r1", note="Why.", voted_at="2026-01-31")
    report = project.load(rows, sample="random")
    assert (report.added["votes"], report.added["grades"]) == (2, 0)
    assert cells(project, "votes", "criterion", "note", "queue")[0] == (
        "overall-pass",
        "Why.",
        "audit",
    )
    assert query(project.path, "SELECT count(*) FROM active_draws") == [(2,)]
    assert project.load(rows, sample="random").number is None


def test_unsigned_passes_ask_who_decided(project):
    with pytest.raises(RejudgeError, match="whether people or a model"):
        project.load(table(["pass"]))


@pytest.mark.parametrize("column", ["judge", "judge_grade"])
def test_a_row_may_have_a_judges_grade_and_a_persons(project, column):
    rows = [
        {"model": "ant", "question_id": "1", "grade": "fail", column: "pass"},
        {"model": "ant", "question_id": "2", "grade": None, column: "fail"},
    ]
    project.load(rows, judge="owl", reviewer="r1")
    assert cells(project, "grades", "judge", "grade") == [("owl", 1), ("owl", 0)]
    assert cells(project, "votes", "reviewer", "grade") == [("r1", 0)]


def test_an_answer_without_a_label_is_kept_and_starts_no_run(project):
    project.load([{**row(number), "grade": None, "reviewer": None} for number in range(3)])
    report = project.load(table(["pass", None], reviewer="r1"))
    assert (report.added["votes"], report.runs) == (1, [])
    assert query(project.path, "SELECT count(*) FROM answers") == [(3,)]


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    "known_by",
    [
        "instruction output",
        "instruction",
        "case_id",
        "question_id output",
        "case_id output",
        "case_id instruction output",
    ],
)
def test_labels_attach_to_the_answers_of_a_log(project, tmp_path, known_by, together):
    logs = write(tmp_path / "logs.jsonl", [log(0), log(1), log(2)])
    rows = [
        {name: each[name] for name in [*known_by.split(), "model", "grade"]} | {"reviewer": "r1"}
        for each in (
            row(n, grade, case_id=f"t{n}", question_id=f"t{n}")
            for n, grade in enumerate(["fail", None])
        )
    ]
    labels = write(tmp_path / "labels.jsonl", rows)
    if not together:
        project.import_files(logs)
    project.import_files(labels, logs, sample="random")
    [label] = project.exported("votes")
    assert label["case_id"] == "t0"
    assert "Orders ship" in str(label)
    assert label["drawn_at"]
    sql = "SELECT count(DISTINCT answer_id) FROM batch_answers"
    assert query(project.path, sql) == [(3,)]
    assert project.import_files(labels, sample="random").number is None


def test_a_label_that_fits_two_logged_answers_needs_the_id(project):
    project.load([log(case="a"), log(case="b", context="Orders never ship.")])
    with pytest.raises(RejudgeError, match="fits several answers of ant"):
        project.load([row(reviewer="r1")])
    project.load([row(reviewer="r1", question_id="b")])
    assert cells(project, "votes", "case_id") == [("b",)]


def test_several_graded_answers_to_one_prompt_may_be_samples(project):
    rows = [row(0, grade, output=text, judge="owl") for grade, text in (("no", "A"), ("yes", "B"))]
    with pytest.raises(RejudgeError, match="samples"):
        project.load(rows)
    project.load(rows, repeats="samples")
    project.load([{**rows[0], "judge": None, "reviewer": "r1"}], repeats="samples")
    assert cells(project, "grades", "standing") == [(True,), (True,)]


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("with_pairs", [False, True])
def test_grades_and_labels_come_back_from_their_exports(new_project, tmp_path, ending, with_pairs):
    first, second, third = new_project(), new_project(), new_project()
    first.load([log(0), log(1)])
    first.load(
        table([1, 1], criterion="tone", reviewer="r1", scale="1-4", note="Curt."), sample=True
    )
    first.load(table([2, None], criterion="tone", judge="owl") + table(["no"], judge="owl"))
    first.load(table([7], reviewer="r2", seen_grade=3, seen_judge="owl", blind=False))
    if with_pairs:
        first.load([vote(5)])
    for what in ("votes", "grades"):
        first.export(what, tmp_path / f"{what}.{ending}")
        second.import_files(tmp_path / f"{what}.{ending}")
        assert second.exported(what) == first.exported(what)
        assert first.import_files(tmp_path / f"{what}.{ending}").number is None
    merge = third.import_files(first.path)
    assert third.exported("votes") == first.exported("votes")
    third.take_back(merge.number)
    assert third.exported("votes") == []


def test_a_tsv_whose_quotation_marks_are_text_imports_by_the_offered_command(run, project):
    path = project.path.with_name("labels.tsv")
    path.write_text(
        'Question\tModel answer\tRight?\nWho?\t"Help" is theirs\tYes\nWhat?\t"Help"\tNo\n'
    )
    offer = run("import", path, code=1).stderr.splitlines()[-1]
    run(*shlex.split(offer)[1:])
    assert cells(project, "votes", "output", "grade") == [('"Help" is theirs', 1), ('"Help"', 0)]


def test_labels_follow_the_criterion_the_date_and_a_take_back(project):
    project.load(
        [*table([1], criterion="a", reviewer="r1"), *table([0], criterion="b", reviewer="r1")]
    )
    before = project.export("votes", io.StringIO()).as_of
    later = project.load(table([0], criterion="a", reviewer="r1"))
    labels = "SELECT grade, is_current FROM all_labels WHERE criterion = 'a'"
    assert query(project.path, labels) == [(1, 0), (0, 1)]
    assert query(project.path, "SELECT * FROM all_votes") == []
    assert project.exported("preferences") == []
    with Project(project.path, as_of=before) as past:
        assert past.export("votes", io.StringIO(), criterion="a").rows == 1
    project.take_back(later.number)
    assert query(project.path, labels) == [(1, 1)]


@pytest.mark.parametrize("who", ["reviewer", "judge"])
@pytest.mark.parametrize(
    "known_by",
    ["instruction output", "instruction", "case_id", "question_id", "case_id output"],
)
def test_labels_that_came_before_their_log_never_stay_apart(project, tmp_path, known_by, who):
    logs = write(tmp_path / "logs.jsonl", [log(0), log(1)])
    whole = row(0, "fail", case_id="t0", question_id="t0")
    label = {name: whole[name] for name in [*known_by.split(), "model", "grade"]}
    labels = write(tmp_path / "labels.jsonl", [label | {who: "x"}])
    project.import_files(labels)
    if known_by in ("case_id", "question_id"):
        project.import_files(logs)
    else:
        with pytest.raises(RejudgeError, match="take-back 1"):
            project.import_files(logs)
        project.take_back(1)
        project.import_files(labels, logs)
    [exported] = project.exported("votes" if who == "reviewer" else "grades")
    assert "Orders ship" in str(exported)
