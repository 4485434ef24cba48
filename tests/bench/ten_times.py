"""Time each kind of work at ten times its usual size. The baseline is the same at the usual size.

A kind is a function that makes its files at some scale, and yields the commands to time, in order.
"""

import json
import random
from io import BytesIO
from itertools import chain
from statistics import median

from openpyxl import Workbook
from PIL import Image

from rejudge.db.ingest.runs import Run
from rejudge.db.records import Verdict
from rejudge.engine import Project
from tests import images, singles
from tests.bench import app, data
from tests.bench.big_files import COLUMNS, verdicts
from tests.bench.harness import REJUDGE, Terminal, p95, rejudge, size
from tests.bench.million import GROWTH
from tests.samples import outputs, verdict, write
from tests.singles import CRITERION

TENFOLD = size(10, toy=2)
CASES = size(500, toy=10)
TOOL_CALLS = 3
CRITERIA = 3


def chat_log(model, tool_calls):
    """Yield one version's runs of every case. Each tool's result has about 1 KB."""
    for case in range(CASES):
        messages = [
            {"role": "system", "content": f"You are {model}."},
            {"role": "user", "content": f"Where is order {case}?"},
        ]
        for number in range(tool_calls):
            function = {"name": "search", "arguments": json.dumps({"page": number})}
            call = {"id": f"call-{number}", "type": "function", "function": function}
            result = f"{model} found page {number} of order {case}. " * 30
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        messages.append({"role": "assistant", "content": f"{model} says that {case} is coming."})
        yield {"id": f"case-{case}", "model": model, "messages": messages}


def chat_logs(store, scale):
    """3 tool calls in each of 1,000 logs."""
    rows = [*chat_log("old", TOOL_CALLS * scale), *chat_log("new", TOOL_CALLS * scale)]
    yield "import", write(store.with_name("logs.jsonl"), rows)
    yield "queue", "--compare", "new", "old", "-o", store.with_name("ballot.html")


def span(case, number, kind, question, answer):
    """Return an OpenInference span. Span 0 is the root, and each other has up to two children."""
    attributes = {"openinference.span.kind": kind, "input.value": question, "output.value": answer}
    return {
        "traceId": f"{case + 1:032x}",
        "spanId": f"{case + 1:08x}{number:08x}",
        "parentSpanId": f"{case + 1:08x}{number // 2:08x}" if number else "",
        "name": kind.lower(),
        "startTimeUnixNano": str(1_700_000_000 * 10**9 + number * 10**6),
        "endTimeUnixNano": str(1_700_000_100 * 10**9 - number * 10**6),
        "attributes": [
            {"key": key, "value": {"stringValue": value}} for key, value in attributes.items()
        ],
    }


def span_trees(store, scale):
    """500 traces of 6 spans, and then as many more traces of that size."""
    for name, cases, spans in (("deep", CASES, 6 * scale), ("wide", CASES * scale, 6)):
        lines = []
        for case in range(cases):
            tree = [span(case, 0, "AGENT", f"Where is order {case}?", f"{case} is coming.")]
            for number in range(1, spans):
                tree.append(span(case, number, "TOOL", f"page {number}", f"Found {case}. " * 50))
            lines.append({"resourceSpans": [{"scopeSpans": [{"spans": tree}]}]})
        yield "import", write(store.with_name(f"{name}.jsonl"), lines), "--model", name


