"""What a store holds, in names and counts."""

from dataclasses import dataclass

from rejudge.db.connection.store import Store

_LIVE_PAIRS = """SELECT pair_id FROM standing_verdicts UNION SELECT pair_id FROM standing_votes
                 UNION SELECT pair_id FROM undecided WHERE batch_id IN live_batches"""


@dataclass(frozen=True, slots=True)
class Totals:
    prompts: int
    pairs: int
    pairs_without_texts: int
    answers: int
    superseded: int


def judges(store: Store) -> dict[str, int]:
    """The pairs judged by each judge, most first."""
    return dict(
        store.rows("SELECT judge, sum(pairs) FROM matchups GROUP BY judge ORDER BY 2 DESC, 1")
    )


def reviewers(store: Store) -> dict[str, int]:
    """The standing votes of each reviewer, most first."""
    return dict(
        store.rows(
            "SELECT reviewer, count(*) FROM standing_votes GROUP BY reviewer ORDER BY 2 DESC, 1"
        )
    )


def models(store: Store) -> list[str]:
    """Every model that is in a pair, or has a grade."""
    return store.column(
        """WITH met AS (
               SELECT model_a, model_b FROM matchups UNION SELECT model_a, model_b FROM pairs WHERE id IN (
                   SELECT pair_id FROM live_votes UNION ALL SELECT pair_id FROM grades WHERE batch_id IN live_batches
                   UNION ALL SELECT pair_id FROM undecided WHERE batch_id IN live_batches))
           SELECT model_a FROM met UNION SELECT model_b FROM met"""
    )


def categories(store: Store) -> list[str]:
    return store.column(
        "SELECT DISTINCT category FROM live_questions WHERE category != '' ORDER BY 1"
    )


def turns(store: Store) -> list[int]:
    return store.column("SELECT DISTINCT turn FROM prompts ORDER BY 1")


def totals(store: Store) -> Totals:
    return Totals(
        *store.rows(
            f"""SELECT count(DISTINCT prompt_id), count(*), count(*) FILTER (WHERE NOT has_texts),
                    (SELECT count(DISTINCT answer_id) FROM batch_answers WHERE +batch_id IN live_batches),
                    (SELECT count(*) FROM superseded)
                FROM pairs WHERE id IN ({_LIVE_PAIRS})"""
        )[0]
    )


def is_unused(store: Store) -> bool:
    return not store.value(
        "SELECT EXISTS (SELECT 1 FROM batches) OR EXISTS (SELECT 1 FROM replies)"
    )


def verdict_revision(store: Store) -> tuple[object, ...]:
    """Something that changes whenever the verdicts do, or the prompts that are excluded."""
    counts = ", ".join(
        f"(SELECT max(rowid) FROM {table})"
        for table in ("verdicts", "grades", "take_backs", "exclusions")
    )
    return tuple(store.rows(f"SELECT count(finished_at), {counts} FROM batches")[0])


def vote_revision(store: Store) -> tuple[object, ...]:
    """Something that changes whenever the votes or the project's settings do."""
    counts = ", ".join(f"(SELECT max(rowid) FROM {table})" for table in ("votes", "retractions"))
    return tuple(store.rows(f"SELECT {counts}, count(*) FROM settings WHERE reviewer = ''")[0])


def superseded(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM superseded"))


def disputes(store: Store) -> int:
    return int(
        store.value(
            """SELECT count(*) FROM disputes CROSS JOIN pairs ON id = pair_id
               WHERE prompt_id NOT IN (SELECT prompt_id FROM excluded_prompts)"""
        )
    )


def has_pairs(store: Store) -> bool:
    return bool(
        store.value(
            """SELECT EXISTS (SELECT 1 FROM matchups) OR EXISTS (SELECT 1 FROM live_votes WHERE undone_at IS NULL)
                   OR EXISTS (SELECT 1 FROM undecided WHERE batch_id IN live_batches)"""
        )
    )


def answer_counts(store: Store) -> dict[str, int]:
    """The prompts that each contestant has answered."""
    return dict(
        store.rows(
            """SELECT model, count(DISTINCT prompt_id) FROM batch_answers JOIN answers ON id = answer_id
               WHERE variant = '' AND +batch_id IN live_batches
                   AND prompt_id NOT IN (SELECT prompt_id FROM excluded_prompts) GROUP BY model"""
        )
    )
