"""Work in a second process."""

from contextlib import closing

import pytest

from rejudge.engine.support.workers import Worker


def test_a_lack_of_memory_reaches_the_parent_as_itself():
    with closing(Worker()) as worker, pytest.raises(MemoryError):
        list(worker.stream(bytearray, 2**60))
