"""What was paid for: models' replies, submissions that are still out, and the judges that asked."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.ids import text_id
from rejudge.db.records import timestamp
from rejudge.db.tables import JudgeRow, ReplyRow, ServerRow, SubmissionRow, SubmittedRow, TextRow


class StoredReply(NamedTuple):
    """A model's reply, with what it cost."""

    reply: str
    sent: str
    """The parameters that were sent, as JSON."""
    served_model: str | None
    tokens: int | None
    cost: float | None
    seconds: float | None


class Submission(NamedTuple):
    """A file of requests that was given to the Batch API."""

    token: str
    address: str
    remote_id: str | None
    sent: str
    requests: int
    tokens: int | None


def add_reply(store: Store, run: int, request_id: int, reply: StoredReply) -> None:
    """Save a reply under the batch `run`. It is on disk when this returns."""
    with store.writing():
        text = TextRow(text_id(reply.reply), reply.reply)
        row = ReplyRow(
            batch_id=run,
            request_id=request_id,
            reply_id=text.id,
            sent=reply.sent,
            served_model=reply.served_model,
            tokens=reply.tokens,
            cost=reply.cost,
            seconds=reply.seconds,
            received_at=timestamp(),
        )
        store.insert(text)
        store.insert(row)


def replies_to(store: Store, request_id: int) -> list[StoredReply]:
    """Return the replies to a request from the runs that are active, latest first."""
    rows = store.rows(
        """
        SELECT text, sent, served_model, tokens, cost, seconds
        FROM replies
        JOIN texts ON texts.id = reply_id
        WHERE request_id = ? AND batch_id IN active_batches
        ORDER BY replies.seq DESC
        """,
        [request_id],
    )
    return [StoredReply(*row) for row in rows]


def answering_parameters(store: Store) -> list[dict[str, object]]:
    """Return each set of parameters with which `rejudge generate` has asked for answers."""
    sql = "SELECT DISTINCT sent FROM replies WHERE batch_id IN (SELECT batch_id FROM run_answers)"
    return [json.loads(sent) for sent in store.column(sql)]


def add_server(store: Store, run: int, name: str, address: str) -> None:
    """Record that a run got the results of a judge or a model from this address."""
    with store.writing():
        store.insert(ServerRow(batch_id=run, name=name, address=address))


def server_addresses(store: Store, name: str) -> list[str]:
    """Return the addresses from which active runs got the results of a judge or a model."""
    return store.column(
        """
        SELECT DISTINCT address
        FROM servers
        WHERE name = ? AND batch_id IN active_batches
        ORDER BY address
        """,
        [name],
    )


def add_failure(store: Store, request_id: int, cause: str) -> None:
    """Record why a request failed, in place of any earlier cause."""
    with store.writing():
        store.run("REPLACE INTO failures (request_id, cause) VALUES (?, ?)", [request_id, cause])


def failure_of(store: Store, request_id: int) -> str | None:
    """Return why a request last failed, if it ever has."""
    cause: str | None = store.value("SELECT cause FROM failures WHERE request_id = ?", [request_id])
    return cause


def has_failed(store: Store, request_id: int) -> bool:
    """Return whether a request has ever failed."""
    return failure_of(store, request_id) is not None


def add_judge(store: Store, name: str, definition: str) -> None:
    """Record a judge's definition, unless the store has it."""
    with store.writing():
        store.insert(JudgeRow(name=name, definition=definition))


def judge_definitions(store: Store) -> dict[str, str]:
    """Return the definition of each judge that has run, by name."""
    return dict(store.rows("SELECT name, definition FROM judges"))


def add_submission(
    store: Store,
    token: str,
    task: str,
    address: str,
    sent: str,
    request_ids: Sequence[int],
    tokens: int,
) -> None:
    """Record a file of requests before it is submitted, so that a crash cannot lose it."""
    with store.writing():
        submission = SubmissionRow(
            token=token,
            task=task,
            address=address,
            sent=sent,
            requests=len(request_ids),
            tokens=tokens,
            submitted_at=timestamp(),
        )
        requests = [SubmittedRow(request_id, token) for request_id in request_ids]
        store.insert(submission)
        store.insert(*requests)


def name_submission(store: Store, token: str, remote_id: str) -> None:
    """Record the id that the service gave to a submission."""
    with store.writing():
        store.run("UPDATE submissions SET remote_id = ? WHERE token = ?", [remote_id, token])


def close_submission(store: Store, token: str) -> None:
    """Mark a submission as collected, so that its requests may be sent again."""
    with store.writing():
        store.run("UPDATE submissions SET collected_at = ? WHERE token = ?", [timestamp(), token])
        store.run("DELETE FROM submitted WHERE token = ?", [token])


def set_token_cap(store: Store, token: str, cap: int) -> None:
    """Record that a submission was too large for the account, and how many tokens to queue."""
    with store.writing():
        store.run("UPDATE submissions SET token_cap = ? WHERE token = ?", [cap, token])


def token_cap(store: Store, task: str, address: str) -> int | None:
    """Return the most tokens that a task should have queued at a service, if it has met a cap."""
    cap: int | None = store.value(
        "SELECT min(token_cap) FROM submissions WHERE task = ? AND address = ?", [task, address]
    )
    return cap


def open_submissions(store: Store, task: str) -> list[Submission]:
    """Return a task's submissions that have not been collected."""
    rows = store.rows(
        """
        SELECT token, address, remote_id, sent, requests, tokens
        FROM submissions
        WHERE task = ? AND collected_at IS NULL
        """,
        [task],
    )
    return [Submission(*row) for row in rows]


def has_open_submissions(store: Store) -> bool:
    """Return whether any task has a submission that has not been collected."""
    return bool(store.value("SELECT 1 FROM submissions WHERE collected_at IS NULL"))


def is_submitted(store: Store, request_id: int) -> bool:
    """Return whether a request is in a submission that is still out."""
    return bool(store.value("SELECT 1 FROM submitted WHERE request_id = ?", [request_id]))
