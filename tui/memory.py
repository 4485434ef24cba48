"""Python's garbage collector, which by default costs a tenth of start-up and makes the slowest key presses."""

import gc


def starting() -> None:
    """Importing code and reading files make many objects, and next to no cycles."""
    gc.set_threshold(200_000)


def running() -> None:
    """For work that goes on for hours. What exists by now lives until exit, and need not be scanned again."""
    gc.freeze()
    gc.set_threshold(2_000)
