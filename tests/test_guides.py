"""The guides' commands run, and print what the guides show.

Those of why.md and improving.md need stores of their own, and are tested beside their features.
"""

import csv
import json
import random
import re
import shlex
import shutil
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from rejudge.engine.review import ReviewOptions
from rejudge.tui.cli import review as review_command
from rejudge.tui.workspace import Workspace
from tests.engine import test_demo
from tests.generated_docs import DOCS
from tests.samples import outputs, write
from tests.server import Server, completion, fair, prompt_of

pytestmark = pytest.mark.slow

TRACES = Path(__file__).parent / "cases" / "traces"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LOCAL_SERVER = "http://localhost:8000/v1"


def support_log(model, failing):
    """Return made-up conversations. A failure gives a wrong date or, less often, adds a promise."""
    rng = random.Random(f"{model} log")
    call = {"id": "c", "type": "function", "function": {"name": "find_order", "arguments": "{}"}}
    replies = ("It arrives on Thursday.", "It arrives tomorrow.", "It arrives on Thursday, free.")
    weights = (1 - failing, 0.7 * failing, 0.3 * failing)
    return [
        {
            "id": f"ticket-{number}",
            "model": model,
            "messages": [
                {"role": "user", "content": f"Where is order {number}?"},
                {"role": "assistant", "content": None, "tool_calls": [call]},
                {"role": "tool", "tool_call_id": "c", "content": '{"expected": "Thursday"}'},
                {"role": "assistant", "content": reply},
            ],
        }
        for number, reply in enumerate(rng.choices(replies, weights, k=300))
    ]


def notices_only_dates(body):
    prompt = prompt_of(body)
    if not body.get("logprobs"):
        return completion(f"Verdict: {'fail' if 'tomorrow' in prompt else 'pass'}")
    winner, loser = "BA" if "tomorrow" in re.search(r"It arrives .*", prompt)[0] else "AB"
    return completion(winner, {winner: 0.9, loser: 0.1})


def follows_any_benchmark(body):
    if body.get("logprobs"):
        return fair(body)
    return completion("Grade: 7" if "Grade:" in prompt_of(body) else "Verdict: A")


def is_right(answer):
    return answer.replies[-1].endswith("Thursday.")


def review_as_a_person(words, path, merit):
    """Stand in for the person at `rejudge review`: vote until it is decided, or else 40 times."""
    flags = review_command.make_context("review", words).params
    wanted = {name: flags[name] for name in ("compare", "fail_under", "focus", "queue")}
    options = ReviewOptions.from_dict(wanted | {"criterion": flags["criterion"]})
    with closing(Workspace(Path(path), options, reviewer=flags["reviewer"] or "me")) as workspace:
        if flags["blind"]:
            workspace.set_blind(True)
        review = workspace.review
        review.stops_to_reconsider = False
        for votes in count():
            progress = review.queue.decision_progress()
            if not review.item or (progress.is_decided if progress else votes == 40):
                return
            first, *other = review.item.answers
            review.vote(float(merit(first) > merit(*other) if other else merit(first)))


def fill_in(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    write(path, [row | {"winner": "tie"} for row in rows])


@pytest.fixture
def follow(run, monkeypatch):
    """A function that does what a guide says, with a mock for its models."""

    def run_line(line, merit):
        _, *words = shlex.split(line, comments=True)
        if "review" in words:
            store = words[1] if words[0] == "--db" else "rejudge.db"
            review_as_a_person(words[words.index("review") + 1 :], store, merit)
            return ""
        if line.endswith("filled in"):
            fill_in(Path(words[1]))
        printed = run(*words).output
        return printed + Path(words[-1]).read_text() if "comparison.md" in words else printed

    def follow_guide(name, respond=notices_only_dates, merit=is_right):
        page = (DOCS / "guides" / f"{name}.md").read_text(encoding="utf-8")
        printed = ""
        with Server(respond) as server:
            monkeypatch.setenv("OPENAI_BASE_URL", server.url)
            for language, block in BLOCK.findall(page.replace(LOCAL_SERVER, server.url)):
                if language == "csv":
                    Path("labels.csv").write_text(block)
                elif language == "python":
                    exec(block, {})
                elif language == "sh":
                    printed += "".join(run_line(line, merit) for line in block.splitlines())
                elif language == "text":
                    assert " ".join(block.split()) in " ".join(printed.split()), printed

    return follow_guide


@pytest.mark.parametrize("name", ["importing", "comparing", "grading", "ci", "privacy"])
def test_on_an_applications_logs(follow, name):
    for file in ("logs.jsonl", "new.jsonl"):
        write(Path(file), support_log("new", failing=0.04))
    for file in ("old.jsonl", "release.jsonl"):
        write(Path(file), support_log("old", failing=0.2))
    Path("traces").mkdir()
    shutil.copy(TRACES / "otel_new.jsonl", "traces")
    follow(name)


@pytest.mark.parametrize("name", ["reviewing", "reporting", "ballots", "teams"])
def test_on_the_tutorials_store(follow, run, name):
    run("demo", "--files", "sample")
    run("import", "sample")
    Path("guidelines.md").write_text("Truth comes first.")
    follow(name, merit=test_demo.merit)


def test_running_models(follow):
    write(Path("prompts.csv"), [{"prompt": f"Question {n}?"} for n in range(20)])
    follow("judging", fair)


def test_coming_from_alpaca_eval(follow):
    write(Path("outputs.json"), outputs("mine", "good"))
    write(Path("references.json"), outputs("base"))
    for name, template, more in (
        (
            "my_judge",
            "{instruction} {output_1} {output_2}",
            {"fn_completion_parser": "verdict_line"},
        ),
        ("my_model", "{instruction}", {"fn_completions": "openai_completions"}),
    ):
        Path(name).mkdir()
        Path(name, "prompt.txt").write_text(template)
        config = {"prompt_template": "prompt.txt", "completions_kwargs": {"model_name": "m"}}
        Path(name, "configs.yaml").write_text(json.dumps({name: config | more}))
    follow("alpaca-eval", follows_any_benchmark)


def test_other_benchmarks(follow):
    questions = [
        {"question_id": n, "category": "stem", "turns": [f"Question {n}?"]} for n in range(10)
    ]
    write(Path("question.jsonl"), questions)
    for folder, model in (("reference_answer", "gpt-4"), ("model_answer", "gpt-4-0314")):
        Path(folder).mkdir()
        choices = [{"index": 0, "turns": ["An answer."]}]
        rows = [{"question_id": n, "model_id": model, "choices": choices} for n in range(10)]
        write(Path(folder, f"{model}.jsonl"), rows)
    write(Path("model_outputs.json"), outputs("third"))
    write(Path("benchmarks.csv"), [{"model": "mine", "mmlu": 60}, {"model": "other", "mmlu": 50}])
    follow("other-benchmarks", follows_any_benchmark)
