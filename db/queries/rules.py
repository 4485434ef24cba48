"""The rules that several queries share, each written once as a fragment of SQL.

Unless it says otherwise, a fragment is about the row `item` of `items` and the parameters `:judge`
and `:criterion`.

Some rules must exist outside this module too: in the schema's views, or in numpy for the
statistics. `tests/db/queries/test_rules.py` holds every copy to one table of cases. The rule for
a reviewer's current vote is the view `current_votes`.
"""

import json

from rejudge.db.records import (
    AGAINST,
    AUDIT,
    CATEGORY_COLUMN,
    COMPARE,
    FROM_TAG,
    IN_VIEW,
    Filters,
    values_by_column,
)

CONFIDENCE_BANDS = ("50–60%", "60–70%", "70–80%", "80–90%", "90–100%")

_ITS_VERDICTS = """
    FROM current_verdicts WHERE judge = :judge AND item_id = item.id AND criterion = :criterion
"""

SCORE_OF_VERDICTS = """CASE
    WHEN count(value) < count(*) THEN NULL
    WHEN max(must_agree) AND min(value) != max(value) THEN 0.5
    ELSE round(avg(value), 12)
END"""
"""The aggregate that makes one score of an item's rows in `verdicts`."""

SCORE = f"(SELECT {SCORE_OF_VERDICTS} {_ITS_VERDICTS})"
"""The share that side a won over all orders, or NULL if any failed.

It is the view `scores` for one pair. Joined to other tables, the view would work out every pair.
"""

LAST_VERDICTS = """
    FROM active_verdicts AS last
    WHERE +judge = :judge AND criterion = :criterion AND (
        seq NOT IN (SELECT verdict_seq FROM superseded) OR NOT EXISTS (
            SELECT 1
            FROM active_verdicts
            WHERE (judge, item_id, criterion) = (last.judge, last.item_id, last.criterion) AND (
                seq NOT IN (SELECT verdict_seq FROM superseded)
                OR recorded_at > last.recorded_at AND coalesce(shown_first, listed_first)
                    = coalesce(last.shown_first, last.listed_first)
            )
        )
    )
"""
"""The current verdicts and, on an item of an earlier run, the latest in each order."""

LAST_SCORE = f"""(
    SELECT {SCORE_OF_VERDICTS} {LAST_VERDICTS} AND judge = :judge AND item_id = item.id
)"""
"""`SCORE`, for an item of any run."""

OUTCOME = f"((sign({SCORE} - 0.5) + 1) / 2.0)"
"""1 if side a won, 0.5 for a tie, 0 if it lost, or NULL if there is no score."""

# The small addition keeps a score such as 0.6, which floats hold as a little less, in its band.
CONFIDENCE_BAND = (
    f"min(CAST(abs({SCORE} - 0.5) * 10 + 1e-9 AS INTEGER), {len(CONFIDENCE_BANDS) - 1})"
)
"""The index in `CONFIDENCE_BANDS` of the share that the judge gave to the side it prefers."""

IS_JUDGED = f"EXISTS (SELECT 1 {_ITS_VERDICTS})"
"""Whether the judge has a current verdict on the item."""

IS_JUDGED_BY_ANY = """EXISTS (
    SELECT 1
    FROM current_verdicts
    WHERE judge IN (SELECT judge FROM matchups) AND item_id = item.id AND criterion = :criterion
)"""
"""Whether any judge has. Naming the judges lets SQLite use its index."""

IS_EXCLUDED = "item.prompt_id IN (SELECT prompt_id FROM excluded_prompts)"
"""Whether the item's prompt is excluded now."""

IS_REMEMBERED = "+item.prompt_id NOT IN (SELECT prompt_id FROM tombstones)"
"""Whether the item's case is not forgotten. Lists and exports of excluded items must ask."""

IS_REPLACED = """EXISTS (
    SELECT 1 FROM replaced_answers WHERE answer_id IN (item.answer_a, item.answer_b)
)"""
"""Whether the item has an answer that is not in its model's latest run."""

IS_ACTIVE = "(batch_id IS NULL OR batch_id IN active_batches)"
"""Whether a row of a table was made in this store, or came with a batch that still counts."""

WAS_SERVED = """(queue NOT NULL AND shown_first NOT NULL AND (batch_id IS NULL OR NOT EXISTS (
    SELECT 1 FROM draws
    WHERE draws.item_id = vote.item_id AND draws.batch_id = vote.batch_id AND digest IS NULL
)))"""
"""Whether rejudge showed a `vote` its pair, with the sides shuffled. A declared sample was not."""

AWAITING = {
    1: """
        SELECT answer_id AS item_id
        FROM batch_answers
        WHERE variant = '' AND +batch_id IN active_batches
            AND answer_id NOT IN (SELECT answer_id FROM replaced_answers)
    """,
    2: "SELECT item_id FROM undecided WHERE batch_id IN active_batches",
}
"""By arity, a query for the items that are under review with no verdict. It ends with `WHERE`."""

