"""Reads what AlpacaEval's commands take: outputs, references and an earlier leaderboard."""

import csv
import io
import json
import os
import urllib.request
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.errors import Option, RejudgeError
from rejudge.db.queries.answers import LatestAnswers
from rejudge.db.queries.summary import recorded_baselines
from rejudge.db.records import REFERENCE, Answer, Pair
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.importing.read import read_records
from rejudge.engine.llm.environment import read_environment
from rejudge.engine.support.encoding import read_text
from rejudge.engine.support.files import atomic_write
from rejudge.engine.support.text import join_truncated, pluralize

MODEL_COLUMN = ""
"""The first column of AlpacaEval's leaderboard holds the model, and has no name."""

_BASELINE_1 = "text_davinci_003"
_BASELINE_2 = "gpt4_1106_preview"
_SHUFFLE_SEED = 123
_DOWNLOAD_TIMEOUT = 60


def is_version_2() -> bool:
    """Tell whether to behave as AlpacaEval 2 does, which is the default."""
    setting = read_environment().get("IS_ALPACA_EVAL_2", "True")
    return setting.strip().lower() not in ("false", "0")


def default_judge() -> str:
    return "weighted_alpaca_eval_gpt4_turbo" if is_version_2() else "alpaca_eval_gpt4"


def stored_references(store: Store, answers: Sequence[Answer]) -> list[Answer]:
    """Return the reference outputs that the store has for these answers' instructions, if any.

    They are those of AlpacaEval's own baseline, or else of the model that earlier verdicts were
    measured against, or else those that were imported as references.
    """
    latest = LatestAnswers(store)
    own_baseline = _BASELINE_2 if is_version_2() else _BASELINE_1

    def outputs_of(model: str, variant: str = "") -> list[Answer]:
        found = (latest.latest(answer.prompt, model, variant) for answer in answers)
        return [reference._replace(variant="") for reference in found if reference]

    references = outputs_of(own_baseline)
    # Asking for the first version is asking for its baseline.
    if references or not is_version_2():
        # The file has them all, and in the order from which --max_instances picks.
        is_enough = len(references) == len(answers) and not _download_path().exists()
        return references if is_enough else []

    ruled_out = (answers[0].model, _BASELINE_1)
    for models, variant in ((recorded_baselines(store), ""), (latest.models(REFERENCE), REFERENCE)):
        found = {model: outputs_of(model, variant) for model in models if model not in ruled_out}
        usable = [model for model in found if found[model]]
        if len(usable) > 1:
            raise RejudgeError(
                f"The store has reference outputs from {join_truncated(usable)}. Choose with ",
                Option("reference_outputs"),
                ".",
            )
        if usable:
            return found[usable[0]]
    return []


def _download_path() -> Path:
    name = "alpaca_eval_gpt4_baseline.json" if is_version_2() else "alpaca_eval.json"
    cache = read_environment().get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache, "rejudge", name)


def default_references(store: Store, option: str) -> Path:
    """Return the file of AlpacaEval's instructions and baseline answers, downloaded once.

    `option` is the one with which the user could give a file instead.
    """
    env = read_environment()
    path = _download_path()
    name = path.name
    if path.exists():
        return path

    hub = env.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    url = f"{hub}/datasets/tatsu-lab/alpaca_eval/resolve/main/{name}"
    try:
        if env.get("HF_HUB_OFFLINE", "0").lower() in ("1", "true", "yes", "on"):
            raise OSError("HF_HUB_OFFLINE is set")
        with urllib.request.urlopen(url, timeout=_DOWNLOAD_TIMEOUT) as response:
            text = response.read().decode()
        if not isinstance(json.loads(text), list):
            raise ValueError("it is not a list of outputs")
    except (OSError, ValueError, HTTPException) as error:
        raise RejudgeError(
            f"Cannot download {url} ({error}). Give a copy of it, or a file of your own, with ",
            Option(option),
            ".",
        ) from None
    with atomic_write(path, store=store.path) as stream:
        stream.write(text)
    return path


def read_answers(
    store: Store, path: str | os.PathLike[str], notes: list[str], *, model: str | None = None
) -> list[Answer]:
    """Read one model's answers, one to each instruction. `model` replaces the name in the file."""
    records, summary = read_records(path, store, ImportOptions(model=model))
    notes += summary.notes()
    answers = [record for record in records if isinstance(record, Answer) and record.prompt.turns]
    models = {answer.model for answer in answers}
    if not models:
        raise RejudgeError(
            f"{path} has no rows with an instruction and an output. "
            "Instructions alone need a model to answer them as the baseline: "
            "see evaluate_from_model's ",
            Option("reference_model_configs"),
            ".",
        )
    if len(models) > 1:
        raise RejudgeError(
            f"{path} has outputs of {len(models)} models, and must have one's. See `rejudge judge`."
        )

    by_turns = {answer.prompt.turns: answer for answer in answers}
    repeats = len(answers) - len(by_turns)
    if repeats:
        notes.append(
            f"{path} repeats {pluralize(repeats, 'instruction')}; the last output of each is used."
        )
    return list(by_turns.values())


def pair_up(
    answers: Sequence[Answer], references: Sequence[Answer], notes: list[str]
) -> list[Pair]:
    """Pair answers with references, in the references' order and with them as side `a`."""
    model = answers[0].model
    if model == references[0].model:
        raise RejudgeError(
            f"The outputs and the references are both from {model}. Name the model with ",
            Option("name"),
            ".",
        )

    by_turns = {answer.prompt.turns: answer for answer in answers}
    pairs = []
    for reference in references:
        answer = by_turns.get(reference.prompt.turns)
        if answer:
            pairs.append(Pair(reference, answer._replace(prompt=reference.prompt)))
    if not pairs:
        raise RejudgeError(
            "No instruction of the outputs is among the references. They must match exactly; see ",
            Option("reference_outputs"),
            ".",
        )

    unmatched = len(answers) - len(pairs)
    if unmatched:
        notes.append(
            f"No reference for {pluralize(unmatched, 'instruction')} of {model}; "
            "those are not judged."
        )
    return pairs


def sample_pairs(pairs: list[Pair], count: int) -> list[Pair]:
    """Pick the pairs that AlpacaEval's `--max_instances` picks: the first after a fixed shuffle."""
    shuffled = np.random.RandomState(_SHUFFLE_SEED).permutation(len(pairs))
    return [pairs[index] for index in shuffled[:count]]


def read_precomputed(path: Path) -> list[dict[str, Any]]:
    """Read the rows of a leaderboard that AlpacaEval wrote."""
    try:
        rows = list(csv.DictReader(io.StringIO(read_text(path))))
    except csv.Error as error:
        raise RejudgeError(f"Cannot read {path}: {error}.") from None
    if rows and not {MODEL_COLUMN, "win_rate"} <= rows[0].keys():
        raise RejudgeError(
            f"{path} is not an AlpacaEval leaderboard: "
            "it needs a first column with no name, and win_rate."
        )
    return rows
