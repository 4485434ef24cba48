"""Whatever a server replies, each parser gives a result in range or fails with a cause."""

import copy
import json
import random
from contextlib import suppress

import pytest

from rejudge.db.scales import PASS_FAIL, TEN_POINTS
from rejudge.engine.formats.benchmarks.alpaca_eval import extract_reasoning
from rejudge.engine.judging.parsers import (
    PARSERS,
    can_grade,
    parse_grade,
    parse_verdict,
    reads_grades,
)
from rejudge.engine.llm.client import parse_body
from rejudge.engine.llm.requests import CHAT, Prices, Request, RequestFailed, read_reply
from tests.server import completion

REQUEST = Request(CHAT, {"messages": [{"role": "user", "content": "Hi"}]})
ARGUMENTS = {
    "label_probability": {"labels": ["A", "B"]},
    "logprob_parser": {
        "numerator_token": "A",
        "denominator_tokens": ["A", "B"],
        "is_binarize": False,
    },
    "regex_parser": {"outputs_to_match": {1: "A", 2: "B"}},
    "replace_parser": {"replacer": {"A": 1}},
    "json_parser": {"annotation_key": "best"},
    "pipeline_meta_parser": {"parsers_to_kwargs": {"json_parser": None, "ranking_parser": None}},
}
FORMS = {
    "label_probability": "@",
    "logprob_parser": "@",
    "verdict_line": "Reasons.\nVerdict: @",
    "verdict_brackets": "So [[@]]",
    "grade_line": "Reasons.\nGrade: @",
    "grade_brackets": "Rating: [[@]]",
    "regex_parser": "It is @.",
    "ranking_parser": "[{'model': 'model_1', 'rank': @}]",
    "lmsys_parser": "7 @\nReasons.",
    "json_parser": '{"best": @}',
    "eval_parser": "[@]",
    "replace_parser": "@",
    "pipeline_meta_parser": '[[{"model": "model_1", "rank": @}]]',
}
"""The form that each parser reads, with @ for its value. Random text alone rarely parses."""

VALUES = "A B C tie A>>B B>A A=B 0 1 2 1.5 7 11 -1 1e999 nan NaN ٣".split()
PIECES = [
    *VALUES,
    *'>> = [[ ]] [ ] } " /10 <think> </think> ```json'.split(),
    "Verdict: ",
    "Grade: ",
    '{"best": ',
    "{'model': 'model_1', 'rank': ",
    " ",
    "\n",
    "\0",
    "\ud83d",
    "[" * 3000,
    "-" * 3000,
]
ODD_VALUES = [
    *[None, True, 0, -1, 2**70, 1e308, -0.5, float("nan"), float("inf")],
    *["", " ", "\0", "\ud83d", "1,5", "tie", "[", "9" * 5000, '["\\ud83d"]', "[NaN]"],
    *[[], [None], [[]], [1, "a"], [{}], [{"role": []}], [{"text": {}}]],
    *[{}, {"0": {}}, {"0": 1}],
]


def slots(container):
    """Yield the container and the key of every value in some JSON, at any depth."""
    keys = container if isinstance(container, dict) else range(len(container))
    for key in keys:
        yield container, key
        if isinstance(container[key], dict | list):
            yield from slots(container[key])


def fuzzed_text(rng, parser):
    """Return noise, or the parser's own form with any value and perhaps some noise in it."""
    if rng.random() < 0.4:
        return "".join(rng.choices(PIECES, k=rng.randint(0, 6)))
    text = FORMS[parser].replace("@", rng.choice(VALUES))
    for _ in range(rng.choice([0, 0, 1, 2])):
        index = rng.randint(0, len(text))
        text = text[:index] + rng.choice(PIECES) + text[index:]
    return text


def fuzzed_reply(rng, parser):
    """Return the reply in a response that may have odd values anywhere, or None if it has none."""
    _, data = completion(fuzzed_text(rng, parser), {"A": 0.7, "B": 0.2})
    for _ in range(rng.choice([0, 0, 1, 2])):
        container, key = rng.choice(list(slots(data)))
        container[key] = copy.deepcopy(rng.choice(ODD_VALUES))
    body = parse_body(json.dumps(data))
    return read_reply(body, REQUEST, sent={}, prices=Prices(1, 1), seconds=0.1)


def assert_can_be_stored(reply):
    assert reply.tokens is None or 0 <= reply.tokens < 2**63
    assert 0 <= reply.cost < float("inf")
    for text in (reply.raw, reply.served_model, extract_reasoning(reply.text)):
        (text or "").encode()


def assert_result_in_range(reply, parser):
    if reads_grades(parser):
        assert 0 <= parse_grade(reply, parser, {}, TEN_POINTS) <= 1
    else:
        if can_grade(parser, ARGUMENTS.get(parser, {}), PASS_FAIL):
            with suppress(RequestFailed):
                assert 0 <= parse_grade(reply, parser, ARGUMENTS.get(parser, {}), PASS_FAIL) <= 1
        verdict = parse_verdict(reply, parser, ARGUMENTS.get(parser, {}))
        assert 0 <= verdict.share <= 1
        assert verdict.weight in (1, 3)


@pytest.mark.slow
@pytest.mark.parametrize("parser", PARSERS)
def test_any_reply_gives_a_result_or_a_cause(parser, request):
    rng = random.Random(parser)
    rounds = max(30 * request.config.getoption("--fuzz"), 600)
    results = 0
    failures = 0
    for _ in range(rounds):
        reply = fuzzed_reply(rng, parser)
        if reply is None:
            continue
        assert_can_be_stored(reply)
        try:
            assert_result_in_range(reply, parser)
        except RequestFailed:
            failures += 1
        else:
            results += 1
    # Without these, a parser that never read anything would pass.
    assert results >= rounds / 100
    assert failures >= rounds / 100
