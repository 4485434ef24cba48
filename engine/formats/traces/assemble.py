"""Make a case of a trace's spans.

The root gives the question and the answer. Where it has none, the last model call does.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from rejudge.db.records import timestamp
from rejudge.db.traces import USER_IMAGE, Step, Trace
from rejudge.engine.formats.chat.conversations import opening_length
from rejudge.engine.formats.traces.payloads import (
    Call,
    Request,
    read_answer,
    read_call,
    read_request,
)
from rejudge.engine.formats.traces.spans import Score, Span
from rejudge.engine.formats.traces.timeline import Timeline, step_key
from rejudge.engine.formats.traces.tree import Node, Tree

_NO_CALL = Call((), (), ())
_SESSION_KEYS = ("session", "session_id", "thread_id", "conversation_id")
_TRACERS_KEY = re.compile(r"(ls|lc|langgraph|langsmith|is_langchain)_|mlflow\.|checkpoint_", re.I)

_NO_CONVERSATION = "there is no model call and no question, so the trace is left out"
_NO_TEXT = (
    "no question was recorded, so the trace is left out. Turn on the tracer's capture of content, "
    "or name its file of logs in the same command"
)
_FAILED = "the application failed, or its answer was not recorded"
_SOME_WITHOUT_TEXT = "some model calls have no recorded text, and are missing from the steps"
_CUT = (
    "the tracer dropped or cut attributes, so the first messages may be missing. Raise "
    "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT or OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
)
_NO_ROOT = "the root span is not in these files, so the answer may not be the application's last"


@dataclass(slots=True)
class Case:
    """One run of an application."""

    spans: Sequence[Span]
    steps: Trace
    """The whole conversation, with the answer. It is empty if there is no question."""
    context: Trace
    """The steps that belong to the prompt."""
    metadata: dict[str, Any]
    figures: dict[str, str]
    """Its time, latency, tokens and cost."""
    subjects: set[str]
    """The ids of the trace and the spans whose scores are about the answer."""
    remarks: list[str]
    scores: Sequence[Score] = ()

    @property
    def trace_id(self) -> str:
        return self.spans[-1].trace_id


def assemble(spans: Sequence[Span]) -> Case:
    """Return the case in one trace's spans, or raise `BadRow`."""
    tree = Tree(spans)
    outer = tree.outer_spans()
    root = next((span for span in outer if span.has_text), None)
    models = [node for top in tree.tops for node in top.walk() if node.span.kind == "model"]
    calls = {node.span.id: read_call(node.span) for node in models}
    own = [node for node in models if node.tool_id is None]

    request = read_request(root.input) if root else Request()
    answer = read_answer(root, _words(calls[own[-1].span.id]) if own else None) if root else None
    main = _main_calls(own, calls, request, answer)
    opening = _opening(request, calls[main[0].id] if main else _NO_CALL)
    main_ids = {span.id for span in main}
    timeline = Timeline(opening, calls, main_ids, answer, has_question=bool(request.steps))
    for top in tree.tops:
        timeline.add(top)

    steps = timeline.steps
    remarks = []
    has_failed = any(span.error for span in outer) or not (main and calls[main[-1].id].replied)
    if not any(step.text.strip() or step.image for step in users_steps(steps)):
        steps = ()
        remarks.append(_NO_TEXT if models else _NO_CONVERSATION)
    elif answer is not None:
        steps = _ending_in(answer, steps)
    elif has_failed:
        steps = users_steps(steps)
        remarks.append(_FAILED)
    elif words := _words(calls[main[-1].id]):
        steps = _ending_in(words, steps)
    if steps and not all(call.given for call in calls.values()):
        remarks.append(_SOME_WITHOUT_TEXT)
    if any(span.is_cut for span in spans):
        remarks.append(_CUT)
    if steps and tree.lacks_root:
        remarks.append(_NO_ROOT)

    described = outer + main[-1:]
    metadata = dict(request.settings) | _metadata(described, spans)
    subjects = {spans[-1].trace_id, *(span.id for span in described)}
    return Case(spans, steps, request.context, metadata, _figures(tree, spans), subjects, remarks)


