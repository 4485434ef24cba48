"""Compare the cost of 1,000,000 verdicts with that of 100,000."""

import lzma
import shutil
import subprocess
import sys
import time
from contextlib import closing
from functools import cache, partial
from statistics import fmean

from sqlite_utils import Database

from rejudge.engine import Project
from rejudge.engine.review import ReviewOptions
from tests.bench.app import key_times, launch
from tests.bench.big_files import write_files
from tests.bench.harness import REJUDGE, in_turns, p95, rejudge, size, timed
from tests.promises import old_stores

SMALL = size(3000, toy=100)
MEDIUM = size(100_000, toy=200)
LARGE = size(1_000_000, toy=400)
GROWTH = 11
"""The most that ten times the data may cost."""

_NOW_CALLED = {
    "pairs": "items",
    "live_batches": "active_batches",
    "pair_id": "item_id",
    "listed_pair_id": "listed_item_id",
    "preference": "value",
    "seen_preference": "seen_value",
}
_FILLED_TABLES = "batches live_batches texts prompts answers pairs verdicts votes".split()

ONLY_READ = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
for sql in (
    "SELECT item_id, value, weight, listed_first, shown_first, baseline, must_agree"
    " FROM verdicts",
    "SELECT id, prompt_id, answer_a, answer_b FROM items",
    "SELECT id, model, chars FROM answers",
    "SELECT item_id, reviewer, value, voted_at FROM votes",
):
    cursor = connection.execute(sql)
    while cursor.fetchmany(50_000):
        pass
"""


@cache
def imported(folder, count, file_format="jsonl"):
    """Return a store of so many verdicts with some votes, and the `Usage` of the verdicts."""
    verdicts, votes = write_files(folder, count, file_format)
    store = folder / f"{count}-{file_format}.db"
    usage = rejudge(store, "import", verdicts)
    rejudge(store, "import", votes, "--sample", "random")
    verdicts.unlink()
    return store, usage


def measure_import(board, folder, file_format):
    _, medium = imported(folder, MEDIUM, file_format)
    _, large = imported(folder, LARGE, file_format)
    board.ratio(f"Growth of import, {file_format}", large.seconds, medium.seconds, most=GROWTH)
    return large


def everyday(board, folder):
    usages = {"import": measure_import(board, folder, "jsonl")}
    store, _ = imported(folder, LARGE)
    small_store, _ = imported(folder, SMALL)

    def run(command):
        usages[command] = rejudge(store, command)
        return usages[command].seconds

    ours, baseline = in_turns(
        partial(run, "leaderboard"),
        lambda: timed(sys.executable, "-c", ONLY_READ, store).seconds,
        rounds=2,
    )
    board.ratio("A million: `leaderboard`", ours, baseline, most=2)

    # This reviewer has cast a third of the votes.
    open_large = [REJUDGE, "--db", store, "review", "--reviewer", "sim-0"]
    open_small = [REJUDGE, "--db", small_store, "review", "--reviewer", "sim-0"]
    status, large, small = in_turns(
        partial(run, "status"), partial(launch, *open_large), partial(launch, *open_small)
    )
    board.ratio("A million: `status`", status, large + 1, most=1)
    board.ratio("A million: launch", large, small, most=1.5)
    times = key_times(open_large, open_small, count=size(60, toy=1))
    board.ratio("A million: key", *map(p95, times), most=1.5)
    board.memory("A million: memory", usages)


def other_commands(board, folder):
    usages = {"import": measure_import(board, folder, "csv")}
    (medium, _), (large, _) = (imported(folder, count, "csv") for count in (MEDIUM, LARGE))
    output = folder / "out"
    commands = {
        "leaderboard": [],
        "agreement": [],
        "export verdicts": ["-o", output / "v.csv"],
        "export annotations": ["-o", output],
    }

    def run(store, name):
        usage = rejudge(store, *name.split(), *commands[name])
        shutil.rmtree(output, ignore_errors=True)
        return usage

    times = {}
    for name in commands:
        # The large job runs between two of the medium one, since the machine's speed drifts.
        before, usages[name], after = (run(store, name) for store in (medium, large, medium))
        times[name] = usages[name].seconds, fmean([before.seconds, after.seconds])
    board.worst_ratio("Growth of results and exports, worst", times, most=GROWTH)
    board.memory("Their memory", usages)


def copy_as_format_2(store, target):
    """Write a store's verdicts and votes to the kept store of format 2, in place of its own."""
    target.parent.mkdir()
    target.write_bytes(lzma.decompress((old_stores.FOLDER / "format_2.db.xz").read_bytes()))
    with closing(Database(target)) as db:
        db.attach("source", store)
        for table in db.tables:
            if not table.name.startswith(("_", "pair_words")):
                table.delete_where()
        for name in _FILLED_TABLES:
            columns = ", ".join(_NOW_CALLED.get(each, each) for each in db[name].columns_dict)
            source = _NOW_CALLED.get(name, name)
            db.execute(f"INSERT INTO main.{name} SELECT {columns} FROM source.{source}")
        db.conn.commit()


def upgrade(board, folder):
    usages = []
    for count in (LARGE, MEDIUM):
        old_store = folder / "old" / "store.db"
        copy_as_format_2(imported(folder, count, "csv")[0], old_store)
        usages.append(rejudge(old_store, "imports"))
        with Project(old_store) as project:
            assert project.status().pairs == count
        shutil.rmtree(old_store.parent)
    large, medium = usages
    board.ratio("Growth of an upgrade from format 2", large.seconds, medium.seconds, most=GROWTH)
    board.memory("Its memory", {"upgrade": large})


def vote_during_import(board, folder):
    """Vote twice a second while a million verdicts are imported, and check the longest wait."""
    store, _ = imported(folder, SMALL, "csv")
    verdicts, _ = write_files(folder, LARGE, "jsonl")
    command = [REJUDGE, "--db", store, "import", verdicts, "--judge", "another"]
    waits = []
    with Project(store) as project:
        review = project.browser.start_review(ReviewOptions(queue="all"), reviewer="waiting")
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as importer:
            while importer.poll() is None:
                start = time.perf_counter()
                review.vote(1)
                waits.append(time.perf_counter() - start)
                time.sleep(0.5)
    assert importer.returncode == 0, "The import failed."
    verdicts.unlink()
    board.check("Slowest vote during an import of a million", max(waits), most=1, unit=" s")
