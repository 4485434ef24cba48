"""Telling from its content how a file is saved, and reading its rows."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any, TextIO

from rejudge.db.errors import Message, Option
from rejudge.engine import importing, support
from rejudge.engine.formats.kit import limits
from rejudge.engine.formats.kit.base import Unreadable
from rejudge.engine.formats.kit.row import Row
from rejudge.engine.formats.registry import FORMATS
from rejudge.engine.formats.traces.tools import span_format
from rejudge.engine.importing import csv_rows, json_rows, nested
from rejudge.engine.importing.columns import ColumnNames
from rejudge.engine.importing.discover import Source
from rejudge.engine.support.encoding import NOT_UNICODE, check_encoding, open_text
from rejudge.engine.support.text import join_truncated

# One bracket is not enough, since a table's title may be "[Draft] Results".
_ARRAY_START = re.compile(r"\s*\[\s*[{\]]")
_OBJECT_START = re.compile(r'\s*\{\s*["}]')
_JSON_KEY = re.compile(r'"([\w \-]{1,40})"\s*:')
_PASTED_VOTES = re.compile(r'\[[\s>]*\{"blind":\w+,"')
"""The start of a ballot's votes. Their keys are sorted, and have no spaces between them."""
_VOTES_END = re.compile(r'"seconds":[\w.]+\}\s*\]')
_OLD_WORKBOOK_MAGIC = b"\xd0\xcf\x11\xe0"
_AS_WRITTEN = ColumnNames([], {})


