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
from rejudge.db.queries.replies import StoredReply, add_judge, add_reply
from rejudge.db.records import Answer, Prompt
from tests.conftest import Sandbox
from tests.engine.formats.examples import EXAMPLES
from tests.screenshot import reviewed_demo

FOLDER = Path(__file__).with_name("stores")
RESULTS = ("leaderboard", "agreement", "grades")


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
    store.pairs.extend_index(-1)


def contents(store):
    """Return what a store gives a user, as JSON that later releases are compared with."""
    outputs = {what: store.exported(what) for what in ("votes", "verdicts", "grades")}
    for name in RESULTS:
        outputs[f"{name}()"] = getattr(store, name)().to_dict()
    outputs["kept"] = [
        store.settings().guidelines,
        [exclusion.reason for exclusion in store.exclusions()],
        len(store.imports()),
    ]
    replies = store._store.rows("SELECT text FROM replies JOIN texts ON id = reply_id")
    outputs["paid"] = [text for (text,) in replies]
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
