"""100,000 verdicts against 1,000,000: `python -m tests.bench.scale [FOLDER]`. The stores are left in the folder."""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.bench.big_files import write_files
from tests.bench.harness import REJUDGE, Scoreboard, in_turns, timed
from tests.bench.speed import key_times, launch

SMALL, SIZES = 3000, (100_000, 1_000_000)
ONLY_READ = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
for sql in (
    "SELECT pair_id, preference, weight, listed_first, shown_first, baseline, must_agree FROM verdicts",
    "SELECT id, prompt_id, answer_a, answer_b FROM pairs",
    "SELECT id, model, chars FROM answers",
    "SELECT pair_id, reviewer, preference, voted_at FROM votes",
):
    cursor = connection.execute(sql)
    while cursor.fetchmany(50_000):
        pass
"""


def imported(folder, count, form):
    """The store, and the seconds and megabytes that its verdicts took."""
    verdicts, votes = write_files(folder, count, form)
    (store := folder / f"{count}.db").unlink(missing_ok=True)
    cost = timed(REJUDGE, "--db", store, "import", verdicts)
    timed(REJUDGE, "--db", store, "import", votes, "--sample", "random")
    verdicts.unlink()
    return store, cost


def growth(board, name, costs):
    (small, _), (large, megabytes) = costs
    board.ratio(f"{name}, 10 times the rows", large, small, 12)
    board.check(f"{name}, peak memory", megabytes, most=1000, unit="MB")


def measure_app(board, small, large):
    """As a reviewer who has cast a third of the votes."""
    stores = [[REJUDGE, "--db", store, "review", "--reviewer", "sim-0"] for store in (large, small)]
    board.ratio(
        "Launch, beside a small store",
        *in_turns(*(lambda one=one: launch(*one) for one in stores), rounds=9),
        1.5,
    )
    board.ratio("Key to paint, p95, beside a small store", *key_times(*stores), 1.5)


def measure(board, folder):
    for form in ("csv", "jsonl"):
        stores, costs = zip(*(imported(folder, count, form) for count in SIZES), strict=True)
        growth(board, f"Import of {form}", costs)
    out = folder / "out"
    for words in (
        ["leaderboard"],
        ["agreement"],
        ["export", "verdicts", "-o", out / "v.csv"],
        ["export", "annotations", "-o", out],
    ):
        growth(
            board, " ".join(words[:2]), [timed(REJUDGE, "--db", store, *words) for store in stores]
        )
        shutil.rmtree(out, ignore_errors=True)
    times = in_turns(
        lambda: timed(REJUDGE, "--db", stores[1], "leaderboard")[0],
        lambda: timed(sys.executable, "-c", ONLY_READ, stores[1])[0],
        rounds=2,
    )
    board.ratio("Leaderboard, beside reading its rows", *times, 3)
    measure_app(board, imported(folder, SMALL, "jsonl")[0], stores[1])


def main():
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as scratch:
        measure(board, Path(sys.argv[1] if sys.argv[1:] else scratch))
    board.finish()


if __name__ == "__main__":
    main()
