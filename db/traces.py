"""Traces: what a model saw and did before its answer, as a flat list of typed steps.

Every shape of chat log is read into these steps, so the screen, the judges and the exports each
deal with one shape.
"""

import json
from typing import Literal, NamedTuple

StepKind = Literal[
    "system",
    "context",
    "tools",
    "user",
    "assistant",
    "reasoning",
    "tool_call",
    "tool_result",
    "attachment",
    "metadata",
]
"""`tools` defines the tools on offer, and `attachment` is a part that cannot be shown, such as an
image. `metadata` may name the model, so it is shown neither to judges nor in blind review."""


class Step(NamedTuple):
    """One message, or one part of a message."""

    kind: StepKind
    text: str
    """The content. For a tool call, its arguments. Anything but plain text is kept as JSON."""
    name: str = ""
    """The tool's name, the context's title, or the attachment's type."""
    call_id: str = ""
    """What joins a tool's result to its call."""


Trace = tuple[Step, ...]


def encode_trace(trace: Trace) -> str:
    """Return the JSON that a trace is stored as. It is hashed into ids, so it must not change."""
    steps = []
    for step in trace:
        steps.append({field: value for field, value in step._asdict().items() if value})
    return json.dumps(steps, ensure_ascii=False, separators=(",", ":"))


def decode_trace(text: str) -> Trace:
    """Return the trace that `encode_trace` wrote."""
    return tuple(Step(**{"text": "", **step}) for step in json.loads(text))
