"""What a store holds, in names and counts."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rejudge.db.connection.store import Store
from rejudge.db.queries import criteria
from rejudge.db.queries.rules import AWAITING, IS_EXCLUDED, filter_sql
from rejudge.db.records import Filters

_OF_MATCHUP = "FROM items AS item WHERE (item.model_a, item.model_b) = (m.model_a, m.model_b)"


@dataclass(frozen=True, slots=True)
class Totals:
    """Counts of what the active batches hold."""

    prompts: int
    pairs: int
    pairs_without_texts: int
    answers: int


def judges(store: Store, criterion: str) -> dict[str, int]:
    """Count the items judged by each judge, most first. Among equals, the earlier comes first."""
    sql = "SELECT judge, sum(items) FROM matchups WHERE criterion = ? GROUP BY judge"
    counts = dict(store.rows(sql, [criterion]))
    judges_with_count = Counter(counts.values())

    def order(judge: str) -> tuple[int, int, str]:
        first_batch = 0
        # Finding a judge's first batch reads all its verdicts, so it is done only to break a tie.
        if judges_with_count[counts[judge]] > 1:
            sql = "SELECT min(+batch_id) FROM active_verdicts WHERE judge = ? AND criterion = ?"
            first_batch = store.value(sql, [judge, criterion])
        return -counts[judge], first_batch, judge

    return {judge: counts[judge] for judge in sorted(counts, key=order)}


def all_judges(store: Store) -> list[str]:
    """Return the judges that have verdicts on any criterion."""
    return store.column("SELECT DISTINCT judge FROM matchups ORDER BY judge")


def graders(store: Store) -> dict[str, int]:
    """Count each judge's grades for single answers, on every criterion together, most first."""
    counts: Counter[str] = Counter()
    for criterion in criteria.in_use(store, arity=1):
        counts.update(judges(store, criterion))
    return dict(counts.most_common())


def mixed_served_models(store: Store, judge: str, criterion: str) -> dict[str, int]:
    """Count a judge's current verdicts by the model that served them, if there are several."""
    served = "FROM verdicts WHERE judge = :judge AND served_model IS NOT NULL"
    sql = f"SELECT (SELECT min(served_model) {served}) != (SELECT max(served_model) {served})"
    if not store.value(sql, {"judge": judge}):
        return {}
    rows = store.rows(
        """
        SELECT served_model, count(*) AS served
        FROM current_verdicts
        WHERE judge = ? AND criterion = ? AND served_model IS NOT NULL
        GROUP BY served_model
        ORDER BY served DESC, served_model
        """,
        [judge, criterion],
    )
    return dict(rows) if len(rows) > 1 else {}


def reviewers(store: Store, criterion: str | None) -> dict[str, int]:
    """Count the current votes of each reviewer, on one criterion or on all, most first."""
    rows = store.rows(
        """
        SELECT reviewer, count(*) AS voted
        FROM current_votes
        WHERE criterion = coalesce(?, criterion)
        GROUP BY reviewer
        ORDER BY voted DESC, reviewer
        """,
        [criterion],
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
            FROM items
            WHERE id IN (
                SELECT item_id FROM active_votes
                UNION ALL
                SELECT item_id FROM undecided WHERE batch_id IN active_batches
            )
        )
        SELECT model_a FROM opponents
        UNION
        SELECT model_b FROM opponents WHERE model_b != ''
        """
    )


def contestants(store: Store) -> list[str]:
    """Return every model that is in a pair, or has a grade or an answer, by name."""
    known = models(store)
    return sorted([*known, *answer_counts(store, but_for=known)])


def answering_models(store: Store) -> list[str]:
    """Return the models that have a contestant's answer with a text, by name."""
    return store.column(
        """
        SELECT DISTINCT model
        FROM batch_answers
        CROSS JOIN answers ON answers.id = answer_id
        WHERE variant = '' AND +batch_id IN active_batches
        ORDER BY model
        """
    )


def mean_grades(store: Store, judge: str, filters: Filters) -> dict[str, float]:
    """Return the mean value of a judge's current grades for each model that has any."""
    where, parameters = filter_sql(filters)
    sql = f"""
        SELECT model_a, avg(value)
        FROM current_verdicts
        CROSS JOIN items AS item ON item.id = item_id
        WHERE judge = :judge AND criterion = :criterion AND value NOT NULL AND {where}
        GROUP BY model_a
    """
    return dict(store.rows(sql, {**parameters, "judge": judge}))


def categories(store: Store) -> list[str]:
    """Return the categories that active imports have given to prompts, by name."""
    return store.column(
        "SELECT DISTINCT category FROM active_questions WHERE category != '' ORDER BY category"
    )


def turns(store: Store) -> list[int]:
    """Return the turn numbers that prompts have, in order."""
    return store.column("SELECT DISTINCT turn FROM prompts ORDER BY turn")


