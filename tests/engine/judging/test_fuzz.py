import json
import random
from contextlib import suppress
from types import SimpleNamespace

import pytest

from rejudge.engine.formats.alpaca_eval import reasoning_in
from rejudge.engine.judging.parsers import PARSERS, parse, parse_grade
from rejudge.engine.llm.client import Client
from rejudge.engine.llm.requests import CHAT, Prices, Request, RequestFailed, read_reply
from tests.engine.formats.test_every_reader import ODD, places
from tests.server import completion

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
PIECES = [
    "Verdict: ",
    "Grade: ",
    "A",
    "B",
    ">>",
    "=",
    "tie",
    "[[",
    "]]",
    "\n",
    "<think>",
    "</think>",
    "7",
    "2",
    "1e999",
    "nan",
    "/10",
]
PIECES += [
    '{"best": ',
    "}",
    "[",
    "]",
    '"',
    "```json",
    "\0",
    "\ud83d",
    "[" * 3000,
    "-" * 3000,
    " ",
    "٣",
    "{'model': 'model_1', 'rank': ",
]


def odd_reply(chance):
    data = completion(
        "".join(chance.choices(PIECES, k=chance.randint(0, 6))), {"A": 0.7, "B": 0.2}
    )[1]
    for _ in range(chance.choice([0, 0, 1, 2])):
        *path, key = chance.choice(list(places(data)))
        holder = data
        for step in path:
            holder = holder[step]
        holder[key] = json.loads(json.dumps(chance.choice(ODD)))
    return Client.decode(SimpleNamespace(scrub=lambda text, **options: text), json.dumps(data))


@pytest.mark.parametrize("name", PARSERS)
def test_any_reply_gives_a_result_or_a_cause(name, request):
    chance, asked = (
        random.Random(name),
        Request(CHAT, {"messages": [{"role": "user", "content": "Hi"}]}),
    )
    for _ in range(30 * request.config.getoption("--fuzz")):
        if reply := read_reply(odd_reply(chance), asked, {}, Prices(1, 1), 0.1):
            assert reply.tokens is None or 0 <= reply.tokens < 2**63
            assert 0 <= reply.cost < float("inf")
            (
                reply.raw + (reply.served_model or "") + (reasoning_in(reply.text) or "")
            ).encode()  # As the store will.
            with suppress(RequestFailed):
                if name.startswith("grade_"):
                    assert 0 <= parse_grade(reply, name, {}) <= 10
                else:
                    share, weight = parse(reply, name, ARGUMENTS.get(name, {}))
                    assert (0 <= share <= 1, weight in (1, 3)) == (True, True)
