"""Find the messages, documents, question or answer in what a span was given and gave back."""

import re
from typing import Any, NamedTuple

from rejudge.db.traces import Step, StepKind, Trace
from rejudge.engine.formats.chat.cells import chat_value, reply_steps
from rejudge.engine.formats.chat.messages import (
    as_step_text,
    content_steps,
    is_chat,
    read_steps,
    with_thinking_apart,
)
from rejudge.engine.formats.chat.trace_columns import is_blank
from rejudge.engine.formats.traces.spans import Span, decoded, first_of, object_in

_LANGCHAIN_TYPE = re.compile(r"(system|human|ai|tool|function)(message(chunk)?)?", re.IGNORECASE)
_OBJECT_ADDRESS = re.compile(r"<.* at 0x[0-9a-f]+>")
"""How Python writes an object, such as a stream, that a tracer could not look into."""
_REQUEST_KEYS = "messages contents input prompt prompts".split()
_QUESTION_KEYS = """
    question query user_input user_message message messages input prompt request text q
""".split()
_ANSWER_KEYS = """
    answer final_answer final_output output response reply result generation completion messages
""".split()
_DOCUMENT_KEYS = "documents output results".split()
_RETRIEVED_KEYS = ("context", "contexts", "documents")


class Call(NamedTuple):
    """A model call, as steps."""

    tools: Trace
    given: Trace
    replied: Trace


class Request(NamedTuple):
    """What the application itself was given."""

    steps: Trace = ()
    context: Trace = ()
    """Other prose, such as a document to summarise, which makes this a case of its own."""
    settings: tuple[tuple[str, Any], ...] = ()


def read_call(span: Span) -> Call:
    """Return a model call's steps. Either side has none if it was not recorded."""
    request = object_in(span.input)
    value = _plain(first_of(request, *_REQUEST_KEYS) or span.input)
    tools = span.tools or request.get("tools")
    if isinstance(value, list):
        # Langfuse lists the tools on offer as messages.
        offers = [item for item in value if _is_tool_offer(item)]
        tools = tools or [item["content"] for item in offers]
        value = [item for item in value if not _is_tool_offer(item)]
    system = first_of(request, "system", "instructions", "system_instruction")
    given = (*content_steps(system, "system"), *_message_steps(value, "user"))
    replied = _message_steps(_plain(span.output), "assistant")
    offered = (Step("tools", as_step_text(tools)),) if tools else ()
    return Call(offered, with_thinking_apart(given), with_thinking_apart(replied))


def read_request(value: Any) -> Request:
    """Return the question in a root's input, whatever it is called."""
    value = _plain(value)
    match value:
        case {"args": list(positional), "kwargs": dict(named)}:
            value = {f"argument {n}": item for n, item in enumerate(positional, 1)} | named
    if not isinstance(value, dict) or is_chat(value):
        return Request(_message_steps(value, "user"))

    fields = _filled(value)
    prose = [key for key, item in fields.items() if _is_prose(item)]
    known = [key for key in _QUESTION_KEYS if key in fields]
    keys = known[:1] or (prose if len(prose) == 1 else list(fields))
    if len(keys) != 1:
        return Request(_message_steps(fields or None, "user"))

    inner = read_request(fields.pop(keys[0]))
    steps, context, settings = list(inner.steps), list(inner.context), list(inner.settings)
    for key, item in fields.items():
        if key in _RETRIEVED_KEYS:
            steps += document_steps(item)
        elif history := _is_chat(_plain(item)) and _message_steps(_plain(item), "user"):
            steps[:0] = history
        elif key in prose:
            context.append(Step("context", as_step_text(item), key))
        else:
            settings.append((key, item))
    return Request(tuple(steps), tuple(context), tuple(settings))


