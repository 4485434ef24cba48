"""Images in a request's messages.

Until it is sent, a message's content lists each as an `Image`. So a request can be named, priced
and looked up in the store without reading any image's bytes.
"""

import re
from collections.abc import Sequence
from math import ceil
from typing import Any

from rejudge.db.traces import Image

Body = dict[str, Any]

NO_IMAGES = re.compile(
    r"image_url is only supported|unknown variant .image_url|content must be a string"
    r"|not a multi-?modal|(not|no endpoints found that) support (image|vision|multi-?modal)"
    r"|(image|vision)( input)?s? (is|are) not supported|required for image input",
    re.IGNORECASE,
)
"""How servers say that a model takes no images."""

# Services bill by patches of pixels, once they have shrunk an image. These figures are the dearest
# that is usual: OpenAI's small models for a patch, Gemini for a small image, Claude for a large.
_PATCH_PIXELS = 32
_TOKENS_PER_PATCH = 1.62
_MIN_TOKENS = 258
_MAX_TOKENS = 4784


def content_of(parts: Sequence[str | Image | None]) -> list[object]:
    """Return the content of a message that has these texts and images, without the empty ones."""
    given = filter(None, parts)
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in given]


def images_in(body: Body) -> list[Image]:
    contents = [message["content"] for message in body.get("messages", ())]
    parts = [part for content in contents if isinstance(content, list) for part in content]
    return [part for part in parts if isinstance(part, Image)]


def image_tokens(image: Image) -> int:
    """Guess the most tokens that an image is billed as."""
    patches = ceil(image.width / _PATCH_PIXELS) * ceil(image.height / _PATCH_PIXELS)
    return min(max(ceil(patches * _TOKENS_PER_PATCH), _MIN_TOKENS), _MAX_TOKENS)


def readable_content(content: str | list[Any]) -> str:
    """Return a message's content with a few words in place of each image."""
    if isinstance(content, str):
        return content
    return "\n".join(
        f"[{part.description}]" if isinstance(part, Image) else part["text"] for part in content
    )


def with_image_data(body: Body) -> Body:
    """Return a body as it is sent, with the bytes of its images."""
    if not images_in(body):
        return body
    messages = []
    for message in body["messages"]:
        if isinstance(message["content"], list):
            message = message | {"content": list(map(_sent_part, message["content"]))}
        messages.append(message)
    return body | {"messages": messages}


def _sent_part(part: object) -> object:
    if not isinstance(part, Image):
        return part
    # With no `detail`, some models keep every pixel, and bill several times as much.
    return {"type": "image_url", "image_url": {"url": part.data_url(), "detail": "high"}}
