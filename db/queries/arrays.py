"""What the statistics read: complete tables of numbers, and never texts.

The tables are read in their own order and joined as arrays, which is three times as fast as
joining them in SQL. A side is 1 for `a`, -1 for `b` and 0 for neither. A missing number is -1.

SQLite hands over each column as one JSON array, which is far quicker than making a tuple of each
row. A float keeps 15 significant digits.
"""

from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from rejudge.db.connection.store import Parameters, Store
from rejudge.db.queries.criteria import scale_of
from rejudge.db.queries.rules import IS_JUDGED, SCORE, WAS_SERVED, filter_sql
from rejudge.db.records import AGAINST, AUDIT, COMPARE, DISPUTED, FROM_TAG, Filters

Records = NDArray[Any]

# A check that was undone once its verdict was in view still counts in the audit.
_IS_VOTE = f"""
    (undone_at IS NULL OR blind AND queue = '{AUDIT}')
    AND queue IS NOT '{DISPUTED}' AND queue IS NOT '{FROM_TAG}'
"""

_LABEL = "O"
"""The dtype of a text field. In the array, each text becomes its index among the sorted texts."""


class _Field(NamedTuple):
    """A field of a structured array, and the SQL that fills it."""

    name: str
    dtype: str
    sql: str


_PAIR_ID = _Field("pair_id", "i8", "item_id")
_REVIEWER = _Field("reviewer", _LABEL, "reviewer")
_PREFERENCE = _Field("preference", "f8", "value")


def verdicts(store: Store, judge: str, criterion: str) -> Records:
    """Return a judge's current verdicts."""
    fields = [
        _PAIR_ID,
        _Field("preference", "f8", "coalesce(value, -1)"),
        _Field("position", "i1", _side_as_number("coalesce(shown_first, listed_first)")),
        _Field("shown", "?", "shown_first IS NOT NULL"),
        _Field("baseline", "i1", _side_as_number("baseline")),
        _Field("must_agree", "?", "must_agree"),
        # Nearly every weight is 1, and an integer is much quicker to write than a float.
        _Field("weight", "f4", "iif(weight = 1, 1, weight)"),
    ]
    clauses = "FROM current_verdicts WHERE +judge = ? AND criterion = ?"
    return _read_numbers(store, fields, clauses, [judge, criterion])


def unjudged_pairs(store: Store, criterion: str) -> list[int]:
    """Return the pairs that stand in for a judge's in a store with no verdicts."""
    return store.column(
        """
        SELECT item_id FROM current_votes WHERE criterion = ?
        UNION
        SELECT item_id FROM undecided WHERE batch_id IN active_batches
        """,
        [criterion],
    )


def replaced_answers(store: Store) -> Records:
    """Return the `id` of each answer that is not in its model's latest run."""
    return _read_numbers(store, [_Field("id", "i8", "answer_id")], "FROM replaced_answers")


def pairs(store: Store, filters: Filters) -> Records:
    """Return the items that are of the criterion's kind, in order of id.

    A pair is of two different models. A single answer stands on both sides.
    """
    where, parameters = filter_sql(filters)
    fields = [_Field(name, "i8", name) for name in ("id", "prompt_id", "answer_a")]
    fields.append(_Field("answer_b", "i8", "coalesce(answer_b, answer_a)"))
    is_second = "IS NULL" if scale_of(store, filters.criterion).arity == 1 else "NOT NULL"
    clauses = f"FROM items AS item WHERE answer_b {is_second} AND model_a != model_b AND {where}"
    return _in_order_of_id(_read_numbers(store, fields, clauses, parameters))


def answers(store: Store, measures: tuple[str, ...]) -> tuple[Records, list[str]]:
    """Return every answer in order of id, with some of its counts, and the models' names."""
    fields = [_Field("id", "i8", "id"), _Field("model", _LABEL, "model")]
    for name in measures:
        fields.append(_Field(name, "i4", f"coalesce({name}, -1)"))
    # A measure may be asked for twice, and an array cannot have two fields of one name.
    distinct_fields = list(dict.fromkeys(fields))
    table, models = _read_labelled(store, distinct_fields, "FROM answers")
    return _in_order_of_id(table), models


def votes(store: Store, criterion: str) -> tuple[Records, list[str]]:
    """Return every vote that stands or was a check, oldest first, and the reviewers' names.

    Adjudications are not among them, nor are the fails that a tag gave.
    """
    fields = [
        _PAIR_ID,
        _REVIEWER,
        _PREFERENCE,
        _Field("blind", "i1", "coalesce(blind, -1)"),
        _Field("position", "i1", _side_as_number("shown_first")),
        _Field("saw_colleagues", "?", "saw_colleagues"),
        _Field("saw_models", "?", "saw_models"),
        _Field("was_served", "?", WAS_SERVED),
        _Field("from_against", "?", f"queue IS '{AGAINST}'"),
        _Field("is_unpicked", "?", f"queue IS NULL OR queue IN ('all', '{AUDIT}', '{COMPARE}')"),
        _Field("is_head_to_head", "?", f"queue IS '{COMPARE}'"),
        _Field("stands", "?", "undone_at IS NULL"),
        _Field("voted_at", "S27", "voted_at"),
        _Field("seq", "i8", "seq"),
    ]
    clauses = f"""
        FROM active_votes AS vote
        WHERE criterion = ? AND {_IS_VOTE}
    """
    table, reviewers = _read_labelled(store, fields, clauses, [criterion])
    oldest_first = np.lexsort([table["seq"], table["voted_at"]])
    return table.take(oldest_first), reviewers


