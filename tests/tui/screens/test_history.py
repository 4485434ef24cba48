"""The leaderboard's view of a model over time."""

from tests.engine.results.test_history import duel, nights


async def test_a_run_opens_its_cases_and_leads_back(project, opened):
    for night, losing in enumerate((0, 0.25, 0.75)):
        project.load(duel(night, losing))
    async with opened(size=(80, 24)) as app:
        await app.press("L", "down", "t")
        assert "Worse: by the judge" in app.text
        assert app.line("▶").startswith("▶new@3")
        await app.press("up", "enter")
        assert "new@2, worst first" in app.text
        assert "night 1 says" in app.text
        assert "no verdict" not in app.text
        await app.press("escape", "l")
        assert "Newly failing" in app.text
        assert "night 2 says" in app.text
        await app.press("escape", "escape")
        assert "judge owl" in app.text


async def test_dated_names_are_shown_together(project, opened):
    nights(project, [0, 0.2, 0.6], name="night-{}")
    async with opened(size=(80, 24)) as app:
        await app.press("L", "t")
        assert "in night-3" in app.text
