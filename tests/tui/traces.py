"""A pair from two versions of a support assistant, with long traces."""

import json

from rejudge.db.ingest.runs import Run
from rejudge.db.records import Answer, Pair, Prompt, Verdict
from rejudge.db.traces import Step

QUESTION = "Where is my order, and can I still return it?"
POLICY = "".join(f"Rule {n}: unopened goods may be returned within 30 days.\n" for n in range(900))


def support_answer(model, tone, reply, *, prompt):
    """Return an answer with 20 steps of its own: a system prompt, metadata and nine calls."""
    steps = [
        Step("system", f"You are the support assistant of a shop. Be {tone} with each customer."),
        Step("context", POLICY + "Gifts go to the zeppelin depot.", "returns policy"),
        Step("user", prompt.turns[0]),
        Step("metadata", json.dumps({"deployment": f"{model}-canary"})),
    ]
    for number in range(9):
        arguments = {"order": f"A{number}", "style": tone, "fields": ["status", "eta"]}
        result = {"status": "shipped", "note": f"Left Zürich\nin van {tone}{number}", "kg": 1.5}
        call_id = f"{model}{number}"
        steps.append(Step("tool_call", json.dumps(arguments), "get_order", call_id))
        steps.append(Step("tool_result", json.dumps(result), call_id=call_id))
    return Answer(prompt, model, (reply,), trace=tuple(steps))


def store_traced_pair(store, first="It arrives on Monday.", second="It has shipped. Yes, you can."):
    prompt = Prompt((QUESTION,))
    pair = Pair(
        support_answer("old-bot", "brief", first, prompt=prompt),
        support_answer("new-bot", "warm", second, prompt=prompt),
    )
    with Run(store, "traces") as run:
        run.add([Verdict(pair, "owl", 0.0, reasoning="Only one of them answers both questions.")])
