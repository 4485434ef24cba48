"""What a release has promised still holds: its interface, and the stores that it wrote."""

import json
import lzma
from pathlib import Path

import pytest

from tests.conftest import Sandbox
from tests.promises.old_stores import FOLDER, contents
from tests.promises.surface import promised, surface

MAY_CHANGE = {"notes", "version", "drawn_from"}
CORRECTED = {
    "format_1": {
        "lc_win_rate",
        "lc_standard_error",
        "calibrated_win_rate",
        "calibrated_lc_win_rate",
        "calibrated_rating",
        "flagged",
    }
}
"""The estimates whose methods have been corrected since a store's results were recorded."""
WIDENED = {"calibrated_win_rate", "calibrated_lc_win_rate", "audit_agreement"}
"""The estimates whose intervals now allow for a skipped pair. Their values are as they were."""
KEPT_FORMATS = sorted(path.name.removesuffix(".db.xz") for path in FOLDER.glob("*.db.xz"))


def test_nothing_that_was_promised_is_gone():
    assert sorted(promised() - surface()) == []


def test_what_is_new_is_promised_on_purpose():
    assert sorted(surface() - promised()) == [], "make it private, or run `make promises`"


def assert_holds(old, new, path="", corrected=frozenset()):
    """Check that `new` has all that `old` had. Keys may have been added.

    A `corrected` estimate must still be there, and within the interval that it had.
    """
    if isinstance(old, dict):
        for key in old.keys() - MAY_CHANGE:
            if key in WIDENED - set(corrected) and old[key]:
                assert_holds(old[key]["value"], new[key]["value"], f"{path}.{key}")
                assert new[key]["low"] <= old[key]["low"] + 1e-3, f"{path}.{key}"
                assert new[key]["high"] >= old[key]["high"] - 1e-3, f"{path}.{key}"
            elif key == "ranks":
                # The places are as they were. Their ranges now come from the test of `compare`.
                for metric, rank in old[key].items():
                    low, high = ("low", "high") if metric in corrected else ("value", "value")
                    assert rank[low] <= new[key][metric]["value"] <= rank[high], f"{path}.{metric}"
            elif key not in corrected or old[key] is None:
                assert_holds(old[key], new[key], f"{path}.{key}", corrected)
            elif isinstance(old[key], dict):
                assert old[key]["low"] <= new[key]["value"] <= old[key]["high"], f"{path}.{key}"
            else:
                assert type(new[key]) is type(old[key]), f"{path}.{key}"
    elif isinstance(old, list):
        for index, (old_item, new_item) in enumerate(zip(old, new, strict=True)):
            assert_holds(old_item, new_item, f"{path}[{index}]", corrected)
    elif isinstance(old, float):
        assert new == pytest.approx(old, abs=1e-3), path
    else:
        assert new == old, path


def count_copies_once(expected):
    """The two votes on the applications are on copies of one case, which 0.2.0 counted as two."""
    comparison = expected["compare()"]
    for result in (comparison, *comparison["criteria"]):
        result["head_to_head"]["n"] = 1


@pytest.mark.parametrize("name", KEPT_FORMATS)
def test_a_store_of_each_format_opens_whole_and_merges(name, project):
    Path("old.db").write_bytes(lzma.decompress((FOLDER / f"{name}.db.xz").read_bytes()))
    expected = json.loads(lzma.decompress((FOLDER / f"{name}.json.xz").read_bytes()))
    project.import_files("old.db")
    for what in ("votes", "verdicts", "grades"):
        assert_holds(expected[what], project.exported(what))
    with Sandbox("old.db") as store:
        if name == "format_2":
            count_copies_once(expected)
        assert_holds(expected, contents(store), corrected=CORRECTED.get(name, ()))
        assert store.check() == []
        store.review().vote(1)
        assert len(store.exported("votes")) == len(expected["votes"]) + 1
