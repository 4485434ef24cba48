import json

import pytest

from rejudge.db.traces import Step
from rejudge.tui.widgets.folding import fold_entries
from rejudge.tui.widgets.text_layout import Passage, lay_out


@pytest.mark.parametrize("piece", ["word ", "x", "a\n", "長"])
def test_a_huge_text_keeps_every_character_and_shows_few_rows(piece):
    text = piece * 700_000
    passages = fold_entries([Passage(text)])
    assert "".join(passage.text for passage in passages) == text
    assert max(len(passage.text) for passage in passages) <= 100_000
    assert len(lay_out(passages, 80).rows) < 5_100


def test_parts_end_between_words():
    passages = fold_entries([Step("tool_result", "elephant " * 30_000, "search")])
    assert passages[1].heading == "← search, part 2 of 3"
    assert {word for passage in passages for word in passage.text.split()} == {"elephant"}


def test_the_earliest_of_many_steps_fold_together():
    steps = [Step("tool_call", f"call {number}", "search") for number in range(2_000)]
    earlier, *latest = fold_entries([*steps, Passage("Done.")])
    assert earlier.heading == "1,501 earlier steps"
    assert earlier.text.startswith("[→ search]\ncall 0\n")
    assert earlier.text.endswith("call 1500")
    assert [latest[0].text, latest[-1].text] == ["call 1501", "Done."]


def test_the_earliest_of_many_long_turns_fold_together():
    turns = [Passage("word " * 12_000, f"turn {number}") for number in range(1, 5)]
    headings = [passage.heading for passage in fold_entries(turns)]
    assert headings == ["1 earlier turn", "turn 2", "turn 3", "turn 4"]


def test_a_huge_answer_leaves_its_steps_apart():
    passages = fold_entries([Step("system", "Be brief."), Passage("word " * 30_000)])
    assert [passage.fold for passage in passages] == ["text", "", "rest"]
    assert passages[0].heading == "system"


def test_only_the_latest_of_much_json_is_outlined():
    result = Step("tool_result", json.dumps({"text": "x" * 90_000}))
    folds = [passage.fold for passage in fold_entries([result] * 5)]
    assert folds == ["text", "text", "outline", "outline", "outline"]


def test_a_huge_attachment_is_still_summed_up():
    [passage] = fold_entries([Step("attachment", "A" * 2_000_000, "image")])
    assert passage.text == "(2,000,000 characters of data)"
