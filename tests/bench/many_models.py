"""Time the results of a store with 2,000 models, texts and an audit.

Their cost is that of algebra on matrices with a row and a column for each model, so the baseline is
a process that inverts one such matrix.
"""

import json
import random
import sys
from math import exp, log

from tests.bench.harness import in_turns, rejudge, size, timed

MODELS = size(2000, toy=8)
PROMPTS = 20
AUDITED_PROMPTS = 5
"""Each model has votes on this many of its pairs."""

ONLY_INVERT = f"""
import os
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
import numpy, sqlite_utils
numpy.linalg.inv(numpy.random.default_rng(0).random(({MODELS}, {MODELS})))
"""


def made_up_rows(models, *, has_baseline):
    """Yield each verdict with a vote on its pair, or with None if the pair is not audited.

    With no baseline, each model meets a random opponent on each prompt.
    """
    rng = random.Random(0)
    names = [f"model-{number:04}" for number in range(models)]
    strengths = {name: rng.gauss(0, 1) for name in [*names, "base"]}
    answers = {
        (name, prompt): f"{name} says" + " word" * rng.randint(10, 100)
        for name in strengths
        for prompt in range(PROMPTS)
    }
    for number, name in enumerate(names):
        audited = rng.sample(range(PROMPTS), AUDITED_PROMPTS)
        for prompt in range(PROMPTS):
            other = names[(number + rng.randrange(1, models)) % models]
            opponent = "base" if has_baseline else other
            pair = {
                "instruction": f"Question {prompt}",
                "model_a": name,
                "model_b": opponent,
                "output_a": answers[name, prompt],
                "output_b": answers[opponent, prompt],
            }
            length_bias = log(len(pair["output_a"]) / len(pair["output_b"]))
            log_odds = strengths[name] - strengths[opponent] + length_bias + rng.gauss(0, 1.5)
            probability = round(1 / (1 + exp(-log_odds)), 4)
            verdict = {**pair, "winner": None, "probability_a": probability, "judge": "simulated"}
            winner = "model_a" if rng.random() < probability else "model_b"
            vote = {**pair, "winner": winner, "reviewer": "sim"}
            yield verdict, vote if prompt in audited else None


def build_store(store, models, *, has_baseline):
    rows = list(made_up_rows(models, has_baseline=has_baseline))
    verdicts = store.with_name("verdicts.jsonl")
    votes = store.with_name("votes.jsonl")
    verdicts.write_text("\n".join(json.dumps(verdict) for verdict, _ in rows))
    votes.write_text("\n".join(json.dumps(vote) for _, vote in rows if vote))
    store.unlink(missing_ok=True)
    rejudge(store, "import", verdicts)
    rejudge(store, "import", votes, "--sample", "random")


def results(board, folder):
    against_one, against_all = folder / "one-baseline.db", folder / "no-baseline.db"
    build_store(against_one, MODELS, has_baseline=True)
    build_store(against_all, MODELS, has_baseline=False)
    commands = {
        "HTML leaderboard": (40, against_one, "leaderboard", "-o", folder / "report.html"),
        "leaderboard, no baseline": (80, against_all, "leaderboard"),
        "`compare`": (40, against_one, "compare", "model-0000", "model-0001"),
        "`agreement`": (5, against_one, "agreement"),
        "`status`": (5, against_one, "status"),
    }
    [baseline] = in_turns(lambda: timed(sys.executable, "-c", ONLY_INVERT).seconds, rounds=3)
    usages = {}
    for name, (most, *words) in commands.items():
        usages[name] = rejudge(*words)
        board.ratio(f"2,000 models: {name}", usages[name].seconds, baseline, most=most)
    board.memory("Their memory", usages)
