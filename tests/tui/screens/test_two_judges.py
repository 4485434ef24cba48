"""Diagnosing a judge in the app: the pairs that it fixed and broke, and what people said."""

import pytest

from tests.samples import verdict, vote


@pytest.mark.slow
async def test_a_fixed_pair_shows_both_judges_and_the_note_and_is_marked_seen(project, opened):
    project.load([verdict(n, "ant", reasoning="The new reason.") for n in range(4)])
    old_winners = ["ant", "ant", "bee", "ant"]
    project.load(
        [verdict(n, w, judge="old", reasoning="The old reason.") for n, w in enumerate(old_winners)]
    )
    project.load([vote(n, "ant", note=f"Note {n}.") for n in range(4)])
    async with opened(blind=True) as app:
        await app.press("A", "c", "enter")
        assert "Question 2?" in app.text
        assert "Question 1?" not in app.text
        assert "Note 2." not in app.text
        await app.press("V")
        for words in ("The new reason.", "The old reason.", "Note 2."):
            assert words in app.text
        await app.press("escape", "enter", "1")
    [mine] = project.exported("votes", reviewer="me")
    assert (mine["blind"], mine["saw_colleagues"]) == (False, True)
