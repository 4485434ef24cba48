"""Carries out a task, such as one judge on many pairs.

A task is first planned, which counts its requests and stores whatever needs none. A dry run ends
there. Otherwise the requests are sent, either directly or through the Batch API.
"""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.queries import replies
from rejudge.db.records import Record
from rejudge.engine.llm.adapter import Adapter
from rejudge.engine.llm.endpoints import EndpointOptions, find_endpoints
from rejudge.engine.llm.environment import read_environment
from rejudge.engine.llm.jobs import Job, RunStats, cached_record
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.requests import Prices, Request
from rejudge.engine.llm.runner import Limits, Runner

Step = Job | Record | None
"""A job to send, a record that needs no request, or None for something that was done before."""

_FREE_RECORD_BATCH_SIZE = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class RunOptions:
    """The flags that every command which calls a model has."""

    endpoint: EndpointOptions = field(default_factory=EndpointOptions)
    prices: Prices | None = None
    concurrency: int | None = None
    limit: int | None = None
    max_cost: float | None = None
    retries: int = 5
    dry_run: bool = False
    batch: bool = False
    abandon_batches: bool = False
    progress: Callable[[RunStats], None] = lambda stats: None


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    name: str
    """Stored with the task's batches, so that a later run finds them."""
    model_config: ModelConfig
    steps: Callable[[], Iterator[Step]]
    """Called several times and never held in memory. Each pass must reflect the store as it is."""
    is_judge: bool


def check_setup(config: ModelConfig, options: RunOptions) -> None:
    """Refuse a set-up that would only fail later, after money was spent."""
    find_endpoints(config, options.endpoint)
    if options.max_cost is not None and _prices(config, options) is None:
        raise RejudgeError(
            f"--max-cost needs the prices of {config.model}. "
            "Add --prices IN,OUT, in dollars per million tokens."
        )


def run_task(run: Run, task: Task, options: RunOptions, stats: RunStats) -> None:
    """Carry out a task. Several tasks may share their `stats`, and so share one limit."""
    if stats.error or stats.stopped_at:
        return
    check_setup(task.model_config, options)
    if options.dry_run:
        _plan(run, task, options, stats)
        return

    if options.abandon_batches:
        for submission in replies.open_submissions(run.store, task.name):
            replies.close_submission(run.store, submission.token)
    try:
        # A task with open batches is planned only after they have been collected.
        if replies.open_submissions(run.store, task.name) or _plan(run, task, options, stats):
            asyncio.run(_collect_and_send(run, task, options, stats))
    except KeyboardInterrupt:
        stats.error = "Interrupted."


def _prices(config: ModelConfig, options: RunOptions) -> Prices | None:
    return options.prices or config.prices


def _limits(options: RunOptions) -> Limits:
    setting = read_environment().get("OPENAI_MAX_CONCURRENCY", "8")
    if not setting.isdecimal() or int(setting) == 0:
        raise RejudgeError(
            f"OPENAI_MAX_CONCURRENCY is '{setting}', but must be a whole number above 0."
        )
    return Limits(
        concurrency=options.concurrency or int(setting),
        requests=options.limit,
        cost=options.max_cost,
    )


def _plan(run: Run, task: Task, options: RunOptions, stats: RunStats) -> bool:
    """Count what must be sent, store what need not be, and return whether anything must be."""
    prices = _prices(task.model_config, options)
    planned_before = stats.planned
    free_records: list[Record] = []
    for step in task.steps():
        if isinstance(step, Job):
            step = cached_record(run.store, step) or step

        if step is None:
            stats.already_done += 1
        elif not isinstance(step, Job):
            stats.free += 1
            if not options.dry_run:
                free_records.append(step)
        elif replies.is_submitted(run.store, step.request.id):
            stats.in_batches += 1
        else:
            _count_planned(step.request, prices, stats)

        if len(free_records) >= _FREE_RECORD_BATCH_SIZE:
            run.add(free_records)
            free_records.clear()
    run.add(free_records)
    return stats.planned > planned_before


def _count_planned(request: Request, prices: Prices | None, stats: RunStats) -> None:
    tokens = request.tokens
    stats.planned += 1
    stats.prompt_tokens += tokens.prompt
    stats.max_reply_tokens += tokens.reply
    stats.sample_prompt = stats.sample_prompt or request.text
    if prices:
        stats.max_planned_cost = (stats.max_planned_cost or 0) + prices.cost(tokens)
    else:
        stats.max_planned_cost = None


def _unsubmitted_jobs(store: Store, task: Task) -> Iterator[Job]:
    for step in task.steps():
        if isinstance(step, Job) and not replies.is_submitted(store, step.request.id):
            yield step


def _jobs_in_order(store: Store, task: Task) -> Iterator[Job]:
    """Yield new jobs before retries, so that jobs which always fail cannot hold up the rest."""
    retry_ids: set[int] = set()
    for job in _unsubmitted_jobs(store, task):
        if job.is_retry:
            retry_ids.add(job.request.id)
        else:
            yield job

    if retry_ids:
        for job in _unsubmitted_jobs(store, task):
            if job.request.id in retry_ids:
                yield job


async def _collect_and_send(run: Run, task: Task, options: RunOptions, stats: RunStats) -> None:
    """Collect the task's batches if it has any, and then send what is left."""
    endpoints = find_endpoints(task.model_config, options.endpoint)
    limits = _limits(options)
    prices = _prices(task.model_config, options)

    # The openai package takes a second to import.
    from rejudge.engine.llm.batch_api import BatchApi
    from rejudge.engine.llm.client import Client

    adapter = Adapter(may_stop_reasoning=task.is_judge, has_budget=limits.cost is not None)
    client = Client(
        endpoints, adapter, prices=prices, retries=options.retries, concurrency=limits.concurrency
    )
    batch_api = BatchApi(run, client, task_name=task.name, prices=prices, stats=stats)
    runner = Runner(
        run, client, prices=prices, limits=limits, stats=stats, progress=options.progress
    )
    try:
        if replies.open_submissions(run.store, task.name):
            had_batch = await batch_api.collect()
            has_jobs = _plan(run, task, options, stats)
            # With --batch, collecting spends nothing. The next run retries what failed.
            if not has_jobs or (had_batch and options.batch):
                return

        options.progress(stats)
        jobs = _jobs_in_order(run.store, task)
        await runner.send(jobs, until_first_success=options.batch)
        if options.batch and runner.has_succeeded:
            await batch_api.submit(jobs, runner)
        if runner.skipped_duplicates:
            # Their replies are stored by now, so planning again makes their records.
            second_plan = RunStats()
            _plan(run, task, options, second_plan)
            stats.free += second_plan.free
    finally:
        stats.notes += adapter.notes
        await client.close()
