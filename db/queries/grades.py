"""Reading the grades that judges gave to single answers."""

from collections.abc import Iterator
from typing import NamedTuple

from rejudge.db import ids
from rejudge.db.connection.store import Store
from rejudge.db.queries.filters import filter_sql
from rejudge.db.queries.rules import CATEGORY
from rejudge.db.records import Filters


class GradeDetails(NamedTuple):
    """A grade, with what the judge wrote."""

    grade: float | None
    reasoning: str | None
    """The judge's explanation, or else why it failed."""
    reply: str | None


class ModelGrade(NamedTuple):
    """A current grade, with what it can be grouped by."""

    model: str
    turn: int
    category: str | None
    conversation: int | str
    """The same for every turn of one conversation."""
    grade: float | None


def graders(store: Store) -> dict[str, int]:
    """Count the answers graded by each judge, most first. Among equals, the earlier is first."""
    rows = store.rows(
        """
        SELECT judge, count(*) AS graded
        FROM standing_grades
        GROUP BY judge
        ORDER BY graded DESC, min(batch_id), judge
        """
    )
    return dict(rows)


def current_grades(store: Store, judge: str) -> dict[int, float | None]:
    """Return a judge's current grades, by the answer's id."""
    return dict(store.rows("SELECT answer_id, grade FROM standing_grades WHERE judge = ?", [judge]))


def grade_of(store: Store, judge: str, answer_id: int) -> GradeDetails | None:
    """Return a judge's latest grade for an answer, or None if it has given none."""
    row = store.row(
        """
        SELECT grade,
            coalesce((SELECT text FROM texts WHERE id = reasoning_id), failure),
            (SELECT text FROM texts WHERE id = reply_id)
        FROM grades
        WHERE pair_id = ? AND judge = ? AND batch_id IN live_batches
        ORDER BY recorded_at DESC, grade IS NULL, seq DESC
        LIMIT 1
        """,
        [ids.pair_id(answer_id, answer_id), judge],
    )
    return GradeDetails(*row) if row else None


def grade_rows(store: Store, judge: str, filters: Filters) -> Iterator[ModelGrade]:
    """Yield each of a judge's current grades that fits the filters."""
    where, parameters = filter_sql(filters)
    rows = store.rows(
        f"""
        SELECT graded.model,
            prompt.turn,
            {CATEGORY},
            coalesce(
                json_extract(prompt.earlier, '$[0]'),
                prompt.text_id,
                prompt.dataset || ' ' || prompt.question_id
            ),
            graded.grade
        FROM standing_grades AS graded
        JOIN pairs AS pair ON pair.id = graded.pair_id
        JOIN prompts AS prompt ON prompt.id = pair.prompt_id
        WHERE judge = :judge AND {where}
        """,
        {**parameters, "judge": judge},
    )
    for row in rows:
        yield ModelGrade(*row)
