"""Deleting what interrupted imports and merges left in a store.

Their rows never counted. Texts, images, prompts, answers and items belong to no batch, so those
are deleted if nothing else refers to them.
"""

from rejudge.db.connection.store import Store
from rejudge.db.ingest.batches import only_import
from rejudge.db.queries.search_index import clear_index
from rejudge.db.tables import TABLES, USED_ATTACHMENTS, IndexedItemRow, Scope, tables_in

_UNFINISHED = "(SELECT id FROM batches WHERE finished_at IS NULL)"

# An answer that came with only a question id has another id once it is linked to its prompt.
_IMPORTED_ANSWERS = """(
    SELECT id
    FROM answers
    WHERE (model, text_id) IN (
        SELECT model, text_id FROM answers WHERE id IN (SELECT answer_id FROM batch_answers)
    )
)"""

# The texts of earlier turns are listed in JSON, where no foreign key can name them.
_EARLIER_TEXTS = [
    "SELECT value FROM prompts, json_each(earlier) WHERE earlier IS NOT NULL",
    "SELECT value FROM answers, json_each(earlier) WHERE earlier IS NOT NULL",
]


def count_unfinished(store: Store) -> int:
    """Count the imports and merges that were interrupted, or are being written now."""
    sql = "SELECT count(*) FROM batches WHERE finished_at IS NULL AND merge_id IS NULL"
    return int(store.value(sql))


def delete_interrupted(store: Store) -> None:
    """Delete the rows of interrupted imports and merges, and give their space back to the disk."""
    if count_unfinished(store):
        # Whatever is unfinished once this lock is ours has no process that could finish it.
        with only_import(store), store.without_foreign_keys(), store.writing():
            _delete_unfinished(store)
    # This stands apart, so that it can be tried again after a full disk has stopped it.
    store.shrink()


def _delete_unfinished(store: Store) -> None:
    if not count_unfinished(store):
        return
    for table in tables_in(Scope.BATCH):
        store.run(f"DELETE FROM {table.name} WHERE batch_id IN {_UNFINISHED}")
    store.run("DELETE FROM batches WHERE finished_at IS NULL")
    _delete_unused_content(store)


def _delete_unused_content(store: Store) -> None:
    # A handout may name a pair that no row does, so a pair stays as long as both answers do.
    lacks_answer = f"(answer_a NOT IN {_IMPORTED_ANSWERS} OR answer_b NOT IN {_IMPORTED_ANSWERS})"
    _delete_unreferenced(store, "items", _references_to(store, "items"), where=lacks_answer)
    _delete_unreferenced(store, "answers", _references_to(store, "answers"))
    _delete_unreferenced(store, "prompts", _references_to(store, "prompts"))
    _delete_unreferenced(store, "texts", _references_to(store, "texts") + _EARLIER_TEXTS)
    _delete_unreferenced(store, "attachments", [USED_ATTACHMENTS])

    if store.value("SELECT 1 FROM indexed_items WHERE item_id NOT IN (SELECT id FROM items)"):
        clear_index(store)


def _references_to(store: Store, parent: str) -> list[str]:
    """Return a query for each column with a foreign key to `parent`, but for the search index's."""
    queries = []
    for table in TABLES.values():
        if table is IndexedItemRow.table:
            continue
        columns = store.column(
            'SELECT "from" FROM pragma_foreign_key_list(?) WHERE "table" = ?', [table.name, parent]
        )
        for column in columns:
            queries.append(f"SELECT {column} FROM {table.name} WHERE {column} IS NOT NULL")
    return queries


def _delete_unreferenced(
    store: Store, table: str, references: list[str], where: str = "true"
) -> None:
    referenced = " UNION ALL ".join(references)
    store.run(f"DELETE FROM {table} WHERE id NOT IN ({referenced}) AND {where}")
