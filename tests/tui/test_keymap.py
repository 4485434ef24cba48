import pytest

from rejudge.engine import RejudgeError
from rejudge.tui.keymap import DEFAULTS, keymap_path, keymap_text, read_keymap


def save_keys(text):
    keymap_path().parent.mkdir(parents=True, exist_ok=True)
    keymap_path().write_text(text, encoding="utf-8")


async def test_remapped_keys_work_and_show_in_the_bar_and_the_help(project, voted_pairs, opened):
    save_keys('\ufeff[review]\nfirst = "j"\nsecond = ["k", "/"]\nfind = "ctrl+f"\n')
    async with opened() as app:
        assert "j Left" in app.text
        await app.press("1", "j", "slash", "question_mark")
        assert "k /  Vote for answer 2" in app.text
    assert len(project.exported("votes", reviewer="me")) == 2


def test_the_printed_key_file_reads_back_as_the_defaults():
    save_keys(
        "\n".join(
            line.removeprefix("# ") if " = " in line else line for line in keymap_text().split("\n")
        )
    )
    assert read_keymap() == DEFAULTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[review]\nfrist = "a"', "Did you mean review.first"),
        ('[review]\nfirst = "s"', "both review.first and review.skip"),
        ('[review]\nfirst = "a"\ntie = ["a", "t"]', "both review.first and review.tie"),
        ('[review]\nfirst = "hyper+a"', "is not a key"),
        ("[review]\nfirst = []", "has no key"),
        ("[review", "keys.toml"),
    ],
)
def test_a_bad_key_file_says_what_is_wrong(text, message):
    save_keys(text)
    with pytest.raises(RejudgeError, match=message):
        read_keymap()


def test_a_key_file_may_be_utf_16():
    save_keys("")
    keymap_path().write_text('[review]\nfirst = "a"', encoding="utf-16")
    assert read_keymap()["review.first"] == ["a"]


def test_a_key_file_that_is_not_unicode_is_refused():
    save_keys("")
    keymap_path().write_text('[review]\nfirst = "é"', encoding="latin-1")
    with pytest.raises(RejudgeError, match="not UTF-8 or UTF-16"):
        read_keymap()
