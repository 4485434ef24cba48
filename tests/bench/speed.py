"""Time import, leaderboard, launch and key-to-paint on AlpacaEval's results.

Run it with `python -m tests.bench.speed`.
"""

import random
import sys
import tempfile
from pathlib import Path

from tests import reference
from tests.bench.harness import REJUDGE, Scoreboard, Terminal, in_turns, p95, timed

BASELINES = Path(__file__).with_name("baselines.py")
ARENA = reference.DATA / "arena_votes"
KEY_PRESSES = 100

ONLY_PARSE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json"):
    json.loads(path.read_bytes())
"""

ANSWER_SHOWN = b" word"
"""The app prints an answer's length in words, so this marks a frame that shows one."""
BLANK_LINE = b" " * 100


def measure_import(board, results, store):
    peaks = []

    def import_results():
        store.unlink(missing_ok=True)
        usage = timed(REJUDGE, "--db", store, "import", results)
        peaks.append(usage.megabytes)
        return usage.seconds

    def only_parse():
        return timed(sys.executable, "-c", ONLY_PARSE, results).seconds

    ours, baseline = in_turns(import_results, only_parse, rounds=3)
    board.ratio("Import", ours, baseline, most=5)
    board.check("Import, peak memory", max(peaks), most=300, unit="MB")


def measure_leaderboard(board, store, name="Leaderboard"):
    ours, baseline = in_turns(
        lambda: timed(REJUDGE, "--db", store, "leaderboard").seconds,
        lambda: timed(sys.executable, "-c", "import numpy, sqlite_utils").seconds,
        rounds=9,
    )
    board.ratio(name, ours, baseline, most=3)


def launch(*command, marker=ANSWER_SHOWN):
    """Return the seconds from starting an app until it prints the marker."""
    with Terminal(*command) as terminal:
        return terminal.wait_for(marker) - terminal.started


def repainting_app(store):
    """Return the command for the baseline app, in which a key only repaints the screen."""
    return [sys.executable, BASELINES, "repaint", store]


def wait_until_ready(*terminals):
    for terminal in terminals:
        terminal.wait_for(ANSWER_SHOWN)
        terminal.wait_until_quiet(1)


def time_vote(terminal, number):
    """Return the seconds that a vote takes. Votes alternate between the two sides."""
    key = b"1" if number % 2 == 0 else b"2"
    return terminal.press(key, b" voted")


def time_repaint(terminal):
    return terminal.press(b"w")


def key_times(command, baseline_command, presses=KEY_PRESSES):
    """Return the 95th percentile of the seconds for a key in each of two apps, which take turns.

    In rejudge the key is a vote, and in the baseline app it is a bare repaint.
    """
    our_times = []
    baseline_times = []
    with Terminal(*command) as ours, Terminal(*baseline_command) as baseline:
        wait_until_ready(ours, baseline)
        for number in range(presses):
            our_times.append(time_vote(ours, number))
            if baseline_command[0] == REJUDGE:
                baseline_times.append(time_vote(baseline, number))
            else:
                baseline_times.append(time_repaint(baseline))
    return p95(our_times), p95(baseline_times)


def measure_app(board, store, suffix=""):
    ours, baseline = in_turns(
        lambda: launch(REJUDGE, "--db", store),
        lambda: launch(sys.executable, BASELINES, "empty", marker=BLANK_LINE),
        rounds=9,
    )
    board.ratio(f"Launch to first pair{suffix}", ours, baseline, most=2)

    ours, baseline = key_times([REJUDGE, "--db", store], repainting_app(store))
    board.ratio(f"Key to next pair painted, p95{suffix}", ours, baseline, most=2)


def measure_calibrated_leaderboard(board, folder):
    store = folder / "arena.db"
    all_votes = ARENA / "human.json"
    some_votes = folder / "sample.jsonl"
    sample = random.Random(0).sample(all_votes.read_text().splitlines(), 1000)
    some_votes.write_text("\n".join(sample))

    timed(REJUDGE, "--db", store, "import", ARENA / "gpt-4-0125-preview.json", "--as", "verdicts")
    timed(REJUDGE, "--db", store, "import", some_votes, "--sample", "random")
    measure_leaderboard(board, store, "Calibrated leaderboard, Arena, 1,000 audit votes")

    timed(REJUDGE, "--db", store, "import", all_votes, "--sample", "random")
    measure_leaderboard(board, store, "Calibrated leaderboard, Arena, every vote")


def main():
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        store = folder / "bench.db"
        measure_import(board, reference.unpacked("results.tar.xz", folder), store)
        measure_leaderboard(board, store)
        measure_app(board, store)
        measure_calibrated_leaderboard(board, folder)
    board.finish()


if __name__ == "__main__":
    main()
