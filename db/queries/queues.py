"""Finding pairs to review."""

import json
from collections.abc import Iterator, Sequence

from rejudge.db.connection.store import Store
from rejudge.db.queries.audit import OPEN_DRAWS
from rejudge.db.queries.filters import JUDGED, filter_sql
from rejudge.db.records import Filters

_REVIEWABLE = "p.has_texts >= :need_texts AND p.model_a != p.model_b"
_NOT_TAKEN = """NOT EXISTS (SELECT 1 FROM live_votes
    WHERE pair_id = p.id AND undone_at IS NULL AND (reviewer = :reviewer OR queue IS NOT NULL))"""
"""A colleague's vote finishes a pair. Votes from a public data set came through no queue, and do not."""
_NOT_DRAWN = f"NOT EXISTS (SELECT 1 {OPEN_DRAWS} AND d.pair_id = p.id)"
"""Only the audit serves an open draw: elsewhere the reviewer would know why it came up."""
_SKIPS = "FROM standing_skips WHERE reviewer = :reviewer"


def _sources(judge: str | None) -> list[str]:
    """Queries for the pairs under review: the judge's, or with no judge those that anyone has voted on."""
    decided = "standing_verdicts WHERE judge = :judge" if judge else "live_votes WHERE true"
    return [
        f"SELECT pair_id FROM {rows}"
        for rows in (decided, "undecided WHERE batch_id IN live_batches")
    ]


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
    """Pairs that the team has not voted on nor the reviewer skipped, by id. Ids are hashes, so that is a shuffle."""
    where, parameters = filter_sql(filters)
    found: set[int] = set()
    for source in _sources(judge):
        found.update(
            store.column(
                f"""SELECT DISTINCT pair_id FROM ({source}) CROSS JOIN pairs AS p ON p.id = pair_id
                    WHERE pair_id > :after AND {_REVIEWABLE} AND {where} AND {_NOT_TAKEN} AND {_NOT_DRAWN}
                        AND NOT EXISTS (SELECT 1 {_SKIPS} AND pair_id = p.id)
                    ORDER BY pair_id LIMIT :limit""",
                {
                    **parameters,
                    "judge": judge,
                    "reviewer": reviewer,
                    "after": after,
                    "limit": limit,
                    "need_texts": need_texts,
                },
            )
        )
    return sorted(found)[:limit]


def skipped_pairs(store: Store, reviewer: str, judge: str | None, filters: Filters) -> list[int]:
    """Pairs that the reviewer skipped and that are still open, longest ago first."""
    where, parameters = filter_sql(filters)
    under_review = " OR ".join(
        f"EXISTS ({source} AND pair_id = p.id)" for source in _sources(judge)
    )
    return store.column(
        f"""SELECT p.id FROM (SELECT pair_id, max(marked_at) AS latest {_SKIPS} GROUP BY pair_id)
            CROSS JOIN pairs AS p ON p.id = pair_id
            WHERE {where} AND {_NOT_TAKEN} AND {_NOT_DRAWN} AND ({under_review}) ORDER BY latest""",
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
    """Pairs in the `share` that goes to two reviewers, on which one colleague has voted `through` these queues.

    The share is taken by the pairs' ids, so it is the same in every copy of the store and owes nothing to the votes.
    """
    where, parameters = filter_sql(filters)
    parameters |= {
        "judge": judge,
        "reviewer": reviewer,
        "share": share,
        "through": json.dumps(through),
    }
    after = 0
    while page := store.rows(
        f"""SELECT v.seq, p.id FROM live_votes AS v CROSS JOIN pairs AS p ON p.id = v.pair_id
            WHERE v.seq > :after AND v.pair_id % 10000 < :share * 10000 AND v.reviewer != :reviewer
                AND v.queue IN (SELECT value FROM json_each(:through)) AND v.undone_at IS NULL
                AND NOT EXISTS (SELECT 1 FROM live_votes WHERE pair_id = v.pair_id AND undone_at IS NULL
                                AND (reviewer != v.reviewer OR seq < v.seq))
                AND EXISTS (SELECT 1 {_SKIPS} AND pair_id = v.pair_id) = {skipped}
                AND p.has_texts AND {where} AND (:judge IS NULL OR {JUDGED}) AND {_NOT_DRAWN}
            ORDER BY v.seq LIMIT 8""",
        {**parameters, "after": after},
    ):
        yield from (pair_id for _, pair_id in page)
        after = page[-1][0]


def disputes(store: Store, filters: Filters, *, need_texts: bool) -> list[int]:
    where, parameters = filter_sql(filters)
    return store.column(
        f"SELECT id FROM disputes CROSS JOIN pairs AS p ON id = pair_id WHERE {_REVIEWABLE} AND {where}",
        {**parameters, "need_texts": need_texts},
    )


def can_serve(store: Store, pair_id: int, *, need_texts: bool) -> bool:
    """Whether a queue other than the audit may show a pair."""
    where, parameters = filter_sql(Filters())
    sql = (
        f"SELECT 1 FROM pairs AS p WHERE id = :pair AND {_REVIEWABLE} AND {where} AND {_NOT_DRAWN}"
    )
    return bool(store.value(sql, {**parameters, "pair": pair_id, "need_texts": need_texts}))


def is_done(store: Store, pair_id: int, reviewer: str, through: str | None) -> bool:
    """Whether the team has voted on a pair; with `through`, whether the reviewer has in that queue."""
    revisited = """EXISTS (SELECT 1 FROM live_votes
        WHERE pair_id = p.id AND reviewer = :reviewer AND undone_at IS NULL AND queue = :queue)"""
    done = f"NOT {_NOT_TAKEN}" if through is None else revisited
    parameters = {"pair": pair_id, "reviewer": reviewer, "queue": through}
    return bool(store.value(f"SELECT {done} FROM pairs AS p WHERE id = :pair", parameters))


def skips(store: Store, reviewer: str) -> dict[int, str]:
    """When the reviewer last skipped each pair."""
    return dict(
        store.rows(f"SELECT pair_id, max(marked_at) {_SKIPS} GROUP BY 1", {"reviewer": reviewer})
    )


def pairs_without_texts(store: Store) -> set[int]:
    return set(store.column("SELECT id FROM pairs WHERE NOT has_texts"))


def has_reviewable_pairs(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM pairs WHERE has_texts LIMIT 1"))
