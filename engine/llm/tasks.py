"""Carries out a task, such as one judge on many pairs.

A task is first planned, which counts its requests and stores whatever needs none. A dry run ends
there. Otherwise the requests are sent, either directly or through the Batch API.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event

from rejudge.db import connection
from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.queries import replies
from rejudge.db.records import Record
from rejudge.engine import llm
from rejudge.engine.llm.adapter import Adapter
from rejudge.engine.llm.endpoints import Endpoint, EndpointOptions, find_endpoints
from rejudge.engine.llm.environment import read_environment
from rejudge.engine.llm.jobs import Job, RunStats, cached_record
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.requests import Prices, Pricing, Request
from rejudge.engine.llm.runner import HEARTBEAT, Limits, Runner
from rejudge.engine.support.text import join_truncated

Step = Job | Record | None
"""A job to send, a record that needs no request, or None for something that was done before."""

INTERRUPTED = "Interrupted."

_FREE_RECORD_BATCH_SIZE = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class RunOptions:
    """The flags that every command which calls a model has."""

    endpoint: EndpointOptions = field(default_factory=EndpointOptions)
    prices: Prices | None = None
    concurrency: int | None = None
    limit: int | None = None
    max_cost: float | None = None
    allow_unpriced: bool = False
    """Whether a budget leaves out a model whose prices are not known, rather than refusing it."""
    retries: int = 5
    timeout: float | None = None
    dry_run: bool = False
    batch: bool = False
    abandon_batches: bool = False
    progress: Callable[[RunStats], None] = lambda stats: None
    warn: Callable[[str], None] = lambda warning: None
    """Tells the user something at once, so that they can stop the run before it costs anything."""
    stop: Event = field(default_factory=Event)
    """Set by another thread to end the run as Ctrl-C does."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    name: str
    """Stored with the task's batches, so that a later run finds them."""
    model_config: ModelConfig
    steps: Callable[[], Iterator[Step]]
    """Called several times and never held in memory. Each pass must reflect the store as it is."""
    is_judge: bool
    owner: str
    """The judge or the model, by its name in the store."""
    model_option: str
    """The option that names its model, and so can store another server's results apart."""


def check_setup(config: ModelConfig, options: RunOptions) -> None:
    """Refuse a set-up that would only fail later, after money was spent."""
    prices = _prices(config, options)
    if options.max_cost is not None and prices is None and not options.allow_unpriced:
        raise RejudgeError(
            Option("max_cost"),
            f" needs the prices of {config.model}, which is not in the price list. Add ",
            Option("prices", "IN,OUT"),
            ", in dollars per million tokens.",
        )
    for warning in config.warnings:
        options.warn(warning)


def run_task(run: Run, task: Task, options: RunOptions, stats: RunStats) -> None:
    """Carry out a task. Several tasks may share their `stats`, and so share one limit."""
    if stats.error or stats.stopped_at:
        return
    check_setup(task.model_config, options)
    endpoints = find_endpoints(task.model_config, options.endpoint)
    addresses = list(dict.fromkeys(endpoint.address for endpoint in endpoints))
    stats.endpoint = Message(f"{join_truncated(addresses)} (", endpoints[0].source, ")")
    if options.dry_run:
        _warn_of_other_server(run.store, task, addresses, options)
        _plan(run, task, options, stats)
        return

    try:
        with _alone(run.store, task, options):
            _warn_of_other_server(run.store, task, addresses, options)
            if options.abandon_batches:
                for submission in replies.open_submissions(run.store, task.name):
                    replies.close_submission(run.store, submission.token)
            # A task with open batches is planned only after they have been collected.
            if replies.open_submissions(run.store, task.name) or _plan(run, task, options, stats):
                asyncio.run(_collect_and_send(run, task, endpoints, options, stats))
    except (KeyboardInterrupt, asyncio.CancelledError):
        stats.error = INTERRUPTED


@contextmanager
def _alone(store: Store, task: Task, options: RunOptions) -> Iterator[None]:
    """Wait for any other run of this task to end, so that the two do not both pay."""
    store.check_writable()
    is_first_try = True
    while True:
        with connection.try_lock(store.path, task.name) as is_locked:
            if is_locked:
                yield
                return
        if is_first_try:
            options.warn(
                f"Another run of {task.owner} is using this store. "
                "This one waits for it, and then sends only what is left."
            )
        is_first_try = False
        if options.stop.wait(HEARTBEAT):
            raise asyncio.CancelledError


