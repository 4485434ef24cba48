"""Claims: which pair each reviewer has on screen."""

from datetime import UTC, datetime, timedelta

from rejudge.db.connection.store import Store
from rejudge.db.records import timestamp

CLAIM_SECONDS = 120.0
"""Seconds that a claim outlives the app that made it."""


def claim(store: Store, reviewer: str, pair_id: int | None) -> None:
    """Make or renew the reviewer's one claim; with no pair, give it up."""
    with store.writing():
        store.run("DELETE FROM claims WHERE reviewer = ?", [reviewer])
        if pair_id is not None:
            store.add(
                "claims",
                [
                    (
                        reviewer,
                        pair_id,
                        timestamp(datetime.now(UTC) + timedelta(seconds=CLAIM_SECONDS)),
                    )
                ],
            )


def held_by_others(store: Store, reviewer: str) -> dict[int, str]:
    """Who holds each pair."""
    sql = "SELECT pair_id, reviewer FROM claims WHERE reviewer != ? AND expires_at > ?"
    return dict(store.rows(sql, [reviewer, timestamp()]))