class Decoder:
    """Reads files as rows whose columns are spelt as ours are."""

    def __init__(
        self,
        columns: ColumnNames,
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        rows: str | None = None,
    ) -> None:
        """`sheet`, `encoding` and `rows` are the import's options of those names."""
        if encoding is not None:
            check_encoding(encoding)
        self._columns = columns
        self._sheet = sheet
        self._encoding = encoding
        self._rows_path = rows

    def rows(self, source: Source, *, is_likely: bool) -> Iterator[Row]:
        """Read a file's rows. One that `is_likely` ours is searched further for its columns."""
        if source.parquet:
            rows = self._object_rows(support.parquet_rows(source.parquet))
        elif source.inspect_log:
            rows = self._object_rows(importing.archive_rows(source.inspect_log))
        elif source.workbook:
            rows = importing.workbook_rows(source.workbook, self._columns, self._sheet)
        else:
            rows = self._text_rows(source.stream, is_likely=is_likely)
        if self._columns.mapping:
            rows = map(self._with_nested_values, rows)
        if self._encoding:
            rows = map(self._with_encoding_named, rows)
        first_row = next(rows, None)
        if first_row is None:
            return rows
        return chain(self._expand_numbered(first_row), rows)

    def remapped(self, row: Row) -> Row:
        """Return a row that was read under other column names, as it would be read under these."""
        cells = dict(zip(self._columns.rename(tuple(row.cells)), row.cells.values(), strict=True))
        return self._with_nested_values(replace(row, cells=cells))

    def unmapped(self, row: Row) -> Row:
        """Return a row with the file's own names for the columns that `--map` has renamed."""
        names = {self._columns.mapping[theirs]: theirs for theirs in self._columns.found}
        return replace(row, cells={names.get(key, key): cell for key, cell in row.cells.items()})

    def _object_rows(self, values: Iterable[Any], within: str = "") -> Iterator[Row]:
        for number, cells in enumerate(values, 1):
            yield json_rows.object_row(f"row {number}{within}", cells, self._columns)

    def _text_rows(self, stream: io.BufferedReader, *, is_likely: bool) -> Iterator[Row]:
        if stream.peek().startswith(_OLD_WORKBOOK_MAGIC):
            raise Unreadable(
                "it is an old or encrypted Office file. Save it as .xlsx, with no password"
            )
        head = _peek_text(stream, self._encoding)
        _refuse_other_files(head)
        text: TextIO = open_text(stream, verbatim=True, encoding=self._encoding)
        if _PASTED_VOTES.search(head) and not _OBJECT_START.match(head):
            text = io.StringIO(_pasted_votes("".join(limits.read_chunks(text))))
            read_json = json_rows.read_array
        elif _ARRAY_START.match(head):
            read_json = json_rows.read_array
        elif _OBJECT_START.match(head):
            read_json = json_rows.read_objects
        else:
            header = csv_rows.find_header(head, self._columns, is_likely=is_likely)
            return csv_rows.read_table(text, header, self._columns)

        if self._rows_path:
            return self._rows_at_path(read_json(text, _AS_WRITTEN), self._rows_path)
        self._require_known_key(head, is_likely=is_likely)
        rows = read_json(text, self._columns)
        first_rows = list(islice(rows, 2))
        if read_json is json_rows.read_objects and len(first_rows) == 1:
            return self._rows_of_document(first_rows[0])
        return chain(first_rows, rows)

    def _rows_at_path(self, documents: Iterator[Row], path: str) -> Iterator[Row]:
        """Yield the rows that `--rows` names. `--map` may also name what is around them."""
        for index, document in enumerate(documents):
            if document.problem:
                yield document
                continue
            within = f" of {path} in {document.place}" if index else f" of {path}"
            around = self._mapped_values(document.cells)
            for row in self._object_rows(nested.rows_at(document.cells, path), within):
                if row.cells:
                    row.cells = around | row.cells
                yield row

    def _rows_of_document(self, document: Row) -> Iterator[Row]:
        """Return the rows of a file that is one object, which may itself be the only row."""
        cells = document.cells
        if document.problem or span_format(cells):
            return iter([document])
        rows = nested.rows_within(cells)
        if rows is not None:
            return self._object_rows(rows)
        rows = nested.transposed(cells)
        if rows is not None:
            return (Row(f"row {number}", row) for number, row in enumerate(rows, 1))

        names = cells.keys() | self._mapped_values(cells).keys()
        # A model's name alone is all that the loosest format needs, and says little.
        if not any(form.fits(names) for form in FORMATS if not form.only_if_named):
            paths = nested.list_paths(cells)
            if paths and "0" not in cells and "details" not in cells:
                raise Unreadable(
                    f"it is one object, with lists at {join_truncated(paths, 8)}. "
                    "Say which has the rows, such as ",
                    Option("rows", paths[0]),
                )
        return iter([document])

    def _mapped_values(self, cells: dict[str, Any]) -> dict[str, Any]:
        """Return the values that the paths of `--map` lead to, by our names for them."""
        values = {}
        for theirs, ours in self._columns.mapping.items():
            # Label Studio, like many tools, keeps the user's own columns under `data`.
            for path in (f"data.{theirs}", theirs):
                with suppress(LookupError):
                    values[ours] = nested.value_at(cells, path)
                    self._columns.found.add(theirs)
        return values

    def _with_nested_values(self, row: Row) -> Row:
        """Fill in the columns that `--map` takes from inside other columns."""
        mapping = self._columns.mapping
        if "data" not in row.cells and not any("." in theirs for theirs in mapping):
            return row
        values = self._mapped_values(row.cells)
        cells = dict(row.cells)
        for theirs, ours in mapping.items():
            parent = nested.find_key(row.cells, theirs.partition(".")[0]) if "." in theirs else None
            if parent is not None:
                # What the path leads to displaces a column of that name, even if it is nothing.
                cells.pop(ours, None)
                if not self._columns.is_known(parent):
                    cells.pop(parent, None)
        row.cells = {**cells, **{ours: values[ours] for ours in values if ours not in cells}}
        return row

    def _with_encoding_named(self, row: Row) -> Row:
        if row.problem == NOT_UNICODE:
            row.problem = Message(
                f"it is not {self._encoding} text. Try another ", Option("encoding")
            )
        return row

    def _require_known_key(self, head: str, *, is_likely: bool) -> None:
        """Refuse unrelated JSON by its start, so that a large file in a folder is not read."""
        keys = _JSON_KEY.findall(head)
        if is_likely and keys:
            return
        if any(self._columns.is_wanted(key) for key in keys):
            return
        if head.strip() == "[]":
            raise Unreadable("it has no rows")
        raise Unreadable("it has none of the known columns")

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


def _peek_text(stream: io.BufferedReader, encoding: str | None) -> str:
    """Return the start of a stream as text, and leave it there to be read again."""
    copy: io.BufferedReader = io.BufferedReader(io.BytesIO(stream.peek()))
    return open_text(copy, verbatim=True, encoding=encoding).read().lstrip("\ufeff")


def _pasted_votes(mail: str) -> str:
    """Return a ballot's votes as JSON, from a mail that may have quoted and wrapped them."""
    mail = re.sub(r" ?\r?\n[> ]*", " ", mail)
    start, *others = _PASTED_VOTES.finditer(mail)
    if others:
        raise Unreadable("it has a ballot's votes more than once. Keep only the latest")
    end = _VOTES_END.search(mail, start.start())
    return mail[start.start() : end.end() if end else None]


def _refuse_other_files(head: str) -> None:
    if not head.strip():
        raise Unreadable("it is empty")
    if head.startswith("SQLite format 3"):
        raise Unreadable("it is a database. To merge a store, import it by its own name, unpacked")
    if head.startswith("PK\x03\x04"):
        raise Unreadable(
            "it is a workbook, but not an .xlsx one. Save it as .xlsx, or as CSV UTF-8"
        )
