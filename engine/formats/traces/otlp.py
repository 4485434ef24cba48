"""Read OpenTelemetry's JSON, and the attributes that each family of tracers gives a span."""

from collections.abc import Iterator
from typing import Any

from rejudge.engine.formats.chat.messages import as_step_text
from rejudge.engine.formats.kit.limits import MAX_DEPTH
from rejudge.engine.formats.kit.row import Row
from rejudge.engine.formats.traces.spans import (
    Event,
    Score,
    Span,
    decoded,
    first_of,
    number_in,
    object_in,
    objects_in,
    seconds_in,
    span_kind,
)

# For each field: OpenInference, Langfuse, MLflow, GenAI and OpenLLMetry, where they have it.
_KIND = """
    openinference.span.kind langfuse.observation.type mlflow.spanType gen_ai.operation.name
    traceloop.span.kind llm.request.type
""".split()
_INPUT = """
    input.value langfuse.observation.input langfuse.trace.input mlflow.spanInputs
    gen_ai.input.messages gen_ai.tool.call.arguments gen_ai.retrieval.query.text
    traceloop.entity.input
""".split()
_OUTPUT = """
    output.value langfuse.observation.output langfuse.trace.output mlflow.spanOutputs
    gen_ai.output.messages gen_ai.tool.call.result gen_ai.retrieval.documents
    traceloop.entity.output
""".split()
_NAME = "tool.name gen_ai.tool.name gen_ai.agent.name traceloop.entity.name".split()
_USAGE = "langfuse.observation.usage_details mlflow.chat.tokenUsage".split()
_COST = "langfuse.observation.cost_details mlflow.llm.cost".split()
_METADATA = """
    metadata langfuse.observation.metadata langfuse.trace.metadata traceloop.association.properties
""".split()
_COLUMNS = {
    "session": ("session.id", "langfuse.session.id", "gen_ai.conversation.id"),
    "user_id": ("user.id",),
    "version": ("langfuse.version", "service.version"),
    "release": ("langfuse.release",),
    "environment": ("langfuse.environment", "deployment.environment.name"),
}
_ERROR_CODES = (2, "STATUS_CODE_ERROR", "ERROR")
_ROLE_OF_EVENT = {f"gen_ai.{role}.message": role for role in "system user assistant tool".split()}


def read_batch(row: Row) -> Iterator[Span | Score]:
    """Yield what is in one export request, of spans or of logs."""
    for signal, records in (("Spans", "spans"), ("Logs", "logRecords")):
        for resource in objects_in(row.cells.get(f"resource{signal}")):
            shared = _attributes(object_in(resource.get("resource")).get("attributes"))
            for scope in objects_in(resource.get(f"scope{signal}")):
                for record in objects_in(scope.get(records)):
                    own = Row(row.place, record)
                    yield from _read_span(own, shared) if signal == "Spans" else _events(own, own)


def _read_span(row: Row, shared: dict[str, Any]) -> Iterator[Span | Score]:
    span = Span(
        trace_id=row.required_name("traceId"),
        id=row.required_name("spanId"),
        parent_id=row.name("parentSpanId"),
        name=row.name("name") or "",
        start=seconds_in(row, "startTimeUnixNano"),
        end=seconds_in(row, "endTimeUnixNano"),
        error=error_in(object_in(row.cells.get("status"))),
        is_cut=bool(row.number("droppedAttributesCount")),
    )
    yield with_attributes(span, shared | _attributes(row.cells.get("attributes")))
    for event in objects_in(row.cells.get("events")):
        yield from _events(Row(row.place, event), row)


def error_in(status: dict[str, Any]) -> str | None:
    """Return the message of a span's status, if that is an error."""
    is_error = status.get("code") in _ERROR_CODES
    return as_step_text(status.get("message") or "failed") if is_error else None


