"""Write steps as OpenAI's chat messages. `messages.py` goes the other way."""

from typing import Any

import msgspec

from rejudge.db.traces import Step, Trace
from rejudge.engine.formats.chat.messages import OWN_ROLES, REFUSAL, UNKNOWN_TEXT

Message = dict[str, Any]

_TOOL_WRAPPERS = "function custom toolSpec functionDeclarations function_declarations tools".split()
_SCHEMA_KEYS = "parameters input_schema inputSchema parametersJsonSchema".split()


def to_messages(trace: Trace) -> list[Message]:
    """Return messages that read back as the same steps.

    A step that OpenAI has no message for, such as a context, has its kind as its role.
    """
    messages: list[Message] = []
    for step in trace:
        if step.kind != "tool_call":
            messages.append(_message(step))
            continue
        if not (messages and _can_take_call(messages[-1])):
            messages.append({"role": "assistant", "content": None})
        function = {"name": step.name, "arguments": step.text}
        call = {"id": step.call_id, "type": "function", "function": function}
        messages[-1].setdefault("tool_calls", []).append(call)
    return messages


def to_training_messages(trace: Trace) -> list[Message]:
    """Return messages as chat templates take them, with only the four usual roles.

    A context becomes a system message, as do tools that are described in prose. Reasoning is the
    `reasoning_content` of the next reply or call. The rest is left out.
    """
    messages = []
    reasoning = []
    unmarked = [Step(step.kind, step.text) if step.kind == "assistant" else step for step in trace]
    for message in to_messages(tuple(step for step in unmarked if not step.image)):
        role = message["role"]
        if role == "reasoning":
            reasoning.append(message["content"])
        elif role == "context" or (role == "tools" and _is_prose(message["content"])):
            lines = filter(None, (message.get("name"), message["content"]))
            messages.append({"role": "system", "content": "\n".join(lines)})
        elif role not in OWN_ROLES:
            message["content"] = message["content"] or ""
            for call in message.get("tool_calls", ()):
                call["function"]["arguments"] = _decode_if_json(call["function"]["arguments"])
            if role == "assistant" and reasoning:
                message["reasoning_content"] = "\n\n".join(reasoning)
                reasoning = []
            messages.append(message)
    return messages


def to_training_tools(trace: Trace) -> list[Message]:
    """Return the tools on offer as chat templates take them, from any API's definitions."""
    texts = dict.fromkeys(step.text for step in trace if step.kind == "tools")
    functions = _functions([_decode_if_json(text) for text in texts if not _is_prose(text)])
    return [{"type": "function", "function": function} for function in functions]


def _functions(tool: Any) -> list[Message]:
    """Return the name, description and parameters of a tool, or of each of several."""
    if isinstance(tool, list):
        return [function for item in tool for function in _functions(item)]
    if not isinstance(tool, dict):
        tool = {"name": tool}
    for key in _TOOL_WRAPPERS:
        if isinstance(tool.get(key), list | dict):
            return _functions(tool[key])

    no_parameters = {"type": "object", "properties": {}}
    schema = next(filter(None, map(tool.get, _SCHEMA_KEYS)), no_parameters)
    if isinstance(schema, dict):
        # Bedrock wraps it.
        schema = schema.get("json", schema)
    # A hosted tool may have only a type, or be an object under its name.
    name = tool.get("name") or tool.get("type") or next(iter(tool), "")
    return [{"name": name, "description": tool.get("description") or "", "parameters": schema}]


def _is_prose(text: str) -> bool:
    return not isinstance(_decode_if_json(text), list | dict)


def _decode_if_json(text: str) -> Any:
    """Return the value that a step's text holds as JSON, or else the text."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.MsgspecError, RecursionError):
        return text


def _can_take_call(message: Message) -> bool:
    return message["role"] == "assistant" and bool(message["content"] or "tool_calls" in message)


def _message(step: Step) -> Message:
    if step.kind == "tool_result":
        return {
            "role": "tool",
            "tool_call_id": step.call_id,
            "name": step.name,
            "content": step.text,
        }
    message: Message = {"role": step.kind, "content": step.text}
    if step.kind in OWN_ROLES and step.name:
        message["name"] = step.name
    elif step.name == REFUSAL:
        message["content"] = [{"type": REFUSAL, REFUSAL: step.text}]
    elif step.name == UNKNOWN_TEXT:
        message["content"] = None
    if step.image:
        message["content"] = {"type": "image_url", "image_url": {"url": step.image.data_url()}}
    if step.turn:
        message["turn"] = step.turn
    return message
