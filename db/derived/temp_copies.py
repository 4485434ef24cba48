"""Copies of tables that hide the real ones from one connection, so that every query works on them unchanged."""

import re
from collections.abc import Sequence

from rejudge.db.connection.store import Store

REFRESHED_TABLES = ("live_batches", "verdicts", "grades", "undecided", "superseded", "matchups")
"""What `settle` writes to, besides the tables of what reviewers did."""


def copy_to_temp(store: Store, name: str, where: str = "true", moment: str | None = None) -> None:
    """Copy a table or a view into the temporary schema, in which SQLite looks for a name first."""
    for kind, sql in store.rows(
        "SELECT type, sql FROM main.sqlite_master WHERE tbl_name = ? AND sql NOT NULL", [name]
    ):
        store.run(re.sub(r"^CREATE (\w+) ", r"CREATE \1 temp.", sql))
        if kind == "table":
            store.run(
                f"INSERT INTO temp.{name} SELECT * FROM main.{name} WHERE {where}",
                {"moment": moment},
            )


def copy_derived_to_temp(store: Store, tables: Sequence[str]) -> None:
    for name in [*tables, *store.column("SELECT name FROM main.sqlite_master WHERE type = 'view'")]:
        copy_to_temp(store, name)
