"""What AlpacaEval's `evaluate` does: outputs in; annotations and a leaderboard out, in its files and folders."""

import csv
import json
import os
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Answer, Filters, Pair, share_of
from rejudge.db.rows import place, prompt_id
from rejudge.engine.analysis.context import AnalysisOptions
from rejudge.engine.analysis.leaderboard import Leaderboard, build_leaderboard, sort_by
from rejudge.engine.exporting import tables
from rejudge.engine.formats import alpaca_eval
from rejudge.engine.formats.base import ImportOptions
from rejudge.engine.importing.read import read_records
from rejudge.engine.judging.definition import Judge
from rejudge.engine.judging.judge import standing_verdicts
from rejudge.engine.llm.environment import environment
from rejudge.engine.reports.leaderboard import alpaca_rows
from rejudge.engine.support.files import atomic_write
from rejudge.engine.support.text import pluralize

T = TypeVar("T")

_SHUFFLE_SEED = 123


def is_version_2() -> bool:
    return environment().get("IS_ALPACA_EVAL_2", "True").strip().lower() not in ("false", "0")


def default_judge() -> str:
    return "weighted_alpaca_eval_gpt4_turbo" if is_version_2() else "alpaca_eval_gpt4"


def default_references(flag: str, store: Path) -> Path:
    """AlpacaEval's instructions with its baseline's answers, downloaded once."""
    env, name = (
        environment(),
        "alpaca_eval_gpt4_baseline.json" if is_version_2() else "alpaca_eval.json",
    )
    path = Path(env.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rejudge", name)
    if not path.exists():
        url = f"{env.get('HF_ENDPOINT', 'https://huggingface.co').rstrip('/')}/datasets/tatsu-lab/alpaca_eval/resolve/main/{name}"
        try:
            if env.get("HF_HUB_OFFLINE", "0").lower() in ("1", "true", "yes", "on"):
                raise OSError("HF_HUB_OFFLINE is set")
            with urllib.request.urlopen(url, timeout=60) as response:
                text = response.read().decode()
            if not isinstance(json.loads(text), list):
                raise ValueError("it is not a list of outputs")
        except (OSError, ValueError, HTTPException) as error:
            raise RejudgeError(
                f"Cannot download {url} ({error}). Give a copy of it, or a file of your own, with {flag}."
            ) from None
        with atomic_write(path, store=store) as stream:
            stream.write(text)
    return path


def read_answers(
    store: Store, path: str | os.PathLike[str], name: str | None, notes: list[str]
) -> list[Answer]:
    """One model's answers, one to each instruction."""
    records, said = read_records(path, store.path, ImportOptions(model=name))
    notes += said
    answers = [record for record in records if isinstance(record, Answer) and record.prompt.turns]
    models = sorted({answer.model for answer in answers})
    if not models:
        raise RejudgeError(
            f"{path} has no rows with an instruction and an output. Instructions alone need a model to answer them as "
            "the baseline: see evaluate_from_model's --reference_model_configs."
        )
    if len(models) > 1:
        raise RejudgeError(
            f"{path} has outputs of {len(models)} models, and must have one's. See `rejudge judge`."
        )
    latest = {answer.prompt.turns: answer for answer in answers}
    if len(latest) < len(answers):
        notes.append(
            f"{path} repeats {pluralize(len(answers) - len(latest), 'instruction')}; the last output of each is used."
        )
    return list(latest.values())


def first_instances(items: list[T], count: int | None) -> list[T]:
    """AlpacaEval's `--max_instances`: a fixed shuffle, and then the first so many."""
    return (
        items
        if count is None
        else [
            items[n] for n in np.random.RandomState(_SHUFFLE_SEED).permutation(len(items))[:count]
        ]
    )


def pair_up(
    answers: Sequence[Answer], references: Sequence[Answer], notes: list[str]
) -> list[Pair]:
    """In the references' order, with the reference as side `a`."""
    if answers[0].model == references[0].model:
        raise RejudgeError(
            f"The outputs and the references are both from {answers[0].model}. Name the model with --name."
        )
    by_turns = {answer.prompt.turns: answer for answer in answers}
    pairs = [
        Pair(one, by_turns[one.prompt.turns]._replace(prompt=one.prompt))
        for one in references
        if one.prompt.turns in by_turns
    ]
    if not pairs:
        raise RejudgeError(
            "No instruction of the outputs is among the references. They must match exactly; see --reference_outputs."
        )
    if left := len(answers) - len(pairs):
        notes.append(
            f"No reference for {pluralize(left, 'instruction')} of {answers[0].model}; those are not judged."
        )
    return pairs


def write_outputs(store: Store, path: Path, answers: Sequence[Answer]) -> None:
    rows = (
        {
            "dataset": one.prompt.category,
            "instruction": one.prompt.turns[0],
            "output": one.replies[0],
            "generator": one.model,
        }
        for one in answers
    )
    tables.write_table(store, path, "json", (), rows)


@dataclass(frozen=True, slots=True)
class BoardOptions:
    sort_by: str
    mode: str
    precomputed: list[dict[str, Any]]


def read_precomputed(path: Path) -> list[dict[str, Any]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
    except (OSError, UnicodeError, csv.Error) as error:
        raise RejudgeError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}."
        ) from None
    if rows and not {"", "win_rate"} <= rows[0].keys():
        raise RejudgeError(
            f"{path} is not an AlpacaEval leaderboard: it needs a first column with no name, and win_rate."
        )
    return rows


def _figure(row: dict[str, Any], column: str) -> float:
    try:
        return float(row.get(column) or 0)
    except ValueError:
        return 0.0


def write_results(
    store: Store, judge: Judge, pairs: Sequence[Pair], folder: Path | None, options: BoardOptions
) -> Leaderboard:
    """The board has every model that this judge has compared with this baseline, on these instructions."""
    name, model = judge.name, pairs[0].b.model
    reader, verdicts = RecordReader(store), []
    for pair in pairs:
        pair_id, _, first = place(pair)
        score = reader.score(name, pair_id)  # Of both orders, if the store has them.
        verdicts += [
            one._replace(preference=None if score is None else share_of(first, score))
            for one in standing_verdicts(store, name, pair)[:1]
        ]
    prompts = Filters(prompts=tuple(prompt_id(pair.prompt) for pair in pairs))
    board = build_leaderboard(
        store, AnalysisOptions(name, prompts, pairs[0].a.model, "auto", "pooled")
    )
    by_length = options.sort_by == "length_controlled_winrate" and board.length_control is not None
    board = sort_by(board, "lc_win_rate" if by_length else "win_rate")
    if folder:
        rows = (
            alpaca_eval.annotation_row(one, judge.caller.name, one.preference, 0)
            for one in verdicts
        )
        tables.write_table(store, folder / "annotations.json", "json", (), rows)
        ours: list[dict[str, Any]] = [
            row | {"mode": options.mode} if row[""] == model else row
            for row in alpaca_rows(board)
            if row["n_total"]
        ]
        names = {row[""] for row in ours}
        everyone = ours + [row for row in options.precomputed if row[""] not in names]
        everyone.sort(
            key=lambda row: -_figure(row, "length_controlled_winrate" if by_length else "win_rate")
        )
        tables.write_table(
            store, folder / "leaderboard.csv", "csv", list(next(alpaca_rows(board))), iter(everyone)
        )
    return board


def make_folder(folder: Path) -> None:
    """So that a bad --output_path shows before any money is spent."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RejudgeError(
            f"Cannot make the folder {folder}: {error.strerror}. See --output_path."
        ) from None
