"""What the statistics read: numbers and names, never texts."""

from collections.abc import Sequence
from typing import Any

from rejudge.db.filtering import matching
from rejudge.db.records import Filters
from rejudge.db.store import Parameters, Store

Columns = dict[str, Sequence[Any]]

_UNJUDGED = """(
    SELECT pair_id, NULL AS score, NULL AS a_first, NULL AS b_first, 0 AS lead, 0 AS order_known,
        NULL AS baseline, :judge AS judge
    FROM (SELECT pair_id FROM standing_votes UNION SELECT pair_id FROM undecided WHERE batch_id IN live_batches)
)"""


def _columns(store: Store, sql: str, parameters: Parameters = ()) -> Columns:
    with store.explained():
        cursor = store.run(sql, parameters)
        names = [column[0] for column in cursor.description]
        return dict(zip(names, list(zip(*cursor, strict=True)) or [()] * len(names), strict=True))


def pair_columns(store: Store, judge: str | None, filters: Filters, *, details: bool) -> Columns:
    """By id, each pair of two models that `judge` has judged. With no judge, those voted on or undecided."""
    where, parameters = matching(filters)
    extra = ", a_first, b_first, order_known, a.has_list - b.has_list AS list_lead" if details else ""
    return _columns(
        store,
        f"""SELECT p.id, p.prompt_id, p.model_a, p.model_b, a.chars AS chars_a, b.chars AS chars_b, score, lead,
                CASE baseline WHEN 'b' THEN 1 WHEN 'a' THEN -1 ELSE 0 END AS baseline {extra}
            FROM {"scores" if judge else _UNJUDGED} AS s CROSS JOIN pairs AS p ON p.id = s.pair_id
            CROSS JOIN answers AS a ON a.id = p.answer_a CROSS JOIN answers AS b ON b.id = p.answer_b
            WHERE s.judge IS :judge AND p.model_a != p.model_b AND {where} ORDER BY s.pair_id""",
        {**parameters, "judge": judge},
    )


def vote_columns(store: Store) -> Columns:
    """Every vote that was not undone, oldest first."""
    return _columns(
        store,
        """SELECT pair_id, reviewer, preference, blind,
               CASE shown_first WHEN 'a' THEN 1 WHEN 'b' THEN -1 ELSE 0 END AS lead FROM live_votes
           WHERE undone_at IS NULL ORDER BY voted_at, seq""",
    )


def instruction_ids(store: Store) -> dict[int, int]:
    """The text id of each single-turn prompt."""
    return dict(store.rows("SELECT id, text_id FROM prompts WHERE turn = 1 AND text_id IS NOT NULL"))


def prompt_categories(store: Store) -> dict[int, str]:
    """Each prompt's category; the first by name if imports gave it several."""
    return dict(
        store.rows("SELECT prompt_id, min(category) FROM live_questions WHERE category != '' GROUP BY prompt_id")
    )
