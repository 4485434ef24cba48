"""Made-up pair tables of any size: 300 models against a baseline, and 10,000 votes."""

import csv
import json
import random
from itertools import accumulate
from math import exp, log

MODELS = 300
VOTES = 10_000
COLUMNS = "instruction category model_a model_b output_a output_b winner probability_a baseline shown_first judge".split()

_WORDS = [
    f"{a}{b}{c}"
    for a in ("ta", "re", "mo", "pli", "su", "ken", "da", "vo")
    for b in "lmnrstv"
    for c in "aeiou"
]
_CHANCES = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def verdicts(count):
    """Model by model, as results arrive. An answer has about 400 characters, and no two are the same."""
    chance = random.Random(0)
    stock = " ".join(chance.choices(_WORDS, cum_weights=_CHANCES, k=200_000))

    def text(name, least, most):
        start = chance.randrange(len(stock) - most)
        return f"{name} {stock[start : start + chance.randint(least, most)]}"

    prompts = [(text(n, 40, 160), text(n, 100, 700)) for n in range(-(-count // MODELS))]
    for number in range(count):
        model, prompt = divmod(number, len(prompts))
        answer = text(number, 100, 700)
        lead = (
            3 * model / MODELS
            - 2
            + log(len(answer) / len(prompts[prompt][1]))
            + chance.gauss(0, 1.5)
        )
        cells = (
            prompts[prompt][0],
            f"topic-{prompt % 8}",
            f"model-{model:03}",
            "base",
            answer,
            prompts[prompt][1],
            None,
        )
        cells += (
            round(1 / (1 + exp(-lead)), 4),
            "model_b",
            chance.choice(["model_a", "model_b"]),
            "simulated",
        )
        yield dict(zip(COLUMNS, cells, strict=True))


def write_files(folder, count, form):
    """The verdicts, and a random sample of votes by three simulated reviewers who mostly follow the judge."""
    chance = random.Random(1)
    voted = set(chance.sample(range(count), min(VOTES, count // 10)))
    paths = folder / f"verdicts-{count}.{form}", folder / f"votes-{count}.jsonl"
    with paths[0].open("w", newline="") as rows, paths[1].open("w") as votes:
        sheet = csv.DictWriter(rows, COLUMNS)
        if form == "csv":
            sheet.writeheader()
        for number, row in enumerate(verdicts(count)):
            sheet.writerow(row) if form == "csv" else rows.write(json.dumps(row) + "\n")
            if number in voted:
                winner = "model_a" if chance.random() < row["probability_a"] else "model_b"
                vote = {name: row[name] for name in COLUMNS[:6]} | {
                    "winner": winner,
                    "reviewer": f"sim-{number % 3}",
                }
                votes.write(json.dumps(vote) + "\n")
    return paths
