"""Read chat messages as steps, whichever shape they are in.

The shapes of OpenAI, Anthropic, Gemini, Bedrock, OpenTelemetry, ShareGPT and Inspect do not clash,
so each part is read by what it has, and no shape needs to be detected. A part that is not
understood becomes an attachment that holds its JSON. `message_writer.py` goes the other way.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rejudge.db.traces import ASSISTANT_IMAGE, TOOL_IMAGE, USER_IMAGE, Step, StepKind, Trace
from rejudge.engine.formats.chat.images import is_image, read_image
from rejudge.engine.formats.kit.row import BadRow, Row, as_text, quoted
from rejudge.engine.support.text import split_thinking

REFUSAL = "refusal"
"""The name of an assistant's step that the API marked as a refusal."""
UNKNOWN_TEXT = "null"
"""The name of a user's or an assistant's step whose content is null."""

_KIND_OF_ROLE: dict[str, StepKind] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "ai"), "assistant"),
    **dict.fromkeys(("bot", "chatbot", "agent"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "function_response"), "tool_result"),
    "function_call": "tool_call",
}
OWN_ROLES: dict[str, StepKind] = {
    "context": "context",
    "tools": "tools",
    "reasoning": "reasoning",
    "attachment": "attachment",
    "metadata": "metadata",
}
"""Our exports use these roles for the steps that OpenAI has no message for."""

_TEXT_TYPES = ("", "text", "input_text", "output_text")
_MEDIA_TYPES = ("image", "image_url", "input_image", "document", "file", "input_file", "audio")
_ENCLOSED_TYPES = ("search_result", "image_generation_call")
# Providers keep adding tools that they host, and name the parts for them by these patterns.
_CALL_TYPE = re.compile(r"function|.*(call|tool.?use)|executable.?code", re.IGNORECASE)
_RESULT_TYPE = re.compile(
    r".*(call|tool|function|search|execution).?(output|result|response)", re.IGNORECASE
)
_REASONING_TYPE = re.compile(r"(reasoning|thinking).?(content|text)?", re.IGNORECASE)
_CONTENT_KEYS = ("content", "value", "parts", "text")
_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters", "queries", "action", "code")
_RESULT_KEYS = ("output", "outputs", "result", "results", "response")
_CALL_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId")
_IMAGE_NAMES = {"user": USER_IMAGE, "assistant": ASSISTANT_IMAGE, "tool_result": TOOL_IMAGE}
_ERROR_PREFIX = "[error] "
_ENCLOSURES = ("attachment", "context")
"""The kinds of step that come inside a message, beside its words."""


def read_steps(messages: Iterable[Any], label: str) -> Trace:
    """Return the steps in a list of messages. `label` is what an error calls the list."""
    steps: list[Step] = []
    tool_names: dict[str, str] = {}
    for message in messages:
        if not (is_message(message) or _type_of(message)):
            raise BadRow(
                f"{label} must be a list of messages, each with a role and a content, "
                f"but has {quoted(message)}"
            )
        for step in _message_steps(message):
            if step.kind == "tool_call":
                tool_names[step.call_id] = step.name
            elif step.kind == "tool_result" and not step.name and message.get("name") is None:
                step = step._replace(name=tool_names.get(step.call_id, ""))
            steps.append(step)
    return tuple(steps)


def content_text(content: Any, kind: StepKind) -> str | None:
    """Return the words in a message's content, for a format that keeps no trace."""
    if content is None:
        return None
    steps = content_steps(content, kind)
    return _join([step.text for step in steps if step.kind == kind], kind)


def with_thinking_apart(steps: Trace) -> Trace:
    """Make a step of the reasoning that any of the assistant's texts opens with, in tags."""
    split = []
    for step in steps:
        thinking, text = split_thinking(step.text) if step.kind == "assistant" else ("", step.text)
        if thinking:
            split.append(Step("reasoning", thinking))
        if text == step.text:
            split.append(step)
        elif text.strip() or not thinking:
            split.append(step._replace(text=text.lstrip()))
    return tuple(split)


