"""Carrying out a task, such as one judge on many pairs: as a dry run, live, or through the Batch API."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rejudge.db.errors import RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.queries import replies
from rejudge.db.records import Record
from rejudge.engine.llm.adapter import Adapter
from rejudge.engine.llm.endpoints import EndpointOptions, find_endpoints
from rejudge.engine.llm.environment import environment
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.requests import Prices
from rejudge.engine.llm.runner import Job, Limits, Runner, RunStats, from_store

Step = Job | Record | None
"""Something to ask, something that needs no asking, or something that was done before."""

_FREE_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class RunOptions:
    """The flags that every command which calls a model has."""

    access: EndpointOptions = field(default_factory=EndpointOptions)
    prices: Prices | None = None
    concurrency: int | None = None
    limit: int | None = None
    max_cost: float | None = None
    retries: int = 5
    dry_run: bool = False
    batch: bool = False
    abandon_batches: bool = False
    progress: Callable[[RunStats], None] = lambda tally: None


@dataclass(frozen=True, slots=True)
class Task:
    name: str
    caller: ModelConfig
    steps: Callable[[], Iterator[Step]]
    """Gone through several times and never held in memory, so each pass must reflect the store as it is."""
    is_judge: bool


def _limits(options: RunOptions) -> Limits:
    setting = environment().get("OPENAI_MAX_CONCURRENCY", "8")
    if not (setting.isdecimal() and int(setting)):
        raise RejudgeError(
            f"OPENAI_MAX_CONCURRENCY is '{setting}', but must be a whole number above 0."
        )
    return Limits(options.concurrency or int(setting), options.limit, options.max_cost)


def _plan(
    run: Run, task: Task, prices: Prices | None, tally: RunStats, *, dry_run: bool = False
) -> bool:
    """Count what must be sent, and settle what need not be. Returns whether anything is left to send."""
    free: list[Record] = []
    planned = 0
    for step in task.steps():
        if isinstance(step, Job):
            is_settled, record = from_store(run, step)
            if not is_settled:
                if replies.is_submitted(run.store, step.request.id):
                    tally.in_batches += 1
                    continue
                planned += 1
                tally.prompt_tokens += (tokens := step.request.tokens)[0]
                tally.most_reply_tokens += tokens[1]
                tally.most_cost = (tally.most_cost or 0) + prices.of(tokens) if prices else None
                tally.sample = tally.sample or step.request.text
                continue
            step = record
        tally.known += step is None
        tally.free += step is not None
        if step is not None and not dry_run:
            free.append(step)
            if len(free) >= _FREE_AT_ONCE:
                run.add(free)
                free.clear()
    run.add(free)
    tally.planned += planned
    return planned > 0


def _jobs(run: Run, task: Task) -> Iterator[Job]:
    """What has never been tried goes first, so that pairs which always fail cannot hold the rest up."""
    retries: set[int] = set()
    for is_second_pass in (False, True):
        for step in task.steps() if retries or not is_second_pass else ():
            if isinstance(step, Job) and not replies.is_submitted(run.store, step.request.id):
                if step.is_retry and not is_second_pass:
                    retries.add(step.request.id)
                elif not is_second_pass or step.request.id in retries:
                    yield step


async def _call(
    run: Run, task: Task, options: RunOptions, prices: Prices | None, tally: RunStats
) -> None:
    """Collect the task's batches if it has any, in which case it is not planned yet. Then send what is left."""
    endpoints, limits = find_endpoints(task.caller, options.access), _limits(options)
    from rejudge.engine.llm import batch_api  # The openai package takes a second to import.
    from rejudge.engine.llm.client import Client

    client = Client(
        endpoints,
        Adapter(may_stop_reasoning=task.is_judge, has_budget=limits.cost is not None),
        prices,
        options.retries,
        limits.concurrency,
    )
    try:
        if replies.open_submissions(run.store, task.name):
            had_batch = await batch_api.collect(run, client, task.name, prices, tally)
            if not _plan(run, task, prices, tally) or (had_batch and options.batch):
                return  # With --batch, collecting spends nothing. The next run retries what failed.
        options.progress(tally)
        runner, jobs = (
            Runner(run, client, prices, limits, tally, options.progress),
            _jobs(run, task),
        )
        await runner.send(jobs, only_probe=options.batch)
        if options.batch and runner.is_proven:
            await batch_api.submit(run.store, client, task.name, jobs, runner, tally)
        if runner.passed_over:
            _plan(run, task, prices, twins := RunStats())
            tally.free += twins.free
    finally:
        tally.notes += client.adapter.notes
        await client.close()


def check(caller: ModelConfig, options: RunOptions) -> Prices | None:
    """Refuse what would only fail later, after money was spent. Returns the prices, if they are known."""
    find_endpoints(caller, options.access)
    prices = options.prices or caller.prices
    if options.max_cost is not None and prices is None:
        raise RejudgeError(
            f"--max-cost needs the prices of {caller.model}. Add --prices IN,OUT, in dollars per million tokens."
        )
    return prices


def perform(run: Run, task: Task, options: RunOptions, tally: RunStats) -> None:
    """Several tasks may share a tally, and so one limit."""
    if tally.error or tally.stopped:
        return
    prices = check(task.caller, options)
    if options.dry_run:
        _plan(run, task, prices, tally, dry_run=True)
        return
    if options.abandon_batches:
        for submission in replies.open_submissions(run.store, task.name):
            replies.close_submission(run.store, submission.token)
    try:
        if replies.open_submissions(run.store, task.name) or _plan(run, task, prices, tally):
            asyncio.run(_call(run, task, options, prices, tally))
    except KeyboardInterrupt:
        tally.error = "Interrupted."
