"""What every run of models shares: its options, its thread, and the summing up of it."""

import asyncio
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, TypeVar

from rejudge.db.connection.store import Store
from rejudge.engine.errors import Message, Option, RunFailed, RunInterrupted
from rejudge.engine.keywords import RunKeywords
from rejudge.engine.llm.endpoints import EndpointOptions
from rejudge.engine.llm.jobs import RunStats
from rejudge.engine.llm.requests import Prices
from rejudge.engine.llm.tasks import INTERRUPTED, RunOptions
from rejudge.engine.support.text import format_cost, pluralize

K = TypeVar("K", bound=RunKeywords)
S = TypeVar("S")
T = TypeVar("T")

_RERUN_HINT = (
    "Everything received is stored; the same command sends only what is missing or failed."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class RunResult:
    """What came of a run of models. The counts are of requests."""

    judge: str | None
    """The judge's full name, or None after `generate`."""
    endpoint: str | None
    """Where requests went, and what chose that address."""
    dry_run: bool
    """Whether the requests were only counted."""
    planned: int
    """How many had to be sent. A dry run sends none of them."""
    done: int
    """How many gave a result."""
    failed: int
    """How many did not. The same call sends them again."""
    already_done: int
    """How many needed no request, since their result or their reply was stored."""
    in_batches: int
    """How many are with the Batch API. The same call collects them."""
    cost: float
    """US dollars spent, or for a dry run the most that is likely to be."""
    unpriced: int
    """How many requests `cost` leaves out, for want of prices."""
    summary: tuple[str, ...]
    """The counts and the cost, in lines of words."""
    sample_prompt: str | None
    """After a dry run, one of the prompts that would be sent."""
    notes: tuple[str, ...]
    """What the user should know, such as the last failure or the limit that was reached."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a flat record."""
        return asdict(self)


def sum_up(stats: RunStats, options: RunOptions, judge: str | None = None) -> RunResult:
    """Say what came of a run."""
    is_plan = options.dry_run
    if stats.unsent and not stats.failure:
        stats.notes.append(
            f"{pluralize(stats.unsent, 'request')} cannot be sent: {stats.obstacle}."
        )
    return RunResult(
        judge=judge,
        endpoint=stats.endpoint,
        dry_run=is_plan,
        planned=stats.planned,
        done=stats.done,
        failed=stats.failed + stats.unsent,
        already_done=stats.already_done + stats.free,
        in_batches=stats.awaiting_batch,
        cost=stats.max_planned_cost if is_plan else stats.cost,
        unpriced=stats.planned_unpriced if is_plan else stats.unpriced,
        summary=tuple(_describe_plan(stats, options)) if is_plan else (_describe_counts(stats),),
        sample_prompt=stats.sample_prompt if is_plan else None,
        notes=tuple(dict.fromkeys([*stats.notes, *([] if is_plan else _what_is_left(stats))])),
    )


def carry_out(
    store: Store,
    work: Callable[[Store, S, K, RunOptions, RunStats], T],
    subject: S,
    keywords: K,
) -> T:
    """Do some work that runs models, and return its result, or raise `RunFailed` with it."""
    options = _run_options(keywords)
    stats = RunStats()
    store.verify(with_texts=True)
    if not options.dry_run:
        # The work's own connection would not know that this one was opened only to read.
        store.check_writable()

    def on_own_connection() -> T:
        with closing(Store(store.path)) as own_store:
            return work(own_store, subject, keywords, options, stats)

    if _is_in_event_loop():
        # A run needs an event loop of its own, and a notebook's thread already has one.
        with ThreadPoolExecutor(max_workers=1) as pool:
            try:
                result = pool.submit(on_own_connection).result()
            finally:
                options.stop.set()
    else:
        # Here Ctrl-C also reaches the reading and planning that come before the first request.
        result = on_own_connection()

    if not stats.failure:
        return result
    failure = RunFailed(stats.failure, f"\n{_RERUN_HINT}")
    failure.result = result
    raise RunInterrupted(failure) if stats.error == INTERRUPTED else failure


def _is_in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _run_options(keywords: RunKeywords) -> RunOptions:
    prices = keywords["prices"]
    return RunOptions(
        endpoint=EndpointOptions(keywords["base_url"], keywords["api_key_env"]),
        prices=Prices(*prices) if prices else None,
        concurrency=keywords["concurrency"],
        limit=keywords["limit"],
        max_cost=keywords["max_cost"],
        retries=keywords["retries"],
        timeout=keywords["timeout"],
        dry_run=keywords["dry_run"],
        batch=bool(keywords.get("batch")),
        abandon_batches=bool(keywords.get("abandon_batches")),
        progress=keywords["progress"] or (lambda stats: None),
        # Each warning is given once, however many pairs call for it.
        warn=cache(keywords["warn"] or warnings.warn),
    )


def _what_is_left(stats: RunStats) -> list[str]:
    if stats.failure:
        return []
    notes: list[str] = []
    if stats.failed:
        notes.append(Message("The last failure: ", stats.last_failure or ""))
    if stats.stopped_at:
        notes.append(Message("Stopped at ", stats.stopped_at, f". {_RERUN_HINT}"))
    elif stats.failed:
        notes.append(_RERUN_HINT)
    if stats.awaiting_batch:
        notes.append("Run the same command later to collect the batch.")
    return notes


def _describe_counts(stats: RunStats) -> str:
    other_counts = {
        "failed": stats.failed + stats.unsent,
        "already done": stats.already_done,
        "needed no request": stats.free,
        "in a batch": stats.awaiting_batch,
    }
    parts = [f"Done: {stats.done:,}"]
    parts += [f"{label}: {count:,}" for label, count in other_counts.items() if count]
    summary = ", ".join(parts) + "."
    if stats.cost:
        summary += f" Spent {_describe_cost(stats.cost, stats.unpriced, stats)}."
    return summary


def _describe_plan(stats: RunStats, options: RunOptions) -> Iterator[str]:
    if stats.planned and not stats.endpoint:
        yield f"Would call the function {pluralize(stats.planned, 'time')}."
        return
    yield (
        f"Would send {pluralize(stats.planned, 'request')}. "
        f"Already done: {stats.already_done:,}. Free: {stats.free:,}."
    )
    if not stats.sample_prompt:
        return
    yield Message("Endpoint: ", stats.endpoint or "", ".")
    yield f"Tokens: about {stats.prompt_tokens:,} in, and at most {stats.max_reply_tokens:,} out."
    yield describe_planned_cost(stats, options)


def describe_planned_cost(stats: RunStats, options: RunOptions) -> str:
    """Say in a sentence or two what the planned requests may cost."""
    discount = " The Batch API takes half." if options.batch else ""
    if stats.planned_unpriced == stats.planned:
        return Message("Cost: unknown; give ", Option("prices"), f".{discount}")
    total = _describe_cost(stats.max_planned_cost, stats.planned_unpriced, stats)
    return f"Cost: up to about {total}.{discount}"


def _describe_cost(dollars: float, unpriced: int, stats: RunStats) -> str:
    """Give a total, with where its prices come from and what it leaves out."""
    text = format_cost(dollars)
    if stats.uses_price_list:
        text += " (an estimate from list prices)"
    if unpriced:
        text += f", not counting {pluralize(unpriced, 'unpriced request')}"
    return text
