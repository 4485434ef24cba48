from hypothesis import given
from hypothesis import strategies as st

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
