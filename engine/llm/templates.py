"""Prompt templates, with `{placeholders}` and optionally several messages in ChatML.

A template is split into messages first, and each is filled in one pass. So a value is only ever
text: it cannot start a message or fill another placeholder.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_MESSAGE_START = "<|im_start|>"
_MESSAGE_END = "<|im_end|>"


@dataclass(frozen=True, slots=True)
class Template:
    text: str

    @property
    def placeholders(self) -> set[str]:
        return set(_PLACEHOLDER.findall(self.text))

    def prompt(self, values: Mapping[str, str]) -> str:
        """Fill the template as one text."""
        return _fill(self.text, values)

    def messages(self, values: Mapping[str, str]) -> list[dict[str, str]]:
        """Fill the template as chat messages. Without ChatML, it is one message from the user."""
        if not self.text.lstrip().startswith(_MESSAGE_START):
            return [{"role": "user", "content": self.prompt(values).strip()}]

        messages = []
        for block in self.text.split(_MESSAGE_START)[1:]:
            header, _, rest = block.partition("\n")
            body, end_marker, _ = rest.partition(_MESSAGE_END)
            content = _fill(body, values).strip()
            # A last block that is empty and left open only invites the reply.
            if content or end_marker:
                messages.append(_message(header, content))
        return messages


def _message(header: str, content: str) -> dict[str, str]:
    """Build a message from a ChatML header, such as `system name=example_user`."""
    role, *attributes = header.split() or ["user"]
    message = {"role": role, "content": content}
    for attribute in attributes:
        name, _, value = attribute.partition("=")
        if value:
            message[name] = value
    return message


def _fill(text: str, values: Mapping[str, str]) -> str:
    """Replace each placeholder that has a value, and leave the others as they are."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)
