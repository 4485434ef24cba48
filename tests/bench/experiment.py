"""Audit real stores with recorded votes, from data sets in which every pair has some."""

import io
import shutil
from collections import defaultdict
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from rejudge.engine import Project
from tests.bench.data import parse_jsonl
from tests.samples import write


class PairKey(NamedTuple):
    """What identifies a pair in any file. The models are in alphabetical order."""

    question: str
    turn: int
    first_model: str
    second_model: str


def pair_key(row):
    models = sorted([row["model_a"], row["model_b"]])
    return PairKey(str(row["question_id"]), row.get("turn", 1), *models)


def group_by_pair(rows):
    groups = defaultdict(list)
    for row in rows:
        groups[pair_key(row)].append(row)
    return groups


def share_won(row, model):
    """Return what a model won by one vote or verdict."""
    if row["winner"].startswith("tie"):
        return 0.5
    winning_model = row[row["winner"]]
    return float(winning_model == model)


def mean_share(rows, model):
    return np.mean([share_won(row, model) for row in rows])


def hand_out(project, **options):
    """Return the rows of a handout, with the names by which recorded votes are looked up."""
    stream = io.StringIO()
    project.hand_out(stream, show_models=not options.get("compare"), **options)
    return parse_jsonl(stream.getvalue())


@contextmanager
def copy_of(store):
    """Open a fresh copy of a store."""
    copy = shutil.copy(store, store.with_name("trial.db"))
    with Project(copy) as project:
        yield project


def true_win_rates(votes):
    """Return each model's win rate by all of the votes, which are grouped by pair."""
    shares = defaultdict(list)
    for pair, rows in votes.items():
        for model in (pair.first_model, pair.second_model):
            shares[model].append(mean_share(rows, model))
    return {model: 100 * np.mean(values) for model, values in shares.items()}


def import_votes(project, rows):
    project.import_files(write(project.path.with_name("votes.jsonl"), rows))


def vote_as_recorded(project, rows, votes):
    """Fill in a handout with the first recorded vote on each pair, and import it."""
    for row in rows:
        vote = votes[pair_key(row)][0]
        row["winner"] = vote.get(vote["winner"], "tie")
    import_votes(project, rows)


def covered(project, truth):
    """Say for each model with a calibrated interval whether that holds its true win rate."""
    rates = {row.model: row.calibrated_win_rate for row in project.leaderboard().rows}
    return [rate.low <= truth[model] <= rate.high for model, rate in rates.items() if rate]
