"""Finding the words that differ between two answers."""

import re
from collections import Counter
from collections.abc import Sequence

Stretch = tuple[int, int, int]
"""A part of a line: the line's number, the start and the end. A long text has many thousands."""

# Japanese and Chinese have no spaces, so each of their characters is a word. So is each symbol.
_CJK = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_CJK}]|[^\W{_CJK}]+|\S")
_MIN_SHARE_IN_COMMON = 0.75


def are_nearly_the_same(first: str, second: str) -> bool:
    """Say whether two texts share three quarters of their words, without being identical."""
    if first == second:
        return False
    shorter, longer = sorted([len(first), len(second)])
    if shorter < _MIN_SHARE_IN_COMMON * longer:
        return False

    split_words = str.split if first.isascii() else _WORD.findall
    first_counts = Counter(split_words(first))
    second_counts = Counter(split_words(second))
    in_common = (first_counts & second_counts).total()
    return in_common >= _MIN_SHARE_IN_COMMON * max(first_counts.total(), second_counts.total())


def word_differences(
    first: Sequence[str], second: Sequence[str]
) -> tuple[list[Stretch], list[Stretch]]:
    """Return the parts of each text that the other lacks. The texts are given as lines."""
    # The standard library's difflib would take minutes over 100 KB.
    from rapidfuzz.distance import Levenshtein

    first_words, first_places = _split_words(first)
    second_words, second_places = _split_words(second)
    only_in_first = []
    only_in_second = []
    for edit in Levenshtein.opcodes(first_words, second_words, score_hint=64):
        if edit.tag != "equal":
            only_in_first += _join_by_line(first_places[edit.src_start : edit.src_end])
            only_in_second += _join_by_line(second_places[edit.dest_start : edit.dest_end])
    return only_in_first, only_in_second


def _split_words(lines: Sequence[str]) -> tuple[list[str], list[Stretch]]:
    """Return the words of a text, and where each one is."""
    words = []
    places = []
    for line_number, line in enumerate(lines):
        for match in _WORD.finditer(line):
            words.append(match.group())
            places.append((line_number, match.start(), match.end()))
    return words, places


def _join_by_line(places: Sequence[Stretch]) -> list[Stretch]:
    """Join the places of consecutive words into one stretch for each line."""
    starts: dict[int, int] = {}
    ends: dict[int, int] = {}
    for line_number, start, end in places:
        starts.setdefault(line_number, start)
        ends[line_number] = end
    return [(line_number, start, ends[line_number]) for line_number, start in starts.items()]
