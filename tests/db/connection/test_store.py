import sqlite3
import threading

import pytest

from rejudge.db.connection.store import Store
from rejudge.db.ingest import batches
from rejudge.db.measures import measure
from rejudge.engine import Project, RejudgeError
from tests.samples import dump, query, tournament, verdict, write


def refused_untouched(path, message):
    before = {file: file.read_bytes() for file in path.parent.glob(f"{path.name}*")}
    with pytest.raises(RejudgeError, match=message):
        Project(path, create=True)
    assert {file: file.read_bytes() for file in path.parent.glob(f"{path.name}*")} == before


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_foreign_database_is_refused_untouched(tmp_path, journal):
    query(tmp_path / "x.db", f"PRAGMA journal_mode = {journal}")
    query(tmp_path / "x.db", "CREATE TABLE recipes (name)")
    refused_untouched(tmp_path / "x.db", "another program's database")


def test_a_newer_store_is_refused_untouched(tmp_path):
    Project(tmp_path / "x.db", create=True).close()
    query(
        tmp_path / "x.db",
        "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('rejudge', 'format_99')",
    )
    refused_untouched(tmp_path / "x.db", "newer rejudge")


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    (tmp_path / "x.db").write_text("shopping list\n" * 50)
    refused_untouched(tmp_path / "x.db", "not a SQLite database")


def test_reading_does_not_create_a_store(tmp_path):
    with pytest.raises(RejudgeError, match="no store"):
        Project(tmp_path / "x.db")
    assert not list(tmp_path.iterdir())


def test_a_path_with_uri_characters_is_just_a_path(tmp_path):
    Project(tmp_path / "a?b#c%20.db", create=True).close()
    assert [file.name for file in tmp_path.iterdir()] == ["a?b#c%20.db"]


def test_foreign_keys_hold_and_are_enforced_after_an_import(project):
    project.load(tournament())
    assert query(project.path, "PRAGMA foreign_key_check") == []
    with pytest.raises(sqlite3.IntegrityError):
        project._store.run(
            "INSERT INTO marks VALUES (NULL, NULL, 12345, NULL, 'me', 'skip', NULL, '')"
        )


def test_commits_wait_for_the_disk(project):
    assert project._store.value("PRAGMA synchronous") == 2
    assert project._store.value("PRAGMA journal_mode") == "wal"


def test_a_text_is_stored_once(project):
    project.load(
        [
            verdict(n, a=a, b="base", output_b="the same long text")
            for n in range(3)
            for a in ("x", "y")
        ]
    )
    assert query(project.path, "SELECT count(*) FROM texts WHERE text = 'the same long text'") == [
        (1,)
    ]


def test_two_processes_may_create_one_store_at_once(tmp_path):
    opened = []
    threads = [
        threading.Thread(
            target=lambda: opened.append(Store(tmp_path / "x.db", create=True).close())
        )
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(opened) == 4


def test_votes_get_in_during_an_import_that_readers_cannot_yet_see(project, tmp_path, monkeypatch):
    project.load([verdict(n, a="x", b="y") for n in range(50)])
    review, seen = project.review(), []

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
        patch.setattr(batches, "refresh_derived", interrupted)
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
