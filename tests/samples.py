"""Small made-up files, written by a model for these tests."""

import json
import sqlite3
from contextlib import closing

import numpy as np


def write(path, rows):
    """Write rows as JSON or as JSON Lines, by the file's extension, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".json":
        path.write_text(json.dumps(rows, indent=2), encoding="utf-8")
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def pair(number=0, a="ant", b="bee", **cells):
    """A row of the pair table."""
    texts = {"output_a": f"{a} says {number}", "output_b": f"{b} says {number}"}
    return {"instruction": f"Question {number}?", "model_a": a, "model_b": b, **texts, **cells}


def verdict(number=0, winner="model_a", a="ant", b="bee", **cells):
    """A row of the pair table with a judge's verdict."""
    return pair(number, a, b, **{"winner": winner, "judge": "owl", **cells})


def vote(number=0, winner="model_a", a="ant", b="bee", **cells):
    """A row of the pair table with a reviewer's vote."""
    return pair(number, a, b, **{"winner": winner, "reviewer": "r1", **cells})


def annotation(number=0, preference=2, model="bee", **cells):
    """A row of AlpacaEval's annotations."""
    return {
        "instruction": f"Question {number}?",
        "output_1": f"base says {number}",
        "generator_1": "base",
        "output_2": f"{model} says {number}",
        "generator_2": model,
        "annotator": "owl",
        "preference": preference,
        **cells,
    }


def outputs(model, quality="", count=10):
    """One model's answers, as AlpacaEval's model outputs."""
    return [
        {
            "instruction": f"Question {n}?",
            "output": f"{quality} answer {n} " + "pad " * (n % 7),
            "generator": model,
        }
        for n in range(count)
    ]


def tournament(seed=0, prompts=30, models=("ant", "bee", "cat", "dog"), baseline=None):
    """Soft verdicts from a judge that likes both quality and length. Later models are better."""
    random = np.random.default_rng(seed)
    rows = []
    for number in range(prompts):
        texts = {model: f"{model} {number} " + "word " * random.integers(3, 40) for model in models}
        for rank_a, a in enumerate(models):
            for rank_b, b in enumerate(models[:rank_a]):
                if baseline not in (None, a, b):
                    continue
                length_bias = np.log(len(texts[a]) / len(texts[b]))
                log_odds = 0.5 * (rank_a - rank_b) + length_bias + random.normal()
                row = verdict(
                    number,
                    winner=None,
                    a=a,
                    b=b,
                    probability_a=round(1 / (1 + np.exp(-log_odds)), 4),
                    baseline=baseline,
                    output_a=texts[a],
                    output_b=texts[b],
                    category="odd" if number % 2 else "even",
                )
                rows.append(row)
    return rows


def dump(path):
    """Return a store's whole content as SQL statements."""
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def query(path, sql):
    """Run SQL on a store, commit, and return the rows."""
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql).fetchall()


def by_model(board):
    """Return a leaderboard's rows by the name of the model."""
    return {row.model: row for row in board.rows}


def numbers(value):
    """Every number in a result, in order, for comparing two results approximately."""
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [number for item in value for number in numbers(item)]
    return [value] if isinstance(value, int | float) else []
