import pytest

from rejudge.db.scales import PASS_FAIL, PREFERENCE, TEN_POINTS, Scale

ONE_TO_FIVE = Scale("score", 1, 5)


@pytest.mark.parametrize(
    ("scale", "keys", "labels"),
    [
        (PASS_FAIL, "pf", "pass fail"),
        (ONE_TO_FIVE, "12345", "1 2 3 4 5"),
        (TEN_POINTS, "0123456789t", "0 1 2 3 4 5 6 7 8 9 10"),
        (Scale("score", 0, 100), "0123456789t", "0 10 20 30 40 50 60 70 80 90 100"),
        (Scale("score", 0, 1), "0123456789t", "0 0.1 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9 1"),
    ],
)
def test_every_choice_has_one_key_and_reads_back_from_its_label(scale, keys, labels):
    assert "".join(choice.key for choice in scale.choices) == keys
    assert [choice.label for choice in scale.choices] == labels.split()
    for choice in scale.choices:
        assert scale.parse(choice.label) == pytest.approx(choice.value)


@pytest.mark.parametrize(
    ("scale", "cell", "value"),
    [
        (PASS_FAIL, " Yes", 1),
        (PASS_FAIL, False, 0),
        (PASS_FAIL, "1.0", 1),
        (PASS_FAIL, 0.5, None),
        (ONE_TO_FIVE, "4", 0.75),
        (ONE_TO_FIVE, 0, None),
        (ONE_TO_FIVE, True, None),
        (ONE_TO_FIVE, "nan", None),
        (ONE_TO_FIVE, "pass", None),
    ],
)
def test_a_cell_is_on_the_scale_or_has_no_value(scale, cell, value):
    assert scale.parse(cell) == value


def test_scales_are_found_by_their_names():
    for scale in (PREFERENCE, PASS_FAIL, ONE_TO_FIVE, Scale("score", -2, 2)):
        assert Scale.named(scale.name.upper()) == scale
    assert Scale.named("5-1") is None


def test_a_score_between_two_choices_agrees_with_either():
    assert [TEN_POINTS.agrees(0.85, vote) for vote in (0.7, 0.8, 0.9, 1)] == [0, 1, 1, 0]
    assert PREFERENCE.agrees(0.6, 1)
    assert not PREFERENCE.agrees(0.6, 0.5)
