"""Noticing that part of a store's file is lost, before a result is taken from what is left.

SQLite keeps no checksums, and reads a block of zeros as rows of NULLs. Its own check finds a block
that held the start of a row. A block that lay within one long row shows only as NUL characters.
"""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from sqlite_utils import Database
from sqlite_utils.db import quote_identifier

from rejudge.db import ids
from rejudge.db.connection.open import (
    connect_readonly,
    error_code,
    passes_quick_check,
    translate_errors,
)
from rejudge.db.errors import StoreError

_TEXT_TABLE = re.compile(r"texts|attachments|indexed_items|item_words_.*")
"""Most of a file is texts, their search index, and images. Few results read any."""

_SHORT_COLUMN = re.compile(r".*_at|.*_first|.*model.*|baseline|criterion|judge|variant")
"""The times, sides and names in the large tables, which are too short to hide a block."""

_ZEROS = "\0" * 512
"""A lost block leaves about 2,000 zeros in a row at the least, which a few columns may share."""


def is_damaged(path: Path, *, with_texts: bool) -> bool:
    """Return whether any of rejudge's tables is damaged, in a store of any format."""
    with translate_errors(path), closing(connect_readonly(path)) as db:
        try:
            # These constraints take a third of the time, and zeros meet them all the same.
            db.execute("PRAGMA ignore_check_constraints = ON")
            with db.atomic():
                return any(
                    _is_table_damaged(db, table)
                    for table in _own_tables(db)
                    if with_texts or not _TEXT_TABLE.fullmatch(table)
                )
        except sqlite3.DatabaseError as error:
            if error_code(error) == sqlite3.SQLITE_CORRUPT:
                return True
            raise


def refuse_zeros(table: str, values: Iterable[object]) -> None:
    """Raise `StoreError` for values that would be taken for damage once they were in a table."""
    if table != "texts" and any(isinstance(value, str) and _ZEROS in value for value in values):
        raise _zeros_error(table)


def refuse_staged_zeros(db: Database, tables: Iterable[str]) -> None:
    """Do as `refuse_zeros` does, for tables of the schema `staged`."""
    for table in tables:
        if table != "texts" and _has_zeros(db, "staged", table):
            raise _zeros_error(table)


def _zeros_error(table: str) -> StoreError:
    return StoreError(
        f"One of the {table} has {len(_ZEROS)} NUL characters in a row, as a damaged file does. "
        "Only a prompt, an answer or a judge's reasoning may. Remove them, and try again."
    )


def _own_tables(db: Database) -> list[str]:
    """Return rejudge's tables, which are all strict but for those of the search index."""
    sql = """
        SELECT name
        FROM pragma_table_list
        WHERE schema = 'main' AND (strict OR name GLOB 'item_words_*')
    """
    return [name for (name,) in db.execute(sql).fetchall()]


def _is_table_damaged(db: Database, table: str) -> bool:
    if not passes_quick_check(db, table):
        return True
    return _has_row_zero(db, table) or _has_zeros(db, "main", table)


def _has_row_zero(db: Database, table: str) -> bool:
    """Return whether a table has the rowid 0, which is how a lone row of four bytes reads if lost.

    SQLite's check passes that, and the list of active batches may be just such a row.
    """
    sql = "SELECT wr FROM pragma_table_list(?) WHERE schema = 'main'"
    [(is_without_rowid,)] = db.execute(sql, [table]).fetchall()
    if is_without_rowid:
        return False
    return bool(db.execute(f"SELECT 1 FROM {quote_identifier(table)} WHERE rowid = 0").fetchall())


def _has_zeros(db: Database, schema: str, table: str) -> bool:
    """Return whether a table has a text in which a lost block has left its zeros."""
    sql = "SELECT name FROM pragma_table_info(?, ?) WHERE type = 'TEXT'"
    tests = [
        f"instr(CAST({quote_identifier(column)} AS BLOB), zeroblob({len(_ZEROS)}))"
        for (column,) in db.execute(sql, [table, schema]).fetchall()
        if not _SHORT_COLUMN.fullmatch(column)
    ]
    if not tests:
        return False
    rows = f"FROM {schema}.{quote_identifier(table)} WHERE {' OR '.join(tests)}"
    if table == "texts":
        # A model may have written the zeros. Then the text still has its hash.
        suspects = db.execute(f"SELECT id, CAST(text AS BLOB) {rows}")
        return any(ids.bytes_id(text) != text_id for text_id, text in suspects)
    return bool(db.execute(f"SELECT 1 {rows} LIMIT 1").fetchall())
