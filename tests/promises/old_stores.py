"""A small store of each format, with what it gave when it was new.

`python -m tests.promises.old_stores` adds the newest.
"""

import json
import lzma
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from rejudge.db.connection.migrations import known_formats
from rejudge.db.ingest.runs import Run
from rejudge.db.locate import prompt_id
from rejudge.db.queries import lineage
from rejudge.db.queries.replies import StoredReply, add_judge, add_reply
from rejudge.db.records import Answer, Prompt
from rejudge.db.tables import LineageRow
from tests import images, singles
from tests.conftest import Sandbox
from tests.engine.formats.examples import EXAMPLES
from tests.samples import verdict
from tests.screenshot import reviewed_demo

FOLDER = Path(__file__).with_name("stores")
APPLICATIONS = ("app-1", "app-2")


def chat_log(model, case):
    call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    messages = [
        {"role": "system", "content": f"You are {model}."},
        {"role": "user", "content": f"Where is order {case}?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "shipped"},
        {"role": "assistant", "content": f"It has shipped, says {model}."},
    ]
    return {"id": f"case-{case}", "model": model, "messages": messages}


def add_application(store):
    """Add case ids, traces, a criterion, head-to-head votes and a judge's lineage."""
    store.load([chat_log(model, case) for model in APPLICATIONS for case in range(4)])
    store.settings(criteria={"tone": "Which reply is more polite?"})
    store.load([verdict(criterion="tone", judge="hawk")])
    for criterion, preference in (("tone", 0.5), ("overall", 1)):
        review = store.review(reviewer="sim-app", compare=APPLICATIONS, criterion=(criterion,))
        review.vote(preference)
        review.vote(0)
    learnt = prompt_id(Prompt(("Question 0?",)))
    lineage.add(store._store, LineageRow("hawk", "owl", "tone"), [learnt])


def add_single_answers(store):
    """Add an image, a forgotten case, two runs, a column, grades, labels by lottery, and a tag."""
    store.load(images.logs(images.RED, id="kept") + images.logs(images.BLUE, id="gone"))
    store.forget(case="gone")
    for seed in (0, 1):
        rows = [{**row, "language": "en"} for row in singles.answers(320, "solo", seed=seed)]
        singles.fill(store, rows)
    singles.label(store, 15, reviewer="sim-true", model="solo")
    store.load([{**row, "tags": "made up"} for row in singles.graded(rows[:2], "r")])


def fill(store):
    """Put something in every table that a user's work can be in.

    All of it is model-written or simulated.
    """
    reviewed_demo(store)
    for name in ("grades", "votes", "arena judgments", "long results", "pairwise"):
        store.load(EXAMPLES[name], dataset=name)
    store.take_back(store.load(EXAMPLES["annotations"]).number)
    with Run(store._store, "generate: m") as run:
        add_judge(store._store, "j@000000", "{}")
        add_reply(
            store._store,
            run.number,
            1,
            StoredReply('{"text": "Paid for."}', "{}", "m", 3, 0.01, 1.0),
        )
        run.add([Answer(Prompt(("Q1",)), "m", ("Paid for.",), "reference")])

    add_application(store)
    add_single_answers(store)

    with Sandbox(store.backup("colleague.db")) as colleague:
        review = colleague.review(reviewer="sim-third")
        review.write_note("A note.")
        review.accept()
        review.skip()
        review.accept()
        review.undo()
        review.exclude("Broken.")
        colleague.review(reviewer="sim-third", queue="disputed").vote(0.5)
        colleague.settings(guidelines="Be fair.")
    store.import_files("colleague.db")
    store.browser.extend_index(-1)


def contents(store):
    """Return what a store gives a user, as JSON that later releases are compared with."""
    outputs = {what: store.exported(what) for what in ("votes", "verdicts", "grades")}
    # Earlier releases counted the votes that were cast with the verdict in view.
    for name in ("leaderboard", "agreement"):
        outputs[f"{name}()"] = {**getattr(store, name)(votes="all").to_dict(), "filters": ""}
    outputs["grades()"] = store.grades().to_dict()
    outputs["kept"] = [
        store.settings().guidelines,
        [exclusion.reason for exclusion in store.exclusions()],
        len(store.imports()),
    ]
    replies = store._store.rows("SELECT text FROM replies JOIN texts ON id = reply_id")
    outputs["paid"] = [text for (text,) in replies]
    outputs["criteria"] = dict(store.settings().criteria)
    outputs["learnt"] = lineage.learnt_prompts(store._store, ["hawk"])
    if set(APPLICATIONS) <= set(store.status().models):
        comparison = store.compare(*APPLICATIONS).to_dict()
        outputs["compare()"] = {key: comparison[key] for key in ("head_to_head", "criteria")}
    if "solo" in store.status().models:
        scope = {"criterion": singles.CRITERION}
        outputs["labels()"] = store.grades(model="solo", by="language", **scope).to_dict()["rows"]
        outputs["history()"] = store.history("solo", **scope).to_dict()["rows"]
        outputs["tags()"] = store.tags().to_dict()
        outputs["forgotten"] = store.status().forgotten_cases
    return outputs


def main():
    name = max(known_formats(), key=lambda name: int(name.rpartition("_")[2]))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        with Sandbox("store.db", create=True) as store:
            fill(store)
            expected = contents(store)
        with closing(sqlite3.connect("store.db")) as connection:
            connection.executescript("UPDATE batches SET source = 'sample'; VACUUM")
        with (FOLDER / f"{name}.db.xz").open("xb") as file:
            file.write(lzma.compress(Path("store.db").read_bytes()))
    (FOLDER / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(expected).encode()))


if __name__ == "__main__":
    main()
