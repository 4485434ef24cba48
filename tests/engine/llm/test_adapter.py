"""Requests change to suit a model that refuses their parameters."""

import json

import pytest

from tests.engine.llm.configs import own_judge
from tests.samples import query
from tests.server import fair, refusal


def test_requests_adapt_to_what_a_model_refuses_and_what_was_sent_is_kept(judge, project, server):
    def picky(body):
        if "max_tokens" in body:
            return refusal(
                400,
                "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
                param="max_tokens",
            )
        if body.get("reasoning_effort") != "none":
            return refusal(
                400,
                "Unsupported parameter: 'logprobs' is not supported with this model.",
                param="logprobs",
            )
        if body["top_logprobs"] > 3:
            return refusal(
                400,
                "Invalid value for 'top_logprobs': must be less than or equal to 3.",
                param="top_logprobs",
            )
        return (
            refusal(400, "Could not finish the message")
            if body["max_completion_tokens"] < 4
            else fair(body)
        )

    server.respond = picky
    judge()
    assert (project.row("ant").n, len(server.bodies)) == (10, 14)
    [(sent,)] = query(project.path, "SELECT DISTINCT sent FROM replies")
    assert (
        json.loads(sent).items()
        >= {"max_completion_tokens": 16, "reasoning_effort": "none", "top_logprobs": 3}.items()
    )


def test_a_model_that_must_reason_loses_the_temperature_or_is_refused_for_logprobs(
    judge, project, server
):
    def reasoner(body):
        if "reasoning_effort" in body:
            return refusal(
                400,
                "Unsupported value: 'reasoning_effort' does not support 'none'.",
                param="reasoning_effort",
            )
        if "temperature" in body:
            return refusal(400, "Only the default (1) value is supported.", param="temperature")
        return (
            refusal(400, "'logprobs' is not supported", param="logprobs")
            if "logprobs" in body
            else fair(body)
        )

    server.respond = reasoner
    assert "--judge reasons" in judge(code=1).stderr
    judge("--judge", "reasons")
    assert project.row("ant").n == 10


NO_PROVIDER = refusal(404, "No endpoints found that can handle the requested parameters.")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parameter", "error", "kept"),
    [
        ("temperature", refusal(400, "`temperature` is deprecated for this model."), "top_p"),
        (
            "top_p",
            refusal(400, "`temperature` and `top_p` cannot both be specified"),
            "temperature",
        ),
        ("temperature", NO_PROVIDER, "top_p"),
    ],
)
def test_a_parameter_that_a_service_refuses_is_left_out(
    judge, project, server, tmp_path, parameter, error, kept
):
    server.respond = lambda body: error if parameter in body else fair(body)
    assert f"no {parameter}" in judge("--judge", own_judge(tmp_path)).stderr
    assert (project.row("ant").n, len(server.bodies)) == (10, 11)
    assert server.bodies[-1].keys() == {"model", "messages", "max_tokens", kept}


def test_a_gateway_with_no_provider_of_logprobs_says_so(judge, server):
    server.respond = lambda body: NO_PROVIDER
    assert "gives no logprobs" in judge(code=1).stderr
    assert len(server.bodies) == 2
