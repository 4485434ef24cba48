"""What the rows of every tracing tool are turned into."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from rejudge.engine.formats.kit.row import BadRow, Row

SpanKind = Literal["model", "tool", "retrieval", "wrapper", "aside"]
"""An `aside`, such as an evaluator, is no part of what the application did to answer."""

_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys("llm generation chat chat_model completion".split(), "model"),
    **dict.fromkeys("text_completion generate_content".split(), "model"),
    **dict.fromkeys("tool execute_tool".split(), "tool"),
    **dict.fromkeys("retriever retrieval".split(), "retrieval"),
    **dict.fromkeys("embedding embeddings evaluator".split(), "aside"),
}
_HIDDEN = "__REDACTED__"
"""What OpenInference records when it is told to hide a text."""
_JSON_START = re.compile(r'\[?\{"')
_REPLY_START = re.compile(r'\[?\{"(role|id|choices|generations)"')
"""A model's own JSON may rightly be broken. What a tracer has written around it may not."""


@dataclass(slots=True, kw_only=True)
class Span:
    """One operation of an application. Its input and output are as the tool recorded them."""

    trace_id: str
    id: str
    parent_id: str | None = None
    kind: SpanKind = "wrapper"
    name: str = ""
    start: float | None = None
    """In seconds since 1970."""
    end: float | None = None
    input: Any = None
    output: Any = None
    tools: Any = None
    error: str | None = None
    tokens: float | None = None
    cost: float | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    is_cut: bool = False
    """Whether the tracer dropped some of it."""

    @property
    def has_text(self) -> bool:
        return self.input is not None or self.output is not None

    def drop_cut_json(self) -> None:
        """Forget an input or an output that the tracer cut short, which would pass for a text."""
        if self.kind == "tool":
            return
        output_start = _REPLY_START if self.kind == "model" else _JSON_START
        if isinstance(given := decoded(self.input), str) and _JSON_START.match(given):
            self.input, self.is_cut = None, True
        if isinstance(replied := decoded(self.output), str) and output_start.match(replied):
            self.output, self.is_cut = None, True


@dataclass(slots=True, kw_only=True)
class Event(Span):
    """Messages that were logged apart from the span that has the same id."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """A grade that somebody gave a trace or a span."""

    subject: str
    """The id of that trace or span."""
    name: str
    value: str | float | None
    is_by_person: bool | None
    """None if the export does not say."""
    author: str
    comment: str | None = None
    time: str | None = None


def span_kind(name: Any) -> SpanKind:
    """Return the kind of a span, from any tool's word for it."""
    return _KINDS.get(str(name).lower(), "wrapper")


def decoded(value: Any) -> Any:
    """Return what a text holds as JSON, or else the value. None means that it was not recorded."""
    if isinstance(value, str) and value.startswith(("[", "{", '"')):
        with suppress(BadRow):
            items = Row("", {"": f"[{value}]"}).json_list("") or []
            value = items[0] if len(items) == 1 else value
    return None if value in ("", "null", {}, _HIDDEN) or value != value else value


def object_in(value: Any) -> dict[str, Any]:
    """Return the object that a value is, or holds as JSON. Anything else gives an empty one."""
    value = decoded(value)
    return value if isinstance(value, dict) else {}


def objects_in(value: Any) -> list[dict[str, Any]]:
    """Return the objects in a list, which may be written as JSON."""
    value = decoded(value)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def first_of(cells: Mapping[str, Any], *keys: str) -> Any:
    """Return the first of these values that was recorded, decoded."""
    values = (decoded(cells[key]) for key in keys if key in cells)
    return next((value for value in values if value is not None), None)


def number_in(cells: Mapping[str, Any], *keys: str) -> float | None:
    """Return the first of these values that was recorded, as a number."""
    return Row("", {keys[0]: first_of(cells, *keys)}).number(keys[0])


def seconds_in(row: Row, column: str) -> float | None:
    """Return a time in seconds since 1970. A number may count those, or any thousandths of them."""
    with suppress(BadRow):
        number = row.number(column)
        while number and number > 1e11:
            number /= 1000
        return number if number and number > 0 else None
    return datetime.fromisoformat(row.timestamp(column) or "").timestamp()
