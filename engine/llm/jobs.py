"""A job is one request, together with what to make of its reply.

Every reply is stored under its request's id. That table is also the cache: a job whose request has
a stored reply costs nothing.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from rejudge.db.connection.store import Store
from rejudge.db.errors import Message
from rejudge.db.queries import replies
from rejudge.db.records import Record
from rejudge.engine.llm.requests import Reply, Request, RequestFailed, Unfinished


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    request: Request
    on_reply: Callable[[Reply], Record | None]
    """Makes the record for a reply, if it has one, or raises `RequestFailed` if it is no use."""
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
    max_planned_cost: float = 0.0
    planned_unpriced: int = 0
    """Those planned for a model whose prices are not known."""
    uses_price_list: bool = False
    """Whether any cost is an estimate from the price list."""
    endpoint: str | None = None
    """Where requests go now, and what chose that address."""
    sample_prompt: str | None = None
    already_done: int = 0
    free: int = 0
    """Those that needed no request: a reply was stored, or the two answers are identical."""
    done: int = 0
    failed: int = 0
    unsent: int = 0
    """Those that have an obstacle, and so were not planned."""
    obstacle: str | None = None
    cost: float = 0.0
    unpriced: int = 0
    """The replies that `cost` leaves out."""
    longest_wait: float = 0.0
    """Seconds since the oldest unfinished request was started."""
    submitted: int = 0
    """Those that this run gave to the Batch API."""
    reserved_cost: float = 0.0
    """The most that is likely to be billed for those, and for replies that never arrived."""
    in_batches: int = 0
    """Those that an earlier run gave to the Batch API, and that are still there."""
    last_failure: str | None = None
    retries: int = 0
    last_retry: str | None = None
    stopped_at: str | None = None
    """The user's limit that ended the run early, such as `limit=3`."""
    error: str | None = None
    """Why the run broke off."""
    notes: list[str] = field(default_factory=list)

    @property
    def awaiting_batch(self) -> int:
        """Those that are with the Batch API, from this run or an earlier one."""
        return self.submitted + self.in_batches

    @property
    def failure(self) -> str | None:
        """Why the run as a whole failed: it broke off, or nothing at all worked."""
        if self.error:
            return self.error
        if self.done or self.already_done or self.free:
            return None
        if self.failed:
            return Message("Every request failed. The last: ", self.last_failure or "")
        if self.unsent and not (self.planned or self.in_batches):
            return f"No request can be sent: {self.obstacle}."
        return None

    def count_cost(self, reply: Reply) -> None:
        """Add a reply to what was spent, whether or not it is of any use."""
        if reply.cost is None:
            self.unpriced += 1
        else:
            self.cost += reply.cost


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


def stored_replies(store: Store, request: Request) -> list[Reply]:
    """Return the replies that a request has had, latest first."""
    return [
        Reply(
            choice=json.loads(stored.reply),
            sent=json.loads(stored.sent),
            served_model=stored.served_model,
            tokens=stored.tokens,
            cost=stored.cost,
            seconds=stored.seconds,
        )
        for stored in replies.replies_to(store, request.id)
    ]


def cached_record(store: Store, job: Job) -> Record | None:
    """Make a job's record from a stored reply, or return None if the request has to be sent.

    A whole reply that cannot be used is recorded as a failure once. After that it is asked for
    again. One that is not whole is always asked for again.
    """
    stored = stored_replies(store, job.request)
    if not stored:
        return None
    try:
        return job.on_reply(stored[0])
    except Unfinished:
        return None
    except RequestFailed as failure:
        if job.is_retry:
            return None
        return job.on_failure(str(failure), stored[0])