def adjudications(store: Store, criterion: str) -> Records:
    """Return the current adjudication of each pair that has one."""
    clauses = "FROM adjudications WHERE criterion = ?"
    return _read_numbers(store, [_PAIR_ID, _PREFERENCE], clauses, [criterion])


def review_times(store: Store, criterion: str) -> tuple[Records, list[str]]:
    """Return the seconds of each reviewer's first timed vote on each pair, and their names."""
    fields = [_PAIR_ID, _REVIEWER, _Field("seconds", "f8", "seconds")]
    clauses = """
        FROM (
            SELECT item_id, reviewer, seconds, min(voted_at)
            FROM active_votes
            WHERE criterion = ? AND seconds IS NOT NULL AND undone_at IS NULL
            GROUP BY item_id, reviewer
        )
    """
    return _read_labelled(store, fields, clauses, [criterion])


def votes_with_scores(store: Store, judge: str, filters: Filters) -> tuple[Records, list[str]]:
    """Return the `votes` on a judge's pairs with its scores, and the reviewers' names."""
    where, parameters = filter_sql(filters)
    fields = [
        _Field("pair_id", "i8", "item.id"),
        _Field("prompt_id", "i8", "prompt_id"),
        _REVIEWER,
        _PREFERENCE,
        _Field("score", "f8", f"coalesce({SCORE}, -1)"),
        _Field("in_view", "?", "blind IS 0"),
        _Field("stands", "?", "undone_at IS NULL"),
        _Field("voted_at", "S27", "voted_at"),
        _Field("seq", "i8", "vote.seq"),
    ]
    clauses = f"""
        FROM active_votes AS vote
        CROSS JOIN items AS item ON item.id = item_id
        WHERE criterion = :criterion AND {_IS_VOTE}
            AND model_a != model_b AND {where} AND {IS_JUDGED}
    """
    table, reviewers = _read_labelled(store, fields, clauses, {**parameters, "judge": judge})
    return table.take(np.lexsort([table["seq"], table["voted_at"]])), reviewers


def cost_per_pair(store: Store, judge: str, criterion: str) -> float | None:
    """Return a judge's mean cost in dollars, over the verdicts whose cost is known."""
    cost: float | None = store.value(
        """
        SELECT sum(cost) / count(DISTINCT item_id)
        FROM current_verdicts
        WHERE +judge = ? AND criterion = ? AND cost IS NOT NULL
        """,
        [judge, criterion],
    )
    return cost


def instruction_ids(store: Store) -> dict[int, int]:
    """Return the text id of each single-turn prompt."""
    rows = store.rows("SELECT id, text_id FROM prompts WHERE turn = 1 AND text_id IS NOT NULL")
    return dict(rows)


def _side_as_number(side_sql: str) -> str:
    return f"CASE {side_sql} WHEN 'a' THEN 1 WHEN 'b' THEN -1 ELSE 0 END"


def _in_order_of_id(table: Records) -> Records:
    """Sort a table. It nearly always comes sorted, but `ORDER BY` would slow the query down."""
    ids = table["id"]
    return table if (ids[:-1] < ids[1:]).all() else table.take(np.argsort(ids))


def _parse_column(column: str, dtype: np.dtype[Any]) -> Records:
    """Parse a JSON array. numpy reads integers fastest, and msgspec anything else."""
    if dtype.kind in "bi":
        return np.fromstring(column[1:-1], np.int64, sep=",")
    return np.fromiter(msgspec.json.decode(column), dtype)


def _read_numbers(
    store: Store, fields: list[_Field], clauses: str, parameters: Parameters = ()
) -> Records:
    """Read a query into a structured array, in no set order. `clauses` starts at `FROM`."""
    table, _ = _read_labelled(store, fields, clauses, parameters)
    return table


def _read_labelled(
    store: Store, fields: list[_Field], clauses: str, parameters: Parameters = ()
) -> tuple[Records, list[str]]:
    """Read a query that may have one `_LABEL` field. Return the array, and the labels in order."""
    aggregates = ", ".join(f"json_group_array({field.sql})" for field in fields)
    sql = f"SELECT count(*), {aggregates} {clauses}"
    row_count, *columns = store.row(sql, parameters)

    dtype = [(field.name, "i8" if field.dtype == _LABEL else field.dtype) for field in fields]
    table = np.empty(row_count, dtype)
    labels: list[str] = []
    for field, column in zip(fields, columns, strict=True):
        if field.dtype == _LABEL:
            texts = msgspec.json.decode(column)
            labels = sorted(set(texts))
            index_by_label = {label: index for index, label in enumerate(labels)}
            table[field.name] = np.fromiter(map(index_by_label.get, texts), np.int64, row_count)
        else:
            table[field.name] = _parse_column(column, table.dtype[field.name])
    return table, labels
