"""Statistics in a second process, so that no key press waits for them."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from rejudge.engine.services import Services
from rejudge.engine.support import Worker

P = ParamSpec("P")
T = TypeVar("T")


def _on_store(store: Path, method: Callable[..., Any], args: Any, kwargs: Any) -> Iterator[Any]:
    if hasattr(os, "nice") and os.nice(0) < 10:
        os.nice(10)
    with Services(store, create=True) as services:
        yield method(services, *args, **kwargs)


class Background:
    def __init__(self, store: Path) -> None:
        self.store = store
        self._worker: Worker | None = None
        self._one_at_a_time = threading.Lock()
        self._closed = False

    async def call(
        self, method: Callable[Concatenate[Services, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a method of the project on the same store."""

        def exchange() -> T:
            with self._one_at_a_time:
                if self._worker is None or not (self._worker.is_alive or self._closed):
                    self._worker = Worker()
                results: Iterator[T] = self._worker.stream(
                    _on_store, self.store, method, args, kwargs
                )
                [result] = results
                return result

        return await asyncio.to_thread(exchange)

    def close(self) -> None:
        self._closed = True
        if self._worker:
            self._worker.close()
