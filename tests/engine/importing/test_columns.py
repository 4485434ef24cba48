"""A file's column names become ours."""

import pytest

from rejudge.engine.importing.columns import ColumnNames

KNOWN = ["model_a", "winner"]


@pytest.mark.parametrize("mapping", [{"label": "winner"}, {"winner": "label"}])
def test_a_mapped_column_displaces_the_one_with_its_name(mapping):
    renamed = ColumnNames(KNOWN, mapping).rename(("Model A", "winner", "Label"))
    assert renamed == ("model_a", "winner (replaced)", "winner")


def test_our_exact_spelling_wins_over_a_look_alike():
    assert ColumnNames(KNOWN, {}).rename(("Winner", "winner")) == ("Winner", "winner")
