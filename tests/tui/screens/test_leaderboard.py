import pytest

from tests import singles
from tests.engine.audits import audit
from tests.samples import by_model, outputs, tournament


@pytest.mark.slow
async def test_export_asks_before_it_replaces_a_file(tmp_path, voted_pairs, opened):
    (target := tmp_path / "leaderboard.html").write_text("mine")
    async with opened() as app:
        await app.press("L", "e", "enter", "escape")
        assert target.read_text() == "mine"
        await app.press("e", "enter", "enter")
        assert "<html" in target.read_text()


async def test_calibrated_intervals_appear_and_narrow_as_votes_come_in(project, opened):
    project.load(tournament(prompts=60, baseline="ant"))
    async with opened((160, 40), blind=True) as app:
        await app.press("L")
        assert "30 more blind checks to calibrate" in app.text
        widths = []
        for _ in range(2):
            for _ in range(45):
                app.workspace.review.vote(0.5 if app.item.pair_id % 3 else 1)
            await app.press("R", "L")
            assert all(
                title in app.text for title in ("Win rate", "LC win rate", "Calibrated▼", "●")
            )
            rate = by_model(app.screen.board)["dog"].calibrated_win_rate
            widths.append(rate.high - rate.low)
        assert widths[1] < widths[0]
        await app.press("s")
        assert "Calibrated LC▼" in app.text


async def test_a_narrow_table_keeps_the_metric_that_it_is_ranked_by(project, opened):
    project.load(tournament(prompts=10, baseline="ant"))
    async with opened((42, 30)) as app:
        await app.press("L")
        assert "LC win rate▼" in app.line(" Model ")
        assert "Win rate" not in app.line(" Model ")
        await app.press("s")
        assert " Win rate▼" in app.line(" Model ")
        assert "LC" not in app.line(" Model ")


async def test_the_screen_shows_how_far_votes_moved_each_model(project, opened):
    project.load(tournament(prompts=40, baseline="ant"))
    audit(project, 60)
    async with opened((80, 24)) as app:
        await app.press("L")
        [line] = [line for line in app.text.splitlines() if " dog " in line and "●" in line]
        assert line.index("●") < line.index("○")
        assert "● Calibrated ○ Win rate" in app.text
        assert "By the audit, dog has the highest" in app.text


async def test_an_override_shows_at_once_on_a_small_screen(project, opened):
    project.load(tournament(prompts=40, baseline="ant"))
    async with opened((80, 24)) as app:
        await app.press("t", "L")
        assert "Reviewed" in app.text


async def test_a_large_screen_draws_each_interval_once(project, opened):
    project.load(tournament(prompts=40, baseline="ant"))
    audit(project, 60)
    async with opened((160, 50)) as app:
        await app.press("L")
        assert app.text.count("●") == 4 * 3
        assert "Reviewed" not in app.text


@pytest.mark.slow
async def test_single_answers_have_grades_to_open_compare_and_export(tmp_path, project, opened):
    singles.fill(project, singles.answers(30, "new") + singles.answers(30, "old", failing=0.6))
    singles.label(project, 30)
    async with opened((100, 30)) as app:
        await app.press("L")
        assert "Review  Answers  Grades" in app.text
        assert app.line(" Model ").split()[1:5] == ["Pass", "rate", "(%)", "Calibrated▼"]
        assert "Matrix" not in app.text
        await app.press("s", "m", "h", "e", "enter")
        assert "Pass rate" in (tmp_path / "grades.html").read_text()
        await app.press("c", "down", "c")
        assert "Paired difference" in app.text
        await app.press("escape", "enter")
        assert "old" in app.line("⌕")
        assert "old 0 is worth" in app.text


async def test_with_only_answers_it_names_the_command_that_compares_them(project, opened):
    project.load(outputs("new") + outputs("old"))
    async with opened() as app:
        await app.press("L")
        assert "W starts a job" in app.text
