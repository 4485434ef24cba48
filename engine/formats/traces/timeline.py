"""Write what an application did as one list of steps, in which nothing is said twice.

The calls that lead to the answer are the conversation. Any other model call, such as a planner's
or a sub-agent's, is shown under that agent's name: what it was given as context, and what it wrote
as reasoning. So the user's and the assistant's messages are only those that the user saw.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

from rejudge.db.traces import USER_IMAGE, Step, Trace
from rejudge.engine.formats.traces.payloads import (
    Call,
    document_steps,
    read_answer,
    read_request,
    tool_text,
)
from rejudge.engine.formats.traces.spans import Span, decoded
from rejudge.engine.formats.traces.tree import FRAMEWORK_NAME, Node
from rejudge.engine.support.text import pluralize

_MIN_LENGTH_TO_CITE = 200
_MAX_TEXTS_TO_CITE = 100


def step_key(step: Step) -> tuple[object, ...]:
    """Return what a step has in common with its copy in a later call's history."""
    if step.kind == "tool_call":
        return step.kind, step.name, step.call_id or "".join(step.text.split())
    return step.kind, step.call_id, step.text.strip(), step.image


@dataclass(slots=True)
class _OpenCall:
    """A tool call whose result no model has been given yet."""

    step: Step
    label: str
    has_span: bool = False
    result_index: int | None = None


