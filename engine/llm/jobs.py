"""A job is one request, together with what to make of its reply.

Every reply is stored under its request's id. That table is also the cache: a job whose request has
a stored reply costs nothing.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from rejudge.db.connection.store import Store
from rejudge.db.queries import replies
from rejudge.db.records import Record
from rejudge.engine.llm.requests import Reply, Request, RequestFailed


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    request: Request
    on_reply: Callable[[Reply], Record]
    """Makes the record for a reply, or raises `RequestFailed` if the reply holds no result."""
    on_failure: Callable[[str, Reply | None], Record | None]
    """Makes the record of a failure, if there is one, from its cause and any reply."""
    is_retry: bool
    """Whether it failed in an earlier run."""
    hint: str
    """What to try if reply after reply is unusable."""


@dataclass(slots=True)
class RunStats:
    """What a run has planned and done so far. The counts are of requests."""

    planned: int = 0
    prompt_tokens: int = 0
    max_reply_tokens: int = 0
    max_planned_cost: float | None = None
    sample_prompt: str | None = None
    already_done: int = 0
    free: int = 0
    """Those that needed no request: a reply was stored, or the two answers are identical."""
    done: int = 0
    failed: int = 0
    cost: float = 0.0
    submitted: int = 0
    """Those that this run gave to the Batch API."""
    max_submitted_cost: float = 0.0
    in_batches: int = 0
    """Those that an earlier run gave to the Batch API, and that are still there."""
    last_failure: str | None = None
    retries: int = 0
    last_retry: str | None = None
    stopped_at: str | None = None
    """The user's limit that ended the run early, such as `--limit 3`."""
    error: str | None = None
    """Why the run broke off."""
    notes: list[str] = field(default_factory=list)


def save_reply(store: Store, run_number: int, request_id: int, reply: Reply) -> None:
    stored = replies.StoredReply(
        reply=reply.raw,
        sent=json.dumps(reply.sent),
        served_model=reply.served_model,
        tokens=reply.tokens,
        cost=reply.cost,
        seconds=reply.seconds,
    )
    replies.add_reply(store, run_number, request_id, stored)


def cached_record(store: Store, job: Job) -> Record | None:
    """Make a job's record from a stored reply, or return None if the request has to be sent.

    A reply that cannot be used is recorded as a failure once. After that it is asked for again.
    """
    stored = replies.latest_reply(store, job.request.id)
    if stored is None:
        return None
    reply = Reply(
        choice=json.loads(stored.reply),
        sent=json.loads(stored.sent),
        served_model=stored.served_model,
        tokens=stored.tokens,
        cost=stored.cost,
        seconds=stored.seconds,
    )
    try:
        return job.on_reply(reply)
    except RequestFailed as failure:
        if job.is_retry:
            return None
        return job.on_failure(str(failure), reply)
