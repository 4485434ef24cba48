"""Time the app on a pseudo-terminal: its launch, and a key to the next item."""

import json
import random
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from rejudge.db.ingest.runs import Run
from rejudge.db.records import Pair, Verdict, answers_in
from rejudge.db.traces import Step
from rejudge.engine import Project
from rejudge.engine.review import ReviewOptions, split_steps
from tests.bench import data
from tests.bench.harness import REJUDGE, Terminal, in_turns, p95, rejudge, size
from tests.samples import verdict, write
from tests.singles import CRITERION

BASELINES = Path(__file__).with_name("baselines.py")
KEY_PRESSES = size(100, toy=2)
KEY_GOAL = 1.2

ANSWER_SHOWN = b" word"
"""The app prints an answer's length in words, so this marks a frame that shows one."""
VOTE_SHOWN = b" voted"
"""The count in the top bar, which is drawn in the same frame as each item."""
BLANK_LINE = b" " * 100
VOTES = {b"1": 1.0, b"2": 0.0, b"p": 1.0, b"f": 0.0}
EITHER_SIDE = (b"1", b"2")
MOSTLY_PASSES = (b"p", b"f", b"p", b"p", b"p")

SEARCHES = 'the|python|recipe chicken|photosynthesis|"in conclusion"|帮助|a|inter|write'.split("|")
CTRL_U = b"\x15"
SHIFT_HOME = b"\x1b[1;2H"


def launch(*command, marker=ANSWER_SHOWN):
    """Return the seconds from starting an app until it prints the marker."""
    with Terminal(*command) as terminal:
        return terminal.wait_for(marker) - terminal.started


def launches(board, folder):
    stores = {
        "Launch": data.alpaca_store(folder),
        "Launch, 100,000 grades": data.graded_store(folder),
    }
    *ours, baseline = in_turns(
        *(partial(launch, REJUDGE, "--db", store) for store in stores.values()),
        partial(launch, sys.executable, BASELINES, "empty", marker=BLANK_LINE),
        rounds=9,
    )
    for name, seconds in zip(stores, ours, strict=True):
        board.ratio(name, seconds, baseline, most=2)


def items_in_order(store, count, presses=EITHER_SIDE, **options):
    """Return the items that the app will show, found by voting in a copy of the store."""
    items = []
    with tempfile.TemporaryDirectory() as scratch:
        with Project(store) as project:
            copy = project.backup(Path(scratch, "copy.db"))
        with Project(copy) as project:
            review = project.browser.start_review(ReviewOptions.from_dict(options))
            review.stops_to_reconsider = False
            while review.item and len(items) < count:
                items.append(review.item.shown)
                review.vote(VOTES[presses[(len(items) - 1) % len(presses)]])
    return items


def plain_text(steps, text):
    """Return a text after a line for each step. rejudge too shows only the start of a step."""
    lines = [f"{step.kind} {step.text}"[:70] for step in steps if step.kind != "user"]
    return "\n".join([*lines, text])


def plain_app(store, presses=EITHER_SIDE, **options):
    """Return the command for the baseline app, with the texts that rejudge will show next."""
    texts = []
    for item in items_in_order(store, KEY_PRESSES + 1, presses, **options):
        prompt = item.prompt.turns[-1]
        replies = [answer.replies[-1] for answer in answers_in(item)]
        if isinstance(item, Pair):
            steps = split_steps(item, with_metadata=False)
            texts.append([*map(plain_text, (steps.shared, steps.a, steps.b), (prompt, *replies))])
        else:
            texts.append([prompt, *replies, f"Answer {len(texts)}"])
    layout = "pairs" if isinstance(item, Pair) else "singles"
    return [sys.executable, BASELINES, layout, write(store.with_suffix(".json"), texts)]


def wait_until_ready(*terminals):
    for terminal in terminals:
        terminal.wait_for(b"    ")  # Any screen has blanks.
        terminal.wait_until_quiet(size(1.5, toy=0.2))


def time_vote(terminal, key):
    """Return the seconds that a vote takes. One that the app ignores breaks the benchmark."""
    terminal.wait_until_quiet(0)  # A frame from before the key must not pass for its answer.
    return terminal.press(key, VOTE_SHOWN)


def time_plain_key(terminal, key):
    frames_before = terminal.frames
    seconds = terminal.press(key, quiet=0.05)
    assert terminal.frames == frames_before + 1, "The baseline must draw one frame for a key."
    return seconds


def key_times(command, baseline_command, presses=EITHER_SIDE, count=KEY_PRESSES):
    """Return the seconds for each key in each of two apps, which take turns.

    The baseline is the plain app, or rejudge on another store.
    """
    time_baseline = time_vote if baseline_command[0] == REJUDGE else time_plain_key
    our_times = []
    baseline_times = []
    with Terminal(*command) as ours, Terminal(*baseline_command) as baseline:
        ours.wait_for(ANSWER_SHOWN)
        wait_until_ready(baseline)
        ours.wait_until_quiet(size(1.5, toy=0.2))
        for number in range(count):
            key = presses[number % len(presses)]
            our_times.append(time_vote(ours, key))
            baseline_times.append(time_baseline(baseline, key))
    return our_times, baseline_times


