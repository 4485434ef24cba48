"""Runs statistics and other slow work in a second process, so that no key press waits for it."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from rejudge.engine.services import Services
from rejudge.engine.support import Worker, keeping_flags

P = ParamSpec("P")
T = TypeVar("T")

_NICENESS = 10


def _call_in_worker(
    store: Path, method: Callable[..., Any], args: Any, kwargs: Any
) -> Iterator[Any]:
    """Open the store at a low priority, and yield the method's result."""
    if hasattr(os, "nice") and os.nice(0) < _NICENESS:
        os.nice(_NICENESS)
    with keeping_flags(), Services(store, create=True) as services:
        yield method(services, *args, **kwargs)


class Background:
    """A worker process for one store. It starts on first use, and takes one call at a time."""

    def __init__(self, store: Path) -> None:
        self.store = store
        self._worker: Worker | None = None
        self._lock = threading.Lock()
        self._is_closed = False

    async def call(
        self, method: Callable[Concatenate[Services, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a method of `Services` in the worker, and return its result."""

        def call_and_wait() -> T:
            with self._lock:
                worker = self._ensure_worker()
                results: Iterator[T] = worker.stream(
                    _call_in_worker, self.store, method, args, kwargs
                )
                [result] = results
                return result

        return await asyncio.to_thread(call_and_wait)

    def _ensure_worker(self) -> Worker:
        """Return the worker. One that has died is replaced, unless `close` stopped it."""
        if self._worker is not None and (self._worker.is_alive or self._is_closed):
            return self._worker
        self._worker = Worker()
        return self._worker

    def close(self) -> None:
        self._is_closed = True
        if self._worker:
            self._worker.close()
