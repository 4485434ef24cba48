"""Write made-up pair tables of any size, with 300 models against a baseline and 10,000 votes."""

import csv
import json
import random
from itertools import accumulate, product
from math import ceil, exp, log

from tests.singles import CRITERION

MODELS = 300
MAX_VOTES = 10_000
PAIR_COLUMNS = ["instruction", "category", "model_a", "model_b", "output_a", "output_b"]
COLUMNS = [*PAIR_COLUMNS, "winner", "probability_a", "baseline", "shown_first", "judge"]

_SYLLABLES = ("ta", "re", "mo", "pli", "su", "ken", "da", "vo")
_WORDS = ["".join(parts) for parts in product(_SYLLABLES, "lmnrstv", "aeiou")]
# The words follow Zipf's law, as real ones do.
_CUMULATIVE_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def verdicts(count):
    """Yield verdicts model by model, as results arrive.

    An answer has about 400 characters, and no two are the same.
    """
    rng = random.Random(0)
    corpus = " ".join(rng.choices(_WORDS, cum_weights=_CUMULATIVE_WEIGHTS, k=200_000))

    def random_text(label, shortest, longest):
        start = rng.randrange(len(corpus) - longest)
        end = start + rng.randint(shortest, longest)
        return f"{label} {corpus[start:end]}"

    instructions = []
    baseline_answers = []
    for prompt in range(ceil(count / MODELS)):
        instructions.append(random_text(prompt, 40, 160))
        baseline_answers.append(random_text(prompt, 100, 700))

    for number in range(count):
        model, prompt = divmod(number, len(instructions))
        answer = random_text(number, 100, 700)
        strength = 3 * model / MODELS - 2
        length_bias = log(len(answer) / len(baseline_answers[prompt]))
        log_odds = strength + length_bias + rng.gauss(0, 1.5)
        yield {
            "instruction": instructions[prompt],
            "category": f"topic-{prompt % 8}",
            "model_a": f"model-{model:03}",
            "model_b": "base",
            "output_a": answer,
            "output_b": baseline_answers[prompt],
            "winner": None,
            "probability_a": round(1 / (1 + exp(-log_odds)), 4),
            "baseline": "model_b",
            "shown_first": rng.choice(["model_a", "model_b"]),
            "judge": "simulated",
        }


def grades(count, models=1):
    """Yield a judge's grades of such answers, of which about four in five pass."""
    rng = random.Random(2)
    for number, verdict in enumerate(verdicts(count)):
        yield {
            "instruction": f"Question {number // models}?",
            "output": verdict["output_a"],
            "model": f"model-{number % models}",
            "criterion": CRITERION,
            "judge": "simulated",
            "grade": "pass" if rng.random() < 0.8 else "fail",
        }


def write_files(folder, count, file_format):
    """Write `count` verdicts as `csv` or `jsonl`, and votes on a random sample. Return both paths.

    The votes are those of three simulated reviewers who mostly follow the judge.
    """
    rng = random.Random(1)
    sample = set(rng.sample(range(count), min(MAX_VOTES, count // 10)))
    verdicts_path = folder / f"verdicts-{count}.{file_format}"
    votes_path = folder / f"votes-{count}.jsonl"
    with verdicts_path.open("w", newline="") as verdicts_file, votes_path.open("w") as votes_file:
        csv_writer = csv.DictWriter(verdicts_file, COLUMNS)
        if file_format == "csv":
            csv_writer.writeheader()
        for number, verdict in enumerate(verdicts(count)):
            if file_format == "csv":
                csv_writer.writerow(verdict)
            else:
                verdicts_file.write(json.dumps(verdict) + "\n")
            if number in sample:
                vote = {column: verdict[column] for column in PAIR_COLUMNS}
                vote["winner"] = "model_a" if rng.random() < verdict["probability_a"] else "model_b"
                vote["reviewer"] = f"sim-{number % 3}"
                votes_file.write(json.dumps(vote) + "\n")
    return verdicts_path, votes_path