def measure_key(board, name, store, presses=EITHER_SIDE, count=KEY_PRESSES, **options):
    command = [REJUDGE, "--db", store, "review"]
    for option, value in options.items():
        command += [f"--{option.replace('_', '-')}", *(value if option == "compare" else [value])]
    ours, baseline = key_times(command, plain_app(store, presses, **options), presses, count)
    detail = f"medians {1000 * median(ours):.0f} and {1000 * median(baseline):.0f} ms"
    board.ratio(name, p95(ours), p95(baseline), most=KEY_GOAL, detail=detail)


def with_trace(answer, scale):
    """Return an answer with a trace of its own. At scale 1, that has 6 steps and about 4 KB."""
    words = f"{answer.prompt.turns[0]} {answer.replies[0]}".split()
    chance = random.Random(answer.model + answer.replies[0])

    def text(length):
        return " ".join(chance.choices(words, k=length))[:length]

    steps = [Step("system", "You are the support assistant of a shop. " * 12 * scale)]
    steps += [Step("context", text(1500), f"page {number}") for number in range(scale)]
    steps.append(Step("user", answer.prompt.turns[0]))
    for number in range(3 * scale - (scale + 1) // 2):
        hits = [{"title": text(40), "rank": rank, "text": text(200)} for rank in range(3)]
        steps.append(Step("tool_call", json.dumps({"query": text(60)}), "search", str(number)))
        steps.append(Step("tool_result", json.dumps({"hits": hits}), call_id=str(number)))
    return answer._replace(trace=tuple(steps))


def build_traced_store(path, pairs, scale=1):
    """Return a store of these pairs, with a system prompt, context and tool calls on each side."""
    verdicts = []
    for number, pair in enumerate(pairs):
        traced = Pair(with_trace(pair.a, scale), with_trace(pair.b, scale))
        verdicts.append(Verdict(traced, "judge", value=float(number % 2)))
    with Project(path, create=True) as project, Run(project._store, "traces") as run:
        run.add(verdicts)
    return path


def build_unjudged_store(folder):
    """Return a store of seven models' answers to AlpacaEval's prompts."""
    rows = [
        {"instruction": row["instruction"], "output": row["output_2"], "generator": model}
        for model in data.HONEST_MODELS
        for row in data.annotations(folder, model)
    ]
    rejudge(folder / "unjudged.db", "import", write(folder / "unjudged.jsonl", rows))
    return folder / "unjudged.db"


def keys(board, folder):
    store = data.alpaca_store(folder)
    measure_key(board, "Key, audit", store)
    traced = build_traced_store(folder / "traced.db", items_in_order(store, 3 * KEY_PRESSES))
    measure_key(board, "Key, traces", traced)
    measure_key(board, "Key, `--compare`", store, compare=("claude-2", data.BASELINE))
    measure_key(board, "Key, `--focus top`", build_unjudged_store(folder), focus="top")

    measure_single = partial(
        measure_key, store=data.graded_store(folder), presses=MOSTLY_PASSES, criterion=CRITERION
    )
    measure_single(board, "Key, 100,000 grades")
    measure_single(board, "Key, `--fail-under`", fail_under=80)


def paste(text):
    """Return what a terminal sends when text is pasted into it."""
    return b"\x1b[200~" + text.encode() + b"\x1b[201~"


def build_indexed_store(folder):
    """Import AlpacaEval's results three times under other names: 104,629 pairs with real texts."""
    results = data.alpaca_results(folder)
    models = [path.name for path in results.iterdir() if path.name != data.BASELINE]
    with Project(folder / "indexed.db", create=True) as project:
        for copy in range(size(3, toy=1)):
            project.import_files(results, renames={model: f"{model}-{copy}" for model in models})
        last_indexed = -1
        while last_indexed is not None:
            last_indexed = project.browser.extend_index(last_indexed)
    return project.path


def search(board, folder):
    store = build_indexed_store(folder)
    search_times = []
    plain_times = []
    with Terminal(*plain_app(store)) as baseline, Terminal(REJUDGE, "--db", store) as ours:
        wait_until_ready(ours, baseline)
        ours.press(b"P", b"Search")
        ours.wait_until_quiet(size(2, toy=0.4))
        ours.press(b"/")
        for query in size(SEARCHES * 2, toy=["says"]):
            # Start from a search that finds nothing, and select its text, so that one paste
            # replaces it.
            for typed in (CTRL_U, paste("qqqq"), SHIFT_HOME):
                ours.send(typed)
                ours.wait_until_quiet(0.4)
            # Time the frame with the first rows and their preview. A long list's count comes later.
            search_times.append(ours.first_frame(paste(query), ANSWER_SHOWN))
            plain_times.append(time_plain_key(baseline, b"1"))
            ours.wait_until_quiet(size(1, toy=0))
    board.ratio("Search in 100,000 pairs", p95(search_times), p95(plain_times), most=5)


def long_answers(board, folder):
    """Vote on answers of 100 KB. In half of the pairs, the sides are alike enough for a diff."""
    replies = [row["output_2"] for row in data.annotations(folder, "claude-2")]
    text = "\n\n".join(replies)[:100_000]
    others = (text[::-1], text.replace("the", "a", 50))
    rows = [verdict(n, output_a=f"{n} {text}", output_b=f"{n} {others[n % 2]}") for n in range(40)]
    rejudge(folder / "long.db", "import", write(folder / "long.jsonl", rows))
    measure_key(board, "Key, answers of 100 KB", folder / "long.db", count=size(30, toy=2))
