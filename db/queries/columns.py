"""A user's own columns: their names, and the values that they give to prompts and answers."""

import json
from collections import defaultdict
from itertools import chain

from rejudge.db.connection.store import Store
from rejudge.db.derived.answer_runs import histories
from rejudge.db.queries.answers import RunName
from rejudge.db.queries.rules import column_sql
from rejudge.db.records import CATEGORY_COLUMN


def names(store: Store) -> list[str]:
    """Return the columns that active imports have filled, after the category."""
    sql = """
        SELECT name
        FROM column_names
        WHERE EXISTS (
            SELECT 1 FROM column_values
            WHERE name = column_names.name AND +batch_id IN active_batches
        )
    """
    return [CATEGORY_COLUMN, *store.column(sql)]


def values(store: Store, column: str, limit: int = -1) -> list[str]:
    """Return the values of a column in order, or only some of them if they are over `limit`."""
    rows, parameters = column_sql(column)
    return sorted(store.column(f"SELECT DISTINCT value FROM ({rows}) LIMIT {limit}", parameters))


def by_prompt(store: Store, column: str) -> dict[int, str]:
    """Return each prompt's value in a column: the first by name, if it has several."""
    rows, parameters = column_sql(column)
    sql = f"SELECT prompt_id, min(value) FROM ({rows}) GROUP BY prompt_id"
    return dict(store.rows(sql, parameters))


def count_mixed(store: Store, column: str) -> int:
    """Count the prompts that have several values in a column."""
    rows, parameters = column_sql(column)
    mixed = f"SELECT 1 FROM ({rows}) GROUP BY prompt_id HAVING min(value) != max(value)"
    return int(store.value(f"SELECT count(*) FROM ({mixed})", parameters))


def models_with(store: Store, name: str) -> list[str]:
    """Return the models whose answers have a column."""
    sql = """
        SELECT DISTINCT model
        FROM current_columns
        CROSS JOIN answers ON answers.id = answer_id
        WHERE name = ?
        ORDER BY model
    """
    return store.column(sql, [name])


def count_one_sided(store: Store, column: str) -> int:
    """Count the prompts that have their value in a column from just one answer."""
    rows, parameters = column_sql(column)
    alone = f"SELECT 1 FROM ({rows}) GROUP BY prompt_id HAVING min(answer_id) = max(answer_id)"
    return int(store.value(f"SELECT count(*) FROM ({alone} AND max(answer_id) > 0)", parameters))


def of_run(store: Store, run: RunName, wanted: list[str]) -> dict[str, dict[int, list[str]]]:
    """Return the values that a run's answers have, by column and prompt.

    Two runs may give the same answer. So an earlier run has only the values that came with it.
    """
    sql = f"""
        SELECT name, value
        FROM {"column_values" if run.number else "current_columns"}
        WHERE name IN (SELECT value FROM json_each(:names))
            AND prompt_id = :prompt AND answer_id = :answer AND (:is_latest OR batch_id = :batch)
    """
    parameters = {"names": json.dumps(wanted), "is_latest": not run.number}
    found: dict[str, dict[int, list[str]]] = {name: defaultdict(list) for name in wanted}
    for history in histories(store, [run.model]):
        answers = history.runs[(run.number or 0) - 1].answers
        for each in chain.from_iterable(answers.values()):
            prompt = each.row.prompt_id
            place = {"prompt": prompt, "answer": each.stored_id, "batch": each.batch}
            for name, value in store.rows(sql, parameters | place):
                found[name][prompt].append(value)
    return found