def totals(store: Store) -> Totals:
    """Count the answers, and the prompts and pairs that are under review overall."""
    # A match-up is whole if a judge has judged all of its pairs. If each is, no verdict is read.
    row = store.row(
        f"""
        WITH whole AS MATERIALIZED (
            SELECT model_a, model_b, max(items) AS pairs, with_texts
            FROM matchups AS m
            WHERE criterion = ''
            GROUP BY model_a, model_b
            HAVING pairs = (SELECT count(*) {_OF_MATCHUP})
        ), rest AS MATERIALIZED (
            SELECT prompt_id, has_texts
            FROM items
            WHERE (model_a, model_b) NOT IN (SELECT model_a, model_b FROM whole) AND id IN (
                SELECT item_id
                FROM (
                    SELECT 1 FROM matchups
                    WHERE criterion = ''
                        AND (model_a, model_b) NOT IN (SELECT model_a, model_b FROM whole)
                    LIMIT 1
                )
                CROSS JOIN current_verdicts
                WHERE criterion = ''
                UNION ALL
                SELECT item_id FROM current_votes WHERE criterion = ''
                UNION ALL
                SELECT item_id FROM undecided WHERE batch_id IN active_batches
            )
        )
        SELECT
            (
                SELECT count(*) FROM prompts WHERE +id IN (
                    SELECT prompt_id FROM whole CROSS JOIN items USING (model_a, model_b)
                    UNION ALL
                    SELECT prompt_id FROM rest
                )
            ),
            ifnull(sum(pairs), 0) + (SELECT count(*) FROM rest),
            ifnull(sum(pairs - with_texts), 0) + (SELECT count(*) FROM rest WHERE NOT has_texts),
            (SELECT count(DISTINCT answer_id) FROM batch_answers WHERE +batch_id IN active_batches)
        FROM whole
        """
    )
    return Totals(*row)


def has_judged_all(store: Store, judge: str) -> bool:
    """Return whether counts alone prove that every answer is in one of a judge's overall pairs.

    Two models whose pairs are all judged each have a judged answer for each prompt of those.
    """
    sql = f"""
        WITH whole AS MATERIALIZED (
            SELECT model_a, model_b, (SELECT count(DISTINCT prompt_id) {_OF_MATCHUP}) AS prompts
            FROM matchups AS m
            WHERE judge = ? AND criterion = '' AND items = (SELECT count(*) {_OF_MATCHUP})
        )
        SELECT sum(judged) = (SELECT count(*) FROM answers)
        FROM (
            SELECT max(prompts) AS judged
            FROM (SELECT model_a, prompts FROM whole UNION ALL SELECT model_b, prompts FROM whole)
            GROUP BY model_a
        )
    """
    return bool(store.value(sql, [judge]))


def is_unused(store: Store) -> bool:
    """Return whether nothing was ever imported into the store, or run in it."""
    sql = "SELECT EXISTS (SELECT 1 FROM batches) OR EXISTS (SELECT 1 FROM replies)"
    return not store.value(sql)


def verdict_revision(store: Store) -> tuple[object, ...]:
    """Return a value that changes whenever the verdicts do, or the prompts that are excluded."""
    sql = """
        SELECT (SELECT count(finished_at) FROM batches),
            (SELECT max(rowid) FROM verdicts),
            (SELECT max(rowid) FROM take_backs),
            (SELECT max(rowid) FROM exclusions),
            (SELECT count(*) FROM tombstones)
    """
    return tuple(store.row(sql))


def vote_revision(store: Store) -> tuple[object, ...]:
    """Return a value that changes whenever the votes, the tags or the project's settings do."""
    sql = """
        SELECT (SELECT max(rowid) FROM votes),
            (SELECT max(rowid) FROM retractions),
            (SELECT max(rowid) FROM tags),
            (SELECT count(*) FROM settings WHERE reviewer = '')
    """
    return tuple(store.row(sql))


def superseded(store: Store) -> int:
    """Count the verdicts on pairs that a later one replaces."""
    sql = """
        SELECT count(*)
        FROM superseded
        CROSS JOIN verdicts ON seq = verdict_seq
        CROSS JOIN pairs ON pairs.id = item_id
    """
    return int(store.value(sql))


def disputes(store: Store, criterion: str) -> int:
    """Count the disputed pairs whose prompts are not excluded."""
    sql = f"""
        SELECT count(*)
        FROM disputes
        CROSS JOIN items AS item ON item.id = item_id
        WHERE criterion = ? AND NOT {IS_EXCLUDED}
    """
    return int(store.value(sql, [criterion]))


def has_pairs(store: Store, criterion: str) -> bool:
    """Return whether any active item is judged, voted on or waiting for a decision."""
    sql = f"""
        SELECT EXISTS (SELECT 1 FROM matchups WHERE criterion = :criterion)
            OR EXISTS (
                SELECT 1 FROM active_votes WHERE criterion = :criterion AND undone_at IS NULL
            )
            OR EXISTS ({AWAITING[criteria.scale_of(store, criterion).arity]})
    """
    return bool(store.value(sql, {"criterion": criterion}))


def answer_counts(store: Store, but_for: Sequence[str] = ()) -> dict[str, int]:
    """Count the prompts that each contestant has answered, leaving out excluded ones."""
    rows = store.rows(
        """
        SELECT model, count(DISTINCT prompt_id)
        FROM answers
        CROSS JOIN batch_answers ON answer_id = answers.id
        WHERE model NOT IN (SELECT value FROM json_each(?))
            AND variant = ''
            AND +batch_id IN active_batches
            AND answer_id NOT IN (SELECT answer_id FROM replaced_answers)
            AND prompt_id NOT IN (SELECT prompt_id FROM excluded_prompts)
        GROUP BY model
        """,
        [json.dumps(but_for)],
    )
    return dict(rows)


def recorded_baselines(store: Store) -> list[str]:
    """Return the models that an active overall verdict records as its baseline."""
    return store.column(
        """
        SELECT DISTINCT iif(baseline = 'a', model_a, model_b)
        FROM active_verdicts
        JOIN items ON items.id = item_id
        WHERE baseline IS NOT NULL AND criterion = ''
        ORDER BY 1
        """
    )
