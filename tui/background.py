"""Runs statistics and other slow work in a second process, so that no key press waits for it."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar

from rejudge.engine import Project, publishing, results
from rejudge.engine.review import Browser
from rejudge.engine.selection import Selection
from rejudge.engine.support import Worker, atomic_write

P = ParamSpec("P")
T = TypeVar("T")

_NICENESS = 10


def _call_in_worker(
    path: Path, method: Callable[..., Any], args: Any, kwargs: Any
) -> Iterator[Any]:
    """Open the store at a low priority, and yield the method's result."""
    if hasattr(os, "nice") and os.nice(0) < _NICENESS:
        os.nice(_NICENESS)
    with Project(path, create=True) as project:
        yield method(project, *args, **kwargs)


def _on_browser(project: Project, method: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    return method(project.browser, *args, **kwargs)


def save_report(
    project: Project,
    board: "results.Leaderboard | results.Grades",
    to: str,
    selection: Selection,
    votes: Literal["blind", "all"],
) -> None:
    """Write a leaderboard or grades in the format that the file's name says."""
    path = Path(to).expanduser()
    file_format = publishing.format_of(path)
    agreement = None
    if file_format == "html" and isinstance(board, results.Leaderboard):
        agreement = project.agreement(votes=votes, **selection.keywords("baseline"))
    with atomic_write(path, store=project.path) as stream:
        publishing.write(board, file_format, stream, agreement)


class Background:
    """A worker process for one store. It starts on first use, and takes one call at a time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._worker: Worker | None = None
        self._lock = threading.Lock()
        self._is_closed = False

    async def call(
        self, method: Callable[Concatenate[Project, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a method of `Project`, or a function of one, in the worker, and return its result."""

        def call_and_wait() -> T:
            with self._lock:
                worker = self._ensure_worker()
                items: Iterator[T] = worker.stream(
                    _call_in_worker, self._path, method, args, kwargs
                )
                [result] = items
                return result

        return await asyncio.to_thread(call_and_wait)

    async def browse(
        self, method: Callable[Concatenate[Browser, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a method of `Browser` in the worker, and return its result."""
        return await self.call(_on_browser, method, *args, **kwargs)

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