def users_steps(steps: Trace) -> Trace:
    """Return the user's words and images."""
    return tuple(step for step in steps if step.kind == "user" or step.name == USER_IMAGE)


def _words(call: Call) -> str | None:
    """Return what a model wrote, unless it went on to call a tool."""
    is_text = call.replied and call.replied[-1].kind == "assistant"
    return call.replied[-1].text.strip() if is_text else None


def _main_calls(
    nodes: Sequence[Node], calls: dict[str, Call], request: Request, answer: str | None
) -> list[Span]:
    """Return the call that wrote the answer, after those whose replies are in its history."""
    spans = [node.span for node in nodes]
    if not spans:
        return []
    # A guard may check the answer afterwards, or another call may give the chat a title.
    writers = [span for span in spans if answer and _words(calls[span.id]) == answer.strip()]
    asked = [span for span in spans if answer and _places_of(request, calls[span.id])]
    last = (writers or asked or spans)[-1]

    history = set(map(step_key, calls[last.id].given))
    earlier = spans[: spans.index(last)]
    leading = [span for span in earlier if history & set(map(step_key, calls[span.id].replied))]
    return [*leading, last]


def _places_of(request: Request, call: Call) -> list[int]:
    """Return where a call's user messages have the question. Without one, all of them do."""
    question = next((step.text.strip() for step in request.steps[::-1] if step.kind == "user"), "")
    return [n for n, step in enumerate(call.given) if step.kind == "user" and question in step.text]


def _opening(request: Request, call: Call) -> Trace:
    """Return the steps up to the user's question, from the root and the first of the main calls."""
    given = call.given
    questions = [step for step in request.steps if step.kind == "user"]
    places = _places_of(request, call)
    system = [step for step in given[: opening_length(given)] if step.kind == "system"]
    start = (*system, *call.tools, *request.context)

    # The root may have only the latest message, and the model the turns before it.
    before = given[: places[-1]] if places and len(questions) < 2 else ()
    if questions:
        replies = [n for n, step in enumerate(before) if step.kind == "assistant"]
        before = before[: replies[-1] + 1] if replies else ()
    own = request.steps
    if places and (not questions or (len(own) == 1 and given[places[-1]].text == own[0].text)):
        rest = given[places[-1] :]
        own = rest[: opening_length(rest)]
    return (*start, *(step for step in (*before, *own) if step not in system))


def _ending_in(answer: str, steps: Trace) -> Trace:
    """End the steps with the application's answer. A model's other wording of it is a draft."""
    kept = list(steps)
    for index in reversed(range(len(kept))):
        step = kept[index]
        if step.kind in ("user", "tool_call"):
            break
        if step.kind == "assistant" and step.text.strip() == answer.strip():
            del kept[index]
        elif step.kind == "assistant":
            kept[index] = Step("reasoning", step.text, "draft")
    return (*kept, Step("assistant", answer))


def _metadata(described: Sequence[Span], spans: Sequence[Span]) -> dict[str, Any]:
    """Return the application's own metadata, with the session that any span names."""
    metadata: dict[str, Any] = {}
    for span in reversed([each for each in described if each.kind != "model"] or described):
        metadata |= {key: value for key, value in span.metadata.items() if value not in (None, "")}
    sessions = (span.metadata.get(key) for span in (*described, *spans) for key in _SESSION_KEYS)
    kept = [key for key in metadata if key not in _SESSION_KEYS and not _TRACERS_KEY.match(key)]
    return {key: metadata[key] for key in kept} | {"session": next(filter(None, sessions), None)}


def _figures(tree: Tree, spans: Sequence[Span]) -> dict[str, str]:
    start = min((span.start for span in spans if span.start), default=None)
    end = max((span.end for span in spans if span.end), default=None)
    figures = {}
    if start:
        figures["time"] = timestamp(datetime.fromtimestamp(start, UTC))
    if start and end:
        figures["latency"] = f"{end - start:.3f}"
    if tokens := tree.total("tokens"):
        figures["tokens"] = f"{tokens:.0f}"
    if cost := tree.total("cost"):
        figures["cost"] = f"{cost:.9f}".rstrip("0").rstrip(".")
    return figures
