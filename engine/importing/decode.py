"""Telling from its content whether a file is Parquet, JSON or a table, and reading its rows."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from rejudge.engine.formats.base import Unreadable
from rejudge.engine.formats.row import Row
from rejudge.engine.importing import csv_rows, json_rows
from rejudge.engine.importing.columns import ColumnNames
from rejudge.engine.importing.discover import Source
from rejudge.engine.importing.parquet import parquet_rows
from rejudge.engine.support.encoding import open_text
from rejudge.engine.support.text import join_truncated

# One bracket is not enough, since a table's title may be "[Draft] Results".
_ARRAY_START = re.compile(r"\s*\[\s*[{\]]")
_OBJECT_START = re.compile(r'\s*\{\s*["}]')
_JSON_KEY = re.compile(r'"([\w \-]{1,40})"\s*:')


class Decoder:
    """Reads files as rows whose columns are spelt as ours are."""

    def __init__(self, columns: ColumnNames) -> None:
        self._columns = columns

    def rows(self, source: Source, *, is_likely: bool) -> Iterator[Row]:
        """Read a file's rows. One that `is_likely` ours is searched further for its columns."""
        if source.parquet:
            rows = self._parquet_rows(source.parquet)
        else:
            rows = self._text_rows(source.stream, is_likely=is_likely)
        first_row = next(rows, None)
        if first_row is None:
            return rows
        self._require_mapped_columns(first_row)
        return chain(self._expand_numbered(first_row), rows)

    def _parquet_rows(self, file: IO[bytes]) -> Iterator[Row]:
        for number, cells in enumerate(parquet_rows(file), 1):
            yield json_rows.object_row(f"row {number}", cells, self._columns)

    def _text_rows(self, stream: io.BufferedReader, *, is_likely: bool) -> Iterator[Row]:
        head = _peek_text(stream)
        _refuse_other_files(head)
        text = open_text(stream, verbatim=True)
        if _ARRAY_START.match(head):
            self._require_known_key(head, is_likely=is_likely)
            return json_rows.read_array(text, self._columns)
        if _OBJECT_START.match(head):
            self._require_known_key(head, is_likely=is_likely)
            return json_rows.read_objects(text, self._columns)
        header = csv_rows.find_header(head, self._columns, is_likely=is_likely)
        was_converted = csv_rows.was_converted_to_crlf(head)
        return csv_rows.read_table(text, header, self._columns, restore_newlines=was_converted)

    def _require_known_key(self, head: str, *, is_likely: bool) -> None:
        """Refuse unrelated JSON by its start, so that a large file in a folder is not read."""
        keys = _JSON_KEY.findall(head)
        if is_likely and keys:
            return
        if any(self._columns.is_known(key) for key in keys):
            return
        if head.strip() == "[]":
            raise Unreadable("it has no rows")
        raise Unreadable("it has none of the known columns")

    def _require_mapped_columns(self, row: Row) -> None:
        if not row.cells:
            return
        for theirs, ours in self._columns.mapping.items():
            if ours not in row.cells:
                present = join_truncated(list(row.cells), 12)
                raise Unreadable(f"it has no column {theirs} for --map. It has {present}")

    def _expand_numbered(self, row: Row) -> Iterator[Row]:
        """Yield the row itself, or the rows in it if its keys are their numbers.

        OpenCompass writes such objects, sometimes under `details`.
        """
        numbered = row.cells
        details = row.cells.get("details")
        if isinstance(details, dict) and "0" in details:
            numbered = details
        if not isinstance(numbered.get("0"), dict):
            yield row
            return
        for key, value in numbered.items():
            if not key.isdecimal():
                continue
            if isinstance(value, dict):
                value = {**value, "key": key}
            yield json_rows.object_row(f"row {key}", value, self._columns)


def _peek_text(stream: io.BufferedReader) -> str:
    """Return the start of a stream as text, and leave it there to be read again."""
    copy: io.BufferedReader = io.BufferedReader(io.BytesIO(stream.peek()))
    return open_text(copy, verbatim=True).read().lstrip("\ufeff")


def _refuse_other_files(head: str) -> None:
    if not head.strip():
        raise Unreadable("it is empty")
    if head.startswith("SQLite format 3"):
        raise Unreadable("it is a database. To merge a store, import it by its own name, unpacked")
    if head.startswith("PK\x03\x04"):
        raise Unreadable("it is a workbook. Save the sheet as CSV UTF-8")
