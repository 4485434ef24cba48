"""What is decided once every file has been read, which is only once."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from rejudge.engine import RejudgeError
from rejudge.engine.importing import pipeline, spool
from tests.samples import verdict, write

CASES = Path(__file__).parents[2] / "cases"


def test_equal_words_are_kept_apart_in_a_pipe(project):
    rows = [verdict(0, question_id=name) for name in ("first", "second")]
    reading, writing = os.pipe()
    with open(writing, "w") as pipe:
        json.dump(rows, pipe)
    project.import_files(f"/dev/fd/{reading}")
    os.close(reading)
    assert [row["case_id"] for row in project.exported("verdicts")] == ["first", "second"]


@pytest.mark.parametrize("min_bytes", [10**9, pytest.param(0, marks=pytest.mark.slow)])
def test_a_later_file_tells_apart_the_questions_of_an_earlier(project, monkeypatch, min_bytes):
    monkeypatch.setattr(pipeline, "MIN_BYTES_FOR_WORKER", min_bytes)
    write(Path("in/a.jsonl"), [verdict(0, judge="unplaced")])
    write(Path("in/b.jsonl"), [verdict(number, question_id=number) for number in range(600)])
    write(Path("in/c.jsonl"), [{"prompt": "Question 0?", "question_id": n} for n in (0, "twin")])
    notes = " ".join(project.import_files("in").notes)
    cases = [row.get("case_id") for row in project.exported("verdicts", judge="owl")]
    assert cases == ["0", *[None] * 599]
    assert "For 1 prompt, the rows have no question_id" in notes


def test_runs_keep_the_verdicts_that_they_agree_on_and_their_repeats(project):
    runs = {"a": "model_a", "b": "model_a", "c": "model_b", "d": "model_b"}
    for name, winner in runs.items():
        write(Path(f"runs/{name}.jsonl"), [verdict(0), verdict(0), verdict(1, winner)])
    judges = project.import_files("runs").readings[0].judges
    assert judges == {f"owl-{name}": 3 for name in runs}
    assert len(project.exported("verdicts")) == 12
    assert project.import_files("runs/c.jsonl", judge="owl-c").number is None


def test_runs_of_one_name_in_two_folders_are_two_judges(project):
    for path, winner in {"a/r1": "model_a", "a/r2": "model_b", "b/r1": "tie"}.items():
        write(Path(f"runs/{path}.jsonl"), [verdict(0, winner)])
    report = project.import_files("runs")
    judges = {row["judge"]: row["winner"] for row in project.exported("verdicts")}
    assert judges == {"owl-r1-a": "model_a", "owl-r2": "model_b", "owl-r1-b": "tie"}
    assert "of its own: owl-r1-a, owl-r1-b, owl-r2." in report.notes[0]


def test_a_copy_of_a_file_of_verdicts_counts_once(project):
    for name in "ab":
        write(Path(f"{name}.jsonl"), [verdict(0), verdict(0), verdict(1)])
    report = project.import_files("*.jsonl")
    assert (report.added["verdicts"], report.known["verdicts"]) == (3, 3)


def test_reviews_may_come_before_the_answers_that_they_name(project):
    shutil.copytree(CASES / "answers-by-id", "vicuna")
    report = project.import_files("vicuna/review", "vicuna/answer", "vicuna/question.jsonl")
    assert report.added["verdicts"] == 3
    assert project.status().pairs_without_texts == 0


def test_two_files_of_unsigned_votes_cannot_share_a_name(project):
    for number, folder in enumerate("ab"):
        write(Path(folder, "votes.jsonl"), [verdict(number, judge=None)])
    with pytest.raises(RejudgeError, match="The default reviewer, votes, would give one name"):
        project.import_files("a", "b", kind="votes")


def test_no_room_for_rows_that_wait_imports_nothing(project, monkeypatch, tmp_path):
    monkeypatch.setattr(spool, "_MAX_BYTES_IN_MEMORY", 1)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(RejudgeError, match="Cannot write a temporary file"):
        project.load([verdict(question_id=1)])
    assert project.imports() == []
