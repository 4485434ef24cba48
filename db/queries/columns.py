"""A user's own columns: their names, and the values that they give to prompts and answers."""

from rejudge.db.connection.store import Store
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
