"""`kill -9` at 40 seeded moments of each of five jobs."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import Sandbox
from tests.samples import outputs, query, tournament, verdict, vote, write
from tests.server import Server

KILLS = 40
STORE = Path("victim.db")


@pytest.fixture
def killed(project):
    """Yields after each kill, with what the job had acknowledged. The job's store starts as a copy of `project`."""

    def trials(*job):
        original, chance = project.backup("original.db"), random.Random(job[0])
        command = [sys.executable, Path(__file__).with_name("victim.py")]
        tidy = os.environ | {"TMPDIR": str(Path.cwd())}  # A killed merge leaves its copy behind.
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=tidy
        ) as victim:

            def attempt(seconds):
                for path in Path().glob("victim*"):
                    path.unlink()
                shutil.copy(original, STORE)
                Path("acknowledged").write_text("")
                print(
                    json.dumps([seconds, job[0], str(STORE), *job[1:]]),
                    file=victim.stdin,
                    flush=True,
                )
                took, code = json.loads(victim.stdout.readline())
                assert code in (0, -9)
                return took, code

            whole, kills = min(attempt(None)[0] for _ in range(2)), 0
            while kills < KILLS:
                _, code = attempt(chance.uniform(0, whole))
                if code == 0:  # It was over already. The machine has become less busy.
                    whole = 0.9 * whole
                    continue
                kills += 1
                assert query(STORE, "PRAGMA integrity_check") == [("ok",)]
                yield [json.loads(line) for line in Path("acknowledged").read_text().splitlines()]

    return trials


def contents(store):
    return [len(store.exported(what)) for what in ("verdicts", "votes")], store.status().answers


def test_voting(project, killed):
    project.load(tournament(prompts=10))
    counts = set()
    for acknowledged in killed("voting"):
        stored = query(STORE, "SELECT pair_id, preference FROM votes")
        assert stored[: len(acknowledged)] == list(map(tuple, acknowledged))
        assert len(stored) - len(acknowledged) in (0, 1)
        with Sandbox(STORE) as store:
            assert store.check() == []
            assert store.review(reviewer="victim").item.pair_id not in dict(stored)
        counts.add(len(acknowledged))
    assert len(counts) > 5


@pytest.mark.parametrize("job", ["importing", "merging"])
def test_no_half_import(project, new_project, tmp_path, killed, job):
    project.load(tournament(prompts=5) + [vote(n) for n in range(5)])
    rows = [verdict(n, a="eel") for n in range(150)] + [vote(n, a="eel") for n in range(150)]
    source = write(tmp_path / "rows.jsonl", rows)
    if job == "merging":
        (other := new_project()).import_files(source)
        other.review().vote(1)
        source = other.backup("other.db")
    before, half_written = contents(project), 0
    with Sandbox(project.backup("whole.db")) as whole:
        whole.import_files(source)
        after = contents(whole)
    for acknowledged in killed("importing", str(source)):
        with Sandbox(STORE) as store:
            assert store.check() == []
            assert contents(store) in ([after] if acknowledged else [before, after])
            if query(STORE, "SELECT 1 FROM batches WHERE finished_at IS NULL"):
                half_written += 1
                store.import_files(source)
                assert contents(store) == after
    assert half_written


def test_judging(project, killed, monkeypatch, run):
    project.load(outputs("base", "poor", 12) + outputs("ant", "good", 12))
    counts = set()
    with Server(delay=0.04) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for acknowledged in killed("judging"):
            stored = {key for (key,) in query(STORE, "SELECT request_id FROM replies")}
            assert stored >= set(acknowledged)
            with Sandbox(STORE) as store:
                assert store.check() == []
            plan = run("--db", STORE, "judge", "--baseline", "base", "--dry-run").output
            assert f"Would send {12 - len(stored)} request" in plan
            counts.add(len(stored))
    assert len(counts) > 2


def test_migrating(project, killed):
    project.load([vote(n) for n in range(3000)])
    votes = query(project.path, "SELECT * FROM votes")
    for acknowledged in killed("migrating"):
        is_new = bool(query(STORE, "SELECT 1 FROM sqlite_master WHERE name = 'ballots'"))
        assert (
            is_new
            == (len(query(STORE, "SELECT * FROM _sqlite_migrations")) == 2)
            >= bool(acknowledged)
        )
        backups = list(Path().glob("victim-before-upgrade-*.db"))
        assert len(backups) >= is_new
        assert all(query(path, "SELECT * FROM votes") == votes for path in (STORE, *backups))