def read_answer(span: Span, last_words: str | None) -> str | None:
    """Return the answer in a root's output, whatever it is called. `last_words` are a model's."""
    given = object_in(span.input)
    value = _plain(span.output)
    while True:
        # A model may be asked to write JSON, which the application then only passes on.
        if last_words and decoded(last_words) == value:
            return last_words
        if not isinstance(value, dict) or _is_chat(value):
            break
        # A graph gives back its whole state, with the question.
        fields = {key: item for key, item in _filled(value).items() if item != given.get(key)}
        known = [key for key in _ANSWER_KEYS if key in fields]
        keys = known[:1] or [key for key in fields if fields[key] == last_words][:1] or list(fields)
        if len(keys) != 1:
            return as_step_text(fields) if fields else None
        value = _plain(fields[keys[0]])
    steps = _message_steps(value, "assistant")
    return steps[-1].text if steps and steps[-1].kind == "assistant" else None


def tool_text(value: Any) -> str:
    """Return a tool's arguments or result, without what a tracer has wrapped it in."""
    match _plain(value):
        case {"output": inner, **rest} if not rest:
            return tool_text(inner)
        case {"role": "tool", "content": inner} | {"args": [], "kwargs": inner}:
            return as_step_text(inner)
    return as_step_text(value)


def document_steps(value: Any) -> Trace:
    """Return what was retrieved, as a step for each document."""
    value = next((value[key] for key in _DOCUMENT_KEYS if key in object_in(value)), value)
    steps = []
    for document in value if isinstance(value, list) else [value]:
        fields = object_in(document) | object_in(object_in(document).get("document"))
        text = next(filter(None, map(fields.get, ("page_content", "content", "text"))), document)
        about = fields | object_in(fields.get("metadata"))
        title = first_of(about, "title", "source", "doc_uri", "id")
        steps.append(Step("context", as_step_text(text), as_step_text(title)))
    return tuple(step for step in steps if step.text)


def _message_steps(value: Any, kind: StepKind) -> Trace:
    """Return the steps of a chat. Any other value is one text of `kind`."""
    if _is_chat(value):
        value = chat_value(value)
        return read_steps(value, "a span") if type(value) is list else reply_steps(value, "a span")
    if is_blank(value) or (isinstance(value, str) and _OBJECT_ADDRESS.fullmatch(value)):
        return ()
    match value:
        case [str(text)] if kind == "user":
            return (Step(kind, text),)
        case [{"type": "text" | "image_url" | "image"}, *_]:
            return read_steps([{"role": kind, "content": value}], "a span")
        case {"choices": [{"text": str(text)}, *_]}:
            return (Step(kind, text),)
    return (Step(kind, as_step_text(value)),)


def _is_chat(value: Any) -> bool:
    match value:
        case {"choices": [{"message": dict()}, *_]} | {"candidates": [{"content": dict()}, *_]}:
            return True
        case {"object": "response", "output": list()} | [{"call_id": _, "type": _}, *_]:
            return True
        case list():
            return any(map(is_chat, value))
    return is_chat(value)


def _plain(value: Any) -> Any:
    """Return a value with any of LangChain's messages written as others are, with a role."""
    match value:
        case {"generations": [[first, *_], *_] | [first, *_]} if isinstance(first, dict):
            return _plain(first.get("message") or first.get("text"))
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)}:
            return _plain(fields | {"type": name})
        case {"type": str(name)} if _LANGCHAIN_TYPE.fullmatch(name) and "role" not in value:
            fields = object_in(value.get("data")) or value
            role = _LANGCHAIN_TYPE.sub(r"\1", name, count=1).lower()
            return fields | {"role": role} if "content" in fields else value
        case ["system" | "user" | "human" | "assistant" | "ai" as role, content]:
            return {"role": role, "content": content}
        case [[dict(), *_] as batch]:
            return _plain(batch)
        case list():
            return [_plain(item) for item in value]
    return value


def _is_tool_offer(message: Any) -> bool:
    match message:
        case {"role": "tool", "content": {"type": "function"} | {"input_schema": _}}:
            return "tool_call_id" not in message
    return False


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that hold something. A method's `self` is the application."""
    return {
        key: item
        for key, item in fields.items()
        if key != "self" and not is_blank(item) and not _OBJECT_ADDRESS.fullmatch(str(item)[:200])
    }


def _is_prose(value: Any) -> bool:
    """Say whether a value is words, and not an id or a setting."""
    if isinstance(value, str):
        return " " in value or not value.isascii()
    return isinstance(value, list) and (_is_chat(_plain(value)) or any(map(_is_prose, value)))
