import pytest
from textual import events

from rejudge.tui.key_guard import KeyGuard


async def test_keys_typed_ahead_and_pastes_land_on_no_unseen_pair(project, judged_pairs, opened):
    async with opened() as app:
        for key in "12t":
            app.app.post_message(events.Key(key, key))
        app.app.post_message(events.Paste("1212"))
        await app.wait_until_idle()
        assert "Ignored" in app.text
    assert len(project.exported("votes")) == 1


@pytest.mark.parametrize(("gap", "expected"), [(0.033, 1), (0.085, 1), (0.2, 20)])
def test_a_held_key_counts_once_and_a_quick_finger_each_time(gap, expected):
    guard = KeyGuard()
    guard.pair_drawn(at=0)
    allowed = 0
    for press in range(20):
        guard.key_pressed("1", at=1 + press * gap)
        allowed += guard.allows_key
    assert allowed == expected


async def test_a_key_that_answers_the_very_frame_of_a_pair_counts(project, judged_pairs, opened):
    """On a busy machine, that key can arrive before the app has run another line."""
    async with opened() as app:
        keys = ["2"]

        def answer_the_frame():
            if keys and app.workspace.review.voted == 1:
                app.app.post_message(events.Key(keys.pop(), character=None))

        app.app.post_display_hook = answer_the_frame
        await app.press("1")
        assert "Ignored" not in app.text
    assert len(project.exported("votes")) == 2


async def test_a_key_that_came_before_its_pair_says_so(judged_pairs, opened):
    async with opened() as app:
        early_key = events.Key("2", "2")
        await app.press("1")
        app.app.post_message(early_key)
        await app.wait_until_idle()
        assert "Ignored a key that was held down or came before this pair." in app.text
        assert "1 voted" in app.text
