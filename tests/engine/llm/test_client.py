"""Retries and failures of the real client, against a server on loopback."""

import pytest

from tests.engine.llm.conftest import KEY
from tests.samples import dump
from tests.server import completion, fair, prompt_of, refusal


def test_a_rerun_sends_exactly_the_rate_limited_pairs(judge, project, server):
    server.respond = lambda body: (
        refusal(429, "Slow down")
        if "Question 3" in prompt_of(body) or "Question 7" in prompt_of(body)
        else fair(body)
    )
    judge()
    assert (project.row("ant").n, project.row("ant").n_failed, len(server.bodies)) == (
        8,
        2,
        8 + 2 * 6,
    )
    server.respond = fair
    server.bodies.clear()
    judge()
    assert (project.row("ant").n, project.row("ant").n_failed, len(server.bodies)) == (10, 0, 2)
    assert list(project.status().judges.values()) == [10]


@pytest.mark.parametrize(
    "response",
    [
        (429, {}, {"retry-after": "0"}),
        (503, "down"),
        (200, "<html>"),
        (200, '{"cho'),
        (200, {"error": {"code": 502}}),
    ],
)
def test_a_transient_error_is_retried(judge, project, server, response):
    server.respond = lambda body: response if len(server.bodies) in (1, 2, 6) else fair(body)
    judge("--concurrency", 1)
    assert (project.row("ant").n, len(server.bodies)) == (10, 13)


def test_a_filtered_pair_fails_and_the_run_goes_on_even_if_it_is_the_first(judge, project, server):
    server.respond = lambda body: (
        refusal(400, "Filtered", code="content_filter") if len(server.bodies) == 1 else fair(body)
    )
    judge()
    assert (project.row("ant").n, project.row("ant").n_failed) == (9, 1)
    assert "Filtered" in project.exported("verdicts")[0]["failure"]


@pytest.mark.parametrize(
    ("reply", "requests", "hint"),
    [
        (completion("A"), 1, "--judge reasons"),
        (refusal(404, "The model does not exist", code="model_not_found"), 1, "--judge-model"),
        (refusal(401, f"Incorrect API key provided: {KEY}"), 1, "OPENAI_API_KEY"),
        (
            refusal(429, "Empty", type="insufficient_quota", code="credit_balance_exhausted"),
            1,
            "out of credit",
        ),
        (refusal(402, "Pay"), 1, "out of credit"),
        (completion(f"Hmm {KEY}", {"Hmm": 0.99}), 5, '"content": "Hmm [key]"'),
    ],
)
def test_a_hopeless_run_stops_early_with_a_hint_and_no_key(
    judge, project, server, reply, requests, hint
):
    server.respond = lambda body: reply
    result = judge(code=1)
    assert len(server.bodies) == requests
    assert hint in result.stderr
    assert KEY not in result.output + "".join(dump(project.path))


def test_a_server_that_is_not_there_is_said_at_once(judge):
    assert (
        "cannot reach http://127.0.0.1:9/v1"
        in judge("--base-url", "http://user:hunter22@127.0.0.1:9/v1", code=1).stderr
    )


def test_a_server_that_asks_for_a_very_long_wait_stops_the_run(judge, server):
    server.respond = lambda body: (*refusal(429, "Come back tomorrow"), {"retry-after": "86400"})
    assert "Come back tomorrow" in judge(code=1).stderr
    assert len(server.bodies) == 1
