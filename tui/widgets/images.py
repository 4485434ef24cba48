"""Shows an image: in coloured half blocks, which any terminal has, or in the desktop's viewer."""

import os
import socket
import sys
from functools import lru_cache
from itertools import zip_longest
from math import ceil
from pathlib import Path

import click
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

from rejudge.engine import RejudgeError, support
from rejudge.engine.review import Image

_FOLDED_ROWS = 6
_OPENED_ROWS = 40


def preview_rows(image: Image, width: int, *, is_folded: bool) -> int:
    """Return how many rows an image's preview takes. A row is two pixels high."""
    most_rows = _FOLDED_ROWS if is_folded else _OPENED_ROWS
    scale = min(width / image.width, 2 * most_rows / image.height)
    return ceil(round(image.height * scale) / 2) or 1


@lru_cache(16)
def half_blocks(image: Image, columns: int, rows: int) -> list[list[Segment]]:
    """Return the rows of an image's preview, which may be fewer than there is room for."""
    try:
        pixels = support.shrink_image(image.read(), columns, 2 * rows)
    except RejudgeError:
        pixels = []  # It was forgotten just now, or the store is damaged.
    colours = [[Color.from_rgb(*pixel) for pixel in row] for row in pixels]
    blocks = [
        [Segment("▀", Style(color=top, bgcolor=below)) for top, below in zip_longest(upper, lower)]
        for upper, lower in zip_longest(colours[0::2], colours[1::2], fillvalue=())
    ]
    return blocks or [[Segment("(cannot be shown)")]]


def open_file(path: Path) -> str:
    """Open a file if there is a desktop to open it on, and return how else to get at it."""
    is_remote = "SSH_CONNECTION" in os.environ
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    # With no desktop, the opener would start a text browser on top of the app.
    if has_display or (sys.platform in ("darwin", "win32") and not is_remote):
        click.launch(str(path))
    return f"scp {socket.gethostname()}:{path} ." if is_remote else str(path)
