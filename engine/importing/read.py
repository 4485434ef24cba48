"""Turning files into records. Nothing here writes, so it can run in a second process."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path, PurePath

from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.queries import criteria
from rejudge.db.queries.forgotten import forgotten_marks, is_forgotten
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Record, Verdict, kind_of
from rejudge.engine.formats.kit.base import FileContext, NotForImport, Request, Unreadable
from rejudge.engine.formats.kit.limits import TooLarge
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.formats.kit.row import BadRow, Row
from rejudge.engine.formats.kit.winners import UnknownWinner
from rejudge.engine.formats.registry import KNOWN_COLUMNS
from rejudge.engine.formats.traces.tools import SpanFormat, span_format
from rejudge.engine.importing.advice import Invocation
from rejudge.engine.importing.cases import prompt_of
from rejudge.engine.importing.columns import ColumnNames
from rejudge.engine.importing.decode import Decoder
from rejudge.engine.importing.discover import READ_ERRORS, File, Source, find_files, unpack
from rejudge.engine.importing.source import (
    SourceReader,
    chosen_rows,
    fits_a_format,
    refuse_foreign_table,
)
from rejudge.engine.importing.spans import Gathering
from rejudge.engine.importing.summary import FileSummary
from rejudge.engine.privacy.redact import Redactor
from rejudge.engine.support.text import escape_controls, join_truncated, pluralize

_SAMPLE_SIZE = 1000
"""How many rows a format may look at before it reads the first."""
_OPENING_SIZE = 3
"""How many rows may show that a file has spans. A log that was rotated starts with a broken one."""
_ROW_BATCH_SIZE = 250
"""How many rows' records go in one part."""
_SKIP_ADVICE = Message("; correct the file, or add ", Option("skip_bad_rows", True), ".")


Located = tuple[str, Record]
"""A record, after the file and the row that it came from."""


@dataclass(frozen=True, slots=True)
class Part:
    """Some of the records of one source. A file is one source, and an archive has several."""

    records: list[Located]
    path: PurePath
    """The source's path in full, as its summary has it."""
    starts_source: bool
    must_wait: bool
    """Whether what is still unread may change these records, or any that came before them."""
    position: int
    """How many of all the files' bytes have been read."""
    has_samples: bool
    """Whether its format says that a model's several answers to one prompt are samples."""
    quotes_answers: bool
    is_export: bool
    """Whether rejudge wrote it, so that its texts are spelt as they are stored."""


def read_files(
    files: Sequence[File],
    store: Path,
    options: ImportOptions,
    invocation: Invocation,
    stored_words: dict[str, str],
    forgotten: set[int],
) -> Generator[Part | FileSummary, None, None]:
    """Yield the files' records in parts, followed by one summary.

    `stored_words` has the first user message that each of the store's cases had last, and
    `forgotten` has the marks of the cases to leave out.
    """
    with closing(_FileReader(store, options, invocation, stored_words, forgotten)) as reader:
        for file in files:
            yield from reader.read(file)
        yield from reader.finish()


def read_records(
    path: str | os.PathLike[str], store: Store, options: ImportOptions
) -> tuple[list[Record], FileSummary]:
    """Read a file's records into memory, and return them with the summary of it."""
    records = []
    summary = FileSummary()
    files, invocation = find_files([path]), Invocation((str(path),))
    for item in read_files(files, store.path, options, invocation, {}, forgotten_marks(store)):
        if isinstance(item, Part):
            records += [record for _origin, record in item.records]
        else:
            summary = item
    return records, summary


