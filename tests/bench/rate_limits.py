"""Judging with the default flags against servers on loopback that limit the rate.

It takes over two minutes, nearly all of it asleep.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rejudge.engine import Project
from tests.bench.harness import REJUDGE, size, timed
from tests.samples import by_model, outputs, write
from tests.server import RateLimit, Server

CASES = [
    (60, RateLimit(20, 60, latency=0.2)),
    (60, RateLimit(20, 60, kind="fixed", header="date", latency=0.2)),
    (60, RateLimit(20, 60, kind="bucket", latency=2)),
    (200, RateLimit(5, 1, header="retry-after-ms", latency=0.05)),
    (200, RateLimit(5, 1, latency=0.05)),
    (200, RateLimit(5, 1, latency=1)),
    (200, RateLimit(5, 1, kind="fixed", latency=0.2)),
    (200, RateLimit(5, 1, kind="fixed", header="retry-after", latency=0.2)),
    (200, RateLimit(5, 1, kind="bucket", header="retry-after-ms", latency=0.2)),
    (200, RateLimit(5, 1, kind="bucket", latency=0.2)),
    (200, RateLimit(1, 0.2, header="retry-after-ms", latency=0.05)),
    (200, RateLimit(1, 0.2, latency=0.05)),
]


def judge(pairs, limit):
    """Return the seconds that the whole command takes, and the pairs left without a verdict."""
    with tempfile.TemporaryDirectory() as name, Server(limit) as server:
        store = Path(name, "rejudge.db")
        rows = outputs("base", "poor", pairs) + outputs("ant", "good", pairs)
        with Project(store, create=True) as project:
            project.import_files(write(Path(name, "outputs.json"), rows))
            usage = timed(
                REJUDGE, "--db", store, "judge", "--baseline", "base", "--base-url", server.url
            )
            return usage.seconds, pairs - by_model(project.leaderboard())["ant"].n


def servers(board, folder):
    cases = size(CASES, toy=[(3, RateLimit(2, 0.1, header="retry-after-ms"))])
    with ThreadPoolExecutor(len(cases)) as pool:
        runs = []
        for pairs, limit in cases:
            runs.append(pool.submit(judge, pairs, limit))
            # The commands start up one at a time, so that they do not slow each other down.
            while not (limit.accepted or runs[-1].done()):
                time.sleep(0.1)

    times = {}
    for (pairs, limit), run in zip(cases, runs, strict=True):
        label = f"{limit.requests}/{limit.seconds} s {limit.kind} {limit.header} {limit.latency}"
        times[label] = run.result()[0], limit.least_seconds(pairs)
    board.worst_ratio("Judging under twelve rate limits, worst", times, most=1.3)
    board.check("Its failed pairs", sum(run.result()[1] for run in runs), most=0, unit="")
