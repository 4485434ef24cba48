"""Renders Markdown as rows of the screen, if that can be done quickly.

Rich's Markdown is slow to import and most reviews never ask for it, so import this on first use.
"""

from collections.abc import Sequence
from functools import lru_cache

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.style import Style
from rich.table import Table
from rich.text import Text
from rich.theme import Theme
from textual.strip import Strip

from rejudge.engine.support import escape_controls, parse_markdown

_MAX_CHARACTERS = 30_000
_MAX_MARKS = 2_000
"""Of line breaks, brackets and bars, which are what takes long to parse."""
_MAX_TOKENS = 4_000
_MAX_INDENT = 18
_INDENTS = {"blockquote": 4, "ul": 3, "ol": 3}
"""The columns that each level of nesting takes."""
_MIN_CELL_WIDTH = 10
_MAX_COLOURED_LINE = 300
"""The time to colour some languages grows with the square of a line's length."""


class _WholeTable(TableElement):
    """Rich cuts the words of a table that is too wide. This shows such a one row by row."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        [table] = super().__rich_console__(console, options)
        assert isinstance(table, Table)
        for column in table.columns:
            column.overflow = "fold"
        if options.max_width >= _MIN_CELL_WIDTH * len(table.columns):
            yield table
            return
        headings = [str(column.header) for column in table.columns]
        for cells in zip(*(column.cells for column in table.columns), strict=True):
            yield Text("".join(map("{}: {}\n".format, headings, cells)))
        if not table.rows:
            yield Text(" | ".join(headings))


class _Markdown(Markdown):
    elements = Markdown.elements | {"table_open": _WholeTable}


def can_render(texts: Sequence[str]) -> bool:
    """Say whether one pane's texts are short and simple enough to render without a stall."""
    if sum(map(len, texts)) > _MAX_CHARACTERS:
        return False
    if sum(text.count(mark) for text in texts for mark in "\n[|") > _MAX_MARKS:
        return False
    token_count = 0
    for text in texts:
        indent = 0
        markdown = _parse(text)
        if markdown is None:
            return False
        for token in markdown.parsed:
            token_count += 1 + len(token.children or ())
            indent += token.nesting * _INDENTS.get(token.tag, 0)
            if token_count > _MAX_TOKENS or indent > _MAX_INDENT:
                return False
    return True


def render(text: str, console: Console, *, width: int, code: Style, dark: bool) -> list[Strip]:
    """Return the rows of a text. `code` is the style of inline code."""
    markdown = _parse(text)
    assert markdown, "`can_render` is asked first"
    markdown.code_theme = "ansi_dark" if dark else "ansi_light"
    # Rich's own style for inline code is on black.
    with console.use_theme(Theme({"markdown.code": code})):
        lines = console.render_lines(markdown, console.options.update(width=width, height=None))
    return list(map(Strip, lines))


@lru_cache(16)
def _parse(text: str) -> Markdown | None:
    tokens = parse_markdown(escape_controls(text))
    if tokens is None:
        return None
    markdown = _Markdown("")
    markdown.parsed = tokens
    for token in markdown.parsed:
        if token.type == "fence" and max(map(len, token.content.split("\n"))) > _MAX_COLOURED_LINE:
            token.info = ""  # The name of its language.
    return markdown
