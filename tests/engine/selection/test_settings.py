"""A change to the settings does the obvious thing, or is refused and saves nothing."""

import numpy as np
import pytest

from rejudge.engine import RejudgeError, Settings


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "value", "saved"),
    [
        ("reasons", "too long", ("too long",)),
        ("reasons", [" rude ", "", "wrong", "rude"], ("rude", "wrong")),
        ("reasons", {"rude": 1}.keys(), ("rude",)),
        ("require_blind", "false", False),
        ("require_blind", "Yes", True),
        ("require_blind", 1, True),
        ("require_blind", np.True_, True),
        ("overlap", "25", 25),
        ("overlap", 0, 0),
        ("overlap", np.float64(12.5), 12.5),
        ("guidelines", "Be fair.", "Be fair."),
    ],
)
def test_a_value_is_read_as_its_setting_s_type(project, name, value, saved):
    assert project.settings(**{name: value}) == Settings(**{name: saved})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("overlap", "x", "overlap must be a number"),
        ("overlap", 101, "from 0 to 100"),
        ("overlap", float("nan"), "from 0 to 100"),
        ("require_blind", "maybe", "require_blind must be True or False"),
        ("reasons", [1, 2], "reasons must be a text or a list of texts"),
        ("guidelines", 5, "guidelines must be a text"),
        ("overlapp", 5, "Did you mean overlap"),
    ],
)
def test_a_wrong_value_is_named_and_nothing_is_saved(project, name, value, message):
    with pytest.raises(RejudgeError, match=message):
        project.settings(**{"guidelines": "Be fair.", name: value})
    assert project.settings() == Settings()


def test_a_change_leaves_the_others_alone_and_none_restores_a_default(project):
    project.settings(require_blind=True, guidelines="Be fair.")
    assert project.settings(guidelines=None) == Settings(require_blind=True)
