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

    board.ratio(
        "Import",
        *in_turns(ours, lambda: timed(sys.executable, "-c", ONLY_PARSE, results)[0], rounds=3),
        5,
    )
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


def key_times(command, baseline, keys=KEYS):
    """Seconds for a key in each of two apps, taking turns. In rejudge it is a vote, and otherwise a bare repaint."""

    def press(terminal, words, number):
        return (
            terminal.press(b"12"[number % 2 :][:1], b" voted")
            if words[0] == REJUDGE
            else terminal.press(b"w")
        )

    with Terminal(*command) as ours, Terminal(*baseline) as theirs:
        for terminal in (ours, theirs):
            terminal.until(b" word")
            terminal.settle(1)
        times = [(press(ours, command, n), press(theirs, baseline, n)) for n in range(keys)]
    return [p95(column) for column in zip(*times, strict=True)]


def measure_app(board, store, suffix=""):
    times = in_turns(
        lambda: launch(REJUDGE, "--db", store),
        lambda: launch(sys.executable, BASELINES, "empty", marker=b" " * 100),
        rounds=9,
    )
    board.ratio(f"Launch to first pair{suffix}", *times, 2)
    board.ratio(
        f"Key to next pair painted, p95{suffix}",
        *key_times([REJUDGE, "--db", store], [sys.executable, BASELINES, "repaint", store]),
        2,
    )


def audited_arena(folder):
    store, sample = folder / "arena.db", folder / "sample.jsonl"
    sample.write_text(
        "\n".join(random.Random(0).sample((ARENA / "human.json").read_text().splitlines(), 1000))
    )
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
        measure_leaderboard(
            board, audited_arena(Path(folder)), "Calibrated leaderboard, Arena, 1,000 audit votes"
        )
        timed(
            REJUDGE,
            "--db",
            Path(folder, "arena.db"),
            "import",
            ARENA / "human.json",
            "--sample",
            "random",
        )
        measure_leaderboard(
            board, Path(folder, "arena.db"), "Calibrated leaderboard, Arena, every vote"
        )
    board.finish()


if __name__ == "__main__":
    main()
