"""What a store holds, in names and counts."""

from collections import Counter
from dataclasses import dataclass

from rejudge.db.connection.store import Store
from rejudge.db.queries.rules import IS_EXCLUDED


@dataclass(frozen=True, slots=True)
class Totals:
    """Counts of what the active batches hold."""

    prompts: int
    pairs: int
    pairs_without_texts: int
    answers: int
    superseded: int


def judges(store: Store) -> dict[str, int]:
    """Count the pairs judged by each judge, most first. Among equals, the earlier comes first."""
    counts = dict(store.rows("SELECT judge, sum(pairs) FROM matchups GROUP BY judge"))
    judges_with_count = Counter(counts.values())

    def order(judge: str) -> tuple[int, int, str]:
        first_batch = 0
        # Finding a judge's first batch reads all its verdicts, so it is done only to break a tie.
        if judges_with_count[counts[judge]] > 1:
            sql = "SELECT min(+batch_id) FROM live_verdicts WHERE judge = ?"
            first_batch = store.value(sql, [judge])
        return -counts[judge], first_batch, judge

    return {judge: counts[judge] for judge in sorted(counts, key=order)}


def all_judges(store: Store) -> list[str]:
    """Return the judges that have verdicts on any criterion."""
    return store.column("SELECT DISTINCT judge FROM all_matchups ORDER BY judge")


def mixed_served_models(store: Store, judge: str) -> dict[str, int]:
    """Count a judge's current verdicts by the model that served them, if there are several."""
    served = "FROM verdicts WHERE judge = :judge AND served_model IS NOT NULL"
    sql = f"SELECT (SELECT min(served_model) {served}) != (SELECT max(served_model) {served})"
    if not store.value(sql, {"judge": judge}):
        return {}
    rows = store.rows(
        """
        SELECT served_model, count(*) AS served
        FROM standing_verdicts
        WHERE judge = ? AND served_model IS NOT NULL
        GROUP BY served_model
        ORDER BY served DESC, served_model
        """,
        [judge],
    )
    return dict(rows) if len(rows) > 1 else {}


def reviewers(store: Store) -> dict[str, int]:
    """Count the current votes of each reviewer, most first."""
    rows = store.rows(
        """
        SELECT reviewer, count(*) AS voted
        FROM standing_votes
        GROUP BY reviewer
        ORDER BY voted DESC, reviewer
        """
    )
    return dict(rows)


def models(store: Store) -> list[str]:
    """Return every model that is in a pair, or has a grade."""
    return store.column(
        """
        WITH opponents AS (
            SELECT model_a, model_b
            FROM matchups
            UNION
            SELECT model_a, model_b
            FROM pairs
            WHERE id IN (
                SELECT pair_id FROM live_votes
                UNION ALL
                SELECT pair_id FROM grades WHERE batch_id IN live_batches
                UNION ALL
                SELECT pair_id FROM undecided WHERE batch_id IN live_batches
            )
        )
        SELECT model_a FROM opponents
        UNION
        SELECT model_b FROM opponents
        """
    )


def contestants(store: Store) -> list[str]:
    """Return every model that is in a pair, or has a grade or an answer, by name."""
    judged = store.column("SELECT model_a FROM all_matchups UNION SELECT model_b FROM all_matchups")
    return sorted({*models(store), *judged, *answer_counts(store)})


def category_by_prompt(store: Store) -> dict[int, str]:
    """Return the category of each prompt that has one: the first by name, if it has several."""
    sql = """
        SELECT prompt_id, min(category)
        FROM live_questions
        WHERE category != ''
        GROUP BY prompt_id
    """
    return dict(store.rows(sql))


def categories(store: Store) -> list[str]:
    """Return the categories that active imports have given to prompts, by name."""
    return store.column(
        "SELECT DISTINCT category FROM live_questions WHERE category != '' ORDER BY category"
    )


def turns(store: Store) -> list[int]:
    """Return the turn numbers that prompts have, in order."""
    return store.column("SELECT DISTINCT turn FROM prompts ORDER BY turn")


def totals(store: Store) -> Totals:
    """Count the active prompts, pairs and answers, and the superseded verdicts."""
    row = store.row(
        """
        SELECT count(DISTINCT prompt_id) AS prompts,
            count(*) AS pairs,
            count(*) FILTER (WHERE NOT has_texts) AS pairs_without_texts,
            (
                SELECT count(DISTINCT answer_id)
                FROM batch_answers
                WHERE +batch_id IN live_batches
            ) AS answers,
            (SELECT count(*) FROM superseded) AS superseded
        FROM pairs
        WHERE id IN (
            SELECT pair_id FROM standing_verdicts
            UNION
            SELECT pair_id FROM standing_votes
            UNION
            SELECT pair_id FROM undecided WHERE batch_id IN live_batches
        )
        """
    )
    return Totals(*row)


def is_unused(store: Store) -> bool:
    """Return whether nothing was ever imported into the store, or run in it."""
    sql = "SELECT EXISTS (SELECT 1 FROM batches) OR EXISTS (SELECT 1 FROM replies)"
    return not store.value(sql)


def verdict_revision(store: Store) -> tuple[object, ...]:
    """Return a value that changes whenever the verdicts do, or the prompts that are excluded."""
    sql = """
        SELECT (SELECT count(finished_at) FROM batches),
            (SELECT max(rowid) FROM verdicts),
            (SELECT max(rowid) FROM grades),
            (SELECT max(rowid) FROM take_backs),
            (SELECT max(rowid) FROM exclusions)
    """
    return tuple(store.row(sql))


def vote_revision(store: Store) -> tuple[object, ...]:
    """Return a value that changes whenever the votes or the project's settings do."""
    sql = """
        SELECT (SELECT max(rowid) FROM votes),
            (SELECT max(rowid) FROM retractions),
            (SELECT count(*) FROM settings WHERE reviewer = '')
    """
    return tuple(store.row(sql))


def superseded(store: Store) -> int:
    """Count the verdicts that a later one replaces."""
    return int(store.value("SELECT count(*) FROM superseded"))


def disputes(store: Store) -> int:
    """Count the disputed pairs whose prompts are not excluded."""
    sql = f"""
        SELECT count(*)
        FROM disputes
        CROSS JOIN pairs AS pair ON pair.id = pair_id
        WHERE NOT {IS_EXCLUDED}
    """
    return int(store.value(sql))


def has_pairs(store: Store) -> bool:
    """Return whether any active pair is judged, voted on or waiting for a decision."""
    sql = """
        SELECT EXISTS (SELECT 1 FROM matchups)
            OR EXISTS (SELECT 1 FROM live_votes WHERE undone_at IS NULL)
            OR EXISTS (SELECT 1 FROM undecided WHERE batch_id IN live_batches)
    """
    return bool(store.value(sql))


def answer_counts(store: Store) -> dict[str, int]:
    """Count the prompts that each contestant has answered, leaving out excluded ones."""
    rows = store.rows(
        """
        SELECT model, count(DISTINCT prompt_id)
        FROM batch_answers
        JOIN answers ON answers.id = answer_id
        WHERE variant = ''
            AND +batch_id IN live_batches
            AND prompt_id NOT IN (SELECT prompt_id FROM excluded_prompts)
        GROUP BY model
        """
    )
    return dict(rows)
