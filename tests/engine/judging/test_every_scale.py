"""One way through every workflow, which is the same on each scale."""

import re

import pytest

from rejudge.db.scales import PASS_FAIL, PREFERENCE, Scale
from tests.server import completion, prompt_of
from tests.singles import CRITERION

PROMPTS = 40


def answers(model, quality):
    return [
        {"instruction": f"Question {n}?", "output": f"{quality} {n}", "generator": model}
        for n in range(PROMPTS)
    ]


def judge(body, scale):
    """Give the good answer the win or the top of the scale, and the poor one the bottom."""
    first_is_good = re.search(r"^(good|poor) \d", prompt_of(body), re.MULTILINE)[1] == "good"
    verdict = scale.label(first_is_good) if scale.arity == 1 else "BA"[first_is_good]
    return completion(f"Verdict: {verdict}")


def right(text, scale):
    """Return the vote that an item deserves, given its first answer."""
    is_good = text.startswith("good")
    return scale.label(is_good) if scale.arity == 1 else "model_a" if is_good else "model_b"


def wrong(text, scale):
    return right("poor" if text.startswith("good") else "good", scale)


def findings(project):
    agreement = project.agreement(criterion=CRITERION)
    comparison = project.compare("new", "old", criterion=CRITERION)
    return agreement.n, agreement.agreement, comparison.decision, comparison.judge_lead


@pytest.mark.parametrize("scale", [PREFERENCE, PASS_FAIL, Scale.named("1-5")], ids=lambda s: s.kind)
def test_every_workflow(project, new_project, run, server, scale):
    def review(store, **options):
        return super(type(store), store).review(criterion=CRITERION, blind=True, **options)

    project.load(answers("new", "good") + answers("old", "poor"))
    project.settings(criteria={CRITERION: "Is it supported?"}, scale=scale.name, overlap=100)
    server.respond = lambda body: judge(body, scale)
    on_pairs = ["--baseline", "old", "--judge", "reasons"]
    run("judge", "--criterion", CRITERION, *on_pairs * (scale.arity == 2))
    assert findings(project)[2] == "a"

    # A vote has revealed the verdict by the time that it is undone, so it still counts.
    with review(project, reviewer="ann") as ann:
        for _ in range(5):
            ann.vote(right(ann.pair.output, scale))
        ann.vote(wrong(ann.pair.output, scale))
        ann.undo()
        ann.vote(right(ann.pair.output, scale))
    count, agreement, *_ = findings(project)
    assert (count, agreement.value) == (6, pytest.approx(83, abs=1))

    # A colleague works in a copy: first on what was left open, and then on a second opinion.
    colleague = new_project()
    colleague.import_files(project.backup("copy.db"))
    with review(colleague, reviewer="bob") as bob:
        bob.vote(right(bob.pair.output, scale))
        bob.vote(wrong(bob.pair.output, scale))
    project.import_files(colleague.backup("back.db"))
    with review(project, reviewer="cat", queue="disputed") as cat:
        cat.vote(right(cat.pair.output, scale))
        assert cat.pair is None
    assert project.agreement(criterion=CRITERION).human_human.agreement.value == 0

    project.settings(overlap=0)
    rows = project.next_pairs(criterion=CRITERION, reviewer="dan", limit=5)
    text, vote = ("output", "grade") if scale.arity == 1 else ("output_a", "winner")
    project.load([{**row, vote: right(row[text], scale)} for row in rows])
    assert findings(project)[0] == 6 + 2 + 5

    with review(project, reviewer="ann", compare=("new", "old")) as ann:
        while not ann.progress.is_decided:
            ann.vote(right(ann.pair.output, scale))
    assert project.compare("new", "old", criterion=CRITERION).decided_by == "people"

    reader = new_project()
    for what in ("verdicts" if scale.arity == 2 else "grades", "votes"):
        project.export(what, f"{what}.csv")
        reader.import_files(f"{what}.csv")
    assert findings(reader) == findings(project)
    assert project.check() == reader.check() == []
