"""Writes traces as quoted text for a judge.

A step that both sides have is written once, with a number, and each side's trace refers to it.
Every heading carries the request's fence, so no step's text can pass for the start of another.
"""

import json
from collections.abc import Sequence
from itertools import chain, groupby

from rejudge.db.records import Answer
from rejudge.db.traces import TOOL_IMAGE, Step, Trace

SHARED = "shared_trace"
PLACEHOLDERS = (SHARED, "trace_1", "trace_2")
NOTHING = "(none)"
_HEADINGS = {
    "system": "system prompt",
    "context": "context",
    "tools": "tools on offer",
    "user": "user's message",
    "assistant": "assistant's message",
    "reasoning": "assistant's reasoning",
    "tool_call": "tool call",
    "tool_result": "tool result",
    "attachment": "attachment that cannot be shown",
}


def has_trace(answer: Answer) -> bool:
    """Tell whether there is more to see than the user's turns, their images and the replies."""
    if not (answer.trace or answer.prompt.trace):
        return False
    images = tuple(step for step in answer.prompt.trace if step.turn)
    plain = answer._replace(prompt=answer.prompt._replace(trace=images), trace=())
    return answer.visible_steps() not in ((), plain.steps())


def trace_values(shown: Sequence[Answer], fence: str, *, share: bool) -> dict[str, str]:
    """Write the traces of one or two answers, by the names of their placeholders.

    Without `share`, each side's trace is whole.
    """
    if not any(map(has_trace, shown)):
        return dict.fromkeys(PLACEHOLDERS, NOTHING)
    traces = [answer.visible_steps() for answer in shown]
    shared: dict[Step, int] = {}
    if share and len(traces) == 2:
        in_second = set(traces[1])
        for step in traces[0]:
            if step in in_second:
                shared.setdefault(step, len(shared) + 1)

    blocks = [_quote(step, shown[0], fence, f"step {number}: ") for step, number in shared.items()]
    values = {SHARED: "\n".join(blocks) or NOTHING}
    for number, (answer, trace) in enumerate(zip(shown, traces, strict=True), 1):
        values[f"trace_{number}"] = _own_steps(trace, answer, shared, fence) or NOTHING
    return values


def captioned_images(shown: Sequence[Answer], fence: str, *, with_traces: bool) -> list[str | Step]:
    """Return each image that a judge must see, once, after a line that says whose it is."""
    sides = [
        [
            step
            for step in answer.steps()
            if step.is_image and (with_traces or step.name != TOOL_IMAGE)
        ]
        for answer in shown
    ]
    turns = {step._replace(turn=0): step.turn for step in shown[0].prompt.trace if step.is_image}
    parts: list[str | Step] = []
    for step in dict.fromkeys(chain(turns, *sides)):
        whose = ""
        if turns.get(step):
            whose = f", with turn {turns[step]} of the request"
        elif step not in turns and not all(step in side for side in sides):
            whose = f", only in the {'first' if step in sides[0] else 'second'} answer below"
        parts += [f"--- {_image_name(step)}{whose} {fence} ---", step]
    return parts


def _image_name(step: Step) -> str:
    return f"{step.name} {step.image.code}" if step.image else step.name


def _own_steps(trace: Trace, answer: Answer, shared: dict[Step, int], fence: str) -> str:
    blocks = []
    for is_shared, steps in groupby(trace, key=shared.__contains__):
        if is_shared:
            numbers = ", ".join(f"step {shared[step]}" for step in steps)
            blocks.append(f"--- shared {numbers} {fence} ---")
        else:
            blocks += [_quote(step, answer, fence) for step in steps]
    return "\n".join(blocks)


def _quote(step: Step, answer: Answer, fence: str, label: str = "") -> str:
    """Write one step under its heading. A turn that the request already shows is not repeated."""
    if step.image:
        return f"--- {label}{_image_name(step)} {fence} ---"
    heading = label + _HEADINGS[step.kind]
    if step.call_id:
        heading += f" {step.call_id}"
    if step.name:
        heading += f" {json.dumps(step.name, ensure_ascii=False)}"

    turns = answer.prompt.turns
    if step.kind == "user" and step.text in turns:
        return f"--- {heading}, turn {turns.index(step.text) + 1} of the request {fence} ---"
    if step.kind == "attachment":
        return f"--- {heading} {fence} ---"
    return f"--- {heading} {fence} ---\n{step.text}"
