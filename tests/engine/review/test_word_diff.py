from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from rejudge.engine.review import word_diff
from rejudge.engine.review.word_diff import word_differences

TEXTS = st.lists(st.sampled_from(["a", "bb", "京", "!"]), max_size=30).map(" ".join)


def without(text, differences):
    removed = set()
    for _turn, start, end in differences:
        removed.update(range(start, end))
    kept = [character for index, character in enumerate(text) if index not in removed]
    return "".join(kept).replace(" ", "")


@given(TEXTS, TEXTS)
def test_without_their_differences_two_texts_are_the_same(first, second):
    ours, theirs = word_differences([first], [second])
    assert without(first, ours) == without(second, theirs)
    assert bool(ours or theirs) == (first != second)


@given(TEXTS, TEXTS)
def test_that_holds_too_when_the_texts_are_aligned_a_window_at_a_time(first, second):
    with patch.object(word_diff, "_WINDOW", 8):
        ours, theirs = word_differences([first], [second])
    assert without(first, ours) == without(second, theirs)


def test_long_texts_stay_in_step_after_an_insertion():
    words = [f"w{number}" for number in range(20_000)]
    edited = [*words[:3900], *["new"] * 500, *words[3900:15_000], "changed", *words[15_001:]]
    ours, theirs = word_differences(words, edited)
    assert [words[line] for line, _, _ in ours] == ["w15000"]
    assert [edited[line] for line, _, _ in theirs] == ["new"] * 500 + ["changed"]
