"""Reviewing from Python."""

import pytest

from rejudge.engine import Project, RejudgeError
from tests.samples import tournament


@pytest.fixture
def notebook(project):
    project.load(tournament(prompts=2))
    with Project(project.path) as opened:
        yield opened


async def test_a_vote_goes_to_the_answer_that_was_read(notebook, project):
    chosen = {}
    with notebook.review(queue="all") as review:
        while pair := review.pair:
            chosen[pair.pair_id] = pair.output_a
            review.vote("model_a")
    votes = project.exported("votes")
    winners = {vote["pair_id"]: vote[vote["winner"].replace("model", "output")] for vote in votes}
    assert winners == chosen
    assert len(votes) == project.status().pairs


def test_accepting_votes_as_the_judge_did(notebook, project):
    with notebook.review() as review:
        pair = review.pair
        review.accept()
    [vote] = project.exported("votes")
    assert vote[vote["winner"].replace("model", "output")] == getattr(
        pair, pair.verdict.replace("model", "output")
    )


def test_a_skip_and_a_vote_are_undone_and_a_note_goes_with_the_vote(notebook, project):
    with notebook.review(reviewer="ada") as review:
        first = review.pair.pair_id
        review.skip()
        assert review.pair.pair_id != first
        review.undo()
        review.vote("model_b")
        review.undo()
        assert (review.pair.pair_id, review.pair.vote) == (first, None)
        review.write_note("Both are thin.")
        review.vote("tie")
    [vote] = [vote for vote in project.exported("votes") if vote["standing"]]
    assert (vote["winner"], vote["note"], vote["reviewer"]) == ("tie", "Both are thin.", "ada")


@pytest.mark.parametrize("keywords", [{"blind": True}, {"compare": ("ant", "bee")}])
def test_a_blind_review_keeps_the_verdict_out_of_reach(notebook, project, keywords):
    with notebook.review(**keywords) as review:
        assert (review.pair.verdict, review.pair.reasoning) == (None, None)
        with pytest.raises(RejudgeError, match="hidden until you vote"):
            review.accept()
        review.vote("tie")
    assert [vote["blind"] for vote in project.exported("votes")] == [True]


def test_closing_lets_a_colleague_have_the_pair(notebook):
    with notebook.review(queue="all", reviewer="ada") as review:
        held = review.pair.pair_id
        assert held not in [row["pair_id"] for row in notebook.next_pairs(queue="all")]
    assert held in [row["pair_id"] for row in notebook.next_pairs(queue="all")]


def test_a_winner_must_be_named(notebook):
    with notebook.review() as review, pytest.raises(RejudgeError, match="'model_b' or 'tie'"):
        review.vote(1)
