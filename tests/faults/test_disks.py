"""Full disks, read-only folders, damaged stores and network file systems."""

import lzma
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from rejudge.db.connection.migrations import migrations
from rejudge.engine import Project, RejudgeError
from tests.conftest import Sandbox
from tests.db.connection.test_platforms import mount
from tests.faults import zeroed_blocks
from tests.faults.zeroed_blocks import BLOCK, used_blocks, zeroed
from tests.promises.old_stores import FOLDER
from tests.samples import dump, query, tournament, verdict, vote, write

CONFINED = """
import os, resource, sys

# Load all that the command will need, while the process still may.
import click._termui_impl
import encodings.utf_8_sig
import rejudge.db.connection.backup
import rejudge.engine.exporting.tables
import rejudge.engine.importing.pipeline
import rejudge.tui.cli.exports
import rejudge.tui.cli.importing
import rejudge.tui.cli.maintenance
import rejudge.tui.cli.results
from rejudge.tui.cli import cli

_, store, restriction, *arguments = sys.argv
with open(os.devnull, "w") as sys.stdout:
    cli.main(["--db", store, "leaderboard", "--format", "json"], standalone_mode=False)
sys.stdout = sys.__stdout__
exec(restriction)
cli.main(arguments)
"""
NOT_ROOT = "os.getuid() or os.setuid(65534)"
FULL = "resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))"
PAGE_SIZE = 16384


@pytest.fixture
def confined(project):
    """A function that runs a command in a restricted process, and returns its code and output."""
    project.load(tournament(prompts=10))

    def invoke(restriction, *words):
        command = [sys.executable, "-c", CONFINED, project.path, restriction, *words]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert "Traceback" not in result.stderr, result.stderr
        return result.returncode, result.stdout + result.stderr

    return invoke


@pytest.mark.slow
def test_a_full_disk_is_named_and_costs_nothing(project, confined, tmp_path):
    big = write(tmp_path / "big.jsonl", [verdict(n, output_a=f"{n} " * 500) for n in range(500)])
    project.import_files(big, judge="first")
    before = project.exported("verdicts")
    files = set(tmp_path.iterdir())
    for words in (["import", big], ["export", "verdicts", "-o", "out.csv"], ["backup", "copy.db"]):
        code, message = confined(FULL, *words)
        assert code == 1, message
        assert "space" in message or "too large" in message
    assert project.exported("verdicts") == before
    assert project.check() == []
    assert set(tmp_path.iterdir()) == files


@pytest.mark.slow
def test_a_read_only_folder_can_be_read_and_says_why_it_cannot_be_written(
    project, confined, tmp_path
):
    with tempfile.TemporaryDirectory() as folder:
        store = project.backup(Path(folder, "kept.db"))
        rows = write(Path(folder, "rows.jsonl"), [vote()])
        Project(store).close()
        store.chmod(0o444)
        os.chmod(folder, 0o555)
        try:
            assert confined(NOT_ROOT, "--db", store, "leaderboard", "--format", "json")[0] == 0
            for words, cause in (
                (["--db", store, "import", rows], "read-only"),
                (["--db", store, "backup"], "Permission denied"),
                (["--db", store.with_name("new.db"), "import", rows], "may write to it"),
            ):
                code, message = confined(NOT_ROOT, *words)
                assert code == 1, message
                assert cause in message
        finally:
            os.chmod(folder, 0o700)


