"""Reading grades."""

from collections.abc import Iterator
from typing import Any

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.queries.filters import filter_sql
from rejudge.db.records import Filters


def graders(store: Store) -> dict[str, int]:
    """The answers graded by each judge, most first."""
    return dict(
        store.rows("SELECT judge, count(*) FROM standing_grades GROUP BY judge ORDER BY 2 DESC, 1")
    )


def current_grades(store: Store, judge: str) -> dict[int, float | None]:
    """By the answer's id."""
    return dict(store.rows("SELECT answer_id, grade FROM standing_grades WHERE judge = ?", [judge]))


def grade_of(
    store: Store, judge: str, answer_id: int
) -> tuple[float | None, str | None, str | None] | None:
    """An answer's latest grade, with its reasoning or else its failure, and the raw reply."""
    rows = store.rows(
        """SELECT grade, coalesce((SELECT text FROM texts WHERE id = reasoning_id), failure),
               (SELECT text FROM texts WHERE id = reply_id)
           FROM grades WHERE pair_id = ? AND judge = ? AND batch_id IN live_batches
           ORDER BY recorded_at DESC, grade IS NULL, seq DESC LIMIT 1""",
        [ids.pair_id(answer_id, answer_id), judge],
    )
    return rows[0] if rows else None


def grade_rows(store: Store, judge: str, filters: Filters) -> Iterator[tuple[Any, ...]]:
    """Each standing grade's model, turn, category, conversation and value."""
    where, parameters = filter_sql(filters)
    yield from store.rows(
        f"""SELECT g.model, turn,
                (SELECT min(category) FROM live_questions WHERE prompt_id = q.id AND category != ''),
                coalesce(json_extract(earlier, '$[0]'), text_id, dataset || ' ' || question_id), grade
            FROM standing_grades AS g JOIN pairs AS p ON p.id = g.pair_id JOIN prompts AS q ON q.id = p.prompt_id
            WHERE judge = :judge AND {where}""",
        {**parameters, "judge": judge},
    )
