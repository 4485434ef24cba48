import sqlite3
from contextlib import closing

import pytest

from rejudge.db.derived import precompute
from rejudge.db.ingest import batches
from rejudge.engine import Project
from tests.samples import dump, tournament, verdict, vote, write


def test_votes_get_in_during_an_import_that_readers_cannot_yet_see(project, tmp_path, monkeypatch):
    project.load([verdict(n, a="x", b="y") for n in range(50)])
    review = project.review()
    seen = []

    def between_transactions(seconds):
        review.vote(1)
        seen.append(project.status().pairs)

    monkeypatch.setattr(batches, "_LOCK_SECONDS", -1)
    monkeypatch.setattr(batches.time, "sleep", between_transactions)
    with Project(project.path) as other:
        other.import_files(write(tmp_path / "more.jsonl", tournament()))
    assert len(seen) > 3
    assert set(seen) == {50}
    assert project.status().pairs == 230
    assert project.status().reviewers == {"me": len(seen)}


def test_an_interrupted_import_counts_for_nothing_and_can_be_repeated(project, monkeypatch):
    def interrupted(store):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(batches, "_LOCK_SECONDS", -1)
        patch.setattr(precompute, "refresh_derived", interrupted)
        with pytest.raises(KeyboardInterrupt):
            project.load(tournament())
    assert (project.status().pairs, project.imports()) == (0, [])
    assert project.load(tournament()).added["verdicts"] == 180


def test_importing_twice_changes_no_row(project):
    project.load(tournament())
    before = dump(project.path)
    report = project.load(tournament())
    assert (report.number, report.added["verdicts"], report.known["verdicts"]) == (None, 0, 180)
    assert dump(project.path) == before


def test_votes_are_stored_in_the_order_of_their_file(project):
    reviewers = [f"r{number}" for number in range(10)]
    project.load([vote(reviewer=reviewer) for reviewer in reviewers])
    assert [row["reviewer"] for row in project.exported("votes")] == reviewers


def test_an_import_that_waited_for_another_does_not_add_its_rows_again(
    project, tmp_path, monkeypatch
):
    path = write(tmp_path / "votes.jsonl", [vote(0), vote(1)])
    only_import = batches.only_import

    def let_another_go_first(store):
        monkeypatch.setattr(batches, "only_import", only_import)
        with Project(project.path) as other:
            other.import_files(path)
        return only_import(store)

    monkeypatch.setattr(batches, "only_import", let_another_go_first)
    report = project.import_files(path)
    assert (report.added["votes"], report.known["votes"]) == (0, 2)
    assert len(project.imports()) == 1


def test_without_a_log_the_store_is_not_locked_while_files_are_read(tmp_path, monkeypatch):
    monkeypatch.setenv("REJUDGE_NO_WAL", "1")
    path = tmp_path / "shared.db"
    writes = []

    def write_meanwhile(done, total):
        with closing(sqlite3.connect(path, timeout=0)) as other, other:
            writes.append(other.execute("REPLACE INTO failures VALUES (1, 'none')").rowcount)

    with Project(path, create=True) as project:
        project.import_files(write(tmp_path / "votes.jsonl", [vote()]), progress=write_meanwhile)
    assert set(writes) == {1}
