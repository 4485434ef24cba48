"""What an import refuses as a whole, and what it reports."""

import pytest

from rejudge.engine import RejudgeError
from rejudge.engine.importing import remark_lines, summary_lines
from tests.samples import verdict, write


def test_the_report_adds_up_every_file(project, tmp_path):
    project.load([verdict(0)])
    write(tmp_path / "in" / "a.jsonl", [verdict(0), verdict(1, "failed")])
    write(tmp_path / "in" / "b.jsonl", [verdict(2, "failed"), verdict(3, a="Ant")])
    report = project.import_files("in")
    assert summary_lines(report) == [
        "Read 2 files as import 2.",
        "Added: 3 verdicts.",
        "Already known: 1 verdict.",
        "Failed: 2 verdicts on 2 pairs, kept but not scored.",
    ]
    assert "count as different models" in remark_lines(report)[0]


def test_one_name_for_two_files_judges_is_refused(project, tmp_path):
    write(tmp_path / "in" / "a.jsonl", [verdict(0, judge="owl")])
    write(tmp_path / "in" / "b.jsonl", [verdict(1, judge="hawk")])
    with pytest.raises(RejudgeError, match="one name to both hawk and owl"):
        project.import_files("in", judge="bird")


def test_a_sample_without_votes_imports_nothing(project):
    with pytest.raises(RejudgeError, match="the files have none"):
        project.load([verdict()], sample="random")
    assert project.imports() == []


def test_a_store_in_a_folder_is_not_merged(project, new_project, tmp_path):
    other = new_project()
    other.load([verdict(1)])
    write(tmp_path / "in" / "a.jsonl", [verdict(0)])
    other.backup(tmp_path / "in" / "old.db")
    report = project.import_files("in")
    assert report.added["verdicts"] == 1
    assert "old.db: it is a database" in report.skipped_files[0]
