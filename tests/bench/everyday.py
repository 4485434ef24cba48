"""Time imports and results at the sizes that most users have."""

import random
import sys
from functools import partial

from tests.bench import big_files
from tests.bench.data import GRADED_ANSWERS, alpaca_results, arena_file
from tests.bench.harness import in_turns, rejudge, size, timed
from tests.samples import write

ONLY_PARSE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json"):
    json.loads(path.read_bytes())
"""


def measure_leaderboard(board, name, store):
    ours, baseline = in_turns(
        lambda: rejudge(store, "leaderboard").seconds,
        lambda: timed(sys.executable, "-c", "import numpy, sqlite_utils").seconds,
        rounds=7,
    )
    board.ratio(name, ours, baseline, most=3)


def alpaca_eval(board, folder):
    results = alpaca_results(folder)
    store = folder / "everyday.db"
    peaks = []

    def import_results():
        store.unlink(missing_ok=True)
        usage = rejudge(store, "import", results)
        peaks.append(usage.megabytes)
        return usage.seconds

    def only_parse():
        return timed(sys.executable, "-c", ONLY_PARSE, results).seconds

    ours, baseline = in_turns(import_results, only_parse, rounds=3)
    board.ratio("Import of AlpacaEval's results", ours, baseline, most=5)
    board.check("Its memory", max(peaks), most=300, unit=" MB")
    measure_leaderboard(board, "Their leaderboard", store)


def arena(board, folder):
    store = folder / "audited.db"
    all_votes = arena_file(folder, "human.json")
    some_votes = folder / "sample.jsonl"
    sample = random.Random(0).sample(all_votes.read_text().splitlines(), size(1000, toy=100))
    some_votes.write_text("\n".join(sample))

    rejudge(store, "import", arena_file(folder, "gpt-4-0125-preview.json"), "--as", "verdicts")
    rejudge(store, "import", some_votes, "--sample", "random")
    measure_leaderboard(board, "Arena's leaderboard, 1,000 votes", store)

    rejudge(store, "import", all_votes, "--sample", "random")
    measure_leaderboard(board, "Arena's leaderboard, 26,910 votes", store)


def as_verdict(grade):
    return {
        "instruction": grade["instruction"],
        "model_a": grade["model"],
        "output_a": grade["output"],
        "model_b": "baseline",
        "output_b": f"Another answer to {grade['instruction']}",
        "judge": grade["judge"],
        "winner": "model_a" if grade["grade"] == "pass" else "model_b",
    }


def graded_answers(board, folder):
    """Import 100,000 grades and report them, beside as many verdicts against one baseline."""

    def cpu_seconds(*words):
        return rejudge(*words).cpu_seconds

    imports, reports = {}, {}
    for models in (1, 40):
        grades = list(big_files.grades(GRADED_ANSWERS, models))
        import_times, jobs = [], []
        for rows, command in ((grades, "grades"), (map(as_verdict, grades), "leaderboard")):
            file = write(folder / f"{command}-{models}.jsonl", rows)
            import_times.append(cpu_seconds(file.with_suffix(".db"), "import", file))
            jobs.append(partial(cpu_seconds, file.with_suffix(".db"), command))
        imports[f"models: {models}"] = import_times
        reports[f"models: {models}"] = in_turns(*jobs, rounds=3)
    board.worst_ratio("Import of grades, beside verdicts", imports, most=1)
    board.worst_ratio("`grades`, beside `leaderboard`", reports, most=1)
