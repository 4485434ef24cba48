"""Finding pairs to review."""

from rejudge.db.filtering import matching
from rejudge.db.records import Filters
from rejudge.db.store import Store

_REVIEWABLE = "p.has_texts AND p.model_a != p.model_b"
_NOT_VOTED = """NOT EXISTS (
    SELECT 1 FROM live_votes WHERE pair_id = p.id AND reviewer = :reviewer AND undone_at IS NULL)"""
_SKIPS = "FROM marks WHERE reviewer = :reviewer AND kind = 'skip'"


def _sources(judge: str | None) -> list[str]:
    """Queries for the pairs under review: the judge's, or with no judge those that anyone has voted on."""
    decided = "standing_verdicts WHERE judge = :judge" if judge else "live_votes WHERE true"
    return [f"SELECT pair_id FROM {rows}" for rows in (decided, "undecided WHERE batch_id IN live_batches")]


def open_pairs(
    store: Store, reviewer: str, judge: str | None, filters: Filters, *, after: int, limit: int
) -> list[int]:
    """Pairs that the reviewer has neither voted on nor skipped, by id. Ids are hashes, so that is a shuffle."""
    where, parameters = matching(filters)
    found: set[int] = set()
    for source in _sources(judge):
        found.update(
            store.column(
                f"""SELECT DISTINCT pair_id FROM ({source}) CROSS JOIN pairs AS p ON p.id = pair_id
                    WHERE pair_id > :after AND {_REVIEWABLE} AND {where} AND {_NOT_VOTED}
                        AND NOT EXISTS (SELECT 1 {_SKIPS} AND pair_id = p.id)
                    ORDER BY pair_id LIMIT :limit""",
                {**parameters, "judge": judge, "reviewer": reviewer, "after": after, "limit": limit},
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
            WHERE {where} AND {_NOT_VOTED} AND ({under_review}) ORDER BY latest""",
        {**parameters, "judge": judge, "reviewer": reviewer},
    )
