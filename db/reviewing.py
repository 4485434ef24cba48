"""What reviewers write: votes, retractions, skips, notes and settings."""

import json
from datetime import datetime, timedelta
from typing import Any, Literal

from rejudge.db.records import Vote, timestamp
from rejudge.db.rows import Placed, vote_row
from rejudge.db.store import Store

PROJECT = ""
"""The owner of settings that hold for everyone."""


def add_vote(store: Store, pair_id: int, vote: Vote) -> None:
    """Save a vote given in the pair's stored order. It is on disk when this returns."""
    with store.writing():
        now = timestamp()
        latest = store.value(
            "SELECT max(voted_at) FROM votes WHERE pair_id = ? AND reviewer = ?", [pair_id, vote.reviewer]
        )
        if latest and latest >= now:  # A clock that went back must not let an older vote stand.
            now = timestamp(datetime.fromisoformat(latest) + timedelta(microseconds=1))
        store.add("votes", [vote_row(vote._replace(voted_at=now), Placed(pair_id, None, "a"), None, now)])


def retract_latest(store: Store, reviewer: str) -> int | None:
    """Undo the latest vote that the reviewer cast in this store, and return its pair's id."""
    with store.writing():
        for vote_id, pair_id in store.rows(
            """SELECT id, pair_id FROM live_votes WHERE reviewer = ? AND batch_id IS NULL AND undone_at IS NULL
               ORDER BY seq DESC LIMIT 1""",
            [reviewer],
        ):
            store.add("retractions", [(None, vote_id, timestamp())])
            return int(pair_id)
    return None


def recent_pairs(store: Store, reviewer: str, limit: int) -> list[int]:
    """The pairs on which the reviewer last voted in this store, oldest first."""
    latest = store.column(
        """SELECT pair_id FROM live_votes WHERE reviewer = ? AND batch_id IS NULL AND undone_at IS NULL
           ORDER BY seq DESC LIMIT ?""",
        [reviewer, limit],
    )
    return list(dict.fromkeys(latest))[::-1]


def standing_votes_of(store: Store, reviewer: str) -> list[tuple[int, float]]:
    return store.rows("SELECT pair_id, preference FROM standing_votes WHERE reviewer = ?", [reviewer])


def add_mark(
    store: Store, pair_id: int, reviewer: str, kind: Literal["skip", "unskip", "seen", "note"], note: str | None = None
) -> None:
    with store.writing():
        store.add("marks", [(None, pair_id, reviewer, kind, note, timestamp())])


def has_seen_verdict(store: Store, pair_id: int, reviewer: str) -> bool:
    """A vote in the app reveals the verdict, so one that was undone counts too."""
    return bool(
        store.value(
            """SELECT EXISTS (SELECT 1 FROM marks WHERE reviewer = :reviewer AND pair_id = :pair AND kind = 'seen')
                   OR EXISTS (SELECT 1 FROM votes WHERE pair_id = :pair AND reviewer = :reviewer)""",
            {"reviewer": reviewer, "pair": pair_id},
        )
    )


def latest_queue(store: Store, pair_id: int, reviewer: str) -> str | None:
    """The queue of the reviewer's latest vote on a pair, undone or not."""
    queue: str | None = store.value(
        "SELECT queue FROM live_votes WHERE pair_id = ? AND reviewer = ? ORDER BY seq DESC LIMIT 1", [pair_id, reviewer]
    )
    return queue


def latest_note(store: Store, pair_id: int, reviewer: str) -> str | None:
    note: str | None = store.value(
        "SELECT note FROM marks WHERE reviewer = ? AND pair_id = ? AND kind = 'note' ORDER BY seq DESC LIMIT 1",
        [reviewer, pair_id],
    )
    return note


def setting(store: Store, reviewer: str, name: str) -> Any:
    return json.loads(
        store.value("SELECT value FROM settings WHERE reviewer = ? AND name = ?", [reviewer, name]) or "null"
    )


def save_setting(store: Store, reviewer: str, name: str, value: object) -> None:
    with store.writing():
        store.run("INSERT OR REPLACE INTO settings VALUES (?, ?, ?)", [reviewer, name, json.dumps(value)])
