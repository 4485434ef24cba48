from tests.samples import verdict


async def test_search_finds_chinese_and_marks_it_in_the_preview(project, opened):
    project.load(
        [verdict(0, output_a="我喜欢北京的秋天"), verdict(1, output_a="京北 is not it"), verdict(2)]
    )
    async with opened() as app:
        await app.press("P", "slash")
        await app.type("北京")
        assert "1 pair " in app.line("⌕")
        await app.press("enter", "full_stop")
        assert "Match 1 of 1" in app.text


async def test_a_models_row_opens_its_wins_and_losses(voted_pairs, opened):
    async with opened() as app:
        await app.press("P", "G", "L", "enter")
        assert app.screen.pair_list.row == 0
        await app.press("w")
        assert "ant · wins · 4 pairs" in app.text
        await app.press("w")
        assert "ant · losses · 2 pairs" in app.text
        assert app.text.count("lost") == 2


async def test_colleagues_votes_stay_hidden_until_mine_is_in(voted_pairs, opened):
    async with opened(queue="all") as app:
        await app.press("P", "s", "s", "s", "s")
        assert "disputed · 1 pair" in app.text
        for keys in ((), ("h",), ("escape", "enter"), ("h",)):
            await app.press(*keys)
            assert not any(words in app.text for words in ("secret note", "r1: ", "r2: "))
        await app.press("escape", "t", "left")
        assert "secret note" in app.text


async def test_blind_mode_holds_in_the_list_and_in_the_dialogs(voted_pairs, opened):
    async with opened(blind=True) as app:
        for keys in (("v",), ("h",), ("escape", "P"), ("v",)):
            await app.press(*keys)
            assert not any(words in app.text for words in ("prefers", "judge's pick", "bee  "))
