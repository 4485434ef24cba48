"""A request to a model, and its reply.

Servers answer with all sorts of things and the client checks none of them, so nothing in a reply
is assumed to have the type that it should.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple, Protocol, TypeGuard

from rejudge.db.errors import Message, Option
from rejudge.db.ids import content_id
from rejudge.db.traces import Step
from rejudge.engine.llm.images import content_of, image_tokens, images_in, readable_content
from rejudge.engine.support.text import split_thinking

CHAT = "/chat/completions"
COMPLETIONS = "/completions"

BYTES_PER_TOKEN = 3.5
_ASSUMED_TOKEN_LIMIT = 2048
_BILLED_AS_PROMPT = ("tools", "functions", "response_format")
_CACHE_WRITE_SURCHARGE = 0.25
"""What OpenAI and Anthropic add to the price of a prompt's tokens that they cache."""
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
_MAX_QUOTED_ERROR = 200
_IMAGE_NOT_STORED = (
    "an image is not in the store, and is never fetched. Import a log that has its bytes"
)
_CHAT_ONLY = "there is an image, which a completion model cannot be sent. Use a chat model"


class RequestFailed(Exception):
    """One request gave no result. The run goes on, unless the cause is `fatal` for all of them.

    Only the cause is stored. The `advice` may name options, so it is for the user of this run.
    """

    def __init__(self, cause: str, *, advice: str = "", fatal: bool = False) -> None:
        super().__init__(cause)
        self.advice = advice
        self.fatal = fatal

    @property
    def message(self) -> str:
        return Message(f"{self}. ", self.advice) if self.advice else str(self)


class Unfinished(RequestFailed):
    """The reply is not whole. Whatever it holds is no result, so it is never reused."""


class BrokenOff(Unfinished):
    """The service failed in mid-reply, so the same request is worth sending again."""


class Lost(BrokenOff):
    """No reply arrived, though the service may have made one and billed it."""


class OutOfTokens(Unfinished):
    """The token limit came before the result."""


class BatchOnly(RequestFailed):
    """The model takes no live requests, and may take them through the Batch API."""


class Usage(NamedTuple):
    """What a request is billed for, in tokens. `prompt` and `reply` include the other counts."""

    prompt: int
    reply: int
    cache_writes: int = 0
    prompt_audio: int = 0
    reply_audio: int = 0
    service_tier: str = ""


@dataclass(frozen=True)
class Request:
    path: str
    body: dict[str, Any]
    owner: str = ""
    """Keeps apart the replies of two models that are served under one name."""
    obstacle: str | None = None
    """Why it must not be sent, if it lacks something that the model would have to see."""

    def with_images(self, parts: Sequence[str | Step], *, first: bool = False) -> "Request":
        """Add images, and any words about them, to the user's last message.

        They go after its own words, or with `first` before them.
        """
        if not parts:
            return self
        if any(isinstance(part, Step) and not part.image for part in parts):
            return replace(self, obstacle=_IMAGE_NOT_STORED)
        if self.path != CHAT:
            return replace(self, obstacle=_CHAT_ONLY)

        messages = list(self.body["messages"])
        if all(message["role"] != "user" for message in messages):
            messages.append({"role": "user", "content": ""})
        last = max(index for index, message in enumerate(messages) if message["role"] == "user")
        added = [part.image if isinstance(part, Step) else part for part in parts]
        words = messages[last]["content"]
        content = content_of([*added, words] if first else [words, *added])
        messages[last] = messages[last] | {"content": content}
        return replace(self, body=self.body | {"messages": messages})

    @cached_property
    def id(self) -> int:
        """The hash under which the reply is stored. If it changes, paid replies are not found."""
        # An image stands in it by its own hash.
        body = json.dumps(self.body, sort_keys=True, default=attrgetter("id"))
        return content_id("request", self.path, body, self.owner)

    @property
    def text(self) -> str:
        """The prompt, as a person would want to read it."""
        messages = self.body.get("messages")
        if not messages:
            return str(self.body["prompt"])
        return "\n\n".join(
            f"[{message['role']}]\n{readable_content(message['content'])}" for message in messages
        )

    @property
    def usage(self) -> Usage:
        """A guess at the most that it will be billed for. Services cache a prompt unasked."""
        body = self.body
        definitions = [body[name] for name in _BILLED_AS_PROMPT if name in body]
        text = self.text + "".join(map(json.dumps, definitions))
        prompt = round(len(text.encode()) / BYTES_PER_TOKEN)
        prompt += sum(map(image_tokens, images_in(body)))
        choices = max(_count(body, "n"), _count(body, "best_of"), 1)
        reply = choices * (token_limit(body) or _ASSUMED_TOKEN_LIMIT)
        tier = str(body.get("service_tier", ""))
        return Usage(prompt, reply, cache_writes=prompt, service_tier=tier)


class Pricing(Protocol):
    def cost(self, usage: Usage) -> float:
        """Return US dollars."""


@dataclass(frozen=True, slots=True)
class Prices:
    """The user's own prices, in US dollars per million tokens."""

    prompt: float
    reply: float

    def cost(self, usage: Usage) -> float:
        prompt = usage.prompt + _CACHE_WRITE_SURCHARGE * usage.cache_writes
        return (prompt * self.prompt + usage.reply * self.reply) / 1e6


