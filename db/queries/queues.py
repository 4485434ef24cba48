"""Finding and claiming pairs to review. The conditions here are on the row `item` of `items`."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from rejudge.db.connection.store import Store
from rejudge.db.queries import criteria
from rejudge.db.queries.rules import AWAITING, DRAW_IS_OPEN, IS_JUDGED, filter_sql
from rejudge.db.records import AUDIT, IN_VIEW, Filters, timestamp
from rejudge.db.tables import ClaimRow

_SECOND_OPINION_PAGE_SIZE = 8

_IS_REVIEWABLE = "item.has_texts >= :need_texts AND item.model_a != item.model_b"

# A colleague's vote finishes a pair. Votes from a public data set came through no queue, and
# do not.
_IS_DONE = """EXISTS (
    SELECT 1
    FROM active_votes
    WHERE item_id = item.id AND criterion = :criterion AND undone_at IS NULL
        AND (reviewer = :reviewer OR queue IS NOT NULL)
)"""

_IS_DONE_IN_QUEUE = """EXISTS (
    SELECT 1
    FROM active_votes
    WHERE item_id = item.id AND criterion = :criterion
        AND reviewer = :reviewer AND undone_at IS NULL AND queue = :queue
)"""

# Only the audit serves an open draw: elsewhere the reviewer would know why it came up.
_HAS_OPEN_DRAW = f"""EXISTS (
    SELECT 1
    FROM active_draws AS draw
    WHERE draw.item_id = item.id AND draw.criterion = :criterion
        AND draw.queue IN ('{AUDIT}', '{IN_VIEW}') AND {DRAW_IS_OPEN}
)"""

_IS_SKIPPED = """EXISTS (
    SELECT 1
    FROM current_skips
    WHERE reviewer = :reviewer AND item_id = item.id AND criterion = :criterion
)"""

_LATEST_SKIPS = """
    SELECT item_id, max(marked_at) AS skipped_at
    FROM current_skips
    WHERE reviewer = :reviewer AND criterion = :criterion
    GROUP BY item_id