class _FileReader:
    """Unpacks and decodes files, and has the format that fits each make records of its rows."""

    def __init__(
        self,
        store_path: Path,
        options: ImportOptions,
        invocation: Invocation,
        stored_words: dict[str, str],
        forgotten: set[int],
    ) -> None:
        self._store_path = store_path
        self._store: Store | None = None
        self._scales = cache(lambda: criteria.fixed_scales(self._opened_store()))
        self._options = options
        self._invocation = invocation
        self._columns = ColumnNames(KNOWN_COLUMNS, _column_mapping(options))
        self._decoder = Decoder(
            self._columns,
            sheet=options.sheet,
            encoding=options.encoding,
            rows=options.rows,
        )
        self._summary = FileSummary()
        self._redactor = Redactor(options.redact)
        self._forgotten = forgotten
        self._usual_words = dict(stored_words)
        self._models_by_answer: dict[tuple[str | None, str], set[str]] = {}
        self._requests: dict[str, list[Request]] = {}
        self._lacking_columns: dict[str, Message] = {}
        """The mapped columns that some file lacks, with the refusal to give if all do."""
        self._read_last: list[Iterator[Part]] = []
        self._spans = Gathering()
        self._must_wait = False
        self._position = 0

    def close(self) -> None:
        self._spans.close()
        if self._store is not None:
            self._store.close()

    def read(self, file: File) -> Iterator[Part]:
        """Yield a file's records in parts."""
        name = self._invocation.name_of(file.path)
        start = self._position
        try:
            with file.path.open("rb") as raw:
                for source in unpack(file.path, raw, named=file.named):
                    for part in self._read_or_skip(source):
                        yield part
                        self._position = start + (raw.tell() if raw.seekable() else 0)
                self._position = start + os.fstat(raw.fileno()).st_size
        except TooLarge as reason:
            raise RejudgeError(f"Cannot import {name}: {reason}.") from None
        except (*READ_ERRORS, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or f"it is cut off or damaged ({error})"
            raise RejudgeError(f"Cannot read {name}: {cause}. Nothing was imported.") from None

    def finish(self) -> Iterator[Part | FileSummary]:
        """Yield the records of the formats that are read last, and then the summary."""
        for parts in self._read_last:
            yield from parts
        if self._spans.files:
            yield from self._read_traces()
        for column, refusal in self._lacking_columns.items():
            if column not in self._columns.found:
                raise RejudgeError(refusal, " No other file has it either.")
        waiting = sum(not each.has_result for each in chain(*self._requests.values()))
        if waiting:
            self._summary.advice.append(
                f"Left out {pluralize(waiting, 'request')} of a batch, for want of a result. "
                "Each of the batch's files of results must be in the same command."
            )
        for source in self._summary.sources:
            source.case_words = self._redactor.redacted(source.case_words)
            source.reading.reviewers = self._redactor.redacted(source.reading.reviewers)
            source.runs = self._redactor.redacted(source.runs)
        self._summary.advice += self._redactor.notes()
        yield self._summary

    def _opened_store(self) -> Store:
        if self._store is None:
            self._store = Store(self._store_path)
        return self._store

    def _read_or_skip(self, source: Source) -> Iterator[Part]:
        """Read a source. An unreadable one is an error only if the user named it."""
        name = self._invocation.name_of(source.path)
        try:
            yield from self._read_source(source, name)
        except TooLarge as reason:
            raise RejudgeError(f"Cannot import {name}: {reason}.") from None
        except (Unreadable, NotForImport) as reason:
            if source.named and isinstance(reason, Unreadable):
                raise RejudgeError(f"Cannot import {name}: ", reason.message, ".") from None
            self._summary.skipped_files.append(Message(f"{name}: ", reason.message))

    def _read_source(self, source: Source, name: str) -> Iterator[Part]:
        head = source.stream.peek()
        try:
            rows = self._decode(source)
        except Unreadable:
            refuse_foreign_table(name, source, head, self._options, self._invocation)
            raise
        opening = list(islice(rows, _OPENING_SIZE))
        rows = chain(opening, rows)
        if tool := span_format(next((row.cells for row in opening if row.cells), ())):
            self._gather_spans(rows, tool, source, name)
        else:
            yield from self._read_rows(rows, name, source.path, source)

    def _gather_spans(
        self, rows: Iterator[Row], tool: SpanFormat, source: Source, name: str
    ) -> None:
        self._spans.files.append(name)
        for row in rows:
            try:
                self._spans.add(self._decoder.unmapped(row), tool, source.path)
            except BadRow as problem:
                self._skip_or_refuse(f"{name}, {row.place}", problem, _SKIP_ADVICE)

    def _read_traces(self) -> Iterator[Part]:
        """Read the traces of all the files as one source, named after what holds them."""
        spans = self._spans
        path = spans.path(self._invocation.paths)
        if path is not None:
            name = spans.files[0] if len(spans.files) == 1 else escape_controls(path.name)
            for theirs in self._columns.mapping:
                reason = Message(f"No trace has the metadata {theirs} for ", Option("columns"), ".")
                self._lacking_columns.setdefault(theirs, reason)
            try:
                yield from self._read_rows(map(self._decoder.remapped, spans.rows()), name, path)
            except Unreadable as problem:
                raise RejudgeError(f"Cannot import {name}: ", problem.message, ".") from None
        self._summary.advice += spans.notes()

    def _read_rows(
        self, rows: Iterator[Row], name: str, path: PurePath, source: Source | None = None
    ) -> Iterator[Part]:
        """Read the rows of a source, or without one, the traces."""
        if self._options.constants or self._options.where:
            rows = chosen_rows(rows, self._options)
        if not (source or self._options.repeats):
            rows = self._spans.counted(rows)
        first_rows = list(islice(rows, _SAMPLE_SIZE))
        if not first_rows:
            where = [" with ", Option("where", self._options.where)] if self._options.where else []
            raise Unreadable("it has no rows", *where)
        context = FileContext(
            options=self._options,
            find_item=lambda item_id: RecordReader(self._opened_store()).item(item_id),
            scales=self._scales,
            path=PurePath(escape_controls(os.path.abspath(path))),
            renamed=self._summary.renamed,
            models_by_answer=self._models_by_answer,
            requests=self._requests,
            usual_words=self._usual_words,
        )
        sample = [row for row in first_rows if row.cells]
        make_reader = partial(
            SourceReader, name, context, sample, self._invocation, admit=self._admit
        )
        reader = None
        try:
            if sample and source:
                self._check_mapped_columns(source, name, sample[0])
                reader = make_reader(named=source.named)
            elif sample:
                reader = make_reader(named=False, file_format=self._spans.format())
                reader.files = self._spans.files
        except BadRow as problem:
            raise RejudgeError(f"{name}: ", problem.message, ". Nothing was imported.") from None

        if reader and reader.format.is_read_last:
            self._read_last.append(self._parts([*first_rows, *rows], reader, name, context.path))
        else:
            yield from self._parts(chain(first_rows, rows), reader, name, context.path)

    def _parts(
        self, rows: Iterable[Row], reader: SourceReader | None, name: str, path: PurePath
    ) -> Iterator[Part]:
        """Yield the records of one source's rows, a batch at a time."""
        rows = iter(rows)
        is_first = True
        is_last = False
        while not is_last:
            located: list[Located] = []
            count = 0
            for row in islice(rows, _ROW_BATCH_SIZE):
                count += 1
                origin = f"{name}, {row.place}"
                for record in self._read_row(row, reader, origin):
                    located.append((origin, record))
            is_last = count < _ROW_BATCH_SIZE
            if reader and reader.depends_on_others:
                self._must_wait = True
            if reader and is_last:
                reader.finish(self._summary)
            yield Part(
                located,
                path,
                starts_source=is_first,
                must_wait=self._must_wait,
                position=self._position,
                has_samples=bool(reader and reader.format.has_samples),
                quotes_answers=bool(reader and reader.format.quotes_answers),
                is_export=bool(reader and reader.is_export),
            )
            is_first = False

    def _check_mapped_columns(self, source: Source, name: str, row: Row) -> None:
        """Note the mapped columns that a source lacks. They may be meant for another file."""
        is_only_file = source.named and self._invocation.file_count == 1
        for theirs, ours in self._columns.mapping.items():
            if ours in row.cells:
                continue
            present = join_truncated(list(row.cells), 12)
            reason = Message(
                f"it has no column {theirs} for ", Option("columns"), f". It has {present}"
            )
            if is_only_file or not fits_a_format(row):
                raise Unreadable(reason)
            self._lacking_columns.setdefault(
                theirs, Message(f"Cannot import {name}: ", reason, ".")
            )

    def _decode(self, source: Source) -> Iterator[Row]:
        """Return a source's rows."""
        # A README in a folder may well list column names, so it is not searched for a header.
        has_table_suffix = any(
            suffix.lower() in (".csv", ".tsv") for suffix in source.path.suffixes
        )
        return self._decoder.rows(source, is_likely=source.named or has_table_suffix)

    def _read_row(self, row: Row, reader: SourceReader | None, origin: str) -> list[Record]:
        """Return and count a row's records. A bad row that is to be skipped has none."""
        summary = self._summary
        try:
            records = reader.read(row) if reader else _read_without_format(row)
        except BadRow as problem:
            advice = _SKIP_ADVICE
            if reader and isinstance(problem, UnknownWinner) and not self._options.skip_bad_rows:
                # Skipping would drop every row with this outcome, and so bias the result.
                advice = Message(". ", reader.explain_winner(problem, row))
            self._skip_or_refuse(origin, problem, advice)
            return []
        for record in records:
            kind = kind_of(record)
            summary.records[kind] += 1
            if type(record) is Verdict and record.value is None:
                summary.failures[kind] += 1
        return records

    def _skip_or_refuse(self, origin: str, problem: BadRow, advice: Message) -> None:
        reason = Message(f"{origin}: ", problem.message)
        if not self._options.skip_bad_rows:
            raise RejudgeError(reason, ". Nothing was imported", advice) from None
        self._summary.skipped_rows.append(reason)

    def _admit(self, records: list[Record]) -> list[Record]:
        """Redact a row's records, and drop those of a case that was forgotten in either form."""
        redacted = self._redactor.redacted(records)
        if not self._forgotten:
            return redacted
        kept = [
            record
            for given, record in zip(records, redacted, strict=True)
            if not (self._is_forgotten(given) or self._is_forgotten(record))
        ]
        self._summary.forgotten_rows += len(kept) < len(records)
        return kept

    def _is_forgotten(self, record: Record) -> bool:
        prompt = prompt_of(record)
        return prompt is not None and is_forgotten(prompt, self._forgotten)


def _read_without_format(row: Row) -> list[Record]:
    """Report a row's problem, in a file whose first rows are all too broken to show a format."""
    if row.problem:
        raise BadRow(row.problem)
    return []


def _column_mapping(options: ImportOptions) -> dict[str, str]:
    """Return `--map`, with an entry such as `output=text` turned round.

    `ColumnNames` turns an entry whose target is not ours. It cannot tell for `text`, which is a
    column of Vicuna's tables and also what many people call their own.
    """
    mapping = {}
    for source, target in options.columns.items():
        if target.lower() == "text" and source in ("instruction", "prompt", "output"):
            mapping[target] = source
        else:
            mapping[source] = target
    return mapping
