"""What reaches a file: escaped names, and the right numbers under each heading."""

import csv
import io
import json
from dataclasses import replace

import pytest

from rejudge.engine import Project, RejudgeError, render
from rejudge.engine.publishing import as_json
from rejudge.engine.reports import Report, Table
from rejudge.engine.reports.markup import latex, markdown
from rejudge.engine.results.leaderboard.row import extra_columns
from tests import samples


@pytest.fixture
def board(tmp_path):
    verdicts = samples.write(tmp_path / "verdicts.jsonl", samples.tournament(baseline="ant"))
    with Project(tmp_path / "store.db", create=True) as project:
        project.import_files(verdicts)
        return project.leaderboard()


def report_naming(model):
    return Report([Table("Title", ["Model"], [[model]])], "Caption")


def test_a_name_stays_plain_text_in_markdown():
    assert r"| a\|b\_\*&lt;i&gt; |" in markdown(report_naming("a|b_*<i>"))


def test_a_name_stays_plain_text_in_latex():
    assert r"    {[}a]\_\&\%{*} \\" in latex(report_naming("[a]_&%*"))


def test_json_is_readable_but_cannot_steer_a_terminal():
    text = "é\x9b\u202e"
    assert as_json(text) == '"é\\u009b\\u202e"\n'
    assert json.loads(as_json(text)) == text


def test_an_estimate_and_a_rank_take_three_columns_of_a_csv(board):
    lines = csv.DictReader(io.StringIO(render(board, "csv")))
    for row, line in zip(board.rows, lines, strict=True):
        assert float(line["win_rate"]) == row.win_rate.value
        assert float(line["win_rate_low"]) == row.win_rate.low
        assert float(line["win_rate_high"]) == row.win_rate.high
        assert int(line["rank_high"]) == row.ranks[board.ranked_by].high


def test_an_imported_benchmark_cannot_pass_for_one_of_our_columns(board):
    rows = [replace(row, benchmarks={"Win rate": 1.0, "MMLU": 2.0}) for row in board.rows]
    assert list(extra_columns(rows)) == ["Win rate (imported)", "MMLU"]


def test_a_status_has_no_latex(project):
    with pytest.raises(RejudgeError, match="no format 'latex'"):
        render(project.status(), "latex")


def test_what_is_not_a_result_is_refused(board):
    with pytest.raises(RejudgeError, match="A LeaderboardRow is not a result"):
        render(board.rows[0], "json")