def is_message(value: Any) -> bool:
    """Say whether a value is a message that names its speaker."""
    return isinstance(value, dict) and _first_given(value, "role", "from") is not None


def is_chat(value: Any) -> bool:
    """Say whether a value is surely a message, and no record that happens to have a role."""
    if not is_message(value):
        return False
    has_content = not value.keys().isdisjoint((*_CONTENT_KEYS, "tool_calls"))
    return has_content and _role_of(value) in _KIND_OF_ROLE | OWN_ROLES


def _role_of(message: dict[str, Any]) -> str:
    return as_step_text(_first_given(message, "role", "from")).strip().lower()


def as_step_text(value: Any) -> str:
    """Return text as it is, null as no text, and anything else as JSON."""
    if value is None:
        return ""
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return as_text(value, "a message") or ""


def _first_given(item: dict[str, Any], *keys: str) -> Any:
    """Return the first of these values that is not null. Parquet fills absent keys with null."""
    for key in keys:
        if item.get(key) is not None:
            return item[key]
    return None


def _type_of(part: Any) -> str:
    return as_step_text(part.get("type")) if isinstance(part, dict) else ""


def _message_steps(message: dict[str, Any]) -> list[Step]:
    # The items of the Responses API that have no role are like the parts of an assistant's message.
    if not is_message(message):
        return _part_steps(message, "assistant")

    role = _role_of(message)
    content = _first_given(message, *_CONTENT_KEYS)
    if role in OWN_ROLES:
        return [_exported_step(message, OWN_ROLES[role], content)]
    kind = _KIND_OF_ROLE.get(role)
    if kind is None:
        return [Step("attachment", as_step_text(message), f"{role} message")]
    if kind == "tool_result":
        steps = content_steps(content, kind) if _holds_results(content) else []
        return steps or _result_steps(message, content)
    if kind == "tool_call":
        return [_call_step(content)]

    steps = content_steps(content, kind)
    if isinstance(message.get("images"), list):
        # Ollama lists them beside the content, and so does OpenRouter those that a model made.
        steps += [_attachment({"image": {"data": each}}, kind) for each in message["images"]]
    if kind == "assistant":
        steps = _with_assistant_fields(message, steps)
    # A message that is empty, or only an image, is still a turn or a reply.
    if kind != "system" and all(step.kind in _ENCLOSURES for step in steps):
        is_unknown = content is None and not steps
        steps.insert(0, Step(kind, "", UNKNOWN_TEXT if is_unknown else ""))
    return _with_images_last(steps) if kind == "user" and len(steps) > 1 else steps


def _with_images_last(steps: list[Step]) -> list[Step]:
    """Put a user's images after their words, so that each belongs to the turn before it."""
    return sorted(steps, key=lambda step: step.name == USER_IMAGE)


def _exported_step(message: dict[str, Any], kind: StepKind, content: Any) -> Step:
    name = as_step_text(message.get("name"))
    if kind != "attachment":
        return Step(kind, as_step_text(content), name)
    image = read_image(content) if is_image(content) else None
    turn = Row("", message).integer("turn") or 0
    return Step(kind, "" if image else as_step_text(content), name, image=image, turn=turn)


def content_steps(content: Any, kind: StepKind) -> list[Step]:
    """Return the steps in a message's content. Texts with no call between them make one step."""
    if isinstance(content, dict) and not _type_of(content):
        # Arena-Hard and ChatGPT's exports wrap the text in an object.
        content = content.get("answer", content.get("content", content.get("parts", content)))
    steps: list[Step] = []
    open_text = None
    for part in content if isinstance(content, list) else [content]:
        for step in _part_steps(part, kind):
            is_text = step.kind == kind and not step.name
            if is_text and open_text is not None:
                steps[open_text] = Step(kind, _join([steps[open_text].text, step.text], kind))
                continue
            if is_text:
                open_text = len(steps)
            elif step.kind not in _ENCLOSURES:
                open_text = None
            steps.append(step)
    return steps


