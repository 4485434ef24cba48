"""A store that was in use under an earlier release carries on as if nothing had happened.

`in_use/` has a store that 0.2.0 wrote, with the files that it had imported, the judges that it had
run and the handouts that were out. All of it is model-written.
"""

import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.conftest import Sandbox
from tests.engine.formats.examples import EXAMPLES
from tests.engine.llm.conftest import server
from tests.promises.old_stores import FOLDER
from tests.samples import query

__all__ = ["server"]

IN_USE = Path(__file__).with_name("in_use")
BEFORE = json.loads(lzma.decompress((IN_USE / "format_2.json.xz").read_bytes()))


def unpacked(archive):
    Path("old.db").write_bytes(lzma.decompress(archive.read_bytes()))
    return "old.db"


@pytest.fixture
def upgraded():
    with Sandbox(unpacked(IN_USE / "format_2.db.xz")) as store:
        yield store


def test_grades_come_through_with_the_same_ones_current(upgraded):
    for old, new in zip(BEFORE["grades"], upgraded.exported("grades"), strict=True):
        assert {key: new[key] for key in old} == {**old, "grade": pytest.approx(old["grade"])}
        assert new["criterion"] is None
    rows = upgraded.grades(judge="owl").rows
    means = {row["model"]: row["grade"]["value"] for row in BEFORE["means"]}
    assert {row.model: row.grade.value for row in rows} == pytest.approx(means)
    assert upgraded.check() == []


def test_the_same_files_add_nothing(upgraded):
    for name, rows in BEFORE["files"].items():
        # The grades have one answer twice, for which the changelog gives this step.
        repeats = "runs" if name == "grades.jsonl" else None
        assert upgraded.load(rows, name=name, repeats=repeats).number is None


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_the_same_files_add_nothing_to_a_store_of_any_format(name):
    with Sandbox(unpacked(FOLDER / f"{name}.db.xz")) as store:
        for example in ("grades", "votes", "long results", "pairwise"):
            assert store.load(EXAMPLES[example], dataset=example).number is None


def test_a_rerun_of_each_judge_sends_nothing(upgraded, server):
    for arguments in BEFORE["runs"]:
        result = upgraded.judge(**arguments)
        assert (result.planned, result.already_done >= 30) == (0, True)
    assert server.bodies == []


def test_handouts_that_were_out_come_back_and_count(upgraded):
    audit, head_to_head = (
        [{**row, "winner": "tie"} for row in rows] for rows in BEFORE["handouts"]
    )
    assert upgraded.import_records(audit).added["votes"] == 5
    assert upgraded.row("ant", judge="logprob").n_audit == 5
    assert upgraded.import_records(head_to_head).added["votes"] == 10
    assert upgraded.compare("ant", "base", criterion="tone").head_to_head.n == 5


def layout(path):
    """Return every table's columns and foreign keys, and every index and view."""
    described = {}
    for kind, name, sql in query(path, "SELECT type, name, sql FROM sqlite_master"):
        pragmas = {"table": ["table_info", "foreign_key_list"], "index": ["index_info"]}
        rows = [
            query(path, f"SELECT * FROM pragma_{each}('{name}')") for each in pragmas.get(kind, [])
        ]
        described[name] = rows or sql
    return {name: value for name, value in described.items() if "autoindex" not in name}


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_an_upgraded_store_has_the_layout_of_a_new_one(project, name):
    Sandbox(unpacked(FOLDER / f"{name}.db.xz")).close()
    assert layout("old.db") == layout(project.path)


def test_a_users_own_views_and_tables_stay():
    path = unpacked(FOLDER / "format_2.db.xz")
    query(path, "CREATE TABLE mine AS SELECT 1")
    query(path, "CREATE VIEW my_scores AS SELECT * FROM scores JOIN pairs ON id = pair_id")
    query(path, "CREATE VIEW my_votes AS SELECT * FROM standing_votes")
    scores = query(path, "SELECT * FROM my_scores")
    with Sandbox(path) as store:
        assert store.check() == []
    assert sorted(query(path, "SELECT * FROM my_scores")) == sorted(scores)
    assert query(path, "SELECT * FROM mine") == [(1,)]


def test_the_last_reasons_for_an_override_become_tags_on_its_pair():
    with closing(sqlite3.connect(unpacked(FOLDER / "format_2.db.xz"))) as db, db:
        for day, reasons in enumerate((["slow", "odd"], ["odd", "vague"]), 1):
            db.execute(
                """INSERT INTO marks (pair_id, reviewer, kind, note, marked_at, criterion)
                SELECT pair_id, reviewer, 'reasons', ?, ?, criterion FROM votes""",
                [json.dumps(reasons), f"2030-01-0{day}T00:00:00.000000Z"],
            )
    with Sandbox("old.db") as store:
        assert ["odd", "vague"] in [row.get("reasons") for row in store.exported("votes")]
        assert ("slow" in {each.tag for each in store.tags().tags}, store.check()) == (False, [])
