"""Sending many requests so that none is paid for twice, and none that was paid for is lost."""

import asyncio
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import TYPE_CHECKING

from rejudge.db.ingest.runs import Run
from rejudge.db.queries import replies
from rejudge.db.records import Record
from rejudge.engine.llm.adapter import SMALL_LIMIT
from rejudge.engine.llm.requests import Prices, Reply, Request, RequestFailed

if TYPE_CHECKING:
    from rejudge.engine.llm.client import Client

GRACE = 3.0
_PROBES = 5
"""Failures in a row that stop a run which has had no success yet."""
_STREAK = 25
"""The same, once it is going."""


@dataclass(frozen=True, slots=True)
class Job:
    request: Request
    succeed: Callable[[Reply], Record]
    """Raises `Unusable` if the reply holds no result."""
    fail: Callable[[str, Reply | None], Record | None]
    is_retry: bool
    hint: str
    """What to try if reply after reply is unusable."""


@dataclass(slots=True)
class RunStats:
    """A run so far. The counts are of requests."""

    planned: int = 0
    prompt_tokens: int = 0
    most_reply_tokens: int = 0
    most_cost: float | None = None
    sample: str | None = None
    known: int = 0
    free: int = 0
    """Settled from a stored reply, or because the two answers are identical."""
    done: int = 0
    failed: int = 0
    cost: float = 0.0
    submitted: int = 0
    promised: float = 0.0
    """The most that the submitted requests may cost."""
    in_batches: int = 0
    last_failure: str | None = None
    retries: int = 0
    last_retry: str | None = None
    stopped: str | None = None
    """Why it ended early at the user's wish."""
    error: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Limits:
    concurrency: int = 8
    requests: int | None = None
    cost: float | None = None


def stored_form(reply: Reply) -> replies.StoredReply:
    return replies.StoredReply(
        reply.raw,
        json.dumps(reply.sent),
        reply.served_model,
        reply.tokens,
        reply.cost,
        reply.seconds,
    )


def from_store(run: Run, job: Job) -> tuple[bool, Record | None]:
    """Whether a stored reply settles the job, and with what. One that has failed before is asked for again."""
    if (stored := replies.latest_reply(run.store, job.request.id)) is None:
        return False, None
    reply = Reply(json.loads(stored.reply), json.loads(stored.sent), *stored[2:])
    try:
        return True, job.succeed(reply)
    except RequestFailed as trouble:
        record = None if job.is_retry else job.fail(str(trouble), reply)
        return record is not None, record


