"""Import, leaderboard, launch and key-to-paint on AlpacaEval's results: `python -m tests.bench.speed`."""

import random
import sys
import tempfile
from pathlib import Path

from tests import reference
from tests.bench.harness import REJUDGE, Scoreboard, Terminal, in_turns, p95, timed

BASELINES = Path(__file__).with_name("baselines.py")
ONLY_PARSE = "import json, pathlib, sys\nfor p in pathlib.Path(sys.argv[1]).rglob('*.json'): json.loads(p.read_bytes())"
ARENA = reference.DATA / "arena_votes"
KEYS = 100


def measure_import(board, results, store):
    peaks = []

    def ours():
        store.unlink(missing_ok=True)
        seconds, megabytes = timed(REJUDGE, "--db", store, "import", results)
        peaks.append(megabytes)
        return seconds

    board.ratio("Import", *in_turns(ours, lambda: timed(sys.executable, "-c", ONLY_PARSE, results)[0], rounds=3), 5)
    board.check("Import, peak memory", max(peaks), most=300, unit="MB")


def measure_leaderboard(board, store, name="Leaderboard"):
    times = in_turns(
        lambda: timed(REJUDGE, "--db", store, "leaderboard")[0],
        lambda: timed(sys.executable, "-c", "import numpy, sqlite_utils")[0],
        rounds=9,
    )
    board.ratio(name, *times, 3)


def launch(*command, marker=b" word"):
    with Terminal(*command) as terminal:
        return terminal.until(marker) - terminal.started


def key_times(store, keys=KEYS):
    """Seconds for a vote and for a bare repaint, taking turns."""
    with Terminal(REJUDGE, "--db", store) as ours, Terminal(sys.executable, BASELINES, "repaint", store) as bare:
        for terminal in (ours, bare):
            terminal.until(b" word")
            terminal.settle(1)
        times = [(ours.press(b"12"[n % 2 :][:1], b" voted"), bare.press(b"w")) for n in range(keys)]
    return [p95(column) for column in zip(*times, strict=True)]


def measure_app(board, store, suffix=""):
    times = in_turns(
        lambda: launch(REJUDGE, "--db", store),
        lambda: launch(sys.executable, BASELINES, "empty", marker=b" " * 100),
        rounds=9,
    )
    board.ratio(f"Launch to first pair{suffix}", *times, 2)
    board.ratio(f"Key to next pair painted, p95{suffix}", *key_times(store), 2)


def audited_arena(folder):
    store, sample = folder / "arena.db", folder / "sample.jsonl"
    sample.write_text("\n".join(random.Random(0).sample((ARENA / "human.json").read_text().splitlines(), 1000)))
    timed(REJUDGE, "--db", store, "import", ARENA / "gpt-4-0125-preview.json", "--as", "verdicts")
    timed(REJUDGE, "--db", store, "import", sample, "--sample", "random")
    return store


def main():
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "bench.db")
        measure_import(board, reference.unpacked("results.tar.xz", folder), store)
        measure_leaderboard(board, store)
        measure_app(board, store)
        measure_leaderboard(board, audited_arena(Path(folder)), "Calibrated leaderboard, Arena, 1,000 audit votes")
        timed(REJUDGE, "--db", Path(folder, "arena.db"), "import", ARENA / "human.json", "--sample", "random")
        measure_leaderboard(board, Path(folder, "arena.db"), "Calibrated leaderboard, Arena, every vote")
    board.finish()


if __name__ == "__main__":
    main()
