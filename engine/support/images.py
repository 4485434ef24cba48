"""Checks and shrinks images. Pillow is slow to load, so reach this only through the face."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from PIL import Image, ImageOps

MAX_BYTES = 20_000_000
MAX_PIXELS = 50_000_000

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
"""Those that models take and browsers show. No other decoder is ever given a file's bytes."""
_DAMAGED = (OSError, SyntaxError, ValueError, EOFError)

Colour = tuple[int, int, int]


class ImageTooLarge(Exception):
    """An image is past a limit. The message says which."""


def inspect_image(data: bytes) -> tuple[str, int, int] | None:
    """Return an image's media type, width and height, or None if the bytes are no whole image."""
    if len(data) > MAX_BYTES:
        raise ImageTooLarge(f"an image has {len(data):,} bytes, and the limit is {MAX_BYTES:,}")
    try:
        with _open(data) as image:
            # Pillow has a name of its own for the JPEG files of phones, which hold several frames.
            media_type = f"image/{str(image.format).replace('MPO', 'JPEG').lower()}"
            width, height = image.size
            if image.format == "PNG":
                image.verify()  # Its checksums say as much as decoding, far sooner.
            else:
                image.draft(None, (1, 1))
                image.load()
    except _DAMAGED:
        return None
    return media_type, width, height


def shrink_image(data: bytes, width: int, height: int) -> list[list[Colour]]:
    """Return the rows of an image that is scaled to fit a box, or none if it cannot be decoded."""
    try:
        with _open(data) as image:
            image.thumbnail((4 * max(width, height),) * 2)
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except _DAMAGED:
        return []
    scale = min(width / upright.width, height / upright.height)
    columns, rows = (max(round(side * scale), 1) for side in upright.size)
    small = upright.resize((columns, rows), Image.Resampling.BOX)
    pixels = Image.alpha_composite(Image.new("RGBA", small.size, "white"), small).tobytes()
    colours = list(zip(pixels[0::4], pixels[1::4], pixels[2::4], strict=True))
    return [colours[row * columns : (row + 1) * columns] for row in range(rows)]


@contextmanager
def _open(data: bytes) -> Iterator[Image.Image]:
    """Read only an image's header, and refuse one that would fill memory once it is decoded."""
    too_large = ImageTooLarge(f"an image has over {MAX_PIXELS:,} pixels, which is the limit")
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(BytesIO(data), formats=_FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
