import pytest

from rejudge.tui.widgets.rendered_markdown import can_render

TABLE = "| a | b | c |\n|---|---|---|\n" + "| 1 | 2 | 3 |\n" * 100
NESTED_LIST = "".join("  " * depth + "- item\n" for depth in range(5))


@pytest.mark.parametrize("text", [TABLE, NESTED_LIST, "> > quoted", "word " * 5_000], ids=range(4))
def test_ordinary_markdown_is_rendered(text):
    assert can_render([text])


@pytest.mark.parametrize(
    "texts",
    [
        ["word " * 4_000] * 2,
        ["[" * 5_000],
        ["> " * 5 + "quoted"],
        ["".join("  " * depth + "- item\n" for depth in range(12))],
        ["|a" * 100 + "|\n" + "|-" * 100 + "|\n" + "|a\n" * 100],
    ],
    ids=["long turns", "brackets", "deep quotes", "deep lists", "cells that are implied"],
)
def test_markdown_that_would_stall_is_not(texts):
    assert not can_render(texts)
