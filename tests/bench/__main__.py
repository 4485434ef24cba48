"""Run benchmarks: `python -m tests.bench speed`, `scale` or `statistics`.

A module or one function of it can be named instead, as in `python -m tests.bench app.keys`.
A whole part also writes its table to `build/bench`, for `python -m tests.bench.publish`.
"""

import resource
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.bench import (
    app,
    calibration,
    decisions,
    everyday,
    grades,
    import_export,
    judges,
    judging,
    many_models,
    million,
    rate_limits,
    ten_times,
)
from tests.bench.harness import IS_TOY, TABLES, Scoreboard

MEMORY_CAP = 4 * 2**30

PARTS = {
    "speed": [
        import_export.verdicts,
        everyday.alpaca_eval,
        everyday.arena,
        judging.speed,
        app.launches,
        app.keys,
        million.everyday,
    ],
    "scale": [
        ten_times.commands,
        ten_times.keys,
        everyday.graded_answers,
        app.search,
        app.long_answers,
        million.other_commands,
        million.upgrade,
        million.vote_during_import,
        many_models.results,
        judging.memory,
        rate_limits.servers,
    ],
    "statistics": [
        decisions.direct,
        decisions.through_a_baseline,
        decisions.misused,
        decisions.two_models,
        decisions.focus,
        calibration.intervals,
        calibration.in_stores,
        calibration.fooled_judge,
        calibration.doubt,
        grades.rates,
        grades.shapes,
        grades.threshold,
        grades.stores,
        judges.differences,
    ],
}


def name_of(benchmark):
    return f"{benchmark.__module__.rpartition('.')[2]}.{benchmark.__name__}"


def choose(wanted):
    chosen = [
        benchmark
        for part, benchmarks in PARTS.items()
        for benchmark in benchmarks
        if {part, name_of(benchmark), name_of(benchmark).partition(".")[0]} & set(wanted)
    ]
    return chosen or sys.exit(__doc__)


def run(wanted):
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        for benchmark in choose(wanted):
            start = time.perf_counter()
            try:
                benchmark(board, Path(folder))
            except Exception:
                traceback.print_exc()
                board.broke(name_of(benchmark))
            print(f"({name_of(benchmark)}: {time.perf_counter() - start:.0f} s)", flush=True)
    if len(wanted) == 1 and wanted[0] in PARTS and not IS_TOY:
        TABLES.mkdir(parents=True, exist_ok=True)
        (TABLES / f"{wanted[0]}.md").write_text(board.table(), encoding="utf-8")
    print(board.summary())
    sys.exit(1 if board.missed else 0)


if __name__ == "__main__":
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    run(sys.argv[1:])
