"""Public reference data, which lives beside the checkout and is no part of it."""

import os
import tarfile
from pathlib import Path

DATA = Path(os.environ.get("REJUDGE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
MT_BENCH = [
    DATA / "mt_bench" / name
    for name in ("question.jsonl", "model_answer", "gpt4_pair.jsonl", "human.jsonl")
]

PEERS = Path(__file__).parents[1] / ".venv" / "peers"
"""An environment with alpaca-eval, from `make .venv/peers/installed`."""


def unpacked(archive, folder):
    """Unpack one of AlpacaEval's archives into a folder, and return its folder of results."""
    with tarfile.open(DATA / "alpaca_eval" / archive) as tar:
        tar.extractall(folder, filter="data")
    return Path(folder, "results")
