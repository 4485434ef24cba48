"""Importing rows from memory, and voting from Python."""

from datetime import datetime

import numpy as np
import pyarrow
import pytest

from rejudge.engine import RejudgeError
from tests.samples import outputs, verdict


class NAType:
    """Stands in for the class of `pandas.NA`."""


class Frame:
    """What rejudge uses of a pandas DataFrame. Like one, it iterates over its column names."""

    iloc = None

    def __init__(self, rows):
        self._rows = rows

    def __iter__(self):
        return iter(self._rows[0])

    def to_dict(self, orient):
        assert orient == "records"
        return self._rows


@pytest.mark.parametrize("container", [list, iter, Frame, pyarrow.Table.from_pylist])
def test_records_read_as_the_same_rows_in_a_file_do(project, container):
    rows = [verdict(n, "model_a" if n else "tie") for n in range(4)]
    assert project.import_records(container(rows)).added["verdicts"] == 4
    assert project.load(rows).number is None
    assert [batch.source for batch in project.imports()] == ["records"]


def test_a_frames_numbers_times_and_gaps_are_read_for_what_they_are(project):
    cells = {"tokens": np.int64(7), "cost": np.nan, "category": NAType()}
    project.import_records([verdict(recorded_at=datetime(2026, 1, 2), **cells)])
    [row] = project.exported("verdicts")
    assert (row["tokens"], row["cost"], row["category"]) == (7, None, None)
    assert row["recorded_at"].startswith("2026-01-02T00:00:00")


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ({"train": [verdict()]}, "Record 1 is a str"),
        ([verdict(), verdict(1, note=b"bytes")], "Record 2 has a bytes"),
        ([verdict(), verdict(1, "nobody")], r"(?s)^(?!.*rejudge-).*records.*nobody"),
    ],
)
def test_a_wrong_record_is_named_and_nothing_is_stored(project, records, message):
    with pytest.raises(RejudgeError, match=message):
        project.import_records(records)
    assert project.imports() == []


def test_from_answers_to_a_decision(project):
    project.import_records(outputs("new", "good", 30) + outputs("old", "poor", 30))
    pairs = project.next_pairs(compare=("new", "old"), limit=20)
    for pair in pairs:
        pair["winner"] = "model_a" if pair["output_a"].startswith("good") else "model_b"
    project.import_records(pairs)
    result = project.compare("new", "old")
    assert (result.decision, result.decided_by, result.head_to_head.n) == ("a", "people", 20)
    assert len(project.next_pairs(compare=("new", "old"))) == 10
