"""Telling a key that was meant for the pair in view from one that was typed ahead, held down or pasted."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

REPEAT_GAP = 0.1
"""Seconds. Keyboards repeat a held key faster than this, and nobody reads a pair so fast."""


class KeyGuard:
    def __init__(self) -> None:
        self._painted_at = inf
        self._key = ""
        self._pressed_at = -inf
        self._is_repeat = self._is_chosen = False

    def pressed(self, key: str, at: float) -> None:
        """`at` is when the key arrived from the terminal, not when its turn came."""
        self._is_repeat = key == self._key and at - self._pressed_at < REPEAT_GAP
        self._key, self._pressed_at = key, at

    @contextmanager
    def chosen(self) -> Iterator[None]:
        """For a command that was picked from a list, which nobody does by accident."""
        self._is_chosen = True
        try:
            yield
        finally:
            self._is_chosen = False

    def changing(self) -> None:
        self._painted_at = inf

    def painted(self, at: float) -> None:
        self._painted_at = at

    @property
    def is_meant(self) -> bool:
        """Whether the latest key came after the pair was on screen, and from a finger."""
        return self._is_chosen or (self._pressed_at >= self._painted_at and not self._is_repeat)
