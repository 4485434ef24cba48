"""Time judging 805 pairs against a 200 ms server on loopback, beside alpaca-eval.

Run it with `python -m tests.bench.judging`.
"""

import json
import statistics
import sys
import tempfile
import time
from math import ceil
from pathlib import Path

from tests import reference
from tests.bench.harness import ENVIRONMENT, REJUDGE, Scoreboard, in_turns, timed
from tests.samples import write
from tests.server import Server, completion

LATENCY = 0.2
CONCURRENCY = 64
ROUNDS = 5

ONLY_SEND = """
import gc
gc.disable()
import asyncio, json, os, pathlib, sys
import openai

async def send(client, bodies):
    for body in bodies:
        await client.post("/chat/completions", body=body, cast_to=str)

async def main():
    bodies = iter(json.loads(pathlib.Path(sys.argv[1]).read_bytes()))
    async with openai.AsyncOpenAI(base_url=os.environ["OPENAI_API_BASE"]) as client:
        await asyncio.gather(*(send(client, bodies) for _ in range(int(sys.argv[2]))))

asyncio.run(main())
gc.freeze()
"""
"""The least that a user of the openai client can do: send ready requests, and drop the replies."""


class ScriptedJudge:
    """Gives the same verdict on every pair, and records when."""

    def __init__(self):
        self.replied_at = []

    def __call__(self, body):
        self.replied_at.append(time.perf_counter())
        return completion("m", {"m": 0.4, "M": 0.2, "A": 0.2, "B": 0.2})


def environment_for(server):
    return ENVIRONMENT | {
        "OPENAI_API_BASE": server.url,
        "OPENAI_API_KEY": "none",
        "OPENAI_MAX_CONCURRENCY": str(CONCURRENCY),
        "HF_HUB_OFFLINE": "1",
    }


def read_pairs(folder):
    """Return the 805 rows of one model's annotations."""
    results = reference.unpacked("results.tar.xz", folder)
    annotations = next(results.glob("claude/*/annotations.json"))
    return json.loads(annotations.read_text())


def write_outputs(folder, pairs, side, copies=1):
    """Write one side of the pairs as a model's outputs. Each copy has its own instructions."""
    rows = []
    for pair in pairs:
        for copy in range(copies):
            instruction = pair["instruction"] + " " * copy
            output = pair[f"output_{side}"]
            rows.append({"instruction": instruction, "output": output, "generator": f"m{side}"})
    return write(folder / f"{side}.json", rows)


def evaluate_flags(folder, pairs):
    """Return the flags that both programs get."""
    return [
        f"--reference_outputs={write_outputs(folder, pairs, side=1)}",
        f"--model_outputs={write_outputs(folder, pairs, side=2)}",
        "--fn_metric=get_winrate",
        "--sort_by=win_rate",
    ]


def measure_speed(board, folder, pairs):
    flags = evaluate_flags(folder, pairs)
    package = next(reference.PEERS.glob("lib/*/site-packages/alpaca_eval"))
    store = folder / "bench.db"
    requests = folder / "requests.json"
    judge = ScriptedJudge()
    server = Server(judge, LATENCY)
    environment = environment_for(server)
    before_sending = []
    after_sending = []

    def evaluate():
        store.unlink(missing_ok=True)
        server.bodies.clear()
        judge.replied_at.clear()
        started_at = time.perf_counter()
        command = [REJUDGE, "--db", store, *flags, "--base_dir", package]
        seconds = timed(*command, environment=environment).seconds
        assert len(server.bodies) == len(pairs)
        before_sending.append(judge.replied_at[0] - LATENCY - started_at)
        after_sending.append(started_at + seconds - judge.replied_at[-1])
        write(requests, server.bodies)
        return seconds

    def only_send():
        command = [sys.executable, "-c", ONLY_SEND, requests, CONCURRENCY]
        return timed(*command, environment=environment).seconds

    def alpaca_eval():
        cache = ["--caching_path", folder / "cache.json", "--is_cache_leaderboard", "False"]
        command = [reference.PEERS / "bin" / "alpaca_eval", *flags, *cache]
        return timed(*command, environment=environment).seconds

    with server:
        ours, bare_client = in_turns(evaluate, only_send, rounds=ROUNDS)
        floor = ceil(len(pairs) / CONCURRENCY) * LATENCY
        board.ratio("Judging 805 pairs, against the latency floor", ours, floor, most=2.5, goal=1.5)
        board.ratio("  before the first request", statistics.median(before_sending[1:]), floor)
        board.ratio("  after the last reply", statistics.median(after_sending[1:]), floor)
        board.ratio("The openai client alone, against the floor", bare_client, floor)
        board.ratio("alpaca-eval, against rejudge", alpaca_eval(), ours)


def peak_megabytes(folder, pairs, copies):
    """Return the most memory that `judge` takes for so many copies of the pairs."""
    store = folder / f"{copies}-copies.db"
    files = [write_outputs(folder, pairs, side, copies) for side in (1, 2)]
    timed(REJUDGE, "--db", store, "import", *files)
    with Server(ScriptedJudge()) as server:
        command = [REJUDGE, "--db", store, "judge", "--baseline", "m1"]
        return timed(*command, environment=environment_for(server)).megabytes


def measure_memory(board, folder, pairs):
    small, medium, large = (peak_megabytes(folder, pairs, copies) for copies in (1, 10, 30))
    detail = f"{small:.0f} MB at 805 pairs, {medium:.0f} at 8,050, {large:.0f} at 24,150"
    board.check("Memory of `judge`, at 30× the pairs", large / small, most=1.25, detail=detail)


def main():
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        pairs = read_pairs(folder)
        measure_speed(board, folder, pairs)
        measure_memory(board, folder, pairs)
    board.finish()


if __name__ == "__main__":
    main()
