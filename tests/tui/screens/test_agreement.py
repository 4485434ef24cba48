async def test_a_cell_of_the_confusion_matrix_opens_its_pairs_and_they_become_a_queue(
    project, voted_pairs, opened
):
    async with opened() as app:
        await app.press("A", "tab", "right", "right", "enter")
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
