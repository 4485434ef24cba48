"""Time judging 805 pairs against a 200 ms server on loopback."""

import statistics
import sys
import time
from math import ceil

from tests import reference
from tests.bench.data import annotations
from tests.bench.harness import ENVIRONMENT, in_turns, rejudge, size, timed
from tests.samples import write
from tests.server import Server, completion

LATENCY = size(0.2, toy=0.01)
CONCURRENCY = 64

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
        "OPENAI_BASE_URL": server.url,
        "OPENAI_API_KEY": "none",
        "OPENAI_MAX_CONCURRENCY": str(CONCURRENCY),
        "HF_HUB_OFFLINE": "1",
    }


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
    return [
        f"--reference_outputs={write_outputs(folder, pairs, side=1)}",
        f"--model_outputs={write_outputs(folder, pairs, side=2)}",
        "--fn_metric=get_winrate",
        "--sort_by=win_rate",
    ]


def speed(board, folder):
    pairs = annotations(folder, "claude")
    flags = evaluate_flags(folder, pairs)
    package = next(reference.PEERS.glob("lib/*/site-packages/alpaca_eval"))
    store = folder / "judged.db"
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
        seconds = rejudge(store, *flags, "--base_dir", package, environment=environment).seconds
        assert len(server.bodies) == len(pairs)
        before_sending.append(judge.replied_at[0] - LATENCY - started_at)
        after_sending.append(started_at + seconds - judge.replied_at[-1])
        write(requests, server.bodies)
        return seconds

    def only_send():
        command = [sys.executable, "-c", ONLY_SEND, requests, CONCURRENCY]
        return timed(*command, environment=environment).seconds

    with server:
        ours, bare_client = in_turns(evaluate, only_send, rounds=3)
    floor = ceil(len(pairs) / CONCURRENCY) * LATENCY
    detail = (
        f"{statistics.median(before_sending):.2f} s before the first request, "
        f"{statistics.median(after_sending):.2f} s after the last reply; "
        f"the openai client alone {bare_client / floor:.2f}×"
    )
    board.ratio("Judging 805 pairs", ours, floor, most=1.5, detail=detail)


def peak_megabytes(folder, pairs, copies):
    """Return the most memory that `judge` takes for so many copies of the pairs."""
    store = folder / f"{copies}-copies.db"
    files = [write_outputs(folder, pairs, side, copies) for side in (1, 2)]
    rejudge(store, "import", *files)
    with Server(ScriptedJudge()) as server:
        environment = environment_for(server)
        return rejudge(store, "judge", "--baseline", "m1", environment=environment).megabytes


def memory(board, folder):
    pairs = annotations(folder, "claude")
    small, large = (peak_megabytes(folder, pairs, copies) for copies in (1, size(30, toy=2)))
    name = "Memory of `judge`, 30 times the pairs"
    board.check(name, large / small, most=1.25, beside=f"{large:.0f} MB")
