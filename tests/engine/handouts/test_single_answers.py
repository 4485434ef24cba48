"""Handouts of single answers come back as blind labels that close their draws."""

import csv

import pytest
from openpyxl import load_workbook

from rejudge.engine import RejudgeError
from tests.engine.handouts.handout_samples import grade_answers
from tests.samples import outputs, query

LABELS = "SELECT criterion, grade, reviewer, queue, blind FROM all_labels"


def fill_in_workbook(path, grades):
    workbook = load_workbook(path)
    sheet = workbook["Votes"]
    column = [cell.value for cell in sheet[1]].index("grade") + 1
    lists = sheet.data_validations.dataValidation
    for number, grade in enumerate(grades, 2):
        [choices] = [each for each in lists if sheet.cell(number, column).coordinate in each]
        assert grade in choices.formula1.strip('"').split(",")
        sheet.cell(number, column, grade)
    workbook.save(path)


def fill_in_table(path, grades):
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert {row["grade"] for row in rows} == {""}
    for row, grade in zip(rows, grades, strict=False):
        row["grade"] = grade
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize(
    ("name", "fill_in"), [("a.xlsx", fill_in_workbook), ("a.csv", fill_in_table)]
)
def test_several_criteria_come_back(project, new_project, tmp_path, name, fill_in):
    grade_answers(project)
    path = tmp_path / name
    asked = {"criterion": ["faithful", "tone"], "reviewer": "second", "limit": 3}
    handed_out = [row["pair_id"] for row in project.next_pairs(**asked)]
    assert project.hand_out(path, **asked) == 3
    fill_in(path, ["pass", "4", "fail", "1"])
    report = project.import_files(path)

    assert (report.notes, report.added["answers"], report.runs) == ([], 0, [])
    grades = [("faithful", 1), ("tone", 4), ("faithful", 0), ("tone", 1)]
    assert query(project.path, LABELS) == [(*each, "second", "audit", 1) for each in grades]
    still_out = [row["pair_id"] for row in project.next_pairs(**asked)]
    assert still_out[0] == handed_out[-1]
    assert set(still_out).isdisjoint(handed_out[:4])
    with pytest.raises(RejudgeError, match="only into the store that handed it out"):
        new_project().import_files(path)


def test_rows_give_nothing_away_and_their_draws_travel_in_an_export(project, new_project):
    grade_answers(project)
    rows = project.next_pairs(criterion="faithful", limit=20)
    assert "walrus" not in str(rows)
    assert "owl" not in str(rows)
    filled = [row | {"grade": number % 4 > 0} for number, row in enumerate(rows)]
    project.import_records(filled, sample="random")

    copy = new_project()
    for what in ("votes", "grades"):
        copy.load(project.exported(what))
    [ours], [theirs] = (each.grades(criterion="faithful").rows for each in (project, copy))
    assert theirs == ours
    draws = "SELECT item_id, walk, position, lottery FROM active_draws ORDER BY position"
    assert len(query(project.path, draws)) == 20
    assert query(copy.path, draws) == query(project.path, draws)


def test_the_command_says_what_to_fill_in(project, run):
    grade_answers(project)
    said = run("queue", "--criterion", "tone", "--limit", 2).stderr
    assert "2 answers. Fill in `grade` with 1, 2, 3, 4 or 5" in said


def test_one_models_answers_go_out_with_no_judge_and_no_criterion(project):
    project.load(outputs("ant"))
    rows = project.next_pairs(limit=3)
    project.import_records([row | {"grade": "fail"} for row in rows])
    assert (
        query(project.path, "SELECT criterion, grade, blind FROM all_labels")
        == [("overall-pass", 0, 1)] * 3
    )
