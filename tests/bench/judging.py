"""Judging 805 pairs against a 200 ms server on loopback, beside alpaca-eval.

Run it with `python -m tests.bench.judging`.
"""

import json
import tempfile
from itertools import count
from math import ceil
from pathlib import Path

from tests import reference
from tests.bench.harness import ENVIRONMENT, REJUDGE, Scoreboard, in_turns, timed
from tests.samples import write
from tests.server import Server, completion

LATENCY, CONCURRENCY = 0.2, 64


def main():
    board, numbers = Scoreboard(), count()
    with (
        tempfile.TemporaryDirectory() as name,
        Server(
            lambda body: completion("m", {"m": 0.4, "M": 0.2, "A": 0.2, "B": 0.2}), LATENCY
        ) as server,
    ):
        folder = Path(name)
        rows = json.loads(
            next(
                reference.unpacked("results.tar.xz", folder).glob("claude/*/annotations.json")
            ).read_text()
        )
        environment = ENVIRONMENT | {
            "OPENAI_API_BASE": server.url,
            "OPENAI_API_KEY": "none",
            "HF_HUB_OFFLINE": "1",
        }
        environment |= {"OPENAI_MAX_CONCURRENCY": str(CONCURRENCY)}

        def files(copies):
            for side in (1, 2):
                listed = [
                    {
                        "instruction": row["instruction"] + " " * copy,
                        "output": row[f"output_{side}"],
                        "generator": f"m{side}",
                    }
                    for row in rows
                    for copy in range(copies)
                ]
                yield write(folder / f"{side}.json", listed)

        references, outputs = files(1)
        flags = [
            "--model_outputs",
            outputs,
            "--reference_outputs",
            references,
            "--fn_metric",
            "get_winrate",
            "--sort_by",
            "win_rate",
        ]
        package = next(reference.PEERS.glob("lib/*/site-packages/alpaca_eval"))

        def ours():
            server.bodies.clear()
            seconds = timed(
                REJUDGE,
                "--db",
                folder / f"{next(numbers)}.db",
                *flags,
                "--base_dir",
                package,
                environment=environment,
            )[0]
            assert len(server.bodies) == len(rows)
            return seconds

        [seconds] = in_turns(ours, rounds=3)
        own = ["--caching_path", folder / "cache.json", "--is_cache_leaderboard", "False"]
        theirs = timed(
            reference.PEERS / "bin" / "alpaca_eval", *flags, *own, environment=environment
        )[0]
        board.ratio(
            "Judging 805 pairs, against the latency floor",
            seconds,
            ceil(len(rows) / CONCURRENCY) * LATENCY,
            2.5,
        )
        board.ratio("alpaca-eval, against rejudge", theirs, seconds)

        server.delay, peaks = 0, []
        for copies in (1, 10, 30):
            store = folder / f"{next(numbers)}.db"
            timed(REJUDGE, "--db", store, "import", *files(copies))
            peaks.append(
                timed(REJUDGE, "--db", store, "judge", "--baseline", "m1", environment=environment)[
                    1
                ]
            )
            server.bodies.clear()
        detail = "{:.0f} MB at 805 pairs, {:.0f} at 8,050, {:.0f} at 24,150".format(*peaks)
        board.check(
            "Memory of `judge`, at 30× the pairs", peaks[2] / peaks[0], most=1.25, detail=detail
        )
    board.finish()


if __name__ == "__main__":
    main()
