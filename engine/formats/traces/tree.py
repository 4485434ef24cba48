"""Arrange a trace's spans as a tree, without those that have nothing to show."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

from rejudge.engine.formats.kit.limits import MAX_DEPTH
from rejudge.engine.formats.kit.row import BadRow
from rejudge.engine.formats.traces.spans import Span

FRAMEWORK_NAME = re.compile(
    r"Runnable.*|LangGraph|Channel.*|_.*|.*(Parser|Prompt(Template)?)|(call_?)?(model|llm)|agent"
    r"|tools?(_condition)?|should_continue|",
    re.IGNORECASE,
)


class Node(NamedTuple):
    span: Span
    children: list["Node"]
    agent: str
    """The name of the nearest span around it that the application, and no framework, has named."""
    tool_id: str | None
    """The id of the nearest tool's span around it."""

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all below it, each subtree whole and in the order they started."""
        yield self
        for child in self.children:
            yield from child.walk()


class Tree:
    """The spans of one trace."""

    def __init__(self, spans: Sequence[Span]) -> None:
        ids = {span.id for span in spans}
        self._children: defaultdict[str | None, list[Span]] = defaultdict(list)
        for span in sorted(spans, key=lambda span: span.start or 0):
            # Langfuse may have a row for the trace itself, which no span names as its parent.
            parent_id = span.parent_id or span.trace_id
            has_parent = parent_id in ids and parent_id != span.id
            self._children[parent_id if has_parent else None].append(span)
        self.lacks_root = any(span.parent_id for span in self._children[None])
        self.tops = self._nodes(None, "model", None, depth=0)

    def outer_spans(self) -> list[Span]:
        """Return the wrappers around all that the application did, from the outside in."""
        spans = []
        level = self.tops
        while len(level) == 1 and level[0].span.kind == "wrapper":
            spans.append(level[0].span)
            level = level[0].children
        return spans

    def total(self, field: Literal["tokens", "cost"], parent_id: str | None = None) -> float:
        """Add up a figure. Some tools give a span the sum of its children's."""
        own = attrgetter(field)
        spans = [span for span in self._children[parent_id] if span.kind != "aside"]
        return sum(self.total(field, span.id) or own(span) or 0 for span in spans)

    def _nodes(
        self, parent_id: str | None, agent: str, tool_id: str | None, depth: int
    ) -> list[Node]:
        if depth > MAX_DEPTH:
            raise BadRow(f"its spans are nested too deeply (the limit is {MAX_DEPTH} levels)")
        nodes = []
        for span in self._children[parent_id]:
            if span.kind == "aside":
                continue
            # A model call is often named after its model, which a judge must not learn.
            is_named = depth and span.kind != "model" and not FRAMEWORK_NAME.fullmatch(span.name)
            inner_agent = span.name if is_named else agent
            inner_tool_id = span.id if span.kind == "tool" else tool_id
            children = self._nodes(span.id, inner_agent, inner_tool_id, depth + 1)
            calls = [child for child in children if child.span.kind == "model"]
            if span.kind == "model" and any(call.span.has_text for call in calls):
                # A framework and the client below it have both recorded one call.
                nodes += children
            elif children or span.has_text or span.kind != "wrapper":
                nodes.append(Node(span, children, agent, tool_id))
        return nodes
