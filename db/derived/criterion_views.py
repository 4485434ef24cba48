"""Pointing one connection at one criterion.

The schema's views show the overall preference. A connection that turns to another criterion hides
them behind temporary copies, which ask `current_criterion()` instead. Every query that reads the
views then sees that criterion alone, so votes on one can never calibrate or score another.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from rejudge.db.connection.store import Store
from rejudge.db.derived.temp_copies import copy_views_to_temp


def turn_to(store: Store, criterion: str) -> None:
    """Make this connection read and write one criterion. Empty is the overall preference."""
    if criterion:
        copy_views_to_temp(store)
    store.criterion = criterion


@contextmanager
def turned_to(store: Store, criterion: str) -> Iterator[None]:
    """Do as `turn_to` does until the block ends."""
    previous = store.criterion
    turn_to(store, criterion)
    try:
        yield
    finally:
        store.criterion = previous
