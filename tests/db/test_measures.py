import pytest

from rejudge.db.measures import measure


def test_markdown_is_counted_outside_code():
    text = "# Title\n- one **two**\n2. three\n```\n# comment\n- no\n```\n## End"
    assert measure(text) == (len(text), 2, 2, 1, True)


@pytest.mark.parametrize(
    ("text", "is_list"),
    [
        ("**Bold** start", True),
        ("3.14 is pi", True),
        ("x\n a) y", True),
        ("a - b", False),
        ("-", False),
    ],
)
def test_lists_are_found_by_alpaca_evals_rule(text, is_list):
    assert measure(text).has_list is is_list
