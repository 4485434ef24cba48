"""The demo shows what it is there to show, to a simulated reviewer who catches false claims."""

import shlex
from contextlib import closing

import pytest

from rejudge.engine import demo
from rejudge.engine.review import ReviewOptions
from rejudge.tui.workspace import Workspace
from tests.generated_docs import DOCS
from tests.samples import query

FALSE_CLAIMS = {
    "demo-heron": "8 15",
    "demo-wren": "",
    "demo-peacock": "1 3 6 8 9 11 12 15 16 17 20 21 22 24 ticket-1 ticket-2",
    "demo-magpie": "2 3 6 7 9 10 11 13 14 15 16 17 18 19 22 24 ticket-2 ticket-3",
}
"""The questions on which each model says something false. Model-labelled."""


def is_true(answer):
    return answer.prompt.question_id not in FALSE_CLAIMS[answer.model].split()


def merit(answer):
    """Rank an answer by its truth, then by making sense, and then by its brevity."""
    return is_true(answer), answer.model != "demo-magpie", -len(answer.replies[-1])


def vote(review, count):
    review.stops_to_reconsider = False
    for _ in range(count):
        first, *other = review.item.answers
        review.vote(float(merit(first) > merit(*other) if other else is_true(first)))


def opened(project, **options):
    project.import_files(*demo.FILES)
    project.settings(criteria=demo.CRITERIA)
    wanted = ReviewOptions.from_dict(options)
    return closing(Workspace(project.path, wanted, reviewer=demo.REVIEWER))


def row_of(result, model="demo-peacock"):
    return next(row for row in result.rows if row.model == model)


def test_the_first_vote_is_an_override_that_moves_the_leaderboard(project):
    with opened(project) as workspace:
        review = workspace.review
        assert review.verdict_in_view
        assert review.item.answers[0].prompt.question_id == "ticket-2"
        assert review.item.answers[1].model == "demo-heron"  # As FIRST_STEP says.
        vote(review, 1)
        assert review.overridden == 1
    row = row_of(project.leaderboard())
    assert row.reviewed_win_rate.value < row.win_rate.value - 2


@pytest.mark.parametrize(("blind", "votes"), [(True, 30), (False, 60)], ids=["b", "mix"])
def test_the_model_that_the_judge_overrates_falls(project, blind, votes):
    with opened(project) as workspace:
        vote(workspace.review, 1)
        workspace.set_blind(blind)
        vote(workspace.review, votes)
    leaderboard = project.leaderboard()
    assert max(leaderboard.rows, key=lambda row: row.win_rate.value).model == "demo-peacock"
    assert leaderboard.rows[0].model == "demo-wren"
    row = row_of(leaderboard)
    assert row.calibrated_win_rate.high < row.win_rate.low


def test_labels_find_the_failures_that_the_judge_missed(project):
    with opened(project, criterion="correct") as workspace:
        workspace.set_blind(True)
        vote(workspace.review, 41)  # The first is in view, and each model needs ten checks.
    row = row_of(project.grades())
    assert row.calibrated.value < row.grade.low


def test_the_tutorial_makes_the_store_that_the_demo_opens(project, new_project, run):
    page = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    for line in page.partition("```sh\n")[2].partition("```")[0].splitlines():
        run(*shlex.split(line)[1:])
    other = new_project()
    with opened(other):
        assert project.settings() == other.settings()
        for view in ("all_answers", "all_verdicts", "all_grades"):
            count = f"SELECT count(*) FROM {view}"
            assert query(project.path, count) == query(other.path, count)
        assert project.leaderboard().rows == other.leaderboard().rows
        assert project.grades().rows == other.grades().rows