@dataclass(frozen=True, slots=True)
class Reply:
    choice: dict[str, Any]
    """The first of the completion's `choices`. It is empty if there was none."""
    sent: dict[str, Any]
    """The parameters that were really sent, after any that the model refused were changed."""
    served_model: str | None = None
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None

    @property
    def raw(self) -> str:
        return json.dumps(self.choice, ensure_ascii=False)

    @property
    def finish_reason(self) -> object:
        return self.choice.get("finish_reason")

    @property
    def text(self) -> str:
        """A tool call's arguments, or else the content."""
        message = self.choice.get("message")
        if not isinstance(message, dict):
            return str(self.choice.get("text") or "")
        call = _function_call(message)
        if isinstance(call, dict):
            return _content_text(call.get("arguments"))
        return _content_text(message.get("content") or message.get("refusal"))

    @property
    def message(self) -> dict[str, Any]:
        message = self.choice.get("message")
        return message if isinstance(message, dict) else {}

    @property
    def thinking(self) -> str:
        """What the model thought first, in a field of its own or in the text."""
        apart = self.message.get("reasoning_content") or self.message.get("reasoning")
        return _content_text(apart).strip() or split_thinking(self.text)[0]

    def check_whole(self) -> None:
        """Raise `Unfinished` if the service broke the reply off, or a filter stopped it."""
        error = self.choice.get("error")
        if error:
            message = error.get("message", error) if isinstance(error, dict) else error
            raise BrokenOff(f"the service broke the reply off ({str(message)[:_MAX_QUOTED_ERROR]})")
        if self.finish_reason in _BROKEN_OFF:
            raise BrokenOff(f"the service broke the reply off ({self.finish_reason})")
        if not self.choice:
            raise BrokenOff("the service sent a reply with no choices")
        if self.finish_reason == "content_filter":
            raise Unfinished("a content filter stopped the reply")

    def out_of_tokens(self) -> OutOfTokens:
        """Describe how the token limit ended the reply before its result."""
        limit = token_limit(self.sent)
        subject = f"the token limit of {limit:,}" if limit else "the token limit"
        advice = Message("Raise it with ", Option("max_tokens"))
        # Some services hide the thinking, and send nothing at all.
        if self.thinking or not self.text.strip():
            return OutOfTokens(f"{subject} was spent on thinking", advice=advice)
        return OutOfTokens(f"the reply was cut off at {subject}", advice=advice)


def token_limit(body: dict[str, Any]) -> int | None:
    """Return the most tokens that a request allows its reply, under either name."""
    limit = body.get("max_completion_tokens") or body.get("max_tokens")
    return int(limit) if limit else None


def _function_call(message: dict[str, Any]) -> object:
    """Return the function that a message calls, in the API's current form or in its older one."""
    tool_call = _first_object(message.get("tool_calls")) or {}
    return tool_call.get("function") or message.get("function_call")


def _content_text(content: object) -> str:
    if content is None:
        return ""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return json.dumps(content)


def _first_object(items: object) -> dict[str, Any] | None:
    """Return the first item of a JSON list, if there is one and it is an object."""
    if isinstance(items, list) and items and isinstance(items[0], dict):
        return items[0]
    return None


def _is_amount(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and 0 <= value < 2**53


def _field(data: object, *path: str) -> object:
    """Return what nested JSON objects have under these keys, or None."""
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _count(data: object, *path: str) -> int:
    value = _field(data, *path)
    return int(value) if _is_amount(value) else 0


def _read_usage(data: dict[str, Any]) -> Usage | None:
    usage = data.get("usage")
    if not any(_is_amount(_field(usage, name)) for name in ("prompt_tokens", "total_tokens")):
        return None
    prompt = _count(usage, "prompt_tokens")
    return Usage(
        prompt=prompt,
        # Some services count thinking in the total, but not in the completion.
        reply=max(_count(usage, "completion_tokens"), _count(usage, "total_tokens") - prompt),
        cache_writes=_count(usage, "prompt_tokens_details", "cache_write_tokens")
        or _count(usage, "cache_creation_input_tokens"),
        prompt_audio=_count(usage, "prompt_tokens_details", "audio_tokens"),
        reply_audio=_count(usage, "completion_tokens_details", "audio_tokens"),
        service_tier=str(data.get("service_tier") or ""),
    )


def _reported_cost(usage: object) -> float | None:
    """Return what a server says that a reply cost in all, if it says."""
    cost = _field(usage, "cost")
    # With the user's own key, OpenRouter's cost is only its fee. Otherwise it includes this one.
    upstream = _field(usage, "cost_details", "upstream_inference_cost")
    if not _field(usage, "is_byok"):
        upstream = 0
    return cost + upstream if _is_amount(cost) and _is_amount(upstream) else None


def without_prompt(body: dict[str, Any]) -> dict[str, Any]:
    """Return only the parameters of a request's body."""
    return {name: value for name, value in body.items() if name not in ("messages", "prompt")}


def read_reply(
    data: Any,
    request: Request,
    *,
    sent: dict[str, Any],
    prices: Pricing | None,
    seconds: float | None,
) -> Reply | None:
    """Read a reply out of a response's JSON. Return None if it has no completion and was free."""
    if not isinstance(data, dict):
        return None
    usage = _read_usage(data)
    tokens = usage.prompt + usage.reply if usage else None
    cost = _reported_cost(data.get("usage"))

    choice = _first_object(data.get("choices"))
    if choice is None:
        if not (tokens or cost):
            return None
        choice = {}
    if data.get("error"):
        choice = {"error": data["error"], **choice}

    if cost is None and prices:
        cost = prices.cost(usage or request.usage)

    served_model = data.get("model")
    return Reply(
        choice=choice,
        sent=without_prompt(sent),
        served_model=served_model if isinstance(served_model, str) else None,
        tokens=tokens,
        cost=cost,
        seconds=seconds,
    )
