"""Made-up single answers, whose texts say what a simulated reviewer makes of them."""

import random

from rejudge.db.scales import PASS_FAIL

CRITERION = "faithful"


def truth(answer):
    """Return the value that an answer deserves."""
    return float(answer.replies[-1].rpartition(" ")[2])


def answers(count, model="m", *, failing=0.2, seed=0, scale=PASS_FAIL):
    """Return answers of which just that share fail. The others pass, or score near the top."""
    rng = random.Random(f"{model} {seed}")
    failed = set(rng.sample(range(count), round(failing * count)))
    values = sorted(choice.value for choice in scale.choices)
    good = values[-2:] if scale.kind == "score" else [1.0]
    return [
        {
            "instruction": f"Question {number}?",
            "output": f"{model} {seed} is worth {0.0 if number in failed else rng.choice(good)}",
            "generator": model,
        }
        for number in range(count)
    ]


def graded(rows, judge="j", *, errors=0.1, seed=0, scale=PASS_FAIL, criterion=CRITERION):
    """Return the rows as a judge's table of grades, with that share of them turned round."""
    rng = random.Random(f"{judge} {seed}")
    table = []
    for row in rows:
        value = float(row["output"].rpartition(" ")[2])
        grade = scale.label(1 - value if rng.random() < errors else value)
        table.append({**row, "criterion": criterion, "grade": grade, "judge": judge})
    return table


def fill(project, rows, *, scale=PASS_FAIL, judge="j", errors=0.1):
    """Define the criterion, and import answers with a judge's grades, if there is a judge."""
    project.settings(criteria={CRITERION: "Is every claim supported?"}, scale=scale.name)
    project.load(rows)
    if judge:
        project.load(graded(rows, judge, errors=errors, scale=scale))


def label(project, count, *, until_decided=False, **options):
    """Label answers blind and truly, and return the session."""
    review = project.review(**{"criterion": CRITERION, "blind": True, **options})
    review.stops_to_reconsider = False
    for _ in range(count):
        if review.item is None or (until_decided and review.queue.decision_progress().is_decided):
            break
        review.vote(truth(review.item.shown))
    review.close()
    return review
