"""What was paid for: models' replies, batches that are still out, and the judges that asked."""

from collections.abc import Sequence
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.ids import text_id
from rejudge.db.records import timestamp


class StoredReply(NamedTuple):
    reply: str
    sent: str
    served_model: str | None
    tokens: int | None
    cost: float | None
    seconds: float | None


class Submission(NamedTuple):
    token: str
    address: str
    remote_id: str | None
    sent: str
    requests: int


def add_reply(store: Store, run: int, request_id: int, reply: StoredReply) -> None:
    with store.writing():
        store.add("texts", [(None, key := text_id(reply.reply), reply.reply)])
        store.add("replies", [(None, run, request_id, key, *reply[1:], timestamp())])


def latest_reply(store: Store, request_id: int) -> StoredReply | None:
    rows = store.rows(
        """SELECT text, sent, served_model, tokens, cost, seconds FROM replies JOIN texts ON texts.id = reply_id
           WHERE request_id = ? AND batch_id IN live_batches ORDER BY replies.seq DESC LIMIT 1""",
        [request_id],
    )
    return StoredReply(*rows[0]) if rows else None


def add_failure(store: Store, request_id: int, cause: str) -> None:
    with store.writing():
        store.run("REPLACE INTO failures VALUES (?, ?)", [request_id, cause])


def has_failed(store: Store, request_id: int) -> bool:
    return bool(store.value("SELECT 1 FROM failures WHERE request_id = ?", [request_id]))


def add_judge(store: Store, name: str, definition: str) -> None:
    with store.writing():
        store.add("judges", [(name, definition)])


def add_submission(
    store: Store, token: str, task: str, address: str, sent: str, request_ids: Sequence[int]
) -> None:
    with store.writing():
        store.add(
            "submissions", [(token, task, address, None, sent, len(request_ids), timestamp(), None)]
        )
        store.add("submitted", [(request_id, token) for request_id in request_ids])


def name_submission(store: Store, token: str, remote_id: str) -> None:
    with store.writing():
        store.run("UPDATE submissions SET remote_id = ? WHERE token = ?", [remote_id, token])


def close_submission(store: Store, token: str) -> None:
    with store.writing():
        store.run("UPDATE submissions SET collected_at = ? WHERE token = ?", [timestamp(), token])
        store.run("DELETE FROM submitted WHERE token = ?", [token])


def open_submissions(store: Store, task: str) -> list[Submission]:
    rows = store.rows(
        "SELECT token, address, remote_id, sent, requests FROM submissions WHERE task = ? AND collected_at IS NULL",
        [task],
    )
    return [Submission(*row) for row in rows]


def is_submitted(store: Store, request_id: int) -> bool:
    return bool(store.value("SELECT 1 FROM submitted WHERE request_id = ?", [request_id]))