def with_attributes(span: Span, attributes: dict[str, Any]) -> Span:
    """Fill in a span from its attributes, whose names have dots in them."""
    span.kind = span_kind(first_of(attributes, *_KIND))
    span.name = as_step_text(first_of(attributes, *_NAME) or span.name)
    span.input = first_of(attributes, *_INPUT)
    span.output = _listed(attributes, "retrieval.documents") or first_of(attributes, *_OUTPUT)
    given = _listed(attributes, "llm.input_messages") or _listed(attributes, "gen_ai.prompt")
    replied = _listed(attributes, "llm.output_messages") or _listed(attributes, "gen_ai.completion")
    if span.kind == "model" or "gen_ai.prompt.0.content" in attributes:
        span.kind = "model"
        span.input = _messages(given) or span.input
        span.output = _messages(replied) or span.output
        span.is_cut |= any("role" not in _unwrapped(each, "message") for each in given[:1])
    span.drop_cut_json()
    system = first_of(attributes, "gen_ai.system_instructions")
    if system and span.kind == "model":
        span.input = {"system": system, "messages": span.input} if span.input else None

    offers = [object_in(each.get("tool")) for each in _listed(attributes, "llm.tools")]
    span.tools = [decoded(each.get("json_schema")) for each in offers]
    span.tools = span.tools or first_of(attributes, "gen_ai.tool.definitions", "mlflow.chat.tools")
    counts = [
        number_in(attributes, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
        number_in(attributes, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
    ]
    span.tokens = number_in(attributes, "llm.token_count.total") or sum(filter(None, counts))
    span.tokens = span.tokens or total_in(first_of(attributes, *_USAGE))
    span.cost = number_in(attributes, "llm.cost.total") or total_in(first_of(attributes, *_COST))
    for prefix in _METADATA:
        span.metadata |= {key: decoded(each) for key, each in _under(attributes, prefix).items()}
    for column, keys in _COLUMNS.items():
        span.metadata[column] = first_of(attributes, *keys) or span.metadata.get(column)
    return span


def total_in(details: Any) -> float | None:
    """Return the total in an account of tokens or of cost."""
    details = object_in(details)
    parts = [number_in(details, "input", "input_tokens"), number_in(details, "output")]
    return number_in(details, "total", "total_tokens", "total_cost") or sum(filter(None, parts))


def _events(row: Row, owner: Row) -> Iterator[Event | Score]:
    """Yield what a log record or a span's event says about its span."""
    trace_id, span_id = owner.name("traceId"), owner.name("spanId")
    if not (trace_id and span_id):
        return
    attributes = _attributes(row.cells.get("attributes"))
    name = row.name("eventName") or row.name("name") or as_step_text(attributes.get("event.name"))
    body = object_in(_value(row.cells.get("body"))) or attributes
    start = seconds_in(row, "timeUnixNano") or seconds_in(row, "observedTimeUnixNano")
    event = Event(trace_id=trace_id, id=span_id, start=start)
    if name in _ROLE_OF_EVENT and body.keys() & {"content", "tool_calls"}:
        event.input = [{"role": _ROLE_OF_EVENT[name], "tool_call_id": body.get("id"), **body}]
    elif name == "gen_ai.choice" and not number_in(body, "index"):
        message = object_in(body.get("message"))
        if message.keys() & {"content", "tool_calls"}:
            event.output = [{"role": "assistant", **message}]
    elif name == "gen_ai.client.inference.operation.details":
        event.input = objects_in(attributes.get("gen_ai.input.messages"))
        event.output = objects_in(attributes.get("gen_ai.output.messages"))
    elif name == "gen_ai.evaluation.result":
        score = Row("", _under(attributes, "gen_ai.evaluation"))
        yield Score(
            subject=span_id,
            name=score.required_name("name"),
            value=score.name("score.value") or score.name("score.label"),
            is_by_person=None,
            author="opentelemetry",
            comment=score.optional_text("explanation"),
        )
    if event.has_text:
        yield event


def _attributes(pairs: Any) -> dict[str, Any]:
    return {str(pair.get("key")): _value(pair.get("value")) for pair in objects_in(pairs)}


def _value(wrapper: Any) -> Any:
    match wrapper:
        case {"kvlistValue": dict(inner)}:
            return _attributes(inner.get("values"))
        case {"arrayValue": dict(inner)}:
            return [_value(item) for item in objects_in(inner.get("values"))]
        case {"intValue": str(digits)} if digits.isdecimal() and len(digits) < 20:
            return int(digits)
        case dict():
            return next(iter(wrapper.values()), None)
    return None


def _under(attributes: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Return the attributes whose names start with a prefix, or the object that has that name."""
    start = f"{prefix}."
    named = {key[len(start) :]: each for key, each in attributes.items() if key.startswith(start)}
    return named or object_in(attributes.get(prefix))


def _listed(attributes: dict[str, Any], prefix: str) -> list[dict[str, Any]]:
    """Return the objects that attributes such as `prefix.0.role` spell out."""
    return objects_in(_nested(_under(attributes, prefix)) or attributes.get(prefix))


def _nested(flat: dict[str, Any], depth: int = 0) -> Any:
    """Turn the dots in names into levels. A level of numbers is a list."""
    if "" in flat or depth > MAX_DEPTH:
        return flat.get("")
    groups: dict[str, dict[str, Any]] = {}
    for key, value in flat.items():
        first, _, rest = key.partition(".")
        groups.setdefault(first, {})[rest] = value
    level = {key: _nested(group, depth + 1) for key, group in groups.items()}
    if all(key.isdecimal() for key in level):
        return [level[key] for key in sorted(level, key=lambda key: (len(key), key))]
    return level


def _messages(listed: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return indexed messages in OpenAI's shape. One that has lost its role is left out."""
    messages = []
    for item in listed:
        message = _unwrapped(item, "message")
        calls = [_unwrapped(call, "tool_call") for call in objects_in(message.get("tool_calls"))]
        parts = [_part(part) for part in objects_in(message.get("contents"))]
        content = parts or message.get("content")
        if "role" in message and (calls or decoded(content) is not None):
            messages.append(message | {"tool_calls": calls, "content": content})
    return messages


def _part(item: dict[str, Any]) -> dict[str, Any]:
    part = _unwrapped(item, "message_content")
    image = _unwrapped(object_in(part.get("image")), "image")
    return {"type": "image_url", "image_url": image} if image else part


def _unwrapped(item: dict[str, Any], name: str) -> dict[str, Any]:
    """Return the object under OpenInference's name for it. Phoenix may leave dots in its keys."""
    return object_in(_nested(_under(item, name))) or item
