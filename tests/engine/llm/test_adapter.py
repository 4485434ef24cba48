"""Requests change to suit a model that refuses their parameters."""

import json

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