def _join(texts: list[str], kind: StepKind) -> str:
    """Join the text parts of one message, each as a paragraph of its own.

    An assistant's run together, since a provider splits a sentence wherever it cites a source.
    """
    separator = "" if kind == "assistant" else "\n\n"
    return separator.join(filter(None, texts))


def _with_assistant_fields(message: dict[str, Any], content: list[Step]) -> list[Step]:
    """Add the steps that an assistant's message holds beside its content."""
    steps = []
    reasoning = _first_given(message, "reasoning_content", "reasoning", "thinking")
    if reasoning:
        steps.append(Step("reasoning", as_step_text(reasoning)))
    steps += content
    if message.get("refusal"):
        steps.append(Step("assistant", as_step_text(message["refusal"]), REFUSAL))
    if message.get("audio"):
        steps.append(Step("attachment", as_step_text(message["audio"]), "audio"))
    calls = message.get("tool_calls") or message.get("function_call") or []
    for call in calls if isinstance(calls, list) else [calls]:
        steps.append(_call_step(call))
    return steps


def _part_steps(part: Any, kind: StepKind) -> list[Step]:
    """Return the steps in one part of a message. An empty text has none."""
    if not isinstance(part, dict):
        text = as_text(part, "a message")
        return [Step(kind, text)] if text else []
    part = _typed(part)
    part_type = _type_of(part)
    if part_type in _TEXT_TYPES:
        return _text_steps(part, kind)
    if part_type == REFUSAL and kind == "assistant":
        return [Step(kind, as_step_text(part.get("refusal")), REFUSAL)]
    if part_type in _ENCLOSED_TYPES:
        return [_enclosure(part, kind)]
    if _CALL_TYPE.fullmatch(part_type):
        return _hosted_call_steps({"input": part.get(part_type)} | part)
    if _RESULT_TYPE.fullmatch(part_type):
        content = _first_given(part, *_RESULT_KEYS, "content", "tools", part_type)
        return _result_steps({"call_id": part.get("id")} | part, content)
    if _REASONING_TYPE.fullmatch(part_type):
        return [_reasoning_step(part)]
    return [_enclosure(part, kind)]


def _typed(part: dict[str, Any]) -> dict[str, Any]:
    """Return a part with its type. Gemini and Bedrock give that as the key that holds the rest."""
    if _type_of(part):
        return part
    if part.get("thought") is True:
        return part | {"type": "reasoning"}
    for key, value in part.items():
        is_type = any(each.fullmatch(key) for each in (_CALL_TYPE, _RESULT_TYPE, _REASONING_TYPE))
        if is_type and isinstance(value, dict):
            return value | {"type": key}
    return part


def _text_steps(part: dict[str, Any], kind: StepKind) -> list[Step]:
    """Return a part's text. A part that has anything else in its place is an attachment."""
    text = _first_given(part, "text", "content", "value")
    if isinstance(text, list | dict):
        return content_steps(text, kind)
    if text is None and any(value for key, value in part.items() if key != "type"):
        return [_attachment(part, kind)]
    return _part_steps(text, kind)


def _hosted_call_steps(part: dict[str, Any]) -> list[Step]:
    """Return a call, and its result too if the provider ran the tool and put that in the part."""
    call = _call_step(part)
    content = _first_given(part, *_RESULT_KEYS)
    if content is None and not part.get("error"):
        return [call]
    return [call, *_result_steps(part | {"name": call.name, "call_id": call.call_id}, content)]


def _holds_results(content: Any) -> bool:
    """Say whether a tool's message is a list of results, each with its own call's id."""
    parts = content if isinstance(content, list) else []
    types = [_type_of(_typed(part)) for part in parts if isinstance(part, dict)]
    return any(_RESULT_TYPE.fullmatch(name) and "search" not in name for name in types)


def _without_ciphertext(content: Any) -> Any:
    """Drop the pages that a provider's search returns encrypted, which nobody can read."""
    if not isinstance(content, list):
        return content
    return [
        {key: value for key, value in item.items() if key != "encrypted_content"}
        if isinstance(item, dict)
        else item
        for item in content
    ]