def _warn_of_other_server(
    store: Store, task: Task, addresses: list[str], options: RunOptions
) -> None:
    earlier = replies.server_addresses(store, task.owner)
    if earlier and not set(earlier) & set(addresses):
        renaming = Option(task.model_option, f"NEW_NAME={task.model_config.model}")
        options.warn(
            Message(
                f"{task.owner} has results from another server, {join_truncated(earlier)}. "
                f"They are kept, and are not asked of {addresses[0]} again. "
                "If it serves another model under that name, tell them apart with ",
                renaming,
                ".",
            )
        )


def _prices(config: ModelConfig, options: RunOptions) -> Pricing | None:
    address = find_endpoints(config, options.endpoint)[0].address
    return options.prices or config.prices or llm.listed_prices(config.model, address)


def _adapter(task: Task, options: RunOptions) -> Adapter:
    return Adapter(
        task.model_config,
        may_stop_reasoning=task.is_judge,
        has_budget=options.max_cost is not None,
    )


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
        stop=options.stop,
    )


def _plan(run: Run, task: Task, options: RunOptions, stats: RunStats) -> bool:
    """Count what must be sent, store what need not be, and return whether anything must be."""
    prices = _prices(task.model_config, options)
    adapter = _adapter(task, options)
    planned_before = stats.planned
    free_records: list[Record] = []
    for step in task.steps():
        if isinstance(step, Job) and step.request.obstacle:
            stats.unsent += 1
            stats.obstacle = step.request.obstacle
            failure = None if step.is_retry else step.on_failure(stats.obstacle, None)
            if failure and not options.dry_run:
                free_records.append(failure)
            continue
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
            _count_planned(adapter.with_token_limit(step.request), prices, stats)

        if len(free_records) >= _FREE_RECORD_BATCH_SIZE:
            run.add(free_records)
            free_records.clear()
    run.add(free_records)
    return stats.planned > planned_before


def _count_planned(request: Request, prices: Pricing | None, stats: RunStats) -> None:
    usage = request.usage
    stats.planned += 1
    stats.prompt_tokens += usage.prompt
    stats.max_reply_tokens += usage.reply
    stats.sample_prompt = stats.sample_prompt or request.text
    if prices:
        stats.max_planned_cost += prices.cost(usage)
        stats.uses_price_list |= not isinstance(prices, Prices)
    else:
        stats.planned_unpriced += 1


def _unsubmitted_jobs(store: Store, task: Task) -> Iterator[Job]:
    for step in task.steps():
        if not isinstance(step, Job) or step.request.obstacle:
            continue
        if not replies.is_submitted(store, step.request.id):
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


async def _collect_and_send(
    run: Run, task: Task, endpoints: list[Endpoint], options: RunOptions, stats: RunStats
) -> None:
    """Collect the task's batches if it has any, and then send what is left."""
    limits = _limits(options)
    prices = _prices(task.model_config, options)
    adapter = _adapter(task, options)
    client = llm.Client(
        endpoints,
        adapter,
        prices=prices,
        retries=options.retries,
        concurrency=limits.concurrency,
        timeout=options.timeout,
    )
    batch_api = llm.BatchApi(run, client, task_name=task.name, prices=prices, stats=stats)
    runner = Runner(
        run, client, prices=prices, limits=limits, stats=stats, progress=options.progress
    )
    done_before = stats.done
    try:
        if replies.open_submissions(run.store, task.name):
            had_batch = await batch_api.collect()
            has_jobs = _plan(run, task, options, stats)
            # With `batch`, collecting spends nothing. The next run retries what failed.
            if not has_jobs or (had_batch and options.batch):
                return

        options.progress(stats)
        jobs = _jobs_in_order(run.store, task)
        await runner.send(jobs, until_first_success=options.batch)
        if runner.is_batch_only:
            await batch_api.submit_unchecked(_jobs_in_order(run.store, task), runner)
        elif options.batch and runner.has_succeeded:
            await batch_api.submit(jobs, runner)
        if runner.skipped_duplicates:
            # Their replies are stored by now, so planning again makes their records.
            second_plan = RunStats()
            _plan(run, task, options, second_plan)
            stats.free += second_plan.free
    finally:
        stats.notes += adapter.notes
        await client.close()
        if stats.done > done_before:
            for endpoint in endpoints:
                replies.add_server(run.store, run.number, task.owner, endpoint.address)
