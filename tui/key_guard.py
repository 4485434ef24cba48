"""Tells a key that was meant for the pair in view from one that was typed ahead or held down.

All times are in seconds, on the clock of `time.monotonic`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

REPEAT_GAP = 0.1
"""Keyboards repeat a held key faster than this, and nobody reads a pair so fast."""


class KeyGuard:
    """Compares the time of the latest key with the time at which the pair was drawn."""

    def __init__(self) -> None:
        self._drawn_at = inf
        self.last_key = ""
        self._pressed_at = -inf
        self._is_repeat = False
        self._is_bypassed = False

    def key_pressed(self, key: str, *, at: float) -> None:
        """Record a key. `at` is when it arrived from the terminal, not when its turn came."""
        self._is_repeat = key == self.last_key and at - self._pressed_at < REPEAT_GAP
        self.last_key = key
        self._pressed_at = at

    def pair_changed(self) -> None:
        """Refuse every key until `pair_drawn`."""
        self._drawn_at = inf

    def pair_drawn(self, *, at: float) -> None:
        """Allow the keys that arrive after `at`.

        Take that time before the frame goes to the terminal. On a busy machine, the reviewer can
        see the frame and answer it before the app next gets to read the clock.
        """
        self._drawn_at = at

    @contextmanager
    def bypassed(self) -> Iterator[None]:
        """Allow a command that was picked from a list, which nobody does by accident."""
        self._is_bypassed = True
        try:
            yield
        finally:
            self._is_bypassed = False

    @property
    def allows_key(self) -> bool:
        """Whether the latest key came after the pair was drawn, and was not held down."""
        if self._is_bypassed:
            return True
        return self._pressed_at >= self._drawn_at and not self._is_repeat
