"""Jobs to kill: `python victim.py` forks one for each line on its input, so that none pays for starting Python."""

import json
import os
import random
import signal
import sys
import time
import traceback

from rejudge.db.connection import migrations
from rejudge.db.ingest import batches
from rejudge.engine import Project
from rejudge.engine.llm import (
    client,  # noqa: F401
    runner,
)
from rejudge.engine.selection import Selection
from rejudge.engine.services import Services
from rejudge.tui.cli import cli

batches._ROWS_AT_ONCE, batches._LOCK_SECONDS, batches._LOCK_SECONDS_ALONE = (
    40,
    0,
    0,
)  # Many commits, as in a big import.


def add_a_format():
    """Stands in for the next release's migration, and rewrites every vote on the way."""

    @migrations.migrations()
    def format_of_the_future(db):
        db.executescript(
            """CREATE TABLE ballots AS SELECT * FROM votes; DELETE FROM votes;
               INSERT INTO votes SELECT * FROM ballots; ALTER TABLE ballots ADD COLUMN more TEXT;"""
        )


def acknowledge(said):
    with open("acknowledged", "a") as log:
        log.write(json.dumps(said) + "\n")


def voting(store):
    chance = random.Random(0)
    with Services(store) as services:
        review = services.reviews.start(Selection(), reviewer="victim")
        for _ in range(25):
            item = review.vote(chance.choice([0, 0.5, 1]))
            acknowledge([item.pair_id, item.vote if item.first == "a" else 1 - item.vote])


def importing(store, *paths):
    with Project(store) as project:
        project.import_files(*paths)
    acknowledge("done")


def judging(store):
    outcome = runner.Runner._outcome

    def logged(self, task, job):
        """By now the reply counts as received."""
        acknowledge(job.request.id)
        return outcome(self, task, job)

    runner.Runner._outcome = logged
    cli.main(
        ["--db", store, "judge", "--baseline", "base", "--concurrency", "2"], standalone_mode=False
    )


def migrating(store):
    add_a_format()
    Project(store).close()
    acknowledge("done")


def serve():
    """Each line is the seconds to wait before the kill, or null, and a job. The answer is how long it ran."""
    for line in sys.stdin:
        seconds, job, *arguments = json.loads(line)
        started = time.monotonic()
        if not (child := os.fork()):
            os.dup2(2, 1)
            try:
                globals()[job](*arguments)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        if seconds is not None:
            time.sleep(seconds)
            os.kill(child, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(json.dumps([time.monotonic() - started, code]), flush=True)


if __name__ == "__main__":
    import openai.resources.chat  # noqa: F401

    import rejudge.engine.importing.pipeline
    import rejudge.tui.cli.judging  # noqa: F401

    serve()
