"""Jobs to kill.

`python victim.py` forks a job for each line on its input, so that none pays for starting Python.
"""

import json
import os
import random
import signal
import sys
import time
import traceback
from importlib import import_module
from unittest.mock import patch

from rejudge.db.connection import migrations
from rejudge.db.derived import precompute
from rejudge.db.ingest import batches
from rejudge.engine import Project
from rejudge.engine.llm import runner
from rejudge.engine.review import ReviewOptions
from rejudge.tui.cli import cli

PRELOADED_MODULES = (
    "openai.resources.chat",
    "rejudge.engine.importing.pipeline",
    "rejudge.engine.llm.client",
    "rejudge.tui.cli.judging",
)


def commit_often():
    """Make a small import commit many times, as a big one does."""
    patch.multiple(batches, _COPY_BATCH_SIZE=40, _LOCK_SECONDS=0).start()
    patch.object(precompute, "_MIN_VERDICTS", 0).start()


def add_a_format():
    """Add a stand-in for the next release's migration, which rewrites every vote on the way."""

    @migrations.migrations()
    def format_of_the_future(db):
        db.executescript(
            """CREATE TABLE ballots AS SELECT * FROM votes; DELETE FROM votes;
               INSERT INTO votes SELECT * FROM ballots; ALTER TABLE ballots ADD COLUMN more TEXT;"""
        )


def acknowledge(value):
    """Log something that the job has reported as done, and that must survive the kill."""
    with open("acknowledged", "a") as log:
        log.write(json.dumps(value) + "\n")


def voting(store):
    generator = random.Random(0)
    with Project(store) as project:
        review = project.browser.start_review(ReviewOptions(), reviewer="victim")
        for _ in range(25):
            item = review.vote(generator.choice([0, 0.5, 1]))
            stored_preference = item.vote if item.first == "a" else 1 - item.vote
            acknowledge([item.pair_id, stored_preference])


def importing(store, *paths):
    with Project(store) as project:
        project.import_files(*paths)
    acknowledge("done")


def judging(store):
    outcome = runner.Runner._outcome

    def logged(self, task, sent):
        """By now the reply counts as received."""
        acknowledge(sent.job.request.id)
        return outcome(self, task, sent)

    runner.Runner._outcome = logged
    cli.main(
        ["--db", store, "judge", "--baseline", "base", "--concurrency", "2"], standalone_mode=False
    )


def migrating(store):
    add_a_format()
    Project(store).close()
    acknowledge("done")


def opening(store):
    Project(store).close()


JOBS = {job.__name__: job for job in (voting, importing, judging, migrating, opening)}


def run_in_child(job, arguments):
    """Run a job and exit. Its output goes to stderr, because the test reads stdout."""
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        JOBS[job](*arguments)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def serve():
    """Run a job for each line of input, and answer with how long it ran and its exit code.

    A line is a JSON list: the seconds to wait before the kill or null, a job, and its arguments.
    """
    for line in sys.stdin:
        seconds, job, *arguments = json.loads(line)
        started = time.monotonic()
        child = os.fork()
        if child == 0:
            run_in_child(job, arguments)
        if seconds is not None:
            time.sleep(seconds)
            os.kill(child, signal.SIGKILL)
        _, status = os.waitpid(child, 0)
        duration = time.monotonic() - started
        print(json.dumps([duration, os.waitstatus_to_exitcode(status)]), flush=True)


if __name__ == "__main__":
    for name in PRELOADED_MODULES:
        import_module(name)
    commit_often()
    serve()