CONVERSATION = (
    "coalesce(json_extract(earlier, '$[0]'), text_id), dataset, question_id, case_id, trace_id"
)
"""The values of a row of `prompts` that all the turns of its conversation share. Some are NULL."""

CATEGORY = """(
    SELECT min(category)
    FROM active_questions
    WHERE prompt_id = item.prompt_id AND category != ''
)"""
"""The category of the item's prompt: the first by name, if imports gave it several."""

DRAW_IS_OPEN = f"""(
    draw.walk IS NOT NULL AND NOT EXISTS (
        SELECT 1
        FROM active_votes AS vote
        WHERE vote.item_id = draw.item_id
            AND vote.criterion = draw.criterion
            AND vote.undone_at IS NULL
            AND vote.queue IS NOT '{FROM_TAG}'
            AND CASE
                WHEN vote.blind THEN true
                WHEN vote.voted_at > draw.drawn_at
                    THEN vote.queue IN ('{AUDIT}', '{COMPARE}', '{AGAINST}')
                ELSE vote.blind IS NULL OR vote.reviewer = draw.reviewer OR draw.queue = '{IN_VIEW}'
            END
    )
)"""
"""Whether the row `draw` of `draws` is a step that still waits for its vote.

Any blind vote answers it, and so does one that a walk asked for. One from before the draw does
unless a colleague cast it with the verdict in view.
"""


_NOT_EXCLUDED = "+item.prompt_id NOT IN (SELECT prompt_id FROM excluded_prompts)"
_HAS_MODEL = """(
    +item.model_a IN (SELECT value FROM json_each(:models))
    OR +item.model_b IN (SELECT value FROM json_each(:models))
)"""
_HAS_VALUE = """+item.prompt_id IN (
    SELECT prompt_id FROM ({rows}) WHERE value IN (SELECT value FROM json_each(:{key}_values))
)"""
_HAS_PROMPT = "+item.prompt_id IN (SELECT value FROM json_each(:prompts))"
_IS_TURN = "(SELECT turn FROM prompts WHERE id = item.prompt_id) = :turn"

_CATEGORIES = "SELECT prompt_id, category AS value FROM active_questions WHERE category != ''"
_VALUES_OF_CASES = """
    SELECT prompt_id, answer_id, value
    FROM current_columns AS cell
    WHERE name = :{key} AND (answer_id = 0 OR NOT EXISTS (
        SELECT 1
        FROM column_values
        WHERE (name, prompt_id, answer_id) = (cell.name, cell.prompt_id, 0)
            AND +batch_id IN active_batches
    ))
"""
_VALUES_OF_MODEL = """
    SELECT prompt_id, answer_id, value
    FROM current_columns
    WHERE name = :{key}
        AND (SELECT model FROM answers WHERE id = answer_id) = :{key}_model
        AND answer_id NOT IN (SELECT answer_id FROM replaced_answers)
"""


def column_sql(column: str, key: str = "column") -> tuple[str, dict[str, object]]:
    """Return a query for the `prompt_id` and `value` of a column, and parameters named by `key`.

    A prompt has its own value, or else those of its answers. `MODEL:NAME` reads only the answers
    of that model's latest run.
    """
    if column == CATEGORY_COLUMN:
        return _CATEGORIES, {}
    model, _, name = column.rpartition(":")
    rows = _VALUES_OF_MODEL if model else _VALUES_OF_CASES
    return rows.format(key=key), {key: name, f"{key}_model": model}


def filter_sql(filters: Filters) -> tuple[str, dict[str, object]]:
    """Return a condition on the row `item` of `items`, and its named parameters.

    An item has no criterion, so the condition leaves that out. `:criterion` is among the
    parameters, for the query to put on the verdicts, votes, draws and marks that it reads.
    """
    conditions = []
    if not filters.with_excluded:
        conditions.append(_NOT_EXCLUDED)
    if filters.models:
        conditions.append(_HAS_MODEL)
    if filters.prompts:
        conditions.append(_HAS_PROMPT)
    if filters.turn is not None:
        conditions.append(_IS_TURN)
    parameters: dict[str, object] = {
        "models": json.dumps(filters.models),
        "prompts": json.dumps(filters.prompts),
        "turn": filters.turn,
        "criterion": filters.criterion,
    }
    for number, (column, values) in enumerate(values_by_column(filters.where).items()):
        key = f"column_{number}"
        rows, names = column_sql(column, key)
        conditions.append(_HAS_VALUE.format(rows=rows, key=key))
        parameters |= {**names, f"{key}_values": json.dumps(values)}
    return " AND ".join(conditions or ["true"]), parameters
