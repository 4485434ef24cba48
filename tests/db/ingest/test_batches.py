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
