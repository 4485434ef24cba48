"""A user's own columns, on their way into the store and out of it."""

from pathlib import Path

import pytest
from openpyxl import load_workbook

from rejudge.db.queries import columns
from rejudge.db.queries.answers import References
from rejudge.db.records import Prompt
from rejudge.engine import RejudgeError
from rejudge.engine.importing.report import reading_lines
from tests.samples import annotation, verdict


def log(model, number, **cells):
    messages = [
        {"role": "user", "content": f"Question {number}?"},
        {"role": "assistant", "content": f"{model} says {number}"},
    ]
    return {"id": f"t{number}", "model": model, "messages": messages, **cells}


def kept(project):
    return {name: columns.values(project.store, name) for name in columns.names(project.store)[1:]}


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "Why?", "level": 2.0},
        {"prompt": "Why?", "response": "So.", "generator": "ant", "level": " 2 "},
        {"instruction": "Why?", "output": "So.", "model": "ant", "grade": 7, "level": 2},
        log("ant", 0, metadata={"level": 2, "category": "x", "nested": {"a": 1}, "none": None}),
        log("ant", 0, metadata='{"level": 2}'),
        verdict(level=2),
        annotation(level=2, datasplit="eval"),
    ],
)
def test_every_format_keeps_the_columns_that_it_does_not_read(project, row):
    project.load([row])
    assert kept(project) == {"level": ["2"]}


def test_columns_change_no_id_and_a_later_import_corrects_them(project):
    project.load([verdict()])
    [before] = project.exported("verdicts")
    project.load([verdict(level="easy")])
    report = project.load([verdict(level="hard")])
    assert not any(report.added.values())
    assert project.exported("verdicts") == [before | {"level": "hard"}]
    assert project.load([verdict(level="hard")]).number is None
    project.take_back(report.number)
    assert kept(project) == {"level": ["easy"]}


def test_the_report_says_what_was_kept_and_what_was_past_a_limit(project):
    many = {f"c{number}": number for number in range(51)}
    report = project.load([verdict(essay="long " * 50, **many)])
    assert len(kept(project)) == 50
    assert reading_lines(report)[-1].strip() == "Columns not read: 'essay', 'c50'."
    assert "'essay' has over 200 characters" in report.notes[0]


def test_a_run_that_gave_no_reply_says_nothing_about_its_prompt(project):
    crashed = log("bee", 0, status="error")
    del crashed["messages"][-1]
    project.load([log("ant", 0, status="ok"), crashed])
    assert kept(project) == {"status": ["ok"]}


def test_a_reference_column_is_the_reference_answer_and_no_contestant(project):
    rows = [verdict(0, b=model, expected=42) for model in ("bee", "cat")]
    project.load(rows, columns={"expected": "reference"})
    project.load([verdict(1, reference="Seven.")])
    texts = [References(project.store).text(Prompt((f"Question {n}?",))) for n in range(3)]
    assert texts == ["42", "Seven.", None]
    assert project.browser.contestants() == ["ant", "bee", "cat"]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet", "rejudge.db"])
def test_columns_travel_in_exports_and_merges(project, new_project, name):
    own = {"level": "=2", "latency_a": 1.5, "latency_b": 3, "reference": "Four."}
    project.load([verdict(**own, metadata={"cost": 7, "winner": "me"})])
    if name != "rejudge.db":
        project.export("verdicts", name)
    other = new_project()
    other.import_files(name)
    [row] = other.exported("verdicts")
    assert (row["level"], row["reference"], row["cost"]) == ("=2", "Four.", None)
    assert row["metadata_b"] == {"cost": "7", "latency": "3", "winner": "me"}
    assert row["metadata_a"]["latency"] == "1.5"


def test_a_handout_has_no_columns(project):
    project.load([verdict(route_a="secret-a", route_b="secret-b")])
    assert "secret" not in str(project.next_pairs())


def test_a_handout_shows_the_reference_and_brings_back_only_votes(project):
    project.load([verdict(reference="<b>Four</b>.")])
    project.hand_out("ballot.html")
    assert "&lt;b&gt;Four" in Path("ballot.html").read_text()
    project.hand_out("votes.xlsx")
    assert [cell.value for cell in load_workbook("votes.xlsx")["Votes"]["B"]] == [
        "reference",
        "<b>Four</b>.",
    ]
    [row] = project.next_pairs()
    report = project.import_records([row | {"winner": "tie", "reference": "Five."}])
    assert (report.added["answers"], report.readings[0].unread_columns) == (0, [])


def test_values_of_one_column_mean_any_and_columns_mean_all(project, run):
    project.load([verdict(n, level=n % 3, language=["de", "en"][n % 2]) for n in range(12)])
    assert len(project.exported("verdicts", where={"level": [0, 1]})) == 8
    chosen = "--where level=0 --where level=1 --where Language=d*".split()
    assert len(run("export", "verdicts", *chosen).stdout.splitlines()) == 4
    with pytest.raises(RejudgeError, match=r"no column 'size'. The store has category, language"):
        project.leaderboard(where={"size": 1})
    with pytest.raises(RejudgeError, match=r"no level '7'. The store has 0, 1, 2"):
        project.leaderboard(where={"level": 7})


def test_a_column_on_which_answers_differ_chooses_cases_only_by_a_named_model(project):
    project.load([verdict(n, status_a="ok", status_b=["ok", "cut"][n % 2]) for n in range(6)])
    with pytest.raises(RejudgeError, match=r"differs between the answers to 3 prompts.*ant:status"):
        project.compare("ant", "bee", where={"status": "ok"})
    result = project.compare("ant", "bee", where={"bee:status": "ok"})
    assert (result.n, result.filters) == (3, "bee:status=ok")

    project.load([{"prompt": f"Question {n}?", "status": "new"} for n in range(6)])
    assert project.compare("ant", "bee", where={"status": "new"}).n == 6