def pictures(store, scale):
    """50 images of 110 KB, each with two answers."""
    rng = random.Random(0)
    sources = []
    for _ in range(CASES // 10 * scale):
        stream = BytesIO()
        Image.frombytes("RGB", (192, 192), rng.randbytes(3 * 192**2)).save(stream, "PNG")
        sources.append(stream.getvalue())
    yield "import", write(store.with_name("images.jsonl"), images.logs(*sources))
    ballot = store.with_name("ballot.html")
    yield "queue", "--compare", "new", "old", "--limit", len(sources), "-o", ballot


def criteria(store, scale):
    """3 criteria on 500 prompts."""
    rng = random.Random(0)
    names = ["overall", *(f"question-{number}" for number in range(CRITERIA * scale))]
    rows = [
        verdict(case, rng.choice(["model_a", "model_b"]), criterion=name)
        for name in names
        for case in range(CASES)
    ]
    yield "import", write(store.with_name("criteria.jsonl"), rows)
    yield "compare", "ant", "bee"


def workbooks(store, scale):
    """A workbook of 2,000 verdicts, and handouts of 50 pairs."""
    workbook = Workbook()
    workbook.active.append(COLUMNS)
    for row in verdicts(4 * CASES * scale):
        workbook.active.append(list(row.values()))
    workbook.save(store.with_name("verdicts.xlsx"))
    yield "import", store.with_name("verdicts.xlsx")
    for name in ("ballot.html", "sheet.xlsx"):
        yield "queue", "--limit", CASES // 10 * scale, "-o", store.with_name(name)


def reviewers(store, scale):
    """10 reviewers, who each vote on 20 steps of a walk of their own."""
    rng = random.Random(0)
    with Project(store, create=True) as project:
        for model in ("new", "old"):
            project.import_records(outputs(model, model, CASES * scale))
        rows = []
        for number in range(size(10, toy=1) * scale):
            options = {"limit": size(20, toy=3), "reviewer": f"sim-{number}"}
            rows += project.next_pairs(compare=("new", "old"), **options)
    votes = [row | {"winner": rng.choice(["model_a", "model_b"])} for row in rows]
    yield "import", write(store.with_name("votes.jsonl"), votes)
    yield "compare", "new", "old"
    handout = store.with_name("next.csv")
    yield "queue", "--compare", "new", "old", "--reviewer", "another", "-o", handout


def runs(store, scale):
    """30 runs of 100 graded answers, and then one more. One model's come as answers first."""
    *nights, last = (
        singles.answers(CASES // 5, "given", seed=night) + singles.answers(CASES // 5, seed=night)
        for night in range(size(30, toy=2) * scale + 1)
    )
    for name, rows in (("nights", [*chain(*nights)]), ("tonight", last)):
        given = [row for row in rows if row["generator"] == "given"]
        yield "import", write(store.with_name(f"{name}.json"), given), "--repeats", "runs"
        grades = write(store.with_name(f"{name}.jsonl"), singles.graded(rows))
        yield "import", grades, "--repeats", "runs"
    yield ("grades",)
    yield "history", "given"
    yield "history", "m"


def single_answers(store, scale):
    """2,000 graded answers, with 100 labels."""
    rows = singles.graded(singles.answers(4 * CASES * scale))
    yield "import", write(store.with_name("grades.jsonl"), rows)
    handout = store.with_name("handout.jsonl")
    yield "queue", "--criterion", CRITERION, "--limit", CASES // 5 * scale, "-o", handout
    labels = [
        row | {"grade": "pass" if row["output"].endswith("1.0") else "fail"}
        for row in data.read_jsonl(handout)
    ]
    yield "import", write(store.with_name("labels.jsonl"), labels)
    yield "grades", "--fail-under", 10
    yield "agreement", "--criterion", CRITERION


def tags(store, scale):
    """20 tags, on 1,000 of two models' answers."""
    rng = random.Random(0)
    rows = [
        row | {"tags": f"fault {rng.randrange(20 * scale)}", "reviewer": "sim"}
        for model in ("new", "old")
        for row in outputs(model, model, CASES * scale)
    ]
    yield "import", write(store.with_name("tagged.jsonl"), rows)
    yield "tags", "--rename", f"{rows[0]['tags']}=renamed"
    yield "compare", "new", "old"


def forget(store, scale):
    """An eighth of 3,000 verdicts."""
    rejudge(store, "import", write(store.with_name("verdicts.jsonl"), verdicts(6 * CASES * scale)))
    yield "forget", "--matching", "topic-0", "--yes"


KINDS = {
    "tool calls": chat_logs,
    "spans": span_trees,
    "images": pictures,
    "criteria": criteria,
    "workbooks": workbooks,
    "reviewers": reviewers,
    "runs": runs,
    "grades": single_answers,
    "tags": tags,
    "`forget`": forget,
}


def run_kind(kind, folder, scale):
    store = folder / f"{kind.__name__}-{scale}" / "store.db"
    store.parent.mkdir()
    steps = enumerate(kind(store, scale), 1)
    return {f"{number}. {words[0]}": rejudge(store, *words) for number, words in steps}


def commands(board, folder):
    usages = {}
    for name, kind in KINDS.items():
        usual, large = (run_kind(kind, folder, scale) for scale in (1, TENFOLD))
        times = {step: (large[step].cpu_seconds, usual[step].cpu_seconds) for step in usual}
        board.worst_ratio(f"Tenfold {name}", times, most=GROWTH)
        usages |= {f"{name}, {step}": usage for step, usage in large.items()}
    board.memory("Their memory", usages)


def review_on_criteria(folder, pairs, count):
    """Return the command to review these pairs on so many criteria, each with its verdicts."""
    names = [f"quality-{number}" for number in range(count)]
    store = folder / f"criteria-{count}.db"
    with Project(store, create=True) as project:
        project.settings(criteria={name: f"Which has more {name}?" for name in names})
        for name in names:
            with Run(project._store, name) as run:
                run.add([Verdict(pair, "judge", 1.0, criterion=name) for pair in pairs])
    return [REJUDGE, "--db", store, "review", *(f"--criterion={name}" for name in names)]


def time_last_question(terminal, count):
    """Answer each question on a pair, and return the seconds for the last key."""
    for number in range(count - 1):
        terminal.first_frame(app.EITHER_SIDE[number % 2], app.VOTE_SHOWN)
    terminal.wait_until_quiet()
    return app.time_vote(terminal, app.EITHER_SIDE[0])


def keys(board, folder):
    pairs = app.items_in_order(data.alpaca_store(folder), size(200, toy=4))
    large, usual = (
        [REJUDGE, "--db", app.build_traced_store(folder / f"traces-{scale}.db", pairs, scale)]
        for scale in (TENFOLD, 1)
    )
    times = {"traces": [*map(p95, app.key_times(large, usual, count=size(60, toy=1)))]}

    times["criteria"] = []
    for count in (TENFOLD * CRITERIA, CRITERIA):
        with Terminal(*review_on_criteria(folder, pairs, count)) as terminal:
            app.wait_until_ready(terminal)
            seconds = [time_last_question(terminal, count) for _ in range(size(10, toy=1))]
        times["criteria"].append(median(seconds))
    board.worst_ratio("Key, tenfold traces or criteria", times, most=GROWTH)
