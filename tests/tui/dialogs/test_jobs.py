from textual.widgets import OptionList

from tests.singles import answers, fill


def three_models():
    return [row for model in "abc" for row in answers(30, model)]


async def start(app, title):
    await app.press("W")
    options = app.screen.query_one(OptionList)
    options.highlighted = next(
        n for n, each in enumerate(options.options) if title in str(each.prompt)
    )
    await app.press("enter")


async def test_a_head_to_head_starts_from_the_list_and_is_there_the_next_day(project, opened):
    project.load(three_models())
    async with opened(size=(80, 24)) as app:
        await start(app, "Compare two models")
        await app.press("1", "3", "enter", "1", "2")
    async with opened(size=(80, 24)) as app:
        assert app.workspace.options.compare == ("a", "c")
        await app.press("W")
        assert "2 votes, 28 prompts left" in app.line("a against c")


async def test_a_job_that_flags_started_is_resumed_without_them(project, opened):
    fill(project, three_models())
    async with opened(criterion="faithful", fail_under=80) as app:
        await app.press("p")
    async with opened() as app:
        assert "1 label; 3 of 3 models open at 80%" in app.text


async def test_asking_for_blind_checks_starts_the_audit_after_another_job(project, opened):
    fill(project, three_models())
    async with opened(compare=("a", "b")):
        pass
    async with opened(blind=True) as app:
        assert app.workspace.options.compare is None
        assert "audit" in app.text


async def test_a_head_to_head_from_python_is_resumed(project, opened):
    project.load(three_models())
    project.review(compare=("b", "c")).vote(1.0)
    async with opened() as app:
        assert "1 vote, 29 prompts left" in app.text


async def test_a_new_question_and_a_threshold_need_no_flag(project, opened):
    project.load(answers(30))
    async with opened() as app:
        await start(app, "Ask a new question")
        for text in ("Kind?", "kind", "1-5"):
            await app.type(text)
            await app.press("enter")
        assert "kind: Kind?" in app.text
        await start(app, "Decide whether")
        await app.type("4")
        await app.press("enter")
        assert "to tell whether it is at least 4" in app.text
