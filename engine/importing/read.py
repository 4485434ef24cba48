"""Turning files into the store's rows. Nothing here writes, so it can run in a second process."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from rejudge.db.errors import RejudgeError
from rejudge.db.records import Grade, Pair, Record, Verdict
from rejudge.db.rows import PackedRows, RowBuilder
from rejudge.engine.formats.base import (
    FileContext,
    Format,
    ImportOptions,
    NotForImport,
    RowReader,
    Unreadable,
)
from rejudge.engine.formats.limits import TooLarge
from rejudge.engine.formats.registry import FORMATS
from rejudge.engine.formats.row import BadRow, Row
from rejudge.engine.importing.columns import ColumnNames
from rejudge.engine.importing.decode import Decoder
from rejudge.engine.importing.discover import READ_ERRORS, File, Source, find_files, unpack
from rejudge.engine.support.text import escape_controls, join_truncated, pluralize

if TYPE_CHECKING:
    from rejudge.db.connection.store import Store

_SAMPLE_SIZE = 1000
"""How many rows a format may look at before it reads the first."""
_ROW_BATCH_SIZE = 250
"""Few enough that several parts fit a worker's pipe, so that it reads on while they are stored."""
_SHORT_ROW_REMARK = "there are fewer cells than headings, so the last are taken as empty"


@dataclass(slots=True)
class FileSummary:
    """What one or more files held, apart from their rows."""

    files: int = 0
    records: Counter[str] = field(default_factory=Counter)
    """By the name of the record's type."""
    failed_verdicts: int = 0
    failed_grades: int = 0
    skipped_files: list[str] = field(default_factory=list)
    skipped_rows: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    renamed: set[tuple[str, str]] = field(default_factory=set)
    """Each flag that replaced a name in the file, with that name."""

    def count(self, record: Record) -> None:
        self.records[type(record).__name__] += 1
        if type(record) is Verdict and record.preference is None:
            self.failed_verdicts += 1
        elif type(record) is Grade and record.grade is None:
            self.failed_grades += 1

    def include(self, other: "FileSummary") -> None:
        """Add another file's summary to this one."""
        self.files += other.files
        self.records += other.records
        self.failed_verdicts += other.failed_verdicts
        self.failed_grades += other.failed_grades
        self.skipped_files += other.skipped_files
        self.skipped_rows += other.skipped_rows
        self.notes += other.notes
        self.renamed |= other.renamed


@dataclass(frozen=True, slots=True)
class Part:
    """Some of a file's rows, ready to be staged."""

    tables: PackedRows
    position: int
    """How many of the file's bytes have been read."""


def read_files(
    files: Sequence[File], store: Path, options: ImportOptions, *, batch: int, now: str
) -> Iterator[Part | FileSummary]:
    """Yield each file's rows in parts, followed by its summary."""
    with closing(_FileReader(store, options, RowBuilder(batch, now))) as reader:
        for file in files:
            yield from reader.read(file)


def read_records(
    path: str | os.PathLike[str], store: Path, options: ImportOptions
) -> tuple[list[Record], list[str]]:
    """Read a file's records into memory, and return them with the notes on it."""
    collector = _RecordCollector()
    notes = []
    with closing(_FileReader(store, options, collector)) as reader:
        for file in find_files([path]):
            for item in reader.read(file):
                if isinstance(item, FileSummary):
                    notes += item.notes
    return collector.records, notes


class _RecordCollector(RowBuilder):
    """Keeps the records, and makes no rows of them."""

    def __init__(self) -> None:
        super().__init__(None, "")
        self.records: list[Record] = []

    def add(self, record: Record) -> None:
        self.records.append(record)


