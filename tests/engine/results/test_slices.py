"""Results broken down by a user's own column, and what answers cost."""

import pytest

from rejudge.engine import RejudgeError
from tests.samples import verdict


def level(number):
    return ["easy", "hard"][number % 2]


def vote_on(project, count, **queue):
    """People prefer `new` on easy prompts, and anything else on hard ones."""
    rows = project.next_pairs(limit=count, **queue)
    for row in rows:
        is_easy = level(int(row["instruction"].split()[1][:-1])) == "easy"
        is_first = row["output_a"].startswith("new")
        row["winner"] = "model_a" if is_easy == is_first else "model_b"
    project.import_records(rows)


@pytest.fixture
def judged(project):
    """The judge always prefers `new`."""
    project.load([verdict(n, "new", "new", "old", level=level(n), size=n) for n in range(120)])
    return project


def slices(result):
    return {row.value: row for row in result.slices}


def test_a_slice_shows_people_beside_the_judge_as_its_own_comparison_would(judged, run):
    vote_on(judged, 40, compare=("new", "old"))
    rows = slices(judged.compare("new", "old", by="level"))
    assert [rows[name].judge_lead.value for name in ("easy", "hard")] == [50, 50]
    assert rows["hard"].people_lead.high < 0 < rows["easy"].people_lead.low
    alone = judged.compare("new", "old", where={"level": "hard"}).head_to_head
    assert rows["hard"].n_votes == alone.n
    assert rows["hard"].people_lead.high == pytest.approx(alone.win_rate.high - 50, abs=0.1)
    assert "By level: new wins %" in run("compare", "new", "old", "--by", "level").stdout


def test_votes_drawn_from_one_slice_count_in_it_and_nowhere_else(judged, new_project):
    vote_on(judged, 30, compare=("new", "old"), where={"level": "easy"})
    result = judged.compare("new", "old", by="level")
    assert result.head_to_head is None
    assert {name: row.n_votes for name, row in slices(result).items()} == {"easy": 30, "hard": 0}
    assert not any(row.n_votes for row in judged.compare("new", "old", by="size").slices)

    other = new_project()
    for what in ("verdicts", "votes"):
        other.load(judged.exported(what))
    assert other.compare("new", "old").head_to_head is None
    assert other.compare("new", "old", where={"level": "easy"}).head_to_head.n == 30


def test_the_audit_gives_peoples_figure_through_a_baseline(project):
    project.load(
        [
            verdict(n, "tie", model, "base", baseline="base", level=level(n))
            for n in range(60)
            for model in ("new", "old")
        ]
    )
    vote_on(project, 80)
    board = project.leaderboard(by="level", model="new")
    rates = [(row.value, row.win_rate.value, row.audit_win_rate.value) for row in board.slices]
    assert rates == [("easy", 50, 100), ("hard", 50, 0)]
    rows = slices(project.compare("new", "old", by="level"))
    assert rows["hard"].audit_lead.high < 0 < rows["easy"].audit_lead.low
    assert [group.name for group in project.agreement(by="level").by["level"]] == ["easy", "hard"]


def test_many_numbers_are_cut_into_quarters_and_many_names_are_refused(judged):
    judged.load([verdict(n, "new", "new", "old", user=f"u{n}") for n in range(121)])
    rows = slices(judged.compare("new", "old", by="size"))
    assert {name: row.n for name, row in rows.items()} == {
        "0 to 29": 30,
        "30 to 59": 30,
        "60 to 89": 30,
        "90 to 119": 30,
        "(none)": 1,
    }
    with pytest.raises(RejudgeError, match="user has 121 values"):
        judged.leaderboard(by="user")
    assert len(judged.compare("new", "old", by="user", where={"user": "u1?"}).slices) == 10


def test_a_column_that_only_one_model_has_is_pointed_out(judged):
    judged.load([verdict(n, "new", "new", "old", status_a="ok") for n in range(50)])
    [note] = [each for each in judged.compare("new", "old", by="status").notes if "fair" in each]
    assert note.startswith("On 50 prompts, status comes from one model's answer")
    assert "fair" not in str(judged.compare("new", "old", by="level").notes)


def test_grades_are_broken_down_by_a_column(project, run):
    graded = {"model": "app", "output": "So.", "judge": "owl"}
    project.load(
        [graded | {"instruction": f"Q{n}", "grade": n, "level": level(n)} for n in range(4)]
    )
    [row] = project.grades(by="level").rows
    means = {name: grade.value for name, grade in row.slices.items()}
    assert (means, row.by_category) == (pytest.approx({"easy": 1, "hard": 2}), {})
    assert "By level" in run("grades", "--by", "level").stdout


def test_a_cost_that_cannot_be_read_in_full_is_not_compared(project):
    project.load(
        [verdict(n, latency_a=took, latency_b=2) for n, took in enumerate(["900", "1,200"])]
    )
    result = project.compare("ant", "bee")
    assert not result.costs
    assert "latency is not compared, since '1,200' is not a number like 1234.5." in result.notes


def test_costs_are_paired_and_each_run_has_its_own_even_for_the_same_answer(project, run):
    for night, latency in enumerate([1, 3]):
        rows = [
            {"prompt": f"Q{n}", "response": f"A{n or night}", "latency": latency + n % 2}
            for n in range(10)
        ]
        project.load([row | {"max_tokens": 9} for row in rows], model="app")
    [cost] = project.compare("app", "app@1").costs
    assert (cost.column, cost.n, cost.mean_a, cost.mean_b) == ("latency", 10, 3.5, 1.5)
    assert (cost.difference.low, cost.difference.high, cost.p95_b) == (2, 2, 2)
    assert "latency" in run("compare", "app", "app@1").stdout
