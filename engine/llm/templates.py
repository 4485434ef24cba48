"""Prompt templates. They are split into messages first and filled in one pass, so a value can only ever be text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_START, _END = "<|im_start|>", "<|im_end|>"


@dataclass(frozen=True, slots=True)
class Template:
    text: str

    @property
    def placeholders(self) -> set[str]:
        return set(_PLACEHOLDER.findall(self.text))

    def prompt(self, values: Mapping[str, str]) -> str:
        return _fill(self.text, values)

    def messages(self, values: Mapping[str, str]) -> list[dict[str, str]]:
        """A template in ChatML gives its messages; any other is one message from the user."""
        if not self.text.lstrip().startswith(_START):
            return [{"role": "user", "content": self.prompt(values).strip()}]
        messages = []
        for block in self.text.split(_START)[1:]:
            head, _, body = block.partition("\n")
            role, *settings = head.split() or ["user"]
            content = _fill(body.partition(_END)[0], values).strip()
            if content or _END in body:  # A last, open block only invites the reply.
                named = {
                    name: value
                    for name, _, value in (setting.partition("=") for setting in settings)
                    if value
                }
                messages.append({"role": role, "content": content, **named})
        return messages


def _fill(text: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)