@pytest.mark.parametrize("harm", ["cut off", "header", "a table"])
def test_a_damaged_store_gets_a_clear_message(project, run, harm):
    project.load(tournament(prompts=10))
    path = project.backup("bad.db")
    data = path.read_bytes()
    [(root_page,)] = query(path, "SELECT rootpage FROM sqlite_master WHERE name = 'pairs'")
    start = PAGE_SIZE * (root_page - 1)
    harmed = {
        "cut off": data[: len(data) // 2],
        "header": b"x" * 50 + data[50:],
        "a table": data[:start] + b"\xff" * 99 + data[start + 99 :],
    }
    path.write_bytes(harmed[harm])
    for command in (["leaderboard"], ["export", "verdicts"], ["check"], ["status"], ["backup"]):
        message = run("--db", path, *command, code=1).stderr
        assert "damage" in message or "not a SQLite database" in message


@pytest.mark.slow
def test_a_zeroed_block_gives_the_right_result_or_is_named(tmp_path):
    sweep = zeroed_blocks.Sweep(zeroed_blocks.make_store(tmp_path))
    outcomes = Counter()
    for start in random.Random(0).sample(used_blocks(sweep.data), 20):
        for command in zeroed_blocks.RESULTS + zeroed_blocks.OTHERS:
            outcome = sweep.outcome(start, command)
            assert outcome not in ("wrong", "traceback"), (start // BLOCK, command)
            outcomes[outcome] += 1
    assert {"right", "damaged"} <= outcomes.keys()


def zero_within(project, words):
    """Return a copy of a store with a block zeroed that holds nothing but these words, repeated."""
    path = project.backup("bad.db")
    data = path.read_bytes()
    inside = (start for start in used_blocks(data) if data[start : start + BLOCK] in words.encode())
    path.write_bytes(zeroed(data, next(inside)))
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    return path


@pytest.mark.parametrize("repeats", [2500, 10_000], ids=["in a page", "in an overflow page"])
def test_zeros_within_a_text_stop_only_what_reads_or_keeps_it(project, run, repeats):
    project.load([verdict(output_a="long " * repeats), verdict(1)])
    path = zero_within(project, "long " * repeats)
    board = ("leaderboard", "--format", "json")
    assert run("--db", path, *board).stdout == run(*board).stdout
    for command in (["export", "verdicts"], ["queue"], ["backup"], ["check"]):
        assert "damaged" in run("--db", path, *command, code=1).stderr
    assert "damaged" in run("import", path, code=1).stderr


def test_zeros_within_another_long_row_are_damage(project):
    project.load([verdict(), vote(note="long " * 2500)])
    with Project(zero_within(project, "long " * 2500)) as damaged:
        with pytest.raises(RejudgeError, match="it is damaged"):
            damaged.compare("ant", "bee")
        assert "damaged" in damaged.check()[0]


@pytest.mark.parametrize("table", ["active_batches", "_sqlite_migrations"])
def test_the_loss_of_a_tables_few_rows_is_damage(project, run, table):
    project.load([verdict()])
    path = project.backup("bad.db")
    [(page,)] = query(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    path.write_bytes(zeroed(path.read_bytes(), page * PAGE_SIZE - BLOCK))
    assert "it is damaged" in run("--db", path, "export", "verdicts", code=1).stderr


def test_zeros_that_were_given_are_never_taken_for_damage(project):
    zeros = "a" + "\0" * 5000 + "z"
    project.load([verdict(output_a=zeros)])
    with pytest.raises(RejudgeError, match="One of the votes has 512 NUL characters"):
        project.load([vote(1, note=zeros)])
    with pytest.raises(RejudgeError, match="NUL characters"):
        project.review().write_note(zeros)
    assert project.exported("verdicts")[0]["output_a"] == zeros
    assert project.check() == []


def test_a_bug_on_a_sound_store_is_not_blamed_on_damage(project):
    with pytest.raises(KeyError), Project(project.path):
        raise KeyError


def test_a_damaged_store_is_not_upgraded(tmp_path):
    *older, _newest = sorted(FOLDER.glob("*.db.xz"))
    for packed in older:
        path = tmp_path / packed.stem
        path.write_bytes(lzma.decompress(packed.read_bytes()))
        [(page,)] = query(path, "SELECT rootpage FROM sqlite_master WHERE name = 'votes'")
        data = zeroed(path.read_bytes(), page * PAGE_SIZE - BLOCK)
        path.write_bytes(data)
        with pytest.raises(RejudgeError, match="it is damaged"):
            Project(path)
        assert path.read_bytes() == data
    assert len(list(tmp_path.iterdir())) >= 2


def test_a_garbled_text_is_damage_too(project, run):
    project.load([verdict(output_a="a private text")])
    path = project.backup("bad.db")
    path.write_bytes(path.read_bytes().replace(b"a private", b"\xff private"))
    message = run("--db", path, "export", "verdicts", code=1).stderr
    assert "it is damaged" in message
    assert "private" not in message
    assert "Rows of texts" in run("--db", path, "check", code=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "message", "is_derived"),
    [
        ("UPDATE texts SET text = 'x' WHERE seq = 1", "Rows of texts that were changed", False),
        ("UPDATE answers SET model = 'x'", "Rows of answers that were changed", False),
        ("UPDATE prompts SET turn = 2", "Rows of prompts that were changed", False),
        ("DELETE FROM items", "Rows of verdicts whose row in items is gone", False),
        ("UPDATE matchups SET items = 1", "table matchups", True),
        ("DELETE FROM superseded", "table superseded", True),
        ("DELETE FROM active_batches", "table active_batches", True),
    ],
)
def test_check_finds_what_sqlite_does_not_mind(project, run, edit, message, is_derived):
    project.load([verdict(n) for n in range(3)])
    project.load([verdict(0, "tie")])
    before = dump(project.path)
    assert "is sound" in run("check").output
    assert dump(project.path) == before
    query(project.path, edit)
    assert message in run("check", code=1).stderr
    run("check", "--repair", code=0 if is_derived else 1)


def test_a_store_on_a_network_file_system_does_not_use_wal(project, tmp_path, monkeypatch):
    project.load(tournament(prompts=2))
    remote = tmp_path / "net home"
    local = remote / "local"
    local.mkdir(parents=True)
    (tmp_path / "link").symlink_to(remote)
    table = (
        "/dev/a / ext4 rw 0 0\n"
        f"host:/x {tmp_path}/net\\040home nfs4 rw 0 0\n"
        f"/dev/b {tmp_path}/net\\040home/local xfs rw 0 0\n"
    )
    mount(table, tmp_path, monkeypatch)
    Project(project.backup("wal.db")).close()
    for folder, mode in ((remote, "delete"), (tmp_path / "link", "delete"), (local, "wal")):
        with Sandbox(shutil.copy("wal.db", folder)) as store:
            store.review().vote(1)
            store.load([verdict(99)])
            assert query(store.path, "PRAGMA journal_mode") == [(mode,)]
            assert store.check() == []


@pytest.mark.slow
def test_backups_made_during_voting_are_whole(project, run):
    project.load(tournament(prompts=40))
    acknowledged = []

    def vote_on_all():
        with Sandbox(project.path) as own:
            review = own.review()
            while review.item:
                acknowledged.append(review.vote(1))

    voter = threading.Thread(target=vote_on_all)
    voter.start()
    copies = [(len(acknowledged), project.backup()) for _ in range(5)]
    voter.join()
    for at_least, path in copies:
        with Sandbox(path) as copy:
            assert len(copy.exported("votes")) >= at_least
            assert copy.check() == []
    assert "will not be overwritten" in run("backup", path, code=1).stderr


def test_a_migration_backs_up_first_and_one_that_fails_changes_nothing(project, monkeypatch):
    project.load([vote()])
    path = project.backup("old.db")
    before = dump(path)
    monkeypatch.setattr(migrations, "_migrations", list(migrations._migrations))

    @migrations()
    def format_that_fails_once(db):
        db.execute("DELETE FROM votes")
        if not attempts.pop():
            raise RejudgeError("It failed.")

    attempts = [True, False]
    with pytest.raises(RejudgeError, match="It failed"):
        Project(path)
    assert dump(path) == before
    assert list(Path().glob("old-*")) == []
    Project(path).close()
    [backup] = Path().glob("old-before-upgrade-*.db")
    assert dump(backup) == before != dump(path)


def test_a_backup_goes_where_it_is_told_and_is_of_this_store(project, run, tmp_path, monkeypatch):
    project.load([vote()])
    run("backup", "kept/")
    run("backup", "kept/", "--db", project.path)
    with Project("rejudge.db") as relative:
        monkeypatch.chdir("kept")
        assert dump(relative.backup("copy.db")) == dump(project.path)
    assert len(list(tmp_path.glob("kept/rejudge-backup-*.db"))) == 2


def test_a_store_stays_open_to_other_tools(project):
    project.load(tournament(prompts=2))
    project.browser.extend_index(-1)
    with closing(sqlite3.connect(project.path)) as connection:
        assert connection.execute("PRAGMA quick_check").fetchall() == [("ok",)]
        sql = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        for (name,) in connection.execute(sql).fetchall():
            connection.execute(f"SELECT * FROM {name}").fetchall()
