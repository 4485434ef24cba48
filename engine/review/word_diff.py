"""Which words differ between two answers."""

import re
from collections import Counter
from collections.abc import Sequence

Stretch = tuple[int, int, int]
"""A line's number, and a start and an end within it."""

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|\S")
_NEARLY = 0.75


def are_nearly_the_same(first: str, second: str) -> bool:
    """Whether the two have three quarters of their words in common, without being identical."""
    if first == second or min(len(first), len(second)) < _NEARLY * max(len(first), len(second)):
        return False
    split = str.split if first.isascii() else _WORD.findall
    ours, theirs = Counter(split(first)), Counter(split(second))
    return (ours & theirs).total() >= _NEARLY * max(ours.total(), theirs.total())


def _stretches(words: Sequence[Stretch]) -> list[Stretch]:
    lines: dict[int, Stretch] = {}
    for line, start, end in words:
        lines[line] = (line, lines.get(line, (line, start))[1], end)
    return list(lines.values())


def word_differences(
    first: Sequence[str], second: Sequence[str]
) -> tuple[list[Stretch], list[Stretch]]:
    """For two texts given as lines: the parts of each that the other lacks."""
    from rapidfuzz.distance import Levenshtein  # difflib would take minutes over 100 KB.

    places = [
        [(n, *m.span()) for n, line in enumerate(lines) for m in _WORD.finditer(line)]
        for lines in (first, second)
    ]
    words = [
        [lines[n][start:end] for n, start, end in found]
        for lines, found in zip((first, second), places, strict=True)
    ]
    edits = [
        edit
        for edit in Levenshtein.opcodes(words[0], words[1], score_hint=64)
        if edit.tag != "equal"
    ]
    return (
        [
            stretch
            for edit in edits
            for stretch in _stretches(places[0][edit.src_start : edit.src_end])
        ],
        [
            stretch
            for edit in edits
            for stretch in _stretches(places[1][edit.dest_start : edit.dest_end])
        ],
    )
