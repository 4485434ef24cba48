"""Small made-up files, written by a model for these tests."""

import json
import sqlite3
from contextlib import closing

import numpy as np


def write(path, rows):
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
    return pair(number, a, b, **{"winner": winner, "judge": "owl", **cells})


def vote(number=0, winner="model_a", a="ant", b="bee", **cells):
    return pair(number, a, b, **{"winner": winner, "reviewer": "r1", **cells})


def annotation(number=0, preference=2, model="bee", **cells):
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
    return [
        {
            "instruction": f"Question {n}?",
            "output": f"{quality} answer {n} " + "pad " * (n % 7),
            "generator": model,
        }
        for n in range(count)
    ]


def tournament(seed=0, prompts=30, models=("ant", "bee", "cat", "dog"), baseline=None):
    """Soft verdicts from a judge that likes both quality and length."""
    random = np.random.default_rng(seed)
    rows = []
    for number in range(prompts):
        texts = {model: f"{model} {number} " + "word " * random.integers(3, 40) for model in models}
        for i, a in enumerate(models):
            for j, b in enumerate(models[:i]):
                if baseline in (None, a, b):
                    gap = 0.5 * (i - j) + np.log(len(texts[a]) / len(texts[b])) + random.normal()
                    cells = {
                        "output_a": texts[a],
                        "output_b": texts[b],
                        "category": "odd" if number % 2 else "even",
                    }
                    chance = round(1 / (1 + np.exp(-gap)), 4)
                    rows.append(
                        verdict(
                            number, None, a, b, probability_a=chance, baseline=baseline, **cells
                        )
                    )
    return rows


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def query(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql).fetchall()


def by_model(board):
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
