"""The store's formats, in order.

A released migration is never edited: a change is a new one at the end. The columns and tables
that it adds also go in `db/tables.py`.
"""

from pathlib import Path

from sqlite_utils import Database, Migrations

APPLICATION_ID = int.from_bytes(b"rjdg")

migrations = Migrations("rejudge")


@migrations()
def format_1(db: Database) -> None:
    """Mark the file as a rejudge store, and create the first schema."""
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    _run_script(db, "schema_1.sql")


@migrations()
def format_2(db: Database) -> None:
    """Add case ids, traces, head-to-head draws and criteria."""
    _run_script(db, "schema_2.sql")


def _run_script(db: Database, name: str) -> None:
    """Run a script in which a semicolon at the end of a line ends a statement."""
    script = Path(__file__).with_name(name).read_text(encoding="utf-8")
    # Inside a transaction, `executescript` takes longer to split a script than to run it.
    for statement in script.split(";\n"):
        db.execute(statement)


def known_formats() -> set[str]:
    """Return the names of the migrations that this version has."""
    with Database(memory=True, execute_plugins=False) as empty:
        return {migration.name for migration in migrations.pending(empty)}