class _FileReader:
    """Unpacks and decodes files, and has the format that fits each make records of its rows."""

    def __init__(self, store_path: Path, options: ImportOptions, output: RowBuilder) -> None:
        self._store_path = store_path
        self._store: Store | None = None
        self._options = options
        self._output = output
        known_columns = chain.from_iterable(_columns_of(candidate) for candidate in FORMATS)
        self._decoder = Decoder(
            ColumnNames(known_columns, options.columns),
            sheet=options.sheet,
            encoding=options.encoding,
            rows=options.rows,
        )

    def close(self) -> None:
        if self._store is not None:
            self._store.close()

    def read(self, file: File) -> Iterator[Part | FileSummary]:
        """Yield a file's rows in parts, followed by its summary."""
        summary = FileSummary()
        try:
            with file.path.open("rb") as raw:
                for source in unpack(file.path, raw, named=file.named):
                    for tables in self._read_or_skip(source, summary):
                        position = raw.tell() if raw.seekable() else 0
                        yield Part(tables, position)
        except TooLarge as reason:
            raise RejudgeError(f"Cannot import {file.path}: {reason}.") from None
        except (*READ_ERRORS, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or f"it is cut off or damaged ({error})"
            raise RejudgeError(f"Cannot read {file.path}: {cause}. Nothing was imported.") from None
        yield summary

    def _find_pair(self, pair_id: int) -> Pair | None:
        # Few files name pairs by id, and a worker starts sooner without these imports.
        from rejudge.db.connection.store import Store
        from rejudge.db.queries.reader import RecordReader

        if self._store is None:
            self._store = Store(self._store_path)
        return RecordReader(self._store).pair(pair_id)

    def _read_or_skip(self, source: Source, summary: FileSummary) -> Iterator[PackedRows]:
        """Read a source. An unreadable one is an error only if the user named it."""
        try:
            yield from self._read_source(source, summary)
            summary.files += 1
        except TooLarge as reason:
            raise RejudgeError(f"Cannot import {source.path}: {reason}.") from None
        except (Unreadable, NotForImport) as reason:
            if source.named and isinstance(reason, Unreadable):
                raise RejudgeError(f"Cannot import {source.path}: {reason}.") from None
            summary.skipped_files.append(f"{source.path}: {reason}")

    def _read_source(self, source: Source, summary: FileSummary) -> Iterator[PackedRows]:
        rows = self._decode(source)
        first_rows = list(islice(rows, _SAMPLE_SIZE))
        if not first_rows:
            raise Unreadable("it has no rows")
        name = escape_controls(str(source.path))
        context = FileContext(
            options=self._options,
            find_pair=self._find_pair,
            path=PurePath(escape_controls(os.path.abspath(source.path))),
            renamed=summary.renamed,
        )
        try:
            read_row = _make_row_reader(context, first_rows, named=source.named)
        except BadRow as problem:
            raise RejudgeError(f"{name}: {problem}. Nothing was imported.") from None

        self._output.start_file()
        for number, row in enumerate(chain(first_rows, rows), 1):
            self._add_row(row, read_row, f"{name}, {row.place}", summary)
            if number % _ROW_BATCH_SIZE == 0:
                yield self._output.take()
        for remark, count in context.remarks.items():
            summary.notes.append(f"{name}, {pluralize(count, 'row')}: {remark}.")
        yield self._output.take()

    def _decode(self, source: Source) -> Iterator[Row]:
        """Return a source's rows, with the columns that the user has set for every row."""
        # A README in a folder may well list column names, so it is not searched for a header.
        has_table_suffix = any(
            suffix.lower() in (".csv", ".tsv") for suffix in source.path.suffixes
        )
        rows = self._decoder.rows(source, is_likely=source.named or has_table_suffix)
        if self._options.constants:
            return map(self._with_constants, rows)
        return rows

    def _with_constants(self, row: Row) -> Row:
        if not row.cells:
            return row
        return replace(row, cells={**row.cells, **self._options.constants})

    def _add_row(self, row: Row, read_row: RowReader, origin: str, summary: FileSummary) -> None:
        """Add all of a row's records to the output, or none of them if the row is bad."""
        self._output.origin = origin
        try:
            records = list(read_row(row))
        except BadRow as problem:
            if not self._options.skip_bad_rows:
                raise RejudgeError(
                    f"{origin}: {problem}. Nothing was imported; correct the file, "
                    "or add --skip-bad-rows."
                ) from None
            summary.skipped_rows.append(f"{origin}: {problem}")
            return
        for record in records:
            self._output.add(record)
            summary.count(record)


def _make_row_reader(context: FileContext, first_rows: Sequence[Row], *, named: bool) -> RowReader:
    """Choose a format by a file's first rows, and return the function that reads each row."""
    sample = [row for row in first_rows if row.cells]
    if not sample:
        return _read_without_format
    file_format = choose_format(sample)
    if file_format.only_if_named and not named:
        raise NotForImport(f"it may be a {file_format.name}. If so, import it by its own name")
    read_in_format = file_format.reader(context, sample)

    def read_row(row: Row) -> Iterable[Record]:
        if row.is_short and file_format.has_ragged_rows:
            context.remarks[_SHORT_ROW_REMARK] += 1
        elif row.problem:
            raise BadRow(row.problem)
        return read_in_format(row)

    return read_row


def _read_without_format(row: Row) -> Iterable[Record]:
    """Report a row's problem, in a file whose first rows are all too broken to show a format."""
    if row.problem:
        raise BadRow(row.problem)
    return ()


def choose_format(rows: Sequence[Row]) -> Format:
    """Return the first format that fits the first row's columns."""
    names = rows[0].cells.keys()
    for candidate in FORMATS:
        if candidate.required <= names and candidate.ruled_out_by.isdisjoint(names):
            return candidate
    incomplete = [candidate for candidate in FORMATS if candidate.required - names]
    nearest = max(incomplete, key=lambda candidate: len(_columns_of(candidate) & names))
    missing = " and ".join(sorted(nearest.required - names))
    raise Unreadable(
        f"its columns ({join_truncated(list(names), 8)}) fit no known format. "
        f"The nearest, {nearest.name}, also needs {missing}. --map THEIRS=OURS renames a column"
    )


def _columns_of(file_format: Format) -> frozenset[str]:
    return file_format.required | file_format.optional