class Timeline:
    """The steps of one trace so far."""

    def __init__(
        self,
        opening: Trace,
        calls: dict[str, Call],
        main_ids: set[str],
        answer: str | None,
        *,
        has_question: bool,
    ) -> None:
        """`main_ids` are the conversation's calls. With a question, its user says nothing more."""
        self._steps: list[Step | None] = list(opening)
        self._calls = calls
        self._main_ids = main_ids
        self._answer = answer
        self._has_question = has_question
        self._seen: defaultdict[str | None, Counter[object]] = defaultdict(Counter)
        """By the tool that they ran in, the steps that models have been given or have written."""
        self._seen[None].update(map(step_key, opening))
        self._open_calls: defaultdict[str | None, list[_OpenCall]] = defaultdict(list)
        self._shown = {step.text.strip() for step in opening}
        self._citations: dict[str, str] = {}

    @property
    def steps(self) -> Trace:
        return tuple(filter(None, self._steps))

    def add(self, node: Node) -> None:
        """Add a span and all below it."""
        if node.span.kind == "tool":
            self._add_tool(node)
            return
        if node.span.kind == "model":
            self._add_model_call(node)
        elif node.span.kind == "wrapper" and not node.children:
            self._add_function(node.span)
        # A retriever may wrap others, and keep only some of their documents.
        for child in node.children:
            if not node.span.kind == child.span.kind == "retrieval":
                self.add(child)
        if node.span.kind == "retrieval":
            self._add_retrieval(node)

    def _add_model_call(self, node: Node) -> None:
        call = self._calls[node.span.id]
        is_main = node.span.id in self._main_ids
        seen = self._seen[node.tool_id]
        last_turn = max((n for n, step in enumerate(call.given) if step.kind == "user"), default=-1)
        counts: Counter[object] = Counter()
        for index, step in enumerate(call.given):
            key = step_key(step)
            counts[key] += 1
            if counts[key] <= seen[key]:
                continue
            seen[key] += 1
            is_spoken = is_main and (index > last_turn or not self._has_question)
            if step.kind in ("system", "user", "assistant") and not is_spoken:
                self._add_context(step.text, f"given to {node.agent}")
            else:
                self._add_step(step, node, is_main=is_main)
        for step in call.replied:
            seen[step_key(step)] += 1
            self._add_step(step, node, is_main=is_main)
        if node.span.error:
            self._append(Step("context", node.span.error, f"error in {node.agent}"))

    def _add_function(self, span: Span) -> None:
        """Add what a function of the application gave back. It may have looked something up."""
        text = f"[error] {span.error}" if span.error else read_answer(span, None)
        if text and text != self._answer and not FRAMEWORK_NAME.fullmatch(span.name):
            self._add_context(text, span.name)

    def _add_context(self, text: str, name: str) -> None:
        """Add a text that the application put together. What it quotes is only cited."""
        text = text.strip()
        if not text or text in self._shown:
            return
        cited = text
        for earlier in sorted(list(self._citations)[-_MAX_TEXTS_TO_CITE:], key=len, reverse=True):
            cited = cited.replace(earlier, self._citations[earlier])
        self._append(Step("context", cited, name), whole_text=text)

    def _add_step(self, step: Step, node: Node, *, is_main: bool) -> None:
        if step.kind == "tool_call":
            self._open(step, node, is_main=is_main)
        elif step.kind == "tool_result":
            self._add_result(step, node)
        elif step.kind in ("assistant", "reasoning") and not is_main:
            self._append(Step("reasoning", step.text, node.agent))
        elif step.name == USER_IMAGE and not is_main:
            if step not in self._steps:
                self._append(step._replace(name=f"image given to {node.agent}"))
        else:
            self._append(step)

    def _open(self, step: Step, node: Node, *, is_main: bool) -> _OpenCall:
        call = _OpenCall(step, step.name if is_main else f"{node.agent} › {step.name}")
        self._open_calls[node.tool_id].append(call)
        self._append(step._replace(name=call.label))
        self._shown.update(each.text.strip() for each in read_request(decoded(step.text)).steps)
        return call

    def _add_result(self, step: Step, node: Node) -> None:
        """Add a result as a model was given it, in place of the one that the tool's span has."""
        calls = self._open_calls[node.tool_id]
        call = next((each for each in calls if each.step.call_id == step.call_id), None)
        call = call or next((each for each in calls if each.step.name == step.name), None)
        if call is None:
            self._append(step)
            return
        calls.remove(call)
        step = step._replace(name=call.label, call_id=call.step.call_id)
        if call.result_index is None:
            self._append(step)
        else:
            self._steps[call.result_index] = step

    def _add_tool(self, node: Node) -> None:
        span = node.span
        asked = [
            call
            for call in self._open_calls[node.tool_id]
            if call.step.name == span.name and not call.has_span
        ]
        # Calls that run side by side may start in any order.
        arguments = tool_text(span.input)
        asked.sort(key=lambda call: call.step.text.replace(" ", "") != arguments.replace(" ", ""))
        own = Step("tool_call", arguments, span.name, span.id)
        call = asked[0] if asked else self._open(own, node, is_main=node.tool_id is None)
        call.has_span = True

        start = len(self._steps)
        for child in node.children:
            self.add(child)
        result = f"[error] {span.error}" if span.error else tool_text(span.output)
        for index, step in enumerate(self._steps[start:], start):
            if step and step.kind in ("reasoning", "context") and step.text in result:
                self._steps[index] = None
        if result:
            call.result_index = len(self._steps)
            self._append(Step("tool_result", result, call.label, call.step.call_id))

    def _add_retrieval(self, node: Node) -> None:
        """Add the documents. The search is a step too if it found none, or used other words."""
        span = node.span
        documents = document_steps(span.output)
        query = "\n".join(step.text for step in read_request(span.input).steps)
        if span.error or span.output == [] or (query and query.strip() not in self._shown):
            found = f"[error] {span.error}" if span.error else pluralize(len(documents), "document")
            self._append(Step("tool_call", query, span.name, span.id))
            self._append(Step("tool_result", found, span.name, span.id))
        for step in documents:
            if step.text.strip() not in self._shown:
                self._append(step)

    def _append(self, step: Step, whole_text: str | None = None) -> None:
        self._steps.append(step)
        text = whole_text or step.text.strip()
        self._shown.add(text)
        if len(text) >= _MIN_LENGTH_TO_CITE:
            label = f"{step.kind.replace('_', ' ')} {step.name}".strip()
            self._citations.setdefault(text, f"[as above: {label}]")
