"""The store's formats, in order. A released migration is never edited: a change is a new one at the end."""

from pathlib import Path

from sqlite_utils import Database, Migrations

APPLICATION_ID = int.from_bytes(b"rjdg")

migrations = Migrations("rejudge")


@migrations()
def format_1(db: Database) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.executescript(Path(__file__).with_name("schema_1.sql").read_text(encoding="utf-8"))


def known_formats() -> set[str]:
    """The names of the migrations that this version has."""
    with Database(memory=True, execute_plugins=False) as empty:
        return {migration.name for migration in migrations.pending(empty)}
