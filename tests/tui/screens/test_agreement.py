async def test_a_cell_of_the_confusion_matrix_opens_its_pairs_and_they_become_a_queue(
    project, voted_pairs, opened
):
    async with opened() as app:
        await app.press("A", "tab", "right", "right", "enter")
        assert "Who won › model › baseline · 1 pair" in app.text
        assert "Question 0?" in app.text
        await app.press("enter", "t")
        assert "Back to the list" in app.text
        await app.press("escape", "escape")
        assert app.app.current_mode == "agreement"
        assert app.workspace.review.queue.name == "audit"
    assert [
        (row["instruction"], row["queue"]) for row in project.exported("votes", reviewer="me")
    ] == [("Question 0?", "picked")]
