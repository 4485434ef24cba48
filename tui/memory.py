"""Tunes Python's garbage collector.

With its default settings it costs a tenth of start-up, and causes the slowest key presses.
"""

import gc


def starting() -> None:
    """Collect seldom: importing code and reading files make many objects, and next to no cycles."""
    gc.set_threshold(200_000)


def running() -> None:
    """Collect often enough for work that goes on for hours.

    What exists by now lives until exit, and need not be scanned again.
    """
    gc.freeze()
    gc.set_threshold(2_000)
