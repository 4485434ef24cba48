"""What a release has promised still holds: its interface, and the stores that it wrote."""

import json
import lzma
from pathlib import Path

import pytest

from tests.conftest import Sandbox
from tests.promises.old_stores import FOLDER, contents
from tests.promises.surface import promised, surface

MAY_CHANGE = {"notes", "version"}
KEPT_FORMATS = sorted(path.name.removesuffix(".db.xz") for path in FOLDER.glob("*.db.xz"))


def test_nothing_that_was_promised_is_gone():
    assert sorted(promised() - surface()) == []


def test_what_is_new_is_promised_on_purpose():
    assert sorted(surface() - promised()) == [], "make it private, or run `make promises`"


def assert_holds(old, new, path=""):
    """Check that `new` has all that `old` had. Keys may have been added."""
    if isinstance(old, dict):
        for key in old.keys() - MAY_CHANGE:
            assert_holds(old[key], new[key], f"{path}.{key}")
    elif isinstance(old, list):
        for index, (old_item, new_item) in enumerate(zip(old, new, strict=True)):
            assert_holds(old_item, new_item, f"{path}[{index}]")
    elif isinstance(old, float):
        assert new == pytest.approx(old, abs=1e-3), path
    else:
        assert new == old, path


@pytest.mark.parametrize("name", KEPT_FORMATS)
def test_a_store_of_each_format_opens_whole_and_merges(name, project):
    Path("old.db").write_bytes(lzma.decompress((FOLDER / f"{name}.db.xz").read_bytes()))
    expected = json.loads(lzma.decompress((FOLDER / f"{name}.json.xz").read_bytes()))
    project.import_files("old.db")
    for what in ("votes", "verdicts", "grades"):
        assert_holds(expected[what], project.exported(what))
    with Sandbox("old.db") as store:
        assert_holds(expected, contents(store))
        assert store.check() == []
        store.review().vote(1)
        assert len(store.exported("votes")) == len(expected["votes"]) + 1
