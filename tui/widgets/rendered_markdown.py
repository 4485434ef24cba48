"""Renders Markdown as rows of the screen, if that can be done quickly.

Rich's Markdown is slow to import and most reviews never ask for it, so import this on first use.
"""

from collections.abc import Sequence
from functools import lru_cache

from rich.console import Console
from rich.markdown import Markdown
from rich.style import Style
from rich.theme import Theme
from textual.strip import Strip

from rejudge.engine.support import escape_controls

_MAX_CHARACTERS = 30_000
_MAX_MARKS = 2_000
"""Of line breaks, brackets and bars, which are what takes long to parse."""
_MAX_TOKENS = 4_000
_MAX_INDENT = 18
_INDENTS = {"blockquote": 4, "ul": 3, "ol": 3}
"""The columns that each level of nesting takes."""
_MAX_COLOURED_LINE = 300
"""The time to colour some languages grows with the square of a line's length."""


def can_render(texts: Sequence[str]) -> bool:
    """Say whether one pane's texts are short and simple enough to render without a stall."""
    if sum(map(len, texts)) > _MAX_CHARACTERS:
        return False
    if sum(text.count(mark) for text in texts for mark in "\n[|") > _MAX_MARKS:
        return False
    token_count = 0
    for text in texts:
        indent = 0
        for token in _parse(text).parsed:
            token_count += 1 + len(token.children or ())
            indent += token.nesting * _INDENTS.get(token.tag, 0)
            if token_count > _MAX_TOKENS or indent > _MAX_INDENT:
                return False
    return True


def render(text: str, console: Console, *, width: int, code: Style, dark: bool) -> list[Strip]:
    """Return the rows of a text. `code` is the style of inline code."""
    markdown = _parse(text)
    markdown.code_theme = "ansi_dark" if dark else "ansi_light"
    # Rich's own style for inline code is on black.
    with console.use_theme(Theme({"markdown.code": code})):
        lines = console.render_lines(markdown, console.options.update(width=width, height=None))

    rows = []
    for segments in lines:
        # An entity such as &#x202e; becomes a control character only now.
        escaped = [segment._replace(text=escape_controls(segment.text)) for segment in segments]
        rows.append(Strip(escaped))
    return rows


@lru_cache(16)
def _parse(text: str) -> Markdown:
    markdown = Markdown(escape_controls(text), hyperlinks=False)
    for token in markdown.parsed:
        if token.type == "fence" and max(map(len, token.content.split("\n"))) > _MAX_COLOURED_LINE:
            token.info = ""  # The name of its language.
    return markdown
