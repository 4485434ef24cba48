from tests.samples import verdict, write


async def test_with_no_store_none_is_made_until_something_is_imported(tmp_path, opened):
    path = tmp_path / "new.db"
    write(tmp_path / "my rows.jsonl", [verdict(0)])
    async with opened(path=path) as app:
        assert "There is no store" in app.text
        await app.press("T", "L", "P", "R")
        await app.click("Import files")
        await app.type("missing")
        await app.press("enter")
        assert not path.exists()
        await app.press("ctrl+u")
        await app.type("my")
        await app.press("right", "enter")
        assert "Added: 1 verdict" in app.text
        await app.press("escape")
        assert "Question 0?" in app.text
        await app.press("1")
        assert "1 voted" in app.text
        assert app.workspace.project.path == path


async def test_a_refusal_that_names_a_flag_says_where_to_give_it(tmp_path, opened):
    write(tmp_path / "bad.jsonl", [verdict(0), verdict(1, model_a=None)])
    async with opened(path=tmp_path / "new.db") as app:
        await app.click("Import files")
        await app.type("bad.jsonl")
        await app.press("enter")
        assert "To give a flag" in app.text
