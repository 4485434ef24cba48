"""Time traces, criteria, workbooks and ballots at ten times their usual size.

Run it with `python -m tests.bench.ten_times`. The baseline is the same command at the usual size.
"""

import json
import random
import tempfile
from functools import partial
from pathlib import Path

from openpyxl import Workbook

from tests.bench.big_files import COLUMNS, verdicts
from tests.bench.harness import REJUDGE, Scoreboard, in_turns, timed
from tests.samples import verdict, write

CASES = 500
TOOL_CALLS = 3
CRITERIA = 3
WORKBOOK_ROWS = 2000
HANDOUT_PAIRS = 50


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


def trace_commands(folder, scale):
    logs = [
        write(folder / f"{model}.jsonl", chat_log(model, TOOL_CALLS * scale))
        for model in ("old", "new")
    ]
    store = ["--db", folder / "traces.db"]
    timed(REJUDGE, *store, "import", *logs)
    return {
        "Import of chat logs": ["--db", folder / "fresh.db", "import", *logs],
        "A ballot of them": [*store, "queue", "--compare", "new", "old", "-o", folder / "t.html"],
    }


def criteria_commands(folder, scale):
    generator = random.Random(0)
    criteria = ["overall", *(f"question-{number}" for number in range(CRITERIA * scale))]
    rows = [
        verdict(case, generator.choice(["model_a", "model_b"]), criterion=criterion)
        for criterion in criteria
        for case in range(CASES)
    ]
    store = ["--db", folder / "criteria.db"]
    timed(REJUDGE, *store, "import", write(folder / "criteria.jsonl", rows))
    return {"`compare` on every criterion": [*store, "compare", "ant", "bee"]}


def workbook_commands(folder, scale):
    workbook = Workbook()
    workbook.active.append(COLUMNS)
    for row in verdicts(WORKBOOK_ROWS * scale):
        workbook.active.append(list(row.values()))
    path = folder / "verdicts.xlsx"
    workbook.save(path)
    return {"Import of a workbook": ["--db", folder / "fresh.db", "import", path]}


def handout_commands(folder, scale):
    store = ["--db", folder / "handouts.db"]
    timed(REJUDGE, *store, "import", write(folder / "verdicts.jsonl", verdicts(3000)))
    queue = [*store, "queue", "--limit", HANDOUT_PAIRS * scale, "-o"]
    return {
        "Handing out a ballot": [*queue, folder / "ballot.html"],
        "Handing out a workbook": [*queue, folder / "sheet.xlsx"],
    }


def run(folder, arguments):
    """Return a command's seconds. What it made the last time is removed first."""
    for pattern in ("fresh.db", "*.html", "sheet.xlsx"):
        for path in folder.glob(pattern):
            path.unlink()
    return timed(REJUDGE, *arguments).seconds


def measure(board, usual_folder, large_folder):
    for make_commands in (trace_commands, criteria_commands, workbook_commands, handout_commands):
        usual = make_commands(usual_folder, scale=1)
        large = make_commands(large_folder, scale=10)
        for name in usual:
            ours, baseline = in_turns(
                partial(run, large_folder, large[name]),
                partial(run, usual_folder, usual[name]),
                rounds=3,
            )
            board.ratio(name, ours, baseline, most=11)


def main():
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as large:
        measure(board, Path(usual), Path(large))
    board.finish()


if __name__ == "__main__":
    main()
