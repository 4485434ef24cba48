import random

import pytest

from rejudge.engine import RejudgeError


def checkpoints(count, prompts=150):
    return [
        {
            "instruction": f"Question {prompt}?",
            "output": f"{number} {prompt}",
            "generator": f"c{number}",
        }
        for number in range(1, count + 1)
        for prompt in range(prompts)
    ]


def vote(review, count, beats, seed=0):
    """Vote until a decision, where `beats` gives one checkpoint's chance against another."""
    rng = random.Random(seed)
    for _ in range(count):
        if review.item is None or review.queue.decision_progress().is_decided:
            break
        first, second = (int(answer.replies[-1].split()[0]) for answer in review.item.answers)
        review.vote(float(rng.random() < beats(first, second)))
    return review.queue.decision_progress()


def later_wins(first, second):
    return 0.9 if first > second else 0.1


def test_the_best_of_the_named_models_is_found_without_a_judge(project):
    project.load(checkpoints(5))
    review = project.review(focus="top", model=["c[1-4]"])
    progress = vote(review, 200, later_wins)

    assert progress.text.startswith("c4 is the best")
    assert review.why_empty() == progress.text
    assert review.voted < 90
    assert all(project.compare("c4", other).decision == "a" for other in ("c1", "c2", "c3"))
    assert project.compare("c5", "c4").head_to_head is None


def test_models_that_beat_each_other_in_a_ring_have_no_best(project):
    project.load(checkpoints(3))
    progress = vote(project.review(focus="top"), 200, lambda a, b: (a - b) % 3 == 1)
    assert progress.text.startswith("No model is the best")


def test_two_equal_leaders_are_not_told_apart(project):
    rows = checkpoints(2, prompts=40)
    project.load(rows + [{**row, "generator": "c3"} for row in rows[40:]])
    progress = vote(project.review(focus="top"), 200, later_wins)
    assert "nothing tells c2" in progress.text


def test_a_handout_is_spread_over_the_leaders_opponents(project):
    project.load(checkpoints(4))
    rows = project.next_pairs(focus="top", limit=30)
    assert len({frozenset(row[side][0] for side in ("output_a", "output_b")) for row in rows}) == 3


def test_one_model_is_refused(project):
    project.load(checkpoints(2))
    with pytest.raises(RejudgeError, match="at least two models"):
        project.review(focus="top", model="c1")


def test_a_chain_of_decisions_gives_an_estimate_that_decides_nothing(project):
    project.load(checkpoints(4, prompts=60))
    for number in (2, 3, 4):
        vote(project.review(compare=(f"c{number}", f"c{number - 1}")), 60, later_wins)
    result = project.compare("c4", "c1")

    assert (result.decision, result.indirect.basis) == ("open", "ratings")
    assert result.indirect.win_rate.low > 50
    assert "An indirect estimate, from votes against other models" in result.summary


def test_votes_that_were_not_drawn_give_an_estimate_that_decides_nothing(project):
    project.load(
        [
            {
                "instruction": f"Question {number}?",
                "model_a": "x",
                "output_a": "One.",
                "model_b": "y",
                "output_b": "Two.",
                "winner": "model_b" if number < 30 else "model_a",
                "reviewer": "r",
            }
            for number in range(40)
        ]
    )
    result = project.compare("y", "x")

    assert (result.decision, result.indirect.basis, result.indirect.n) == ("open", "undrawn", 40)
    assert result.indirect.win_rate.value == 75
    assert "not drawn at random: y won 75.0%" in result.summary
