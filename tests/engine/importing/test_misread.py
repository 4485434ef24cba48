"""Files that are easy to misread, each with its right result."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from rejudge.db.queries.answers import LatestAnswers, References, active_prompts
from rejudge.db.records import Filters
from rejudge.engine import Project, RejudgeError
from rejudge.engine.formats.kit.row import BadRow, Row
from rejudge.engine.importing import pipeline, reading_lines
from rejudge.tui.cli import cli
from tests.engine.formats.examples import added

CASES = Path(__file__).parents[2] / "cases"


def pair(number, winner, **cells):
    texts = {"instruction": f"q{number}", "output_a": "one", "output_b": "two"}
    return {"model_a": "x", "model_b": "y", **texts, "winner": winner, **cells}


def rate(project, model, **options):
    row = project.row(model, **options)
    return round((row.win_rate or row.reviewed_win_rate).value, 1)


def told(report):
    return "\n".join([*reading_lines(report), *report.notes])


def test_equal_words_with_different_ids_stay_apart(project):
    report = project.import_files(CASES / "same-text-different-ids")
    assert sorted(row["grade"] for row in project.exported("grades")) == [0, 3, 4, 5]
    assert project.grades().rows[0].grade.value == 3
    assert "'statement', 'system'" in told(report)
    assert project.import_files(CASES / "same-text-different-ids").number is None


@pytest.mark.parametrize("first_ids", [["1"], ["1", "2"]])
def test_later_files_find_the_right_one_of_equal_questions(project, first_ids):
    def answers(model, ids):
        return [
            {"question_id": n, "instruction": "Why?", "output": f"{model}{n}", "generator": model}
            for n in ids
        ]

    project.load(answers("x", first_ids))
    project.load(answers("x", ["1", "2"]))
    project.load(answers("y", ["2"]))
    project.load(answers("y", ["1"]))
    project.load(
        [
            {"question_id": n, "model_a": "x", "model_b": "y", "winner": "x", "reviewer": "r"}
            for n in ("1", "02")
        ]
    )
    votes = project.exported("votes")
    texts = sorted((row["output_a"], row["output_b"]) for row in votes)
    assert texts == [("x1", "y1"), ("x2", "y2")]
    assert project.load(votes).number is None


@pytest.mark.parametrize("min_bytes", [10**9, pytest.param(0, marks=pytest.mark.slow)])
def test_two_runs_under_one_name_are_two_judges(project, monkeypatch, min_bytes):
    monkeypatch.setattr(pipeline, "MIN_BYTES_FOR_WORKER", min_bytes)
    project.import_files(CASES / "two-runs-one-name")
    assert rate(project, "m", judge="judge_x") == 50
    assert rate(project, "m", judge="judge_x_test") == 0
    assert project.import_files(CASES / "two-runs-one-name").number is None


def test_shards_and_orders_of_one_run_stay_one_judge(project):
    Path("a.json").write_text(json.dumps([pair(1, "x", judge="j", shown_first="model_a")]))
    Path("b.json").write_text(json.dumps([pair(1, "y", judge="j", shown_first="model_b")]))
    Path("c.json").write_text(json.dumps([pair(2, "y", judge="j")]))
    assert project.import_files("*.json").readings[0].judges == {"j": 3}


def test_two_runs_of_grades_in_an_archive_are_two_judges(project):
    for run, grade in (("first", 2), ("second", 8)):
        Path("runs", run).mkdir(parents=True)
        row = {"question_id": 1, "model": "m", "judge": "j", "grade": grade}
        Path("runs", run, "grades.json").write_text(json.dumps([row]))
    project.import_files(shutil.make_archive("runs", "zip", "runs"))
    grades = {row["judge"]: row["grade"] for row in project.exported("grades")}
    assert grades == {"j-first": 2, "j-second": 8}


@pytest.mark.parametrize("folders", [["."], ["m/judge_a", "m/judge_b"]])
def test_each_judge_has_its_own_published_results(project, folders):
    for folder in folders:
        project.import_files(CASES / "published-by-two-judges" / folder)
    for judge, (raw, lc) in {"judge_a": (75, 70), "judge_b": (25, 20)}.items():
        expected = {"Published win rate": raw, "Published LC": lc}
        assert project.row("m", judge=judge).benchmarks == expected


@pytest.mark.parametrize("part", [".", "bench/model_judgment"])
def test_a_fork_of_mt_bench(project, part):
    report = project.import_files(CASES / "judge-model-column" / part)
    assert {judge for reading in report.readings for judge in reading.judges} == {"j"}
    assert [rate(project, model, baseline="base") for model in ("m1", "m2")] == [0, 66.7]
    assert LatestAnswers(project.store).models() == ["base", "m1", "m2"]
    assert project.status().pairs_without_texts == 0


def test_one_file_of_references_serves_all(project):
    report = project.import_files(CASES / "several-references")
    store = project.store
    prompts = list(active_prompts(store, Filters()))
    references = {References(store).replies(prompt)[0] for prompt in prompts}
    assert references == {"FIXED 0", "FIXED 1", "FIXED 2"}
    assert "big-corrected.jsonl. " in told(report)

    later = project.import_files(CASES / "several-references/mt/reference_answer/big-raw.jsonl")
    assert "replace older ones on 3 prompts" not in told(later)
    row = {"question_id": 1, "model_id": "big", "choices": [{"turns": ["NEW"]}]}
    assert "on 1 prompt, and the older stay on 2" in told(project.load([row], kind="references"))


def test_cross_annotations_name_their_models(project):
    project.import_files(CASES / "cross-annotations")
    assert [rate(project, model) for model in ("m1", "m2")] == [100, 0]


def test_coded_labels(new_project):
    path = CASES / "coded-labels"
    columns = {
        "label": "preference",
        "prompt": "instruction",
        "response 1": "output_1",
        "response 2": "output_2",
    }
    project = new_project()
    report = project.import_files(path, columns=columns, kind="verdicts", dry_run=True)
    assert "label: '0' as tie (3), '2' as second wins (1)" in told(report)
    assert "AlpacaEval's code" in told(report)
    with pytest.raises(RejudgeError, match="'2', which no winners names"):
        project.import_files(path, columns=columns, kind="verdicts", winners={0: "model_a"})
    winners = {0: "model_a", 1: "model_b", 2: "tie"}
    project.import_files(path, columns=columns, kind="verdicts", winners=winners)
    assert rate(project, "baseline", baseline="pairs") == 87.5


def test_arena_hard_grades(project):
    assert added(project.import_files(CASES / "arena-hard-grades")) == {"grades": 3}
    assert project.grades().rows[0].grade.value == 8


def test_false_excludes_nothing_and_thousands_are_thousands(project):
    project.import_files(CASES / "columns/false-and-thousands.csv")
    assert project.status().excluded_prompts == 0
    assert sorted(row["tokens"] for row in project.exported("verdicts")) == [1000, 2000]
    assert Row("", {"n": "1 234 567"}).integer("n") == 1234567
    assert Row("", {"n": "1.234,5"}).number("n") == 1234.5
    with pytest.raises(BadRow, match="a thousand or a fraction"):
        Row("", {"n": "2.000"}).integer("n")


def test_a_judge_beside_a_reviewer_needs_as(project):
    path = CASES / "columns/judge-and-reviewer.csv"
    with pytest.raises(RejudgeError, match="kind='verdicts'"):
        project.import_files(path)
    assert project.import_files(path, kind="verdicts").readings[0].judges == {"j": 2}


def test_votes_find_answers_by_id(project):
    project.import_files(CASES / "votes-by-id/answers.csv")
    report = project.import_files(CASES / "votes-by-id/votes.csv")
    assert {row["output_a"] for row in project.exported("votes")} == {"Cherry.", "January."}
    assert "8 to 008" in told(report)
    assert "R1 and r1 count as different people" in told(report)


def test_near_misses_among_judges_and_models(project):
    project.load([pair(1, "a", judge="GPT-4", model_a="v1.1", model_b="ckpt-07")])
    text = told(project.load([pair(1, "a", judge="gpt4", model_a="v11", model_b="ckpt_7")]))
    assert "GPT-4 and gpt4 count as different judges" in text
    assert "ckpt-07 and ckpt_7 count as different models" in text
    assert "v11 count" not in text


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(("second_winner", "votes"), [("y", 2), ("x", 4)])
def test_a_copy_of_unsigned_votes_counts_once(project, together, second_winner, votes):
    Path("votes.json").write_text(json.dumps([pair(1, "x"), pair(2, "y")]))
    Path("votes (1).json").write_text(json.dumps([pair(1, "x"), pair(2, second_winner)]))
    for path in ["*.json"] if together else ["votes.json", "votes (1).json"]:
        project.import_files(path, kind="votes")
    assert len(project.exported("votes")) == votes


def test_arena_columns_with_plain_texts(project):
    assert added(project.import_files(CASES / "arena-columns")) == {"votes": 4}
    assert rate(project, "x") == 62.5


def test_word_ranges_make_one_baseline(project):
    report = project.import_files(CASES / "word-ranges")
    assert "kind='word-ranges' model=NAME" in told(report)
    assert LatestAnswers(project.store).models("0-200", "200-400") == ["ref-by-length"]


def test_vicuna_tables(project):
    with pytest.raises(RejudgeError, match="files of answers in the same command"):
        project.import_files(CASES / "answers-by-id/review")
    report = project.import_files(CASES / "answers-by-id")
    assert added(report) == {"prompts": 3, "answers": 6, "verdicts": 3}
    assert rate(project, "x", baseline="y") == 83.3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "model", "other", "expected"),
    [
        ("graded_words.csv", "x", "y", 62.5),
        ("arrows.jsonl", "A", "B", 66.7),
        ("numbers.jsonl", "y", "x", 66.7),
        ("foreign.csv", "A", "B", 75),
    ],
)
def test_a_refusal_offers_a_command_that_works(name, model, other, expected):
    shutil.copytree(CASES / "winner-words", ".", dirs_exist_ok=True)
    Path("foreign.csv").write_text("Query;Reply 1;Reply 2;Better\nq;a;b;1\nr;c;d;3\n")
    refusal = CliRunner().invoke(cli, ["import", name])
    assert refusal.exit_code == 1
    assert "--skip-bad-rows" not in refusal.output
    command = shlex.split(refusal.output.splitlines()[-1])
    assert CliRunner().invoke(cli, command[1:]).exit_code == 0
    with Project("rejudge.db") as project:
        [row] = [row for row in project.leaderboard(baseline=other).rows if row.model == model]
    assert round((row.win_rate or row.reviewed_win_rate).value, 1) == expected


def test_words_that_need_no_flag(project):
    words = {"Left": 1, "right": 0, "A>B": 1, "A < B": 0, "[[B>>A]]": 0, "A=B": 0.5, "draw": 0.5}
    project.load([pair(word, word, judge="j") for word in words])
    read = {row["instruction"][1:]: row["probability_a"] for row in project.exported("verdicts")}
    assert read == words


def test_numbers_need_a_flag_except_in_a_handout(project):
    with pytest.raises(RejudgeError, match=r"winners=\{'1': 'model_a'\}"):
        project.load([pair(1, 1, reviewer="r")])
    project.load([pair(n, "x", judge="j") for n in range(3)])
    handout = [
        {"pair_id": row["pair_id"], "model_a": "x", "model_b": "y", "winner": key, "reviewer": "r"}
        for row, key in zip(project.exported("verdicts"), [1, 2.0, "t"], strict=True)
    ]
    project.load(handout)
    winners = {row["pair_id"]: row["winner"] for row in project.exported("votes")}
    assert [winners[row["pair_id"]] for row in handout] == ["model_a", "model_b", "tie"]


def test_a_dry_run_shows_a_pair_and_leaves_no_store():
    Path("votes.json").write_text(json.dumps([pair(1, "x=y", reviewer="r")]))
    result = CliRunner().invoke(cli, ["import", "votes.json", "--winner", "x=y=tie", "--dry-run"])
    assert "Would add: 1 vote." in result.stdout
    assert "First (x): one\n  Second (y): two\n  Vote by r: tie" in result.stdout
    assert [path.name for path in Path().iterdir()] == ["votes.json"]


def test_the_account_is_short_and_sees_a_late_column(project):
    for number in range(44):
        rows = [pair(1, f"m{number}", judge="j", model_a=f"m{number}"), pair(number + 2, None)]
        rows[1]["rater_2"] = "left"
        Path(f"{number}.json").write_text(json.dumps(rows))
    assert reading_lines(project.import_files("*.json")) == [
        "44 files (pair table):",
        "  Decided by the judge j.",
        "  Counted winner: the winner's name as first wins (44).",
        "  Columns kept only to slice by: 'rater_2'.",
    ]


def test_responses_are_read_however_their_columns_are_spelt(project):
    cells = {"Prompt": "q", "Response A": "one", "Response B": "two", "winner": "x", "judge": "j"}
    project.load([{"model_a": "x", "model_b": "y", **cells}])
    assert [row["output_b"] for row in project.exported("verdicts")] == ["two"]


def test_a_map_to_text_is_taken_the_other_way_round(project):
    report = project.load([{"instruction": "q", "text": "a"}], columns={"output": "text"})
    assert added(report) == {"answers": 1}
