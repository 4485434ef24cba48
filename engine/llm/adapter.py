"""Changing requests to suit what a model refuses. Each change is found once, and then holds for the run."""

import re
from typing import Any

_LIMITS = ("max_tokens", "max_completion_tokens")
_OPTIONAL = ("temperature", "top_p", "stop", "n", "seed", "presence_penalty", "frequency_penalty")
_NEED_NO_REASONING = ("temperature", "top_p", "logprobs", "top_logprobs", "tools", "tool_choice")
_REFUSAL = re.compile(
    r"not supported|unsupported|does not support|only the default|not allowed|unrecognized", re.I
)
SMALL_LIMIT = 16
_LARGEST_LIMIT = 4096


class Adapter:
    def __init__(self, *, may_stop_reasoning: bool, has_budget: bool) -> None:
        """A judge may be told not to reason, so as to get logprobs. A model under test must be left as it is."""
        self._may_stop_reasoning = may_stop_reasoning
        self._largest_limit = (
            SMALL_LIMIT if has_budget else _LARGEST_LIMIT
        )  # A budget was checked before sending.
        self._changes: dict[str, Any] = {}
        self.notes: list[str] = []

    def apply(self, body: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in (body | self._changes).items() if value is not None}

    def adapt(self, sent: dict[str, Any], message: str, parameter: str | None) -> bool:
        """Learn from a refusal of what was `sent`. Returns whether there is something else to try."""
        changes = self._remedy(sent, message, parameter)
        if changes and not changes.items() <= self._changes.items():
            self._changes |= changes
            said = ", ".join(
                f"no {name}" if value is None else f"{name}={value}"
                for name, value in changes.items()
            )
            self.notes.append(f"The model refused a parameter, so requests were sent with {said}.")
        return bool(changes)

    def _remedy(self, sent: dict[str, Any], message: str, parameter: str | None) -> dict[str, Any]:
        def is_about(name: str) -> bool:
            return name in sent and (
                name == parameter if parameter else bool(re.search(rf"\b{name}\b", message))
            )

        limit = next((name for name in _LIMITS if name in sent), None)
        if (
            limit == "max_tokens"
            and "max_completion_tokens" in message
            and _REFUSAL.search(message)
        ):
            return {"max_tokens": None, "max_completion_tokens": sent[limit]}
        if (
            limit
            and "Could not finish the message" in message
            and sent[limit] < self._largest_limit
        ):
            return {limit: SMALL_LIMIT if sent[limit] < SMALL_LIMIT else _LARGEST_LIMIT}
        if is_about("top_logprobs") and (
            most := re.search(r"less than or equal to (\d+)", message)
        ):
            return {"top_logprobs": int(most[1])} if int(most[1]) < sent["top_logprobs"] else {}
        if not _REFUSAL.search(message):
            return {}
        if sent.get("reasoning_effort") == "none" and (
            is_about("reasoning_effort") or "'none'" in message
        ):
            self._may_stop_reasoning = False
            return {"reasoning_effort": None}
        if (
            self._may_stop_reasoning
            and "reasoning_effort" not in sent
            and any(map(is_about, _NEED_NO_REASONING))
        ):
            return {"reasoning_effort": "none"}
        return dict.fromkeys([name for name in _OPTIONAL if is_about(name)][:1])
