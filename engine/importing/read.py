"""Files in, the store's rows out. Nothing here writes, so it can run in a second process."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from rejudge.db.errors import RejudgeError
from rejudge.db.records import Grade, Pair, Record, Verdict
from rejudge.db.rows import Rows, Tables
from rejudge.engine.formats.base import FileContext, Format, ImportOptions, NotForImport, Unreadable
from rejudge.engine.formats.limits import TooLarge
from rejudge.engine.formats.registry import FORMATS
from rejudge.engine.formats.row import BadRow, Row
from rejudge.engine.importing.decode import Decoder
from rejudge.engine.importing.discover import READ_ERRORS, File, Source, find_files, unpack
from rejudge.engine.support.text import escape_controls, join_truncated, pluralize

if TYPE_CHECKING:
    from rejudge.db.connection.store import Store

_SAMPLE = 1000
_ROWS_AT_ONCE = 250
"""Few enough that several parts fit a worker's pipe, so that it reads on while they are stored."""


@dataclass(slots=True)
class FileSummary:
    """What reading a file found, apart from its rows."""

    files: int = 0
    records: Counter[str] = field(default_factory=Counter)
    failed_verdicts: int = 0
    failed_grades: int = 0
    skipped_files: list[str] = field(default_factory=list)
    skipped_rows: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    renamed: set[tuple[str, str]] = field(default_factory=set)
    """Each flag that replaced a name in the file, with that name."""


@dataclass(frozen=True, slots=True)
class Part:
    tables: Tables
    position: int
    """How many of the file's bytes have been read."""


def _format_of(rows: Sequence[Row]) -> Format:
    names = rows[0].cells.keys()
    for candidate in FORMATS:
        if candidate.required <= names and candidate.ruled_out_by.isdisjoint(names):
            return candidate
    nearest = max(
        (one for one in FORMATS if one.required - names),
        key=lambda one: len((one.required | one.optional) & names),
    )
    raise Unreadable(
        f"its columns ({join_truncated(list(names), 8)}) fit no known format. The nearest, {nearest.name}, "
        f"also needs {' and '.join(sorted(nearest.required - names))}. --map THEIRS=OURS renames a column"
    )


class _FileReader:
    def __init__(
        self, store: Path, options: ImportOptions, rows: Rows, resources: ExitStack
    ) -> None:
        self._options, self._rows = options, rows
        self._decoder = Decoder(
            (name for one in FORMATS for name in one.required | one.optional), options.columns
        )

        @cache
        def opened() -> "Store":
            from rejudge.db.connection.store import (
                Store,  # Few files name pairs by id, and a worker starts sooner without.
            )

            resources.callback((connection := Store(store)).close)
            return connection

        self._store = opened

    def _find_pair(self, pair_id: int) -> Pair | None:
        from rejudge.db.queries.reader import RecordReader

        return RecordReader(self._store()).pair(pair_id)

    def read(self, file: File) -> Iterator[Part | FileSummary]:
        found = FileSummary()
        try:
            with file.path.open("rb") as raw:
                for source in unpack(file.path, raw, named=file.named):
                    for _ in self._source(source, found):
                        yield Part(self._rows.take(), raw.tell() if raw.seekable() else 0)
        except TooLarge as limit:
            raise RejudgeError(f"Cannot import {file.path}: {limit}.") from None
        except (*READ_ERRORS, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or f"it is cut off or damaged ({error})"
            raise RejudgeError(
                f"Cannot read {file.path}: {reason}. Nothing was imported."
            ) from None
        yield found

    def _source(self, source: Source, found: FileSummary) -> Iterator[None]:
        try:
            # A README in a folder may well list column names, so only a sheet is searched for its header.
            is_sheet = source.named or not {".csv", ".tsv"}.isdisjoint(
                map(str.lower, source.path.suffixes)
            )
            yield from self._records(source, self._decoder.rows(source, is_likely=is_sheet), found)
            found.files += 1
        except TooLarge as reason:
            raise RejudgeError(f"Cannot import {source.path}: {reason}.") from None
        except (Unreadable, NotForImport) as reason:
            if source.named and isinstance(reason, Unreadable):
                raise RejudgeError(f"Cannot import {source.path}: {reason}.") from None
            found.skipped_files.append(f"{source.path}: {reason}")

    def _records(self, source: Source, rows: Iterator[Row], found: FileSummary) -> Iterator[None]:
        """Pauses whenever there are rows to take."""
        if constants := self._options.constants:
            rows = (
                replace(row, cells={**row.cells, **constants}) if row.cells else row for row in rows
            )
        if not (chunk := list(islice(rows, _SAMPLE))):
            raise Unreadable("it has no rows")
        name = escape_controls(str(path := source.path))
        context = FileContext(
            self._options,
            self._find_pair,
            PurePath(escape_controls(os.path.abspath(path))),
            found.renamed,
        )
        sample = [row for row in chunk if row.cells]
        kind = _format_of(sample) if sample else None
        if kind and kind.only_if_named and not source.named:
            raise NotForImport(f"it may be a {kind.name}. If so, import it by its own name")
        try:
            read = kind.reader(context, sample) if kind else lambda row: ()
        except BadRow as problem:
            raise RejudgeError(f"{name}: {problem}. Nothing was imported.") from None
        self._rows.start_file()
        for number, row in enumerate(chain(chunk, rows), 1):
            self._rows.origin = origin = f"{name}, {row.place}"
            try:
                if row.is_short and kind and kind.has_ragged_rows:
                    context.remarks[
                        "there are fewer cells than headings, so the last are taken as empty"
                    ] += 1
                elif row.problem:
                    raise BadRow(row.problem)
                records = list(read(row))
            except BadRow as problem:
                if not self._options.skip_bad_rows:
                    raise RejudgeError(
                        f"{origin}: {problem}. Nothing was imported; correct the file, or add --skip-bad-rows."
                    ) from None
                found.skipped_rows.append(f"{origin}: {problem}")
                records = []
            for record in records:
                self._rows.add(record)
                found.records[type(record).__name__] += 1
                found.failed_verdicts += type(record) is Verdict and record.preference is None
                found.failed_grades += type(record) is Grade and record.grade is None
            if number % _ROWS_AT_ONCE == 0:
                yield
        found.notes += [
            f"{name}, {pluralize(n, 'row')}: {remark}." for remark, n in context.remarks.items()
        ]
        yield


def read_files(
    files: Sequence[File], store: Path, options: ImportOptions, batch: int, now: str
) -> Iterator[Part | FileSummary]:
    """For each file in turn: its rows in parts, and then a `Reading`."""
    with ExitStack() as resources:
        reader = _FileReader(store, options, Rows(batch, now), resources)
        for file in files:
            yield from reader.read(file)


class _Kept(Rows):
    """Keeps the records, and makes no rows of them."""

    def __init__(self) -> None:
        super().__init__(None, "")
        self.records: list[Record] = []

    def add(self, record: Record) -> None:
        self.records.append(record)


def read_records(
    path: str | os.PathLike[str], store: Path, options: ImportOptions
) -> tuple[list[Record], list[str]]:
    """A file's records in memory, and the notes on it."""
    with ExitStack() as resources:
        reader = _FileReader(store, options, kept := _Kept(), resources)
        items = [item for file in find_files([path]) for item in reader.read(file)]
    return kept.records, [
        note for item in items if isinstance(item, FileSummary) for note in item.notes
    ]
