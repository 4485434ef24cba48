"""A Python function as the judge. No test here has a server."""

import json

import numpy as np
import pytest

from rejudge.engine import RunFailed
from tests.engine.judging.test_grading import mean_values
from tests.samples import outputs, query


def ticket(number):
    """A support log, in which odd tickets get a credit."""
    function = {"name": "issue_credit", "arguments": json.dumps({"pounds": number})}
    credit = [
        {
            "role": "assistant",
            "tool_calls": [{"id": "c", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "c", "content": "Done"},
    ]
    asked = {"role": "user", "content": f"Order {number} is late."}
    messages = [asked, *credit * (number % 2), {"role": "assistant", "content": "Sorry."}]
    return {"model": "bot", "messages": messages}


@pytest.fixture
def two_models(project):
    project.load(outputs("base", "poor") + outputs("ant", "good"))
    return project


def test_a_function_sees_the_tool_calls(project):
    project.load([ticket(number) for number in range(4)])
    seen = {}

    def gave_credit(answer):
        seen[answer.instruction] = (answer.output, answer.calls(), answer.calls("refund"))
        return bool(answer.calls("issue_credit")), "By its calls."

    result = project.judge(gave_credit)
    assert (result.judge, result.done, result.endpoint) == ("gave_credit@python", 4, None)
    assert seen["Order 3 is late."] == ("Sorry.", [("issue_credit", {"pounds": 3})], [])
    assert mean_values(project) == [("overall-pass", "bot", 0.5)]
    assert query(project.path, "SELECT DISTINCT reasoning FROM all_grades") == [("By its calls.",)]
    assert project.check() == []


def test_an_edit_leaves_no_stale_grade_and_a_rerun_stores_nothing(two_models, run):
    run("settings", "--criterion", "true=Is it true?", "--scale", "1-5")
    wanted = "good"

    def score(answer):
        return np.int64(2 if wanted in answer.output else 1)

    assert two_models.judge(score, dry_run=True).summary == ("Would call the function 20 times.",)
    assert two_models.judge(score, limit=3).done == 3
    assert two_models.judge(score).done == 17
    imports = len(two_models.imports())
    assert two_models.judge(score).already_done == 20
    assert len(two_models.imports()) == imports

    wanted = "poor"
    assert two_models.judge(score, model="ant", limit=1).done == 20
    assert mean_values(two_models) == [("true", "ant", 0), ("true", "base", 0.25)]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: {}["gone"], "raised KeyError: 'gone'"),
        (lambda: 0.7, "gave 0.7, which is not a pass or a fail"),
        (lambda: None, "gave None"),
        (lambda: ["pass"], "gave ['pass']"),
    ],
)
def test_a_fault_is_a_failed_grade_with_its_cause(two_models, fault, cause):
    def check(answer):
        return "pass" if "good" in answer.output else fault()

    result = two_models.judge(check, criterion="overall-pass")
    assert (result.done, result.failed) == (10, 10)
    [[failure]] = query(
        two_models.path, "SELECT DISTINCT failure FROM verdicts WHERE value IS NULL"
    )
    assert cause in failure
    with pytest.raises(RunFailed, match="the function"):
        two_models.judge(lambda answer: fault())


def test_an_interrupted_run_keeps_its_grades(two_models):
    calls = []

    def check(answer):
        calls.append(answer)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return True

    with pytest.raises(KeyboardInterrupt):
        two_models.judge(check, criterion="overall-pass")
    assert two_models.judge(check).already_done == 4


def test_a_function_compares_pairs(two_models):
    wanted = "good"

    def prefers(a, b):
        return "a" if wanted in a.output else "b"

    two_models.judge(prefers, baseline="base")
    assert (two_models.leaderboard().baseline, two_models.row("ant").win_rate.value) == (
        "base",
        100,
    )
    assert two_models.judge(prefers, baseline="base").already_done == 10
    wanted = "poor"
    two_models.judge(prefers, baseline="base")
    assert two_models.row("ant").win_rate.value == 0