class Runner:
    def __init__(
        self,
        run: Run,
        client: "Client",
        prices: Prices | None,
        limits: Limits,
        tally: RunStats,
        progress: Callable[[RunStats], None],
    ) -> None:
        self._run, self._client, self._prices, self._limits = run, client, prices, limits
        self._tally, self._progress = tally, progress
        self._flying: dict[asyncio.Task[Reply], Job] = {}
        self._reserved = 0.0
        """The most that the requests in flight may cost."""
        self._streak = 0
        self.is_proven = False
        self.passed_over = False
        """Whether a job was left to be settled from the reply to an identical request."""
        client.on_wait = self._waiting

    def _waiting(self, cause: str) -> None:
        self._tally.retries += 1
        self._tally.last_retry = cause
        self._progress(self._tally)

    def _is_twin(self, job: Job) -> bool:
        """Two models often give the same answer, and then their pairs make the same request."""
        is_twin = (
            any(one.request.id == job.request.id for one in self._flying.values())
            or from_store(self._run, job)[0]
        )
        self.passed_over |= is_twin
        return is_twin

    def most_cost(self, job: Job) -> float:
        if self._limits.cost is None:
            return 0.0
        adapted = Request(job.request.path, self._client.adapter.apply(job.request.body))
        prompt, reply = adapted.tokens
        return self._prices.of((prompt, max(reply, SMALL_LIMIT))) if self._prices else 0.0

    def over_limit(self, requests: int, cost: float) -> str | None:
        """Why so many more requests, at such a cost, may not go out."""
        tally, limits = self._tally, self._limits
        if (
            limits.requests is not None
            and tally.done + tally.failed + tally.submitted + requests > limits.requests
        ):
            return f"--limit {limits.requests}"
        return (
            f"--max-cost {limits.cost:g}"
            if limits.cost is not None and tally.cost + tally.promised + cost > limits.cost
            else None
        )

    async def send(self, jobs: Iterator[Job], *, only_probe: bool = False) -> None:
        """One at a time until a request has worked, and then many. Replies are stored as they arrive."""
        tally, job, jobs = self._tally, None, filterfalse(self._is_twin, jobs)
        try:
            while True:
                width = (0 if only_probe else self._limits.concurrency) if self.is_proven else 1
                while (
                    len(self._flying) < width
                    and not tally.error
                    and (job := job or next(jobs, None))
                ):
                    cost = self.most_cost(job)
                    if limit := self.over_limit(len(self._flying) + 1, self._reserved + cost):
                        tally.stopped = None if self._flying else limit
                        break
                    self._reserved += cost
                    self._flying[asyncio.create_task(self._client.send(job.request))], job = (
                        job,
                        None,
                    )
                    # Let each request get under way alone. Sent in waves, they leave the processor idle in between.
                    for _ in range(3):
                        await asyncio.sleep(0)
                if not self._flying:
                    return
                await asyncio.wait(self._flying, return_when=asyncio.FIRST_COMPLETED)
                self._save_arrivals()
        except (
            asyncio.CancelledError
        ):  # Ctrl-C. What is on its way is paid for, so it gets a moment to arrive.
            self._client.is_stopping = True
            if self._flying:
                await asyncio.wait(self._flying, timeout=GRACE)
            raise
        finally:
            self._save_arrivals()
            for task in self._flying:
                task.cancel()

    def _save_arrivals(self) -> None:
        arrived = [
            (task, self._flying.pop(task))
            for task in list(self._flying)
            if task.done() and not task.cancelled()
        ]
        if not arrived:
            return
        # Replies go to disk before they are parsed, so that not even a fault of ours can lose one.
        if received := [
            (job.request.id, task.result()) for task, job in arrived if task.exception() is None
        ]:
            number = self._run.number
            with self._run.store.writing():
                for request_id, reply in received:
                    replies.add_reply(self._run.store, number, request_id, stored_form(reply))
        self._reserved = sum(map(self.most_cost, self._flying.values()))
        self._run.add([record for task, job in arrived if (record := self._outcome(task, job))])
        self._progress(self._tally)

    def _outcome(self, task: asyncio.Task[Reply], job: Job) -> Record | None:
        tally, reply = self._tally, None
        try:
            reply = task.result()
            tally.cost += reply.cost or 0
            record = job.succeed(reply)
        except RequestFailed as trouble:
            tally.failed += 1
            # What the server refused before, and refuses again for free, says nothing about the run.
            self._streak += reply is not None or not job.is_retry
            tally.last_failure = f"{trouble}." + (
                f" The raw reply: {reply.raw[:600]}" if reply else ""
            )
            if trouble.fatal and not (reply and self.is_proven):
                tally.error = tally.last_failure
            elif (
                self._streak >= (_STREAK if self.is_proven or job.is_retry else _PROBES)
                and not tally.error
            ):
                tally.error = (
                    f"{self._streak} requests in a row failed. The last: {tally.last_failure}"
                )
                tally.error += f"\n{job.hint}" if reply else ""
            if (
                trouble.fatal and reply is None
            ):  # A wrong key or an empty account says nothing about this pair.
                return None
            replies.add_failure(self._run.store, job.request.id, str(trouble))
            return job.fail(str(trouble), reply)
        if (
            not self.is_proven
            and reply.served_model
            and reply.sent["model"] not in reply.served_model
        ):
            tally.notes.append(
                f"{reply.sent['model']} was asked for, and the server says that {reply.served_model} replied."
            )
        tally.done += 1
        self._streak, self.is_proven = 0, True
        return record
