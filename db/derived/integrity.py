"""Verifying a store: its file, its references, its ids and its derived tables."""

from collections import Counter

from rejudge.db import ids
from rejudge.db.connection.damage import is_damaged
from rejudge.db.connection.store import Store
from rejudge.db.derived.refresh import refresh_derived
from rejudge.db.derived.temp_copies import copy_table_to_temp, copy_views_to_temp
from rejudge.db.tables import TABLES, USED_ATTACHMENTS, Columns, Table, refreshed_tables

_MAX_DAMAGE_REPORTS = 5
_LINK_COLUMNS = ("batch_id", "item_id", "listed_item_id")


def find_problems(store: Store) -> list[str]:
    """Return a sentence for each problem in a store.

    It changes nothing in the file, and leaves the connection fit only to be closed.
    """
    with store.reading():
        damage = _file_damage(store)
        if damage:
            return damage
        problems = _broken_references(store) + _edited_rows(store)
        if problems:
            return problems
    return _stale_tables(store)


def _file_damage(store: Store) -> list[str]:
    reports = store.column(f"PRAGMA integrity_check({_MAX_DAMAGE_REPORTS})")
    if reports != ["ok"]:
        return [f"SQLite finds damage: {' '.join(report.split())}" for report in reports]
    if is_damaged(store.path, with_texts=True):
        return ["The file is damaged: part of it has been overwritten with zeros."]
    return []


def _broken_references(store: Store) -> list[str]:
    violations = store.rows("PRAGMA foreign_key_check")
    orphans = Counter((table, parent) for table, _rowid, parent, _constraint in violations)
    lost_images = f"SELECT count(*) FROM ({USED_ATTACHMENTS} EXCEPT SELECT id FROM attachments)"
    orphans += Counter({("texts", "attachments"): store.value(lost_images)})
    return [
        f"Rows of {table} whose row in {parent} is gone: {count:,}."
        for (table, parent), count in orphans.items()
    ]


def _edited_rows(store: Store) -> list[str]:
    """Report rows whose id no longer fits their content: an edit that SQLite does not mind."""
    connection = store.db.conn
    connection.create_function("text_id", -1, ids.bytes_id)
    connection.create_function("answer_id", -1, ids.answer_id)
    connection.create_function("item_id", -1, ids.item_id)
    connection.create_function("prompt_id", -1, ids.prompt_id)
    problems = []
    for table in TABLES.values():
        if not table.id_sql:
            continue
        is_edited = f"id != {table.id_sql} AND NOT {table.forgotten_if}"
        count = store.value(f"SELECT count(*) FROM {table.name} WHERE {is_edited}")
        if count:
            problems.append(
                f"Rows of {table.name} that were changed after they were stored: {count:,}."
            )
    return problems


def _stale_tables(store: Store) -> list[str]:
    """Derive everything afresh in temporary copies, and report the tables that then differ."""
    store.run("PRAGMA foreign_keys = OFF")
    with store.reading():
        for table in refreshed_tables():
            copy_table_to_temp(store, table)
        copy_views_to_temp(store)
        refresh_derived(store, everything=True)
        return [
            f"The table {table.name} does not follow from the rest. "
            "`rejudge check --repair` rebuilds it."
            for table in refreshed_tables()
            if _differs_from_copy(store, table)
        ]


def _checked_columns(table: Table) -> Columns:
    if table.checked:
        return table.checked
    return _LINK_COLUMNS if table.is_linked else table.key


def _differs_from_copy(store: Store, table: Table) -> bool:
    columns = ", ".join(_checked_columns(table))
    stored = f"SELECT {columns} FROM main.{table.name}"
    fresh = f"SELECT {columns} FROM temp.{table.name}"
    if store.rows(f"{stored} EXCEPT {fresh} LIMIT 1"):
        return True
    return bool(store.rows(f"{fresh} EXCEPT {stored} LIMIT 1"))
