"""Work in a second process."""

import os
import select
import signal
from contextlib import closing
from itertools import repeat

import pytest

from rejudge.engine.support.workers import Worker


def test_a_lack_of_memory_reaches_the_parent_as_itself():
    with closing(Worker()) as worker, pytest.raises(MemoryError):
        list(worker.stream(bytearray, 2**60))


def test_a_worker_that_is_suspended_while_it_writes_loses_nothing(monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    text = "x" * 5_000_000
    with closing(Worker()) as worker:
        items = worker.stream(repeat, text, 2)
        process = worker._process
        # Once the first byte is in the pipe, the worker is in a write that the pipe cannot hold.
        select.select([process.stdout], [], [])
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        process.send_signal(signal.SIGCONT)
        assert list(items) == [text, text]
