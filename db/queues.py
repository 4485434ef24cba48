"""Finding pairs to review."""

from rejudge.db.auditing import OPEN_DRAWS
from rejudge.db.filtering import matching
from rejudge.db.records import Filters
from rejudge.db.store import Store

_REVIEWABLE = "p.has_texts >= :need_texts AND p.model_a != p.model_b"
_NOT_VOTED = """NOT EXISTS (
    SELECT 1 FROM live_votes WHERE pair_id = p.id AND reviewer = :reviewer AND undone_at IS NULL)"""
_NOT_DRAWN = f"NOT EXISTS (SELECT 1 {OPEN_DRAWS} AND d.pair_id = p.id)"
"""Only the audit serves an open draw: elsewhere the reviewer would know why it came up."""
_SKIPS = "FROM standing_skips WHERE reviewer = :reviewer"


def _sources(judge: str | None) -> list[str]:
    """Queries for the pairs under review: the judge's, or with no judge those that anyone has voted on."""
    decided = "standing_verdicts WHERE judge = :judge" if judge else "live_votes WHERE true"
    return [f"SELECT pair_id FROM {rows}" for rows in (decided, "undecided WHERE batch_id IN live_batches")]


def open_pairs(
    store: Store, reviewer: str, judge: str | None, filters: Filters, *, after: int, limit: int, need_texts: bool
) -> list[int]:
    """Pairs that the reviewer has neither voted on nor skipped, by id. Ids are hashes, so that is a shuffle."""
    where, parameters = matching(filters)
    found: set[int] = set()
    for source in _sources(judge):
        found.update(
            store.column(
                f"""SELECT DISTINCT pair_id FROM ({source}) CROSS JOIN pairs AS p ON p.id = pair_id
                    WHERE pair_id > :after AND {_REVIEWABLE} AND {where} AND {_NOT_VOTED} AND {_NOT_DRAWN}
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
    """Pairs that the reviewer skipped and has not voted on since, longest ago first."""
    where, parameters = matching(filters)
    under_review = " OR ".join(f"EXISTS ({source} AND pair_id = p.id)" for source in _sources(judge))
    return store.column(
        f"""SELECT p.id FROM (SELECT pair_id, max(seq) AS latest {_SKIPS} GROUP BY pair_id)
            CROSS JOIN pairs AS p ON p.id = pair_id
            WHERE {where} AND {_NOT_VOTED} AND {_NOT_DRAWN} AND ({under_review}) ORDER BY latest""",
        {**parameters, "judge": judge, "reviewer": reviewer},
    )


def closed_and_skipped(store: Store, reviewer: str, through: str | None) -> tuple[set[int], dict[int, int]]:
    """Pairs not to serve: open draws, and those with the reviewer's vote (`through` one queue, if given).

    And the pairs that the reviewer skipped, each with a number that grows with time.
    """
    closed = store.column(
        f"""SELECT pair_id {OPEN_DRAWS} UNION ALL SELECT pair_id FROM live_votes
            WHERE reviewer = :reviewer AND undone_at IS NULL AND (:queue IS NULL OR queue = :queue)""",
        {"reviewer": reviewer, "queue": through},
    )
    return set(closed), dict(store.rows(f"SELECT pair_id, max(seq) {_SKIPS} GROUP BY 1", {"reviewer": reviewer}))


def pairs_without_texts(store: Store) -> set[int]:
    return set(store.column("SELECT id FROM pairs WHERE NOT has_texts"))


def has_reviewable_pairs(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM pairs WHERE has_texts LIMIT 1"))
