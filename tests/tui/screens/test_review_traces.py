import pytest

from rejudge.db.ingest.runs import Run
from rejudge.db.records import Answer, Pair, Prompt, Verdict
from rejudge.db.traces import Step
from rejudge.engine import Project
from tests.tui.traces import QUESTION, store_traced_pair


@pytest.fixture
def store(project):
    with Project(project.path) as opened:
        yield opened._store


@pytest.mark.parametrize("keys", ["", "m", "P"], ids=["source", "rendered", "preview"])
async def test_long_traces_leave_the_question_and_answers_in_view(store, opened, keys):
    store_traced_pair(store, "Monday.\n\n" * 40, "Tuesday.\n\n" * 40)
    async with opened((80, 24)) as app:
        await app.press(*keys)
        assert QUESTION in app.text
        assert "Prompt · 1 shared step" in app.text
        assert app.text.count("answer, after 20 steps") == 2
        assert app.text.count("▸ ← get_order") >= 2
        assert "Monday." in app.text
        assert "Tuesday." in app.text


async def test_a_folded_context_takes_the_blank_rows_and_opens_with_the_rest(store, opened):
    store_traced_pair(store)
    async with opened((160, 50)) as app:
        assert "▸ context returns policy  (the start)" in app.text
        for text in ("Rule 9:", QUESTION, "It arrives on Monday.", "▸ system"):
            assert text in app.text
        await app.press("e")
        assert "▾ context returns policy" in app.text
        assert app.text.count("▾ system") == 2


async def test_an_open_context_scrolls_while_the_answers_stay(store, opened):
    store_traced_pair(store)
    async with opened((80, 24)) as app:
        await app.press("J", "end")
        assert "zeppelin depot" in app.text
        assert "It arrives on Monday." in app.text
        await app.press("e")
        assert app.text.count("▸ context returns policy") == 1


@pytest.mark.parametrize("keys", ["", "m"], ids=["source", "rendered"])
async def test_a_click_opens_one_step_and_another_folds_it(store, opened, keys):
    store_traced_pair(store)
    async with opened() as app:
        await app.press(*keys)
        folded = app.text
        await app.click("▸ ← get_order")
        assert "│     Left Zürich  " in app.text
        assert app.text.count("▾") == 1
        await app.click("▾")
        assert app.text == folded


@pytest.mark.parametrize(
    ("launch", "is_shown"),
    [({}, True), ({"blind": True}, False), ({"compare": ("old-bot", "new-bot")}, False)],
)
async def test_metadata_never_shows_in_blind_review(store, opened, launch, is_shown):
    store_traced_pair(store)
    async with opened((160, 50), **launch) as app:
        assert "canary" not in app.text
        for keys in ("e c", "N t left e e c", "P e c"):
            await app.press(*keys.split())
            assert ("canary" in app.app.clipboard) == is_shown
            assert is_shown or "metadata" not in app.text


async def test_equal_replies_with_different_steps_are_not_identical(store, opened):
    store_traced_pair(store, "Done.", "Done.")
    async with opened() as app:
        assert "same reply, different steps" in app.text
        assert "identical" not in app.text


async def test_find_opens_the_step_that_has_the_words(store, opened):
    store_traced_pair(store)
    async with opened((80, 24)) as app:
        await app.press("slash")
        await app.type("warm3")
        await app.press("enter")
        assert "Match 1 of 1" in app.text
        assert "in van warm3" in app.text


@pytest.mark.parametrize(("words", "count"), [("zepp", 1), ("zurich", 1), ("canary", 0)])
async def test_search_covers_steps_but_not_metadata(store, opened, words, count):
    store_traced_pair(store)
    async with opened() as app:
        await app.press("P", "slash")
        await app.type(words)
        assert f" {count} pair" in app.line("⌕")


async def test_a_turn_that_differs_is_shown_in_full_above_each_answer(store, opened):
    def answer(model, follow_up):
        trace = (Step("user", "Hello"), Step("assistant", "Hi."), Step("user", follow_up))
        return Answer(Prompt(("Hello",), case_id="1"), model, ("Done.",), trace=trace)

    with Run(store, "traces") as run:
        run.add([Verdict(Pair(answer("ant", "Cancel it"), answer("bee", "Stop it")), "owl", 1.0)])
    async with opened() as app:
        assert app.text.count("Hello") == 1
        assert app.text.count("── user ") == 2
        assert "Cancel it" in app.text
        assert "Stop it" in app.text
        assert "to judge" not in app.text
