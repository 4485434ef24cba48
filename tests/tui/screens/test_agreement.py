from tests.singles import CRITERION, answers, fill, label


async def test_a_cell_of_the_confusion_matrix_opens_its_pairs_and_they_become_a_queue(
    project, voted_pairs, opened
):
    async with opened() as app:
        await app.press("A", "tab", "tab", "tab", "right", "right", "enter")
        assert "Who won › Judge: model › Reviewers: baseline · 1 pair" in app.text
        assert "Question 0?" in app.text
        await app.press("enter", "t")
        assert "Back to the list" in app.text
        await app.press("escape", "escape")
        assert app.app.current_mode == "agreement"
        assert app.workspace.review.queue.name == "audit"
    assert [
        (row["instruction"], row["queue"]) for row in project.exported("votes", reviewer="me")
    ] == [("Question 0?", "picked")]


async def test_the_findings_come_first_and_return_with_the_first_table(voted_pairs, opened):
    async with opened((80, 24)) as app:
        await app.press("A")
        assert app.text.split("\n")[1].startswith(" The judge agrees with 50.0%")
        await app.press("tab", "tab", "tab")
        assert "The judge agrees" not in app.text
        await app.press("shift+tab", "shift+tab", "shift+tab")
        assert "The judge agrees" in app.text


async def test_a_disagreement_on_a_single_answer_opens_it(project, opened):
    fill(project, answers(60), errors=0.3)
    label(project, 30)
    [first, *_] = project.agreement().report(brief=True).tables[0].rows
    async with opened((80, 24)) as app:
        await app.press("A")
        assert "of real failures" in " ".join(app.text.split())
        await app.press("enter", "enter")
        assert first[0] in app.text
        assert "is worth" in app.text


async def test_the_audit_of_single_answers_has_doubtful_picks(project, opened):
    fill(project, answers(200))
    async with opened(blind=None) as app:
        await app.press(*"pppppppp")
        assert "the judge flagged it" in app.workspace.review.queue.picks[0].reason
    queues = [row["queue"] for row in project.exported("votes", criterion=CRITERION)]
    assert {"audit", "doubtful"} == set(queues)
