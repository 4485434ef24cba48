"""The data that several benchmarks use. Each is made once in a run's folder."""

import json
from functools import cache

from tests import reference
from tests.bench import big_files
from tests.bench.harness import IS_TOY, rejudge, size
from tests.samples import annotation, write

BASELINE = "gpt4_1106_preview"
CHEATING_MODEL = "NullModel"
HONEST_MODELS = [
    "claude-2",
    "claude-2.1",
    "alpaca-7b",
    "vicuna-13b",
    "gemma-7b-it",
    "gpt-3.5-turbo-0301",
    "text_davinci_003",
]
GRADED_ANSWERS = size(100_000, toy=120)
_TOY_ARENA = {"gpt-4", "claude-v1", "vicuna-13b"}


def parse_jsonl(text):
    return [json.loads(line) for line in text.split("\n") if line]


def read_jsonl(path):
    return parse_jsonl(path.read_text(encoding="utf-8"))


@cache
def alpaca_results(folder):
    """Return the folder of AlpacaEval's results: 35,413 verdicts on 44 models, in 174 MB."""
    if not IS_TOY:
        return reference.unpacked("results.tar.xz", folder)
    for model in ["claude", CHEATING_MODEL, *HONEST_MODELS]:
        rows = [annotation(n, 1 + n % 2, model, generator_1=BASELINE) for n in range(24)]
        write(folder / "results" / model / "judge" / "annotations.json", rows)
    return folder / "results"


def annotations(folder, model):
    return json.loads(next(alpaca_results(folder).glob(f"{model}/*/annotations.json")).read_bytes())


@cache
def alpaca_store(folder):
    rejudge(folder / "alpaca.db", "import", alpaca_results(folder))
    return folder / "alpaca.db"


@cache
def arena_file(folder, name):
    """Return a file of Arena's votes or verdicts on 26,910 pairs."""
    path = reference.DATA / "arena_votes" / name
    if not IS_TOY:
        return path
    rows = [row for row in read_jsonl(path) if {row["model_a"], row["model_b"]} <= _TOY_ARENA]
    return write(folder / "arena" / f"{path.stem}.jsonl", rows)


@cache
def arena_store(folder):
    """Return a store of Arena's votes, with GPT-4's and GPT-3.5's verdicts."""
    store = folder / "arena.db"
    rejudge(store, "import", arena_file(folder, "human.json"), "--as", "votes")
    for name in ("gpt-4-0125-preview.json", "gpt-3.5-turbo.json"):
        rejudge(store, "import", arena_file(folder, name), "--as", "verdicts")
    return store


@cache
def mt_bench_store(folder):
    """Return a store of MT-Bench's votes, with GPT-4's and Llama 2's verdicts."""
    judgments = reference.DATA / "mt_bench" / "model_judgment"
    rejudge(folder / "mt.db", "import", *reference.MT_BENCH, judgments)
    return folder / "mt.db"


@cache
def graded_store(folder):
    """Return a store of one model's answers, each with a judge's grade."""
    grades = write(folder / "graded.jsonl", big_files.grades(GRADED_ANSWERS))
    rejudge(folder / "graded.db", "import", grades)
    return folder / "graded.db"
