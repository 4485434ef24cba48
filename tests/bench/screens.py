"""The app on 100,000 pairs, and on a 100 KB answer: `python -m tests.bench.screens`."""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from rejudge.engine.review import Search
from rejudge.engine.selection import Selection
from rejudge.engine.services import Services
from tests import reference
from tests.bench.harness import REJUDGE, Scoreboard, Terminal, p95
from tests.bench.speed import BASELINES, measure_app

SEARCHES = [
    "the",
    "python",
    "recipe chicken",
    "photosynthesis",
    '"in conclusion"',
    "帮助",
    "a",
    "inter",
    "write",
]
PASTE = b"\x1b[200~%b\x1b[201~"


def big_store(folder):
    """AlpacaEval's results three times over, under other names: 106,000 pairs with real texts."""
    results = reference.unpacked("results.tar.xz", folder)
    with Services(Path(folder, "big.db"), create=True) as services:
        for copy in range(3):
            models = [path.name for path in results.iterdir() if path.name != "gpt4_1106_preview"]
            services.project.import_files(
                results, renames={name: f"{name}-{copy}" for name in models}
            )
        started, after = time.perf_counter(), -1
        while (after := services.extend_index(after)) is not None:
            pass
        print(
            f"{services.project.status().pairs:,} pairs, indexed in {time.perf_counter() - started:.0f} s"
        )
    return services.path


def measure_search(board, store):
    with (
        Terminal(REJUDGE, "--db", store) as ours,
        Terminal(sys.executable, BASELINES, "repaint", store) as bare,
    ):
        for terminal in (ours, bare):
            terminal.until(b" word")
            terminal.settle(1)
        ours.press(b"P", b"Search")
        ours.settle(2)
        ours.press(b"/")
        times = []
        for words in SEARCHES * 2:
            # An empty list first, and its text selected, so that one paste replaces it.
            for keys in (b"\x15", PASTE % b"qqqq", b"\x1b[1;2H"):
                os.write(ours.master, keys)
                ours.settle(0.4)
            # Until the frame that has the first rows and their preview. A long list's count comes later.
            times.append((ours.first_frame(PASTE % words.encode(), b" word"), bare.press(b"w")))
            ours.settle(1)
    board.ratio("Search to first results painted, p95", *map(p95, zip(*times, strict=True)), 5)


def measure_long_answers(board, folder, source):
    with Services(source) as services:
        pairs = next(services.pairs.find(Search(), Selection()))
        text = "\n\n".join(
            a.replies[0]
            for p in pairs
            for a in services.pairs.preview(p, "", None, blind=True).pair
        )[:100_000]
    rows = [
        {
            "instruction": f"Question {n}",
            "model_a": "a",
            "model_b": "b",
            "judge": "j",
            "winner": "a",
            "output_a": f"{n} {text}",
        }
        | {"output_b": f"{n} {text.replace('the', 'a', 50) if n % 2 else text[::-1]}"}
        for n in range(40)
    ]
    Path(folder, "long.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with Services(store := Path(folder, "long.db"), create=True) as services:
        services.project.import_files(Path(folder, "long.jsonl"))
    with (
        Terminal(REJUDGE, "--db", store) as ours,
        Terminal(sys.executable, BASELINES, "repaint", store) as bare,
    ):
        for terminal in (ours, bare):
            terminal.until(b" word")
            terminal.settle(1)
        times = [
            (ours.press(b"12"[n % 2 :][:1], b" voted"), bare.press(b"w"), ours.press(b" "))
            for n in range(30)
        ]
    vote, repaint, page = zip(*times, strict=True)
    board.ratio("Key to two 100 KB answers, half of them diffed, p95", p95(vote), p95(repaint))
    board.ratio("Page down in them, median", statistics.median(page), statistics.median(repaint))


def main():
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        store = Path(sys.argv[1]) if sys.argv[1:] else big_store(folder)
        measure_app(board, store, ", 100,000 pairs")
        measure_search(board, store)
        measure_long_answers(board, folder, store)
    board.finish()


if __name__ == "__main__":
    main()
