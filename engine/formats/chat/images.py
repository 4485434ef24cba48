"""Read the images in messages, and make the user's a part of the prompt. Nothing is fetched."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rejudge.db.ids import bytes_id
from rejudge.db.records import Prompt
from rejudge.db.traces import USER_IMAGE, Image, Trace
from rejudge.engine import support
from rejudge.engine.formats.kit.row import BadRow

_TYPE_KEYS = ("type", "modality", "mime_type", "mimeType", "media_type", "mediaType")
_IMAGE_TYPE = re.compile(r"(input_|output_)?image|computer_screenshot")
_DATA_KEYS = ("url", "image_url", "image", "uri", "data", "base64", "bytes", "content", "result")
_DATA_URL = re.compile(r"\Adata:[^,]*;base64,")
_FROM_URL_SAFE = str.maketrans("-_", "+/", "\r\n")
_MIN_BYTES = 24


def is_image(part: Any) -> bool:
    """Say whether a part of a message is an image, in the shape of any API or tracing tool."""
    if not isinstance(part, dict):
        return False
    if not part.get("type") and isinstance(part.get("image"), dict):
        return True
    return any(_IMAGE_TYPE.match(str(value)) for value in _values(part, _TYPE_KEYS))


def read_image(part: dict[str, Any]) -> Image | None:
    """Return a part's image, unless it has only an address or an id, or bytes that are no image."""
    for value in _values(part, _DATA_KEYS):
        data = value if isinstance(value, bytes) else _decode(str(value))
        if len(data) < _MIN_BYTES:
            continue
        try:
            facts = support.inspect_image(data)
        except support.ImageTooLarge as reason:
            raise BadRow(str(reason)) from None
        if facts:
            return Image(bytes_id(data), *facts, source=data)
    return None


def with_images(prompt: Prompt, steps: Trace) -> Prompt:
    """Add to a prompt the images that came with its turns, in a conversation that has them."""
    if any(step.turn for step in prompt.trace):
        return prompt
    images = turn_images(prompt, steps)
    return prompt._replace(trace=prompt.trace + images) if images else prompt


def turn_images(prompt: Prompt, steps: Trace) -> Trace:
    """Return the images that came with a prompt's turns, as the prompt's trace holds them."""
    if not (prompt.turns and any(step.name == USER_IMAGE for step in steps)):
        return ()
    # Examples, or a session's history, may come before the first turn.
    messages = [step.text for step in steps if step.kind == "user"]
    turn = -messages.index(prompt.turns[0]) if prompt.turns[0] in messages else 0
    images = []
    has_acted = False
    for step in steps:
        turn += step.kind == "user"
        # An agent may hand its model a tool's screenshot as if it were the user's.
        has_acted = step.kind == "tool_call" or (has_acted and step.kind != "user")
        if step.name == USER_IMAGE and not has_acted and 1 <= turn <= len(prompt.turns):
            # A signed address differs from run to run, and would keep a case's answers apart.
            text = "" if prompt.case_id else step.text
            images.append(step._replace(text=text, turn=turn))
    return tuple(images)


def _values(part: dict[str, Any], keys: tuple[str, ...]) -> Iterator[str | bytes]:
    """Yield what a part has under any of these keys, however deep."""
    for key, value in part.items():
        if isinstance(value, dict):
            yield from _values(value, keys)
        elif key in keys and isinstance(value, str | bytes):
            yield value


def _decode(text: str) -> bytes:
    """Return the bytes in a data URL or in bare base64, or none if the text is neither."""
    with suppress(ValueError):
        encoded = _DATA_URL.sub("", text).translate(_FROM_URL_SAFE)
        return b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    return b""
