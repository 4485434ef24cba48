"""Criteria: each has its own verdicts, votes and draws, which never count for another."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from rejudge.db.queries.pair_list import STATES, Search
from rejudge.engine import RejudgeError
from rejudge.engine.selection.names import Selection
from tests.samples import dump, query, tournament, verdict, vote, write

CASES = Path(__file__).parents[2] / "cases" / "single-answers"
QUESTIONS = {"faithful": "Is every claim supported?", "tone": "Is it polite?"}


@pytest.fixture
def judged(project):
    """One judge finds ant better in tone and overall, and bee more faithful."""
    project.settings(criteria=QUESTIONS)
    for criterion, winner in {"": "ant", "Tone": "ant", "faithful": "bee"}.items():
        project.load([verdict(n, winner, baseline="bee", criterion=criterion) for n in range(40)])
    return project


def win_rates(project, metric="win_rate"):
    rows = [project.row("ant", criterion=name) for name in (None, "tone", "faithful")]
    estimates = [getattr(row, metric) for row in rows]
    return [estimate and round(estimate.value) for estimate in estimates]


def test_verdicts_on_one_criterion_supersede_none_on_another(judged):
    assert win_rates(judged) == [100, 100, 0]
    judged.load([verdict(n, "bee", baseline="bee", criterion="tone") for n in range(10)])
    assert win_rates(judged) == [100, 75, 0]
    assert judged.status().superseded == 10
    assert judged.check() == []


def test_votes_calibrate_and_score_only_their_own_criterion(judged):
    judged.load([vote(n, "bee", criterion="faithful") for n in range(40)], sample="random")
    assert win_rates(judged, "calibrated_win_rate") == [None, None, 0]
    assert win_rates(judged, "reviewed_win_rate") == [100, 100, 0]
    assert judged.agreement(criterion="faithful").agreement.value == 100
    assert (judged.agreement(criterion="tone").n, judged.agreement().n) == (0, 0)


def test_the_promised_views_hold_what_the_manual_says(judged):
    judged.load([vote(0, criterion="tone"), vote(1, "tie")])
    judged.load([vote(1, "bee", voted_at="2099-01-01")])
    judged.load([grade(0, 7.3, criterion="brief")])
    overall = """
        SELECT model_a, model_b, avg(score), count(*) FROM scores JOIN pairs ON pairs.id = pair_id
        WHERE judge = 'owl' GROUP BY 1, 2
    """
    assert query(judged.path, overall) == [("ant", "bee", 1.0, 40)]
    verdicts = "SELECT criterion, avg(preference), count(*) FROM all_verdicts GROUP BY 1"
    assert query(judged.path, verdicts) == [("", 1, 40), ("faithful", 0, 40), ("tone", 1, 40)]
    votes = "SELECT criterion, preference, is_current FROM all_votes ORDER BY seq"
    assert query(judged.path, votes) == [("tone", 1, 1), ("", 0.5, 0), ("", 0, 1)]
    grades = "SELECT output, criterion, grade FROM all_grades JOIN all_answers ON id = answer_id"
    assert query(judged.path, grades) == [("ant says 0", "brief", 7.3)]
    assert query(judged.path, "SELECT count(*) FROM pairs") == [(40,)]


def random_verdicts(seed, **cells):
    chance = random.Random(seed)
    rows = tournament(baseline="bee")
    return [{**row, "probability_a": round(chance.random(), 2), **cells} for row in rows]


def overall_outputs(project):
    """Return all that the engine says of the overall preference, and what it would serve."""
    results = [
        project.leaderboard(),
        project.agreement(),
        project.agreement(judge="owl", against="hawk"),
        replace(project.compare("ant", "bee"), criteria=()),
    ]
    outputs = [{**result.to_dict(), "as_of": None} for result in results]
    for queue in ("audit", "doubtful", "disagreements", "disputed", "all"):
        review = project.review(queue=queue, reviewer="r1", blind=True)
        outputs.append([item.pair_id for item in review.queue.upcoming(50)])
        outputs.append((review.item, review.voted, review.overridden))
        review.close()
    for state in STATES:
        pages = project.browser.find(Search(state=state), Selection())
        outputs.append([pair_id for page in pages for pair_id in page])
    for what in ("preferences", "annotations"):
        outputs += [{**row, "as_of": None} for row in project.exported(what)]
    return outputs


@pytest.mark.slow
def test_work_on_another_criterion_changes_nothing_overall(project):
    """Every query must say which criterion it wants. One that does not fails here."""
    for seed, judge in enumerate(["owl", "hawk"]):
        project.load(random_verdicts(seed), judge=judge)
    for reviewer, value in (("r1", 1), ("r2", 0)):
        review = project.review(reviewer=reviewer, blind=True)
        for _ in range(25):
            review.vote(value)
            review.advance()
        review.close()
    overall_outputs(project)
    before = overall_outputs(project)

    for seed, judge in enumerate(["owl", "hawk", "wren"], start=2):
        project.load(random_verdicts(seed, criterion="tone", cost=1), judge=judge)
    for options in (
        {"reviewer": "r1"},
        {"reviewer": "r3", "queue": "all"},
        {"reviewer": "r1", "queue": "disagreements", "against": "wren", "judge": "hawk"},
        {"reviewer": "r2", "queue": "disagreements"},
        {"reviewer": "r1", "queue": "disputed"},
        {"reviewer": "r2", "compare": ("ant", "bee")},
    ):
        review = project.review(criterion="tone", blind=False, **options)
        for turn in range(12):
            if review.item:
                review.write_note("A note.")
                if turn % 4:
                    review.vote(0.5 * (len(options) % 2))
                else:
                    review.skip()
                review.advance()
        review.close()
    for now, then in zip(overall_outputs(project), before, strict=True):
        assert now == then


def grade(number, value, model="ant", **cells):
    texts = {"instruction": f"Question {number}?", "output": f"{model} says {number}"}
    return {**texts, "model": model, "grade": value, "judge": "owl", **cells}


def test_each_criterion_has_its_own_grades(project, run):
    project.import_files(CASES / "two-criteria.csv")
    means = {
        name: project.grades(criterion=name).rows[0].grade.value for name in ("faithful", "polite")
    }
    assert means == {"faithful": 10, "polite": 0}
    assert "--criterion: Say which criterion: faithful, polite." in run("grades", code=1).stderr
    assert "`rejudge grades --criterion polite`" in (
        run("leaderboard", "--criterion", "polite", code=1).stderr
    )
    assert project.import_files(CASES / "two-criteria.csv").number is None


def test_cases_with_the_same_words_are_each_evidence(project):
    project.import_files(CASES / "same-words.csv")
    [row] = project.grades().rows
    assert (row.n, row.grade.value) == (60, 7)
    assert (row.grade.low, row.grade.high) == pytest.approx((6.4, 7.6), abs=0.2)


def test_only_overall_grades_make_pairs(project):
    project.load([grade(0, 9, criterion="tone"), grade(0, 2, "bee", criterion="tone")])
    assert project.status().pairs == 0
    project.load([grade(0, 9), grade(0, 2, "bee", criterion="Overall")])
    assert project.row("ant").win_rate.value == 100
    assert [row["criterion"] for row in project.exported("grades")] == [None, None, "tone", "tone"]


@pytest.mark.parametrize("route", ["one import", "two imports", "merge"])
def test_a_criterion_keeps_its_scale(project, new_project, route):
    on_pairs = write(Path("pairs.jsonl"), [verdict(criterion="tone")])
    on_answers = write(Path("grades.jsonl"), [grade(0, 7, criterion="tone")])
    paths = [on_answers]
    if route == "one import":
        paths.append(on_pairs)
    else:
        project.import_files(on_pairs)
    if route == "merge":
        other = new_project()
        other.import_files(on_answers)
        paths = [other.path]
    before = dump(project.path)
    with pytest.raises(
        RejudgeError, match=r"tone.* is (a choice|a grade).* another (name|criterion)"
    ):
        project.import_files(*paths)
    assert dump(project.path) == before


@pytest.mark.slow
@pytest.mark.parametrize("by_merge", [False, True])
def test_the_same_vote_on_two_criteria_is_two_votes_in_any_copy(judged, new_project, by_merge):
    rows = [vote(0, criterion=criterion) for criterion in ("overall", "tone", "faithful")]
    assert judged.load(rows, sample="random").added["votes"] == 3
    assert judged.load(rows, sample="random").number is None
    copy = new_project()
    if by_merge:
        copy.import_files(judged.path)
        assert copy.settings().criteria == QUESTIONS
    else:
        copy.load(judged.exported("verdicts"))
        copy.load(judged.exported("votes"))
    assert [row["criterion"] for row in copy.exported("votes")] == [None, "faithful", "tone"]
    assert win_rates(copy) == [100, 100, 0]
    assert copy.row("ant", criterion="tone").n_audit == 1


def test_a_reviewer_reads_a_pair_once_and_answers_each_question(judged):
    review = judged.review(criterion=["tone", "faithful"], blind=False)
    first_pair = review.item.pair_id
    assert review.questions.describe() == "tone (1 of 2): Is it polite?"
    review.accept()
    assert (review.item.pair_id, review.item.vote) == (first_pair, None)
    assert review.questions.describe() == "faithful (2 of 2): Is every claim supported?"
    review.vote(0.5)
    assert review.item.pair_id != first_pair

    review.undo()
    assert (review.item.pair_id, review.questions.position) == (first_pair, 1)
    review.back()
    assert (review.questions.position, review.item.vote is None) == (0, False)
    review.forward()
    for _ in range(1 + 2 * 39):
        review.accept()
    assert (review.item, review.voted) == (None, 40)
    for criterion, expected in (("tone", 100), ("faithful", 0)):
        row = judged.row("ant", criterion=criterion, votes="all")
        assert round(row.calibrated_win_rate.value) == expected


def test_a_handout_has_a_row_for_each_question_and_each_counts(judged):
    rows = judged.next_pairs(compare=("ant", "bee"), criterion=["overall", "faithful"], limit=20)
    assert [row["question"] for row in rows[:2]] == [
        "Which answer is better overall?",
        QUESTIONS["faithful"],
    ]
    for row in rows:
        winner = "ant" if row["criterion"] else "bee"
        row["winner"] = "model_a" if row["output_a"].startswith(winner) else "model_b"
    assert not judged.import_records(rows).readings[0].unread_columns
    result = judged.compare("ant", "bee")
    assert (result.decision, result.decided_by, result.head_to_head.n) == ("b", "people", 20)
    others = [(each.criterion, each.decision, each.decided_by) for each in result.criteria]
    assert others == [("faithful", "a", "people"), ("tone", "a", "judge")]


def test_the_gate_can_name_a_criterion(judged, run):
    assert "faithful" in run("compare", "ant", "bee", "--fail-if", "worse").stdout
    result = run("compare", "ant", "bee", "--fail-if", "worse", "--criterion", "faithful", code=3)
    assert "On faithful: The judge finds bee better" in result.stdout
    advice = run("compare", "ant", "bee", "--criterion", "faithful").stdout
    assert "`rejudge review --compare ant bee --criterion faithful`" in advice


def test_a_criterion_can_be_read_as_of_an_earlier_time(judged, run):
    command = ["leaderboard", "--criterion", "faithful", "--format", "json"]
    before = run(*command).stdout
    assert json.loads(before)["filters"] == "criterion faithful"
    judged.load([verdict(n, "ant", baseline="bee", criterion="faithful") for n in range(9)])
    assert run(*command).stdout != before
    assert run(*command, "--as-of", json.loads(before)["as_of"]).stdout == before


def test_criteria_are_set_up_in_the_settings(project, run):
    with pytest.raises(RejudgeError, match="settings --criterion"):
        project.leaderboard(criterion="tone")
    run("settings", "--criterion", "Tone=Is it polite, as 1+1=2?", "--criterion", "brief=Is it?")
    assert (
        "Criterion tone: Is it polite, as 1+1=2?" in run("settings", "--criterion", "brief=").stdout
    )
    assert list(project.settings().criteria) == ["tone"]
    assert "a name and a question" in run("settings", "--criterion", "tone", code=2).stderr
    assert "other than 'overall'" in run("settings", "--criterion", "overall=Best?", code=1).stderr
    project.load([verdict(criterion="tone")])
    assert "no criterion 'tome'" in run("leaderboard", "--criterion", "tome", code=1).stderr
    assert "with --criterion: tone" in run("leaderboard", code=1).stderr
