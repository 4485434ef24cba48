"""A request to a model, and its reply."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeGuard

from rejudge.db.ids import content_id

CHAT, COMPLETIONS = "/chat/completions", "/completions"

_CHARACTERS_PER_TOKEN = 3.5


class RequestFailed(Exception):
    """Why one request gave no result. The run goes on, unless it is `hopeless` for all of them."""

    def __init__(self, cause: str, *, fatal: bool = False) -> None:
        super().__init__(cause)
        self.fatal = fatal


@dataclass(frozen=True)
class Request:
    path: str
    body: dict[str, Any]
    owner: str = ""
    """Keeps apart the replies of two models that are served under one name."""

    @cached_property
    def id(self) -> int:
        return content_id("request", self.path, json.dumps(self.body, sort_keys=True), self.owner)

    @property
    def text(self) -> str:
        """The prompt, as a person would want to read it."""
        messages = self.body.get("messages")
        return (
            "\n\n".join(f"[{one['role']}]\n{one['content']}" for one in messages)
            if messages
            else str(self.body["prompt"])
        )

    @property
    def tokens(self) -> tuple[int, int]:
        """A guess at the prompt's tokens, and the most that the reply may have."""
        limit = self.body.get("max_tokens") or self.body.get("max_completion_tokens") or 2048
        return round(len(self.text.encode()) / _CHARACTERS_PER_TOKEN), int(limit)


@dataclass(frozen=True, slots=True)
class Prices:
    """US dollars per million tokens."""

    prompt: float
    reply: float

    def of(self, tokens: tuple[int, int]) -> float:
        return (tokens[0] * self.prompt + tokens[1] * self.reply) / 1e6


@dataclass(frozen=True, slots=True)
class Reply:
    choice: dict[str, Any]
    sent: dict[str, Any]
    """The parameters that were really sent, after any that the model refused were changed."""
    served_model: str | None
    tokens: int | None
    cost: float | None
    seconds: float | None

    @property
    def raw(self) -> str:
        return json.dumps(self.choice, ensure_ascii=False)

    @property
    def text(self) -> str:
        """A tool call's arguments, or else the content."""
        message = self.choice.get("message")
        if not isinstance(message, dict):
            return str(self.choice.get("text") or "")
        calls = message.get("tool_calls")
        call = (
            calls[0].get("function")
            if isinstance(calls, list) and calls and isinstance(calls[0], dict)
            else None
        )
        call = call or message.get("function_call")
        content = (
            call.get("arguments")
            if isinstance(call, dict)
            else message.get("content") or message.get("refusal")
        )
        if isinstance(content, list):
            return "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
        return (
            content if isinstance(content, str) else "" if content is None else json.dumps(content)
        )


def _is_amount(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and 0 <= value < 2**53


def read_reply(
    data: Any, request: Request, sent: dict[str, Any], prices: Prices | None, seconds: float | None
) -> Reply | None:
    """None if it is no completion. Servers answer 200 with all sorts of things, and the client checks none of them."""
    choices = data.get("choices") if isinstance(data, dict) else None
    if not (isinstance(choices, list) and choices and isinstance(choices[0], dict)):
        return None
    usage = data["usage"] if isinstance(data.get("usage"), dict) else {}
    counts = (usage.get("prompt_tokens"), usage.get("completion_tokens"))
    tokens = (
        (int(counts[0]), int(counts[1]))
        if _is_amount(counts[0]) and _is_amount(counts[1])
        else None
    )
    cost = usage["cost"] if _is_amount(usage.get("cost")) else None
    if cost is None and prices:
        cost = prices.of(tokens or request.tokens)
    parameters = {name: value for name, value in sent.items() if name not in ("messages", "prompt")}
    model = data.get("model") if isinstance(data.get("model"), str) else None
    return Reply(choices[0], parameters, model, sum(tokens) if tokens else None, cost, seconds)


def without_thinking(text: str) -> str:
    """What follows the thinking that a reply opens with. Some servers send only the closing tag."""
    thought, closed, rest = text.partition("</think>")
    if thought.lstrip().startswith("<think>") or (closed and "<think>" not in thought):
        return rest
    return text
