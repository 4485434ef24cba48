"""What reviewers write: votes, retractions, and marks such as skips and notes."""

import json
from contextlib import suppress
from typing import Literal

from rejudge.db.connection.store import Store
from rejudge.db.errors import StoreError
from rejudge.db.queries.filters import SCORE
from rejudge.db.records import DISPUTED, Vote, now_after, timestamp
from rejudge.db.rows import Placed, vote_row

Kind = Literal["skip", "unskip", "seen", "seen votes", "note", "reasons"]


def add_vote(store: Store, pair_id: int, vote: Vote) -> None:
    """Save a vote given in the pair's stored order. It is on disk when this returns."""
    with store.writing():
        now = now_after(store.value("SELECT max(voted_at) FROM votes WHERE pair_id = ?", [pair_id]))
        store.add(
            "votes", [vote_row(vote._replace(voted_at=now), Placed(pair_id, None, "a"), None, now)]
        )


def retract_latest(store: Store, reviewer: str, *, settling: bool | None) -> tuple[int, str] | None:
    """Undo the latest vote that the reviewer cast in this store, and return its pair's id and its queue.

    `settling` says whether it is to be an adjudication, if that matters.
    """
    with store.writing():
        for vote_id, pair_id, queue in store.rows(
            """SELECT id, pair_id, queue FROM live_votes WHERE reviewer = ?1 AND batch_id IS NULL AND undone_at IS NULL
               AND (?2 IS NULL OR (queue = ?3) = ?2) ORDER BY seq DESC LIMIT 1""",
            [reviewer, settling, DISPUTED],
        ):
            store.add("retractions", [(None, vote_id, timestamp())])
            return pair_id, queue
    return None


def recent_pairs(store: Store, reviewer: str, limit: int) -> list[int]:
    """The pairs on which the reviewer last voted in this store, oldest first."""
    latest = store.column(
        """SELECT pair_id FROM live_votes WHERE reviewer = ? AND batch_id IS NULL AND undone_at IS NULL
           ORDER BY seq DESC LIMIT ?""",
        [reviewer, limit],
    )
    return list(dict.fromkeys(latest))[::-1]


def votes_and_scores(
    store: Store, reviewer: str, judge: str | None
) -> list[tuple[int, float, float | None]]:
    """For each of a reviewer's standing votes: the pair, the vote and the judge's score."""
    return store.rows(
        f"""SELECT id, preference, {SCORE} FROM (
                SELECT pair_id AS id, preference FROM standing_votes WHERE reviewer = :reviewer) AS p""",
        {"reviewer": reviewer, "judge": judge},
    )


def add_mark(
    store: Store, pair_id: int, reviewer: str, kind: Kind, note: str | None = None
) -> None:
    with store.writing():
        now = now_after(
            store.value("SELECT max(marked_at) FROM marks WHERE pair_id = ?", [pair_id])
        )
        store.add("marks", [(None, None, pair_id, None, reviewer, kind, note, now)])


def marks_on(store: Store, pair_id: int) -> list[tuple[str, str, Kind, str | None]]:
    """When, by whom, of what kind and with what note."""
    return store.rows(
        "SELECT marked_at, reviewer, kind, note FROM live_marks WHERE pair_id = ?", [pair_id]
    )


def has_seen_verdict(store: Store, pair_id: int, reviewer: str) -> bool:
    """A vote in the app reveals the verdict, so one that was undone counts too."""
    return bool(
        store.value(
            """SELECT EXISTS (SELECT 1 FROM marks WHERE reviewer = :reviewer AND pair_id = :pair AND kind = 'seen')
                   OR EXISTS (SELECT 1 FROM votes WHERE pair_id = :pair AND reviewer = :reviewer)""",
            {"reviewer": reviewer, "pair": pair_id},
        )
    )


def has_seen_votes(store: Store, pair_id: int, reviewer: str) -> bool:
    sql = "SELECT 1 FROM marks WHERE pair_id = ? AND reviewer = ? AND kind = 'seen votes'"
    return bool(store.value(sql, [pair_id, reviewer]))


def record_seen(store: Store, pair_id: int, reviewer: str, *, verdict: bool, votes: bool) -> None:
    with suppress(StoreError):  # If the store cannot be written, the vote will say so.
        if verdict and not has_seen_verdict(store, pair_id, reviewer):
            add_mark(store, pair_id, reviewer, "seen")
        if votes and not has_seen_votes(store, pair_id, reviewer):
            add_mark(store, pair_id, reviewer, "seen votes")


def latest_queue(store: Store, pair_id: int, reviewer: str) -> str | None:
    """The queue of the reviewer's vote on a pair that was last cast or undone."""
    queue: str | None = store.value(
        """SELECT queue FROM live_votes WHERE pair_id = ? AND reviewer = ?
           ORDER BY max(voted_at, coalesce(undone_at, '')) DESC LIMIT 1""",
        [pair_id, reviewer],
    )
    return queue


def latest_mark(store: Store, pair_id: int, reviewer: str, kind: Kind) -> str | None:
    note: str | None = store.value(
        "SELECT note FROM live_marks WHERE pair_id = ? AND reviewer = ? AND kind = ? ORDER BY marked_at DESC LIMIT 1",
        [pair_id, reviewer, kind],
    )
    return note


def reasons_for(store: Store, pair_id: int, reviewer: str) -> tuple[str, ...]:
    return tuple(json.loads(latest_mark(store, pair_id, reviewer, "reasons") or "[]"))


def all_reasons(store: Store) -> list[tuple[int, str, list[str]]]:
    """The reasons that each reviewer last gave on each pair."""
    rows = store.rows(
        "SELECT pair_id, reviewer, note, max(marked_at) FROM live_marks WHERE kind = 'reasons' GROUP BY 1, 2"
    )
    return [(pair_id, reviewer, json.loads(note)) for pair_id, reviewer, note, _ in rows]