def _enclosure(part: dict[str, Any], kind: StepKind) -> Step:
    """Return a retrieved text as context, and any other part as an attachment."""
    title = as_step_text(part.get("title"))
    match part:
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return Step("context", text, title)
        case {"type": "search_result", "content": list(blocks)} if all(map(_is_text, blocks)):
            return Step("context", "\n\n".join(block["text"] for block in blocks), title)
    return _attachment(part, kind)


def _is_text(part: Any) -> bool:
    return _type_of(part) == "text" and isinstance(part.get("text"), str)


def image_step(part: dict[str, Any], name: str) -> Step:
    """Return the step for an image. If the part lacks its bytes, the step holds the part."""
    image = read_image(part)
    return Step("attachment", "" if image else as_step_text(part), name, image=image)


def _attachment(part: dict[str, Any], kind: StepKind) -> Step:
    """Return a part that is not text, from a message of this kind."""
    if is_image(part):
        return image_step(part, _IMAGE_NAMES.get(kind, "image"))
    return Step("attachment", as_step_text(part), _type_of(part) or "unknown")


def _reasoning_step(part: dict[str, Any]) -> Step:
    """Return a model's reasoning, or an attachment if the provider has encrypted all of it."""
    keys = ("thinking", "reasoning", "reasoningText", "content", "text", "summary")
    for key in ("summary",) if part.get("redacted") else keys:
        value = part.get(key)
        items = value if isinstance(value, list) else [value]
        texts = [item.get("text") if isinstance(item, dict) else item for item in items]
        if any(texts):
            return Step("reasoning", "\n\n".join(as_step_text(text) for text in texts))
    return _attachment(part, "reasoning")


def _call_step(call: Any) -> Step:
    if isinstance(call, str):
        # ShareGPT writes a call as JSON inside a string.
        with suppress(BadRow):
            call = Row("", {"call": call}).json_object("call")
    if not isinstance(call, dict):
        return Step("tool_call", as_step_text(call))

    function = _first_given(call, "function", "custom")
    details = function if isinstance(function, dict) else call
    name = as_step_text(_first_given(details, "name", "function", "toolName"))
    arguments = _first_given(details, *_ARGUMENT_KEYS)
    if not name and arguments is None:
        arguments = call
    if not name and _type_of(call) != "function":
        name = _type_of(call).removesuffix("_call")
    call_id = as_step_text(_first_given(call, *_CALL_ID_KEYS, "id"))
    return Step("tool_call", as_step_text(arguments), name, call_id)


def _result_steps(result: dict[str, Any], content: Any) -> list[Step]:
    """Return a tool's result, followed by any images or files in it."""
    attachments = []
    if isinstance(content, list) and content and all(_is_text_or_media(part) for part in content):
        parts = content_steps(content, "tool_result")
        attachments = [part for part in parts if part.kind == "attachment"]
        content = "".join(part.text for part in parts if part.kind != "attachment")
    elif isinstance(content, list | dict):
        content, attachments = _without_images(content)

    text = as_step_text(_without_ciphertext(content))
    if result.get("error"):
        text = f"{_ERROR_PREFIX}{as_step_text(result['error'])}\n{text}".rstrip()
    elif result.get("is_error"):
        text = _ERROR_PREFIX + text
    name = as_step_text(_first_given(result, "name", "function"))
    call_id = as_step_text(_first_given(result, *_CALL_ID_KEYS))
    return [Step("tool_result", text, name, call_id), *attachments]


def _without_images(content: list[Any] | dict[str, Any]) -> tuple[Any, list[Step]]:
    """Take the images out of a tool's own data. One without bytes is only data, such as a link."""
    rest = []
    images = []
    for item in content if isinstance(content, list) else [content]:
        step = _attachment(item, "tool_result") if is_image(item) else None
        if step and step.image:
            images.append(step)
        else:
            rest.append(item)
    return (rest or None if images else content), images


def _is_text_or_media(part: Any) -> bool:
    """Say whether an item is a part of a message, and not a tool's own data."""
    part_type = _type_of(part)
    if part_type and part_type in _TEXT_TYPES:
        return isinstance(part.get("text"), str)
    return part_type in _MEDIA_TYPES
