"""Attaching staged grades and labels to the answers that a log brought.

A table has an answer's words, but seldom its case id, its earlier turns or its trace. So its row
has another id than the log's, and would be stored as a second answer.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.tables import ItemRow, linked_tables


class _Answer(NamedTuple):
    id: int
    prompt_id: int
    model: str
    words: int | None
    text_id: int | None
    case_id: str | None
    history: tuple[object, ...]
    """Its earlier turns and its traces, each None if it has none."""


_SELECT = """
    SELECT DISTINCT answer.id, prompt_id, model, prompt.text_id, answer.text_id,
        coalesce(case_id, question_id),
        prompt.earlier, prompt.trace_id, answer.earlier, answer.trace_id
    FROM {schema}.answers AS answer
    CROSS JOIN {schema}.prompts AS prompt ON prompt.id = prompt_id
    WHERE coalesce(prompt.text_id, answer.text_id) IS NOT NULL AND {where}
"""
_HAS_MORE = "coalesce(case_id, prompt.earlier, prompt.trace_id, answer.trace_id) IS NOT NULL"
_IS_GRADED = "model IN (SELECT model_a FROM staged.items WHERE answer_b IS NULL)"
_IS_GIVEN = "answer.id IN (SELECT answer_id FROM staged.run_answers)"
_IS_IN_A_RUN = """EXISTS (
    SELECT 1 FROM main.run_answers
    WHERE answer_id = answer.id AND +batch_id IN active_batches
)"""
_IS_STORED = """EXISTS (
    SELECT 1 FROM main.batch_answers
    WHERE answer_id = answer.id AND variant = '' AND +batch_id IN active_batches
)"""
_FIRST_IMPORT_ON_IT = """(
    SELECT min(id) FROM main.batches WHERE kind = 'import' AND id IN active_batches AND id IN (
        SELECT batch_id FROM main.votes WHERE item_id = answer.id
        UNION ALL
        SELECT batch_id FROM main.verdicts
        WHERE judge IN (SELECT judge FROM matchups) AND item_id = answer.id
    )
)"""

_Logged = dict[tuple[object, ...], list[_Answer]]


def attach_to_logged(store: Store) -> list[int]:
    """Move what is staged on a new single answer to the one that has its words and more.

    Returns the staged answers that could be any of several.
    """
    if not store.value("SELECT 1 FROM staged.items WHERE answer_b IS NULL"):
        return []
    logged = _by_key(
        *_select(store, "main", f"{_HAS_MORE} AND {_IS_GRADED} AND {_IS_STORED}"),
        *_select(store, "staged", f"{_HAS_MORE} AND {_IS_GRADED} AND {_IS_GIVEN}"),
    )
    if not logged:
        return []
    replaced = set(store.column("SELECT answer_id FROM replaced_answers"))
    question_ids = dict(store.rows("SELECT prompt_id, question_id FROM staged.questions"))
    is_single = "answer.id IN (SELECT id FROM staged.items WHERE answer_b IS NULL)"
    moves, ambiguous = [], []
    for own in _select(store, "staged", f"{is_single} AND NOT ({_IS_GIVEN} OR {_IS_STORED})"):
        fitting = _fitting(own, question_ids.get(own.prompt_id), logged)
        current = {each for each in fitting if each.id not in replaced}
        targets = current if current or own.text_id is None else fitting
        if len(targets) > 1:
            ambiguous.append(own.id)
        elif targets:
            moves.append((own, targets.pop()))
    _move(store, moves)
    return ambiguous


def import_left_apart(store: Store) -> int | None:
    """Return an import whose grades or labels are on the bare words of a log that is staged."""
    is_quoted = f"""answer.id IN (
        SELECT id FROM main.items
        WHERE model_b = '' AND model_a IN (SELECT model FROM staged.answers)
    ) AND NOT {_IS_IN_A_RUN} AND {_FIRST_IMPORT_ON_IT} NOT NULL"""
    quoted = list(_select(store, "main", is_quoted))
    if not quoted:
        return None
    logged = _by_key(*_select(store, "staged", f"{_HAS_MORE} AND {_IS_GIVEN} AND NOT {_IS_STORED}"))
    question_ids = dict(store.rows("SELECT prompt_id, question_id FROM active_questions"))
    for own in quoted:
        if _fitting(own, question_ids.get(own.prompt_id), logged):
            sql = f"SELECT {_FIRST_IMPORT_ON_IT} FROM main.answers AS answer WHERE id = ?"
            return int(store.value(sql, [own.id]))
    return None


def _select(store: Store, schema: str, where: str) -> Iterator[_Answer]:
    for values in store.rows(_SELECT.format(schema=schema, where=where)):
        yield _Answer._make((*values[:6], values[6:]))


def _by_key(*answers: _Answer) -> _Logged:
    """Return answers that have more than words, under each key that a row may know them by."""
    logged: _Logged = defaultdict(list)
    for answer in answers:
        for text_id, case_id in product({answer.text_id, None}, {answer.case_id, None}):
            logged[answer.model, answer.words, text_id, case_id].append(answer)
        if answer.case_id:
            logged[answer.model, None, answer.text_id, answer.case_id].append(answer)
    return logged


def _fitting(own: _Answer, question_id: str | None, logged: _Logged) -> set[_Answer]:
    """Return the logged answers that a table's row could mean."""
    key = (own.model, own.words, own.text_id)
    by_id = logged.get((*key, own.case_id or question_id))
    return {each for each in by_id or logged.get((*key, own.case_id), []) if _fits(own, each)}


def _fits(own: _Answer, logged: _Answer) -> bool:
    return all(
        part in (None, whole) for part, whole in zip(own.history, logged.history, strict=True)
    )


def _move(store: Store, moves: list[tuple[_Answer, _Answer]]) -> None:
    """Point staged rows at other answers, and drop the answers and prompts that they leave."""
    store.run("CREATE TABLE staged.moves (old INTEGER PRIMARY KEY, new, old_prompt, new_prompt)")
    store.db.conn.executemany(
        "INSERT INTO staged.moves VALUES (?, ?, ?, ?)",
        [(own.id, target.id, own.prompt_id, target.prompt_id) for own, target in moves],
    )
    for table in linked_tables():
        store.run(
            f"UPDATE OR REPLACE staged.{table.name} SET item_id = new, listed_item_id = NULL "
            "FROM staged.moves WHERE item_id = old"
        )
    items = [
        ItemRow(each.id, each.prompt_id, each.model, "", each.id, None, True) for _, each in moves
    ]
    store.insert(*items, schema="staged")

    store.run("DELETE FROM staged.items WHERE id IN (SELECT old FROM staged.moves)")
    in_items = "SELECT answer_a FROM staged.items UNION SELECT answer_b FROM staged.items"
    left = f"SELECT old FROM staged.moves EXCEPT SELECT * FROM ({in_items})"
    store.run(f"DELETE FROM staged.batch_answers WHERE answer_id IN ({left})")
    store.run(f"DELETE FROM staged.given_answers WHERE id IN ({left})")
    store.run(f"DELETE FROM staged.answers WHERE id IN ({left})")
    store.run(
        "UPDATE OR REPLACE staged.column_values SET answer_id = new "
        "FROM staged.moves WHERE answer_id = old"
    )
    for name in ("questions", "column_values"):
        store.run(
            f"""
            UPDATE OR REPLACE staged.{name} SET prompt_id = new_prompt
            FROM staged.moves
            WHERE prompt_id = old_prompt
                AND prompt_id NOT IN (SELECT prompt_id FROM staged.answers)
                AND prompt_id NOT IN staged.given_prompts
            """
        )
