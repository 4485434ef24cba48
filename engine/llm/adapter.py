"""Changes requests to suit a model that refuses some of their parameters.

Each change is learned from one refusal, and then holds for the rest of the run.
"""

import re
from dataclasses import dataclass
from typing import Any

Changes = dict[str, Any]
"""New values of parameters. None leaves a parameter out."""

SMALL_TOKEN_LIMIT = 16
_LARGE_TOKEN_LIMIT = 4096

_OPTIONAL = ("temperature", "top_p", "stop", "n", "seed", "presence_penalty", "frequency_penalty")
_NEED_NO_REASONING = ("temperature", "top_p", "logprobs", "top_logprobs", "tools", "tool_choice")
_UNSUPPORTED = re.compile(
    r"not supported|unsupported|does not support|only the default|not allowed|unrecognized",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Refusal:
    """A server's error about a request."""

    sent: dict[str, Any]
    message: str
    parameter: str | None
    """The parameter at fault, if the server names one apart from its message."""

    @property
    def says_unsupported(self) -> bool:
        return bool(_UNSUPPORTED.search(self.message))

    def is_about(self, name: str) -> bool:
        if name not in self.sent:
            return False
        if self.parameter:
            return name == self.parameter
        return bool(re.search(rf"\b{name}\b", self.message))


class Adapter:
    """The changes that one model has needed so far."""

    def __init__(self, *, may_stop_reasoning: bool, has_budget: bool) -> None:
        # A judge may be told not to reason, so as to get logprobs. A model under test must be left
        # as it is.
        self._may_stop_reasoning = may_stop_reasoning
        # A budget is checked before a request is sent, so the request must not grow much later.
        self._max_token_limit = SMALL_TOKEN_LIMIT if has_budget else _LARGE_TOKEN_LIMIT
        self._changes: Changes = {}
        self.notes: list[str] = []

    def apply(self, body: dict[str, Any]) -> dict[str, Any]:
        """Return a request's body with every change made."""
        changed = body | self._changes
        return {name: value for name, value in changed.items() if value is not None}

    def adapt(self, refusal: Refusal) -> bool:
        """Learn from a refusal, and return whether there is something else to try."""
        changes = self._changes_for(refusal)
        if not changes:
            return False
        # Requests that were in flight together are all refused for the same reason.
        already_made = changes.items() <= self._changes.items()
        if not already_made:
            self._changes |= changes
            self.notes.append(
                f"The model refused a parameter, so requests were sent with {_describe(changes)}."
            )
        return True

    def _changes_for(self, refusal: Refusal) -> Changes:
        changes = self._change_token_limit(refusal)
        if changes:
            return changes

        maximum = re.search(r"less than or equal to (\d+)", refusal.message)
        if maximum and refusal.is_about("top_logprobs"):
            allowed = int(maximum[1])
            return {"top_logprobs": allowed} if allowed < refusal.sent["top_logprobs"] else {}

        if not refusal.says_unsupported:
            return {}
        return self._change_reasoning(refusal) or _drop_optional_parameter(refusal)

    def _change_token_limit(self, refusal: Refusal) -> Changes:
        """Rename the token limit, or raise one that left the model no room to reply."""
        name = "max_tokens" if "max_tokens" in refusal.sent else "max_completion_tokens"
        if name not in refusal.sent:
            return {}
        limit = refusal.sent[name]

        names_replacement = "max_completion_tokens" in refusal.message
        if name == "max_tokens" and names_replacement and refusal.says_unsupported:
            return {"max_tokens": None, "max_completion_tokens": limit}
        if "Could not finish the message" in refusal.message and limit < self._max_token_limit:
            return {name: SMALL_TOKEN_LIMIT if limit < SMALL_TOKEN_LIMIT else _LARGE_TOKEN_LIMIT}
        return {}

    def _change_reasoning(self, refusal: Refusal) -> Changes:
        """Turn reasoning off if it rules out a parameter, and back on if that is refused too."""
        is_off = refusal.sent.get("reasoning_effort") == "none"
        if is_off and (refusal.is_about("reasoning_effort") or "'none'" in refusal.message):
            self._may_stop_reasoning = False
            return {"reasoning_effort": None}

        can_turn_off = self._may_stop_reasoning and "reasoning_effort" not in refusal.sent
        if can_turn_off and any(refusal.is_about(name) for name in _NEED_NO_REASONING):
            return {"reasoning_effort": "none"}
        return {}


def _drop_optional_parameter(refusal: Refusal) -> Changes:
    for name in _OPTIONAL:
        if refusal.is_about(name):
            return {name: None}
    return {}


def _describe(changes: Changes) -> str:
    return ", ".join(
        f"no {name}" if value is None else f"{name}={value}" for name, value in changes.items()
    )
