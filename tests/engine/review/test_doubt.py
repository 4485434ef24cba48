import pytest

from rejudge.engine import RejudgeError
from rejudge.engine.selection import Selection
from tests.samples import verdict, vote


def test_before_any_vote_the_doubtful_come_first_with_their_reasons(project):
    sure = [verdict(n, None, probability_a=0.97) for n in range(20)]
    flip = [verdict(21, winner, shown_first=winner) for winner in ("model_a", "model_b")]
    project.load(
        [*sure, verdict(20, None, probability_a=0.52), *flip, verdict(22, None, probability_a=0.02)]
    )
    project.load([verdict(3, "model_b")], judge="hawk")
    review, reasons = project.review(queue="doubtful"), {}
    for _ in range(4):
        reasons[review.item.pair.prompt.turns[0]] = review.reason
        review.skip()
    assert "unsure" in reasons["Question 20?"]
    assert "flips" in reasons["Question 21?"]
    assert "upset" in reasons["Question 22?"]
    assert "another judge disagrees" in reasons["Question 3?"]
    assert project.review(queue="doubtful", blind=True).reason == ""


def test_it_learns_what_reviewers_override(project):
    """These reviewers overrule the judge exactly when the shorter answer won, which no guess foresees."""
    texts = {"output_a": "long " * 40, "output_b": "short"}
    project.load(
        [
            verdict(n, "model_b" if n % 2 else "model_a", a, b, **texts)
            for n in range(80)
            for a, b in (("ant", "bee"), ("bee", "ant"))
        ]
    )
    project.load(
        [
            vote(n, "model_a", a, b, **texts)
            for n in range(30)
            for a, b in (("ant", "bee"), ("bee", "ant"))
        ]
    )
    picks = project.reviews.rank_doubtful(Selection())
    assert len(picks) == 100
    assert all(
        "the shorter answer won" in pick.reason and "chance of an override" in pick.reason
        for pick in picks[:50]
    )


def test_disagreements_with_reviewers_or_with_one_other_judge(project):
    project.load([verdict(n) for n in range(4)] + [vote(0, "model_b"), vote(1)])
    project.load([verdict(2, "tie"), verdict(3)], judge="hawk")

    def served(**options):
        review, seen = project.review(queue="disagreements", **options), []
        while review.item:
            seen.append((review.reason, review.accept().pair.prompt.turns[0]))
        return seen

    assert served(against="hawk", reviewer="x") == [
        ("hawk disagrees with the judge", "Question 2?")
    ]
    assert served()[0] == ("reviewers disagree with the judge", "Question 0?")
    assert served() == []
    with pytest.raises(RejudgeError, match="no other judge 'owl'"):
        served(against="owl")
