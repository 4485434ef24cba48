"""Traces: what a model saw and did before its answer, as a flat list of typed steps.

Every shape of chat log is read into these steps, so the screen, the judges and the exports each
deal with one shape.
"""

import json
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

StepKind = Literal[
    "system",
    "context",
    "tools",
    "user",
    "assistant",
    "reasoning",
    "tool_call",
    "tool_result",
    "attachment",
    "metadata",
]
"""`tools` defines the tools on offer, and `attachment` is an image or another part that is not
text. `metadata` may name the model, so it is shown neither to judges nor in blind review."""

USER_IMAGE = "user image"
ASSISTANT_IMAGE = "assistant image"
TOOL_IMAGE = "tool image"
"""The names of the attachments that are images in their messages."""


@dataclass(frozen=True, slots=True)
class Image:
    """An image, known by the hash of its bytes. A stored one reads them only when asked."""

    id: int
    media_type: str
    width: int
    height: int
    source: bytes | Callable[[int], bytes] = field(compare=False, repr=False)
    """The bytes, or what reads them from a store by their id."""

    @property
    def code(self) -> str:
        """A short name, from its hash."""
        return f"{self.id % 16**8:08x}"

    @property
    def description(self) -> str:
        """Such as `PNG, 800 × 600`."""
        return f"{self.media_type.removeprefix('image/').upper()}, {self.width} × {self.height}"

    def read(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source(self.id)

    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{b64encode(self.read()).decode()}"


class Step(NamedTuple):
    """One message, or one part of a message."""

    kind: StepKind
    text: str
    """The content. For a tool call, its arguments. Anything but plain text is kept as JSON."""
    name: str = ""
    """The tool's name, the context's title, or the attachment's type."""
    call_id: str = ""
    """What joins a tool's result to its call."""
    image: Image | None = None
    """An attachment's image, unless the log had only its address or could not be read."""
    turn: int = 0
    """In a prompt's trace, which of the user's messages an image came with, from 1."""

    @property
    def is_image(self) -> bool:
        """Whether the model saw or made an image here, be it stored or not."""
        return self.kind == "attachment" and "image" in self.name


Trace = tuple[Step, ...]


def encode_trace(trace: Trace) -> str:
    """Return the JSON that a trace is stored as. It is hashed into ids, so it must not change."""
    steps = []
    for step in trace:
        steps.append({name: value for name, value in step._asdict().items() if value})
    return json.dumps(steps, ensure_ascii=False, separators=(",", ":"), default=_image_fields)


def decode_trace(text: str, read_image: Callable[[int], bytes]) -> Trace:
    """Return the trace that `encode_trace` wrote. `read_image` is the source of its images."""
    steps = []
    for fields in json.loads(text):
        if "image" in fields:
            fields["image"] = Image(**fields["image"], source=read_image)
        steps.append(Step(**{"text": "", **fields}))
    return tuple(steps)


def _image_fields(image: Image) -> dict[str, Any]:
    return {name: getattr(image, name) for name in ("id", "media_type", "width", "height")}
