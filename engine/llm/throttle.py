"""Paces a run's requests to a service's rate limit, which is not known in advance.

A 429 holds back every request, since the limit is the account's. They then start again one by one,
so that they do not all compete for one free slot. If the service does not say how long to wait,
the last block is the best guess at the length of this one.
"""

import asyncio
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

MAX_STALL = 130.0
"""Seconds of nothing but 429s after which a limit is no longer taken to be one per minute."""
MIN_PAUSE = 0.05
_MAX_PAUSE = 8.0
"""The longest pause that a service did not ask for. It bounds the time lost after a block ends."""
_MAX_GAP = 0.02
"""The most seconds between the first two requests after a pause."""
_GAP_DECAY = 0.8
_GROWTH = 0.5
"""How much each success adds to the number of requests that may be in flight."""
_SHRINKAGE = 0.75
"""The share of that number that is left after a refusal."""
_JITTER = 0.03
"""The most by which a pause is lengthened at random, as a share of it."""
_FIRST_GUESS = 0.8
_NEXT_GUESSES = 0.15
"""The first pause of a block and the shortest later one, as shares of the last block's length."""


class Throttle:
    """Decides when each request may start."""

    def __init__(self, concurrency: int) -> None:
        self._max_concurrency = concurrency
        self._concurrency = float(concurrency)
        self._in_flight = 0
        self._queue = asyncio.Lock()
        self._slot_freed = asyncio.Event()
        self._next_start = 0.0
        self._gap = 0.0
        self._paused_at = 0.0
        self._resumed_at: float | None = None
        """When the first request after the last pause started."""
        self._blocked_since: float | None = None
        self._last_block = 0.0
        """Seconds for which the service refused everything, the last time that it did."""
        self._stalled_since: float | None = None

    @property
    def is_stalled(self) -> bool:
        """Whether the service has let nothing through for longer than a minute's limit explains."""
        if self._stalled_since is None or self._in_flight:
            return False
        return time.monotonic() - self._stalled_since > MAX_STALL

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[float]:
        """Wait until a request may start, and give the time at which it does."""
        async with self._queue:
            await self._wait_for_slot()
            started = time.monotonic()
            self._next_start = started + self._gap
            self._gap *= _GAP_DECAY
            self._resumed_at = self._resumed_at or started
            self._in_flight += 1
        try:
            yield started
        finally:
            self._in_flight -= 1
            self._slot_freed.set()

    def let_through(self, started: float) -> None:
        """Record that the service accepted the request that started at this time."""
        self._concurrency = min(self._concurrency + _GROWTH, self._max_concurrency)
        self._stalled_since = None
        if self._blocked_since is not None and started > self._blocked_since:
            self._last_block = started - self._blocked_since
            self._blocked_since = None

    def refused(self, started: float, retry_after: float | None) -> None:
        """Record that a request ran into the limit, and pause the others."""
        now = time.monotonic()
        self._stalled_since = self._stalled_since or now
        # A request that was already on its way when the pause began says nothing new.
        if started > self._paused_at:
            blocked_since = self._track_block(started)
            self._paused_at = now
            self._resumed_at = None
            self._gap = min(2 * (now - started), _MAX_GAP)
            if retry_after is None:
                self._pause(self._guess_pause(now - blocked_since))
        if retry_after is not None:
            self._pause(max(retry_after, MIN_PAUSE))

    async def _wait_for_slot(self) -> None:
        while True:
            pause = self._next_start - time.monotonic()
            if pause > 0:
                await asyncio.sleep(pause)
            elif self._in_flight + 1 > self._concurrency:
                self._slot_freed.clear()
                await self._slot_freed.wait()
            else:
                return

    def _track_block(self, started: float) -> float:
        """Return when the block that a refusal belongs to began."""
        if self._blocked_since is not None and self._resumed_at is not None:
            if started == self._resumed_at:
                return self._blocked_since
            # An earlier request got through, though its reply has yet to arrive.
            self._last_block = self._resumed_at - self._blocked_since
        self._blocked_since = started
        self._concurrency = max(self._concurrency * _SHRINKAGE, self._in_flight + 1)
        return started

    def _guess_pause(self, blocked_for: float) -> float:
        """Aim a little short of the last block's length, and past that, double the pauses."""
        distance = abs(_FIRST_GUESS * self._last_block - blocked_for)
        return min(max(distance, _NEXT_GUESSES * self._last_block, MIN_PAUSE), _MAX_PAUSE)

    def _pause(self, seconds: float) -> None:
        # The jitter keeps several runs on one account from waking together.
        jitter = random.uniform(0, min(_JITTER * seconds, 1))
        self._next_start = max(self._next_start, time.monotonic() + seconds + jitter)
