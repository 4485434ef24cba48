"""Sends many requests, so that none is paid for twice and none that was paid for is lost."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import filterfalse
from typing import TYPE_CHECKING

from rejudge.db.ingest.runs import Run
from rejudge.db.queries import replies
from rejudge.db.records import Record
from rejudge.engine.llm.adapter import SMALL_TOKEN_LIMIT
from rejudge.engine.llm.jobs import Job, RunStats, cached_record, save_reply
from rejudge.engine.llm.requests import Prices, Reply, Request, RequestFailed, TokenCounts

if TYPE_CHECKING:
    from rejudge.engine.llm.client import Client

_INTERRUPT_TIMEOUT = 3.0
"""Seconds for which the requests in flight are waited for after Ctrl-C."""
_MAX_FAILURES_AT_START = 5
"""Failures in a row that stop a run which has had no success yet."""
_MAX_FAILURES_IN_A_ROW = 25
"""Failures in a row that stop any run."""
_MAX_QUOTED_REPLY = 600


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    concurrency: int
    requests: int | None
    cost: float | None


class Runner:
    """Sends the jobs of one task within its limits, and stores what comes of them."""

    def __init__(
        self,
        run: Run,
        client: "Client",
        *,
        prices: Prices | None,
        limits: Limits,
        stats: RunStats,
        progress: Callable[[RunStats], None],
    ) -> None:
        self._run = run
        self._client = client
        self._prices = prices
        self._limits = limits
        self._stats = stats
        self._progress = progress
        self._in_flight: dict[asyncio.Task[Reply], Job] = {}
        self._max_cost_in_flight = 0.0
        self._held_back: Job | None = None
        """The job that did not fit the limits. It may fit once real costs have come in."""
        self._failures_in_a_row = 0
        self.has_succeeded = False
        self.skipped_duplicates = False
        """Whether a job was skipped, to get its record from the reply to an identical request."""
        client.on_retry = self._count_retry

    def max_cost(self, job: Job) -> float:
        """Return the most that a job is likely to cost, or 0 if there is no budget to keep."""
        if self._limits.cost is None or self._prices is None:
            return 0.0
        body = self._client.adapter.apply(job.request.body)
        tokens = Request(job.request.path, body).tokens
        # The adapter may yet raise a lower limit to this one.
        reply_tokens = max(tokens.reply, SMALL_TOKEN_LIMIT)
        return self._prices.cost(TokenCounts(tokens.prompt, reply_tokens))

    def limit_exceeded_by(self, requests: int, cost: float) -> str | None:
        """Name the limit, if any, that so many more requests at such a cost would exceed."""
        stats = self._stats
        limits = self._limits
        total_requests = stats.done + stats.failed + stats.submitted + requests
        if limits.requests is not None and total_requests > limits.requests:
            return f"--limit {limits.requests}"
        total_cost = stats.cost + stats.max_submitted_cost + cost
        if limits.cost is not None and total_cost > limits.cost:
            return f"--max-cost {limits.cost:g}"
        return None

    async def send(self, jobs: Iterator[Job], *, until_first_success: bool = False) -> None:
        """Send jobs one at a time until one has worked, and then many at once."""
        jobs = filterfalse(self._is_duplicate, jobs)
        try:
            while not (until_first_success and self.has_succeeded):
                await self._start_requests(jobs)
                if not self._in_flight:
                    return
                await asyncio.wait(self._in_flight, return_when=asyncio.FIRST_COMPLETED)
                self._save_finished()
        except asyncio.CancelledError:
            # This is Ctrl-C. What is on its way is paid for, so it gets a moment to arrive.
            self._client.is_stopping = True
            if self._in_flight:
                await asyncio.wait(self._in_flight, timeout=_INTERRUPT_TIMEOUT)
            raise
        finally:
            self._save_finished()
            for task in self._in_flight:
                task.cancel()

    async def _start_requests(self, jobs: Iterator[Job]) -> None:
        """Start as many requests as the limits allow."""
        concurrency = self._limits.concurrency if self.has_succeeded else 1
        while len(self._in_flight) < concurrency and not self._stats.error:
            job = self._held_back or next(jobs, None)
            if job is None:
                return

            cost_in_flight = self._max_cost_in_flight + self.max_cost(job)
            limit = self.limit_exceeded_by(len(self._in_flight) + 1, cost_in_flight)
            if limit:
                self._held_back = job
                self._stats.stopped_at = None if self._in_flight else limit
                return

            self._held_back = None
            self._max_cost_in_flight = cost_in_flight
            task = asyncio.create_task(self._client.send(job.request))
            self._in_flight[task] = job
            # Let each request get under way alone. Sent in waves, they leave the processor idle in
            # between.
            for _ in range(3):
                await asyncio.sleep(0)

    def _is_duplicate(self, job: Job) -> bool:
        """Tell whether an identical request is in flight, or has just had its reply.

        Two models often give the same answer, and then their pairs make the same request.
        """
        is_in_flight = any(other.request.id == job.request.id for other in self._in_flight.values())
        if is_in_flight or cached_record(self._run.store, job) is not None:
            self.skipped_duplicates = True
            return True
        return False

    def _count_retry(self, cause: str) -> None:
        self._stats.retries += 1
        self._stats.last_retry = cause
        self._progress(self._stats)

    def _save_finished(self) -> None:
        """Store the replies and records of the requests that have finished."""
        tasks = [task for task in self._in_flight if task.done() and not task.cancelled()]
        if not tasks:
            return
        finished = {task: self._in_flight.pop(task) for task in tasks}
        # Replies go to disk before they are parsed, so that not even a fault of ours can lose one.
        self._save_replies(finished)
        self._max_cost_in_flight = sum(self.max_cost(job) for job in self._in_flight.values())

        records = [self._outcome(task, job) for task, job in finished.items()]
        self._run.add([record for record in records if record is not None])
        self._progress(self._stats)

    def _save_replies(self, finished: dict[asyncio.Task[Reply], Job]) -> None:
        answered = [task for task in finished if task.exception() is None]
        if not answered:
            return
        store = self._run.store
        # A run is given its number on first use, in a transaction of its own.
        run_number = self._run.number
        with store.writing():
            for task in answered:
                save_reply(store, run_number, finished[task].request.id, task.result())

    def _outcome(self, task: asyncio.Task[Reply], job: Job) -> Record | None:
        """Count a finished request, and return the record to store for it, if there is one."""
        reply = None
        try:
            reply = task.result()
            self._stats.cost += reply.cost or 0
            record = job.on_reply(reply)
        except RequestFailed as failure:
            self._count_failure(job, failure, reply)
            if failure.fatal and reply is None:
                # A wrong key or an empty account says nothing about this job.
                return None
            replies.add_failure(self._run.store, job.request.id, str(failure))
            return job.on_failure(str(failure), reply)
        self._count_success(reply)
        return record

    def _count_success(self, reply: Reply) -> None:
        is_first = not self.has_succeeded
        if is_first and reply.served_model and reply.sent["model"] not in reply.served_model:
            self._stats.notes.append(
                f"{reply.sent['model']} was asked for, "
                f"and the server says that {reply.served_model} replied."
            )
        self._stats.done += 1
        self._failures_in_a_row = 0
        self.has_succeeded = True

    def _count_failure(self, job: Job, failure: RequestFailed, reply: Reply | None) -> None:
        """Count a failure, and stop the run if going on looks pointless."""
        stats = self._stats
        stats.failed += 1
        stats.last_failure = f"{failure}."
        if reply:
            stats.last_failure += f" The raw reply: {reply.raw[:_MAX_QUOTED_REPLY]}"

        # What the server refused before, and refuses again for free, says nothing about the run.
        is_refused_again = job.is_retry and reply is None
        if not is_refused_again:
            self._failures_in_a_row += 1

        # Once other replies have worked, a bad one is only this job's problem.
        is_isolated = reply is not None and self.has_succeeded
        is_under_way = self.has_succeeded or job.is_retry
        max_failures = _MAX_FAILURES_IN_A_ROW if is_under_way else _MAX_FAILURES_AT_START
        if failure.fatal and not is_isolated:
            stats.error = stats.last_failure
        elif self._failures_in_a_row >= max_failures and not stats.error:
            stats.error = (
                f"{self._failures_in_a_row} requests in a row failed. "
                f"The last: {stats.last_failure}"
            )
            if reply:
                stats.error += f"\n{job.hint}"
