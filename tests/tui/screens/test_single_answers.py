import pytest

from rejudge.db.scales import PASS_FAIL, TEN_POINTS, Scale
from tests.singles import CRITERION, answers, fill, truth

ONE_TO_FIVE = Scale("score", 1, 5)


def grades_given(project):
    return [row["grade"] for row in project.exported("votes") if row["standing"]]


@pytest.mark.parametrize(
    ("scale", "keys", "bar", "grades"),
    [
        (PASS_FAIL, "pf1", "p Pass  f Fail", [1, 0]),
        (ONE_TO_FIVE, "1259p", "1–5 Score", [1, 2, 5]),
        (TEN_POINTS, "03t", "0–9 t Score", [0, 3, 10]),
    ],
)
async def test_one_key_gives_a_grade_on_the_scale(project, opened, scale, keys, bar, grades):
    fill(project, answers(9, scale=scale), scale=scale)
    async with opened(size=(80, 24)) as app:
        assert bar in app.text
        assert "faithful: Is every claim supported?" in app.text
        await app.press(*keys)
    assert grades_given(project) == grades


async def test_enter_accepts_the_grade_and_undo_takes_it_back(project, opened):
    fill(project, answers(9, failing=1), errors=0)
    async with opened() as app:
        assert app.line("Judge").split() == ["Judge", "fail"]
        await app.press("enter", "p")
        assert "≠ Overrode  you said pass" in app.text
        await app.press("u")
    assert grades_given(project) == [0]


async def test_a_store_with_one_model_opens_on_its_answers(project, opened):
    project.load(answers(5))
    async with opened(blind=None) as app:
        assert "is worth" in app.text
        await app.press("f", "F")
        assert app.screen.is_modal
        await app.press("escape", "P")
        assert "5 answers" in app.text
    assert grades_given(project) == [0]


async def test_the_goal_line_says_when_the_threshold_is_decided(project, opened):
    fill(project, answers(60, failing=0.8), judge=None)
    async with opened(criterion=CRITERION, fail_under=90) as app:
        assert "to tell whether it is at least 90%" in app.text
        for _ in range(12):
            await app.press("p" if truth(app.item.shown) else "f")
        assert "people find that m is under 90%" in app.text
