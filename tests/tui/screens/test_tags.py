"""The way from notes to a criterion, in the app."""

from tests.engine.judging.test_propose_tags import FAULTS, sort_notes
from tests.engine.llm.conftest import server
from tests.samples import vote

__all__ = ["server"]


async def test_both_answers_are_tagged_in_the_preview_and_found(project, judged_pairs, opened):
    async with opened() as app:
        await app.press("P", "#", "down", "down", "s", "a", "f", "tab", "[", "b", "]", "enter")
        assert app.text.count("#unsafe #[b]") == 2
        await app.press("slash", "u", "n", "s")
        assert " 1 pair " in app.text


async def test_proposals_are_costed_edited_and_dropped(project, opened, server):
    server.respond = sort_notes
    project.load([vote(n, note=note) for n, note in enumerate(FAULTS.values())])
    async with opened(size=(80, 24)) as app:
        await app.press("Y", "p", "m", "enter")
        assert ("1 request" in app.text, server.bodies) == (True, [])
        await app.press("y", "end", "!", "down", "end", "ctrl+u", "enter")
        assert app.line("wrong policy!").split()[2:] == ["1*", "1*"]
        assert "no next step" not in app.text
        await app.press("enter")
        assert "wrong policy! › All · 1 pair" in app.text