"""


def open_pairs(
    store: Store,
    reviewer: str,
    judge: str | None,
    filters: Filters,
    *,
    after: int,
    limit: int,
    need_texts: bool,
) -> list[int]:
    """Return pairs above the id `after` that the team has not voted on nor the reviewer skipped.

    They are in order of id. Ids are hashes, so that is a shuffle.
    """
    where, parameters = filter_sql(filters)
    parameters |= {
        "judge": judge,
        "reviewer": reviewer,
        "after": after,
        "limit": limit,
        "need_texts": need_texts,
    }
    pair_ids: set[int] = set()
    for source in _pairs_under_review(store, judge, filters.criterion):
        sql = f"""
            SELECT DISTINCT item_id
            FROM ({source})
            CROSS JOIN items AS item ON item.id = item_id
            WHERE item_id > :after
                AND {_IS_REVIEWABLE}
                AND {where}
                AND NOT {_IS_DONE}
                AND NOT {_HAS_OPEN_DRAW}
                AND NOT {_IS_SKIPPED}
            ORDER BY item_id
            LIMIT :limit
        """
        pair_ids.update(store.column(sql, parameters))
    return sorted(pair_ids)[:limit]


def skipped_pairs(store: Store, reviewer: str, judge: str | None, filters: Filters) -> list[int]:
    """Return the pairs that the reviewer skipped and that are still open, longest ago first."""
    where, parameters = filter_sql(filters)
    is_under_review = " OR ".join(
        f"EXISTS ({source} AND item_id = item.id)"
        for source in _pairs_under_review(store, judge, filters.criterion)
    )
    return store.column(
        f"""
        SELECT item.id
        FROM ({_LATEST_SKIPS})
        CROSS JOIN items AS item ON item.id = item_id
        WHERE {where}
            AND NOT {_IS_DONE}
            AND NOT {_HAS_OPEN_DRAW}
            AND ({is_under_review})
        ORDER BY skipped_at
        """,
        {**parameters, "judge": judge, "reviewer": reviewer},
    )


def second_opinions(
    store: Store,
    reviewer: str,
    judge: str | None,
    filters: Filters,
    share: float,
    through: Sequence[str],
    skipped: bool,
) -> Iterator[int]:
    """Yield the pairs that are due a second vote, in the order of their first.

    They are among the `share` of pairs that goes to two reviewers, and one colleague has voted on
    them `through` one of these queues. `skipped` asks for those that this reviewer has skipped in
    place of the others.

    The share is taken by the pairs' ids, so it is the same in every copy of the store and owes
    nothing to the votes.
    """
    where, parameters = filter_sql(filters)
    parameters |= {
        "judge": judge,
        "reviewer": reviewer,
        "share": share,
        "through": json.dumps(through),
        "skipped": skipped,
    }
    sql = f"""
        SELECT vote.seq, item.id
        FROM active_votes AS vote
        CROSS JOIN items AS item ON item.id = vote.item_id
        WHERE vote.seq > :after
            AND vote.criterion = :criterion
            AND vote.item_id % 10000 < :share * 10000
            AND vote.reviewer != :reviewer
            AND vote.queue IN (SELECT value FROM json_each(:through))
            AND vote.undone_at IS NULL
            AND NOT EXISTS (
                SELECT 1
                FROM active_votes
                WHERE item_id = vote.item_id
                    AND criterion = vote.criterion
                    AND undone_at IS NULL
                    AND (reviewer != vote.reviewer OR seq < vote.seq)
            )
            AND {_IS_SKIPPED} = :skipped
            AND item.has_texts
            AND {where}
            AND (:judge IS NULL OR {IS_JUDGED})
            AND NOT {_HAS_OPEN_DRAW}
        ORDER BY vote.seq
        LIMIT {_SECOND_OPINION_PAGE_SIZE}
    """
    after = 0
    while True:
        page = store.rows(sql, {**parameters, "after": after})
        if not page:
            return
        for seq, pair_id in page:
            yield pair_id
            after = seq


def disputes(store: Store, filters: Filters, *, need_texts: bool) -> list[int]:
    """Return the pairs on which current votes differ, and which nobody has adjudicated."""
    where, parameters = filter_sql(filters)
    return store.column(
        f"""
        SELECT item.id
        FROM disputes
        CROSS JOIN items AS item ON item.id = item_id
        WHERE criterion = :criterion AND {_IS_REVIEWABLE} AND {where}
        """,
        {**parameters, "need_texts": need_texts},
    )


def can_serve(store: Store, pair_id: int, criterion: str, *, need_texts: bool) -> bool:
    """Return whether a queue other than the audit may show a pair."""
    not_excluded, parameters = filter_sql(Filters(criterion=criterion))
    sql = f"""
        SELECT 1
        FROM items AS item
        WHERE item.id = :pair AND {_IS_REVIEWABLE} AND {not_excluded} AND NOT {_HAS_OPEN_DRAW}
    """
    return bool(store.value(sql, {**parameters, "pair": pair_id, "need_texts": need_texts}))


def is_done(store: Store, pair_id: int, criterion: str, reviewer: str, through: str | None) -> bool:
    """Return whether the team has voted on a pair, or the reviewer has `through` one queue."""
    condition = _IS_DONE if through is None else _IS_DONE_IN_QUEUE
    sql = f"SELECT {condition} FROM items AS item WHERE item.id = :pair"
    parameters = {"pair": pair_id, "criterion": criterion, "reviewer": reviewer, "queue": through}
    return bool(store.value(sql, parameters))


def skips(store: Store, criterion: str, reviewer: str) -> dict[int, str]:
    """Return when the reviewer last skipped each pair."""
    return dict(store.rows(_LATEST_SKIPS, {"criterion": criterion, "reviewer": reviewer}))


def pairs_without_texts(store: Store) -> set[int]:
    """Return the pairs that lack the text of their prompt or of an answer."""
    return set(store.column("SELECT id FROM items WHERE NOT has_texts"))


def has_reviewable_pairs(store: Store) -> bool:
    """Return whether any item has all its texts."""
    return bool(store.value("SELECT 1 FROM items WHERE has_texts LIMIT 1"))


def _pairs_under_review(store: Store, judge: str | None, criterion: str) -> list[str]:
    """Return queries for the pairs under review. Each ends with its `WHERE` clause.

    They are the undecided pairs and the judge's, or with no judge those that anyone has voted on.
    """
    if judge:
        decided = """
            SELECT item_id FROM current_verdicts WHERE judge = :judge AND criterion = :criterion
        """
    else:
        decided = "SELECT item_id FROM active_votes WHERE criterion = :criterion"
    return [decided, AWAITING[criteria.scale_of(store, criterion).arity]]


CLAIM_SECONDS = 120.0
"""Seconds that a claim outlives the app that made it."""


def claim(store: Store, reviewer: str, pair_id: int | None) -> None:
    """Make or renew the reviewer's one claim. With no pair, give it up."""
    with store.writing():
        store.run("DELETE FROM claims WHERE reviewer = ?", [reviewer])
        if pair_id is not None:
            expiry = datetime.now(UTC) + timedelta(seconds=CLAIM_SECONDS)
            store.insert(ClaimRow(reviewer=reviewer, item_id=pair_id, expires_at=timestamp(expiry)))


def held_by_others(store: Store, reviewer: str) -> dict[int, str]:
    """Return who holds each pair that is claimed by someone other than `reviewer`."""
    sql = "SELECT item_id, reviewer FROM claims WHERE reviewer != ? AND expires_at > ?"
    return dict(store.rows(sql, [reviewer, timestamp()]))
