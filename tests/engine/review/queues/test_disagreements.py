import pytest

from rejudge.engine import RejudgeError
from tests.samples import verdict, vote


def test_disagreements_with_reviewers_come_before_those_with_other_judges(project):
    project.load([verdict(n) for n in range(4)] + [vote(0, "model_b"), vote(1)])
    project.load([verdict(2, "tie"), verdict(3)], judge="hawk")

    def served(**options):
        review = project.review(queue="disagreements", **options)
        seen = []
        while review.item:
            seen.append((review.reason, review.accept().pair.prompt.turns[0]))
        return seen

    assert served() == [
        ("reviewers disagree with the judge", "Question 0?"),
        ("hawk disagrees with the judge", "Question 2?"),
    ]
    assert served() == []
    with pytest.raises(RejudgeError, match="no other judge 'owl'"):
        served(against="owl")


@pytest.mark.parametrize("baseline", ["ant", "bee"])
def test_judges_are_compared_on_the_same_sides_whichever_model_is_the_baseline(project, baseline):
    project.load([verdict(n, baseline=baseline) for n in range(3)])
    project.load([verdict(0), verdict(1, "model_b")], judge="hawk")
    review = project.review(queue="disagreements")
    assert review.accept().pair.prompt.turns == ("Question 1?",)
    assert review.item is None
