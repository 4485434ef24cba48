"""Reading the rows of one file as records, in the format that fits it."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import PurePath

from rejudge.db import ids
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.records import PUBLISHED, REFERENCE, Answer, Record, Result
from rejudge.engine.formats.benchmarks import alpaca_eval
from rejudge.engine.formats.kit import limits
from rejudge.engine.formats.kit.base import FileContext, Format, NotForImport, Unreadable
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.formats.kit.row import BadRow, Row
from rejudge.engine.formats.kit.winners import WINNER_COLUMNS, UnknownWinner, WinnerMap, spelling
from rejudge.engine.formats.native import pair_table, result_tables
from rejudge.engine.formats.registry import FORMATS, KNOWN_COLUMNS
from rejudge.engine.importing.account import Observer, is_filled, their_column_names
from rejudge.engine.importing.advice import RIVALS, Adviser, Invocation, merged_options
from rejudge.engine.importing.cases import QuestionIds
from rejudge.engine.importing.columns import ColumnNames
from rejudge.engine.importing.decode import Decoder
from rejudge.engine.importing.discover import Source
from rejudge.engine.importing.lost_text import LostText
from rejudge.engine.importing.nested import value_at
from rejudge.engine.importing.own_columns import OwnColumns
from rejudge.engine.importing.rivals import Rivals
from rejudge.engine.importing.summary import FileSummary, Remark, SourceSummary
from rejudge.engine.importing.tags import TAG_COLUMNS, with_tags
from rejudge.engine.support.text import join_truncated

_HEADING = re.compile(r'[^,;|\t"\ufeff]+')
_EXPORTED_COLUMNS = ("pair_id", "standing", "decided_by")
_SHORT_ROW_REMARK = "there are fewer cells than headings, so the last are taken as empty"
_ALPACA_CODE_REMARK = Message(
    "numbers are read in AlpacaEval's code, where 1 is the first answer, 2 the second and 0 a tie. "
    "For another code, name each number, as in ",
    Option("winners", {"0": "model_a"}),
)


class NoFormat(Unreadable):
    """A file's columns fit no format."""


def choose_format(rows: Sequence[Row], options: ImportOptions | None = None) -> Format:
    """Return the first format that fits the first row's columns."""
    names = set(rows[0].cells)
    if (
        options
        and "grade" in names
        and (
            options.judge
            or options.reviewer
            or options.sample
            or options.kind in ("votes", "verdicts")
        )
    ):
        # The options stand for the column that says who graded.
        names.add("reviewer")
    for candidate in FORMATS:
        if candidate.fits(names):
            return candidate
    raise NoFormat(
        f"its columns ({join_truncated(list(names), 8)}) fit no known format. "
        "Import it by its own name for advice"
    )


def fits_a_format(row: Row) -> bool:
    """Say whether a file that begins with this row has a format."""
    try:
        choose_format([row])
    except NoFormat:
        return False
    return True


def chosen_rows(rows: Iterable[Row], options: ImportOptions) -> Iterator[Row]:
    """Yield the rows that `--where` asks for, with the columns that `--set` fills in."""
    for row in rows:
        if (row.problem and not row.is_short) or _is_chosen(row, options):
            yield replace(row, cells={**row.cells, **options.constants}) if row.cells else row


def _is_chosen(row: Row, options: ImportOptions) -> bool:
    for column, wanted in options.where.items():
        try:
            value = value_at(row.cells, options.columns.get(column, column))
        except LookupError:
            return False
        choices = wanted if isinstance(wanted, list | tuple) else [wanted]
        if spelling(value).casefold() not in (spelling(each).casefold() for each in choices):
            return False
    return True


def _try_out(file: FileContext, rows: Sequence[Row], more: Sequence[Option]) -> str | None:
    """Read some rows as an import with more options would. Return what stops it, if anything."""
    # The rows have the earlier options' names already.
    mapping = merged_options(ImportOptions(), more).get("columns", {})
    try:
        options = ImportOptions(**merged_options(file.options, more))
        decoder = Decoder(ColumnNames(KNOWN_COLUMNS, mapping))
        rows = list(chosen_rows(map(decoder.remapped, rows), options))
        if not rows:
            return "no row is left"
        context = FileContext(
            options, file.find_item, file.path, cache(lambda: dict(file.scales()))
        )
        reader = SourceReader(
            file.path.name, context, rows, Invocation(()), named=False, admit=list
        )
        for row in rows:
            try:
                reader.read(row)
            except BadRow:
                if not options.skip_bad_rows:
                    raise
    except RejudgeError as problem:
        return problem.message
    return RIVALS if reader.rivals.first else None


def refuse_foreign_table(
    name: str, source: Source, head: bytes, options: ImportOptions, invocation: Invocation
) -> None:
    """Refuse a named CSV or TSV that has none of our columns, with advice from its first bytes."""
    if not source.named or options.columns or source.path.suffix.lower() not in (".csv", ".tsv"):
        return
    first_line = head.partition(b"\n")[0].decode(errors="replace")
    decoder = Decoder(ColumnNames(map(str.strip, _HEADING.findall(first_line)), {}))
    start = replace(source, stream=io.BufferedReader(io.BytesIO(head)))
    try:
        rows = list(decoder.rows(start, is_likely=False))
    except (Unreadable, UnicodeError):
        return
    # The first bytes may end in the middle of a row.
    rows = [row for row in rows[:-1] if row.cells] if len(rows) > 2 else rows
    if rows and rows[0].cells:
        try_out = partial(_try_out, FileContext(options, lambda _pair_id: None, PurePath(name)))
        advice = Adviser(name, rows, options, invocation, try_out).on_unknown_layout()
        raise RejudgeError(f"Cannot import {name}: ", advice) from None


def _lack_unread_cells(rows: Sequence[Row], file_format: Format) -> bool:
    """Say whether the rows all stop alike, short of columns that are not read anyway."""
    if len(rows) < 2 or not all(row.is_short and row.problem == rows[0].problem for row in rows):
        return False
    read = file_format.known_columns.intersection(rows[0].cells)
    return all(any(is_filled(row.cells[column]) for row in rows) for column in read)


class SourceReader:
    """Has a format make records of a file's rows, and keeps the account of that."""

    def __init__(
        self,
        name: str,
        context: FileContext,
        sample: list[Row],
        invocation: Invocation,
        *,
        named: bool,
        admit: Callable[[list[Record]], list[Record]],
        file_format: Format | None = None,
    ) -> None:
        """Unless given one, choose the format by `sample`: the first rows that have cells.

        `admit` is given each row's records, and returns them as they may be stored.
        """
        options = context.options
        self._context = context
        self._admit = admit
        self.files = [name]
        """Those that the rows come from."""
        self._adviser = Adviser(name, sample, options, invocation, partial(_try_out, context))
        self.format = file_format or self._choose_format(sample, named=named)
        self._read_in_format = self.format.reader(context, sample)
        self._observer = Observer(self.format, sample)
        self.is_export = not sample[0].cells.keys().isdisjoint(_EXPORTED_COLUMNS)
        self._lost_text = LostText(name, self.format, context)
        self._own_columns = OwnColumns(context)
        self._questions = QuestionIds()
        repeats = options.repeats or ("samples" if self.format.has_samples else None)
        self.rivals = Rivals(repeats, self.format.known_columns, sample)
        self._usual_lack = sample[0].problem if _lack_unread_cells(sample, self.format) else None
        self._winners = WinnerMap(options.winners) if options.winners else None
        self._their_names = their_column_names(dict(options.columns), WINNER_COLUMNS)
        self._summary = SourceSummary(name, context.path)

    def _choose_format(self, sample: list[Row], *, named: bool) -> Format:
        try:
            file_format = choose_format(sample, self._context.options)
            if file_format is result_tables.WIDE and named and self._adviser.grade_options():
                raise NoFormat
        except NoFormat:
            if named:
                advice = self._adviser.on_unknown_layout()
                raise RejudgeError(f"Cannot import {self._adviser.path}: ", advice) from None
            raise
        if file_format.only_if_named and not named:
            raise NotForImport(f"it may be a {file_format.name}. If so, import it by its own name")
        return file_format

    def read(self, row: Row) -> list[Record]:
        """Return the records to stage for a row, or raise `BadRow`."""
        if row.is_short and (self.format.has_ragged_rows or row.problem == self._usual_lack):
            self._context.remark(_SHORT_ROW_REMARK)
        elif row.problem:
            raise BadRow(row.problem)
        if list in map(type, row.cells.values()):
            self._refuse_long_lists(row)
        if row.is_cut and "pair_id" not in row.cells:
            self._context.remark(
                f"a cell in {row.place} has {limits.MAX_CELL_LENGTH:,} characters, which is all "
                "that a workbook holds, so its text was probably cut. "
                "CSV and JSON have no such limit"
            )
        given = row
        if self._winners:
            given = self._winners.apply(row, self._observer.winner_columns)
        given = self._observer.watch(given)
        records = list(self._read_in_format(given))
        if "tags" in self.format.optional and any(map(given.cells.get, TAG_COLUMNS)):
            reviewer = self._context.options.reviewer or self._context.stem
            records = [with_tags(record, given, reviewer) for record in records]
        self._observer.count(row, records)
        self._lost_text.check(row, records)
        self.rivals.add(row, records)
        records = self._admit(self._own_columns.add_to(records, row, self._observer.unread))
        for record in records:
            self._questions.add(record)
        if self._summary.first_record is None and records:
            self._summary.first_record = records[0]
        if records and type(records[-1]) in (Answer, Result):
            return [record for record in records if not self._hold_back(record)]
        return records

    def _refuse_long_lists(self, row: Row) -> None:
        most = limits.MAX_LIST_LENGTH
        for column, cell in row.cells.items():
            if type(cell) is list and len(cell) > most and column in self.format.known_columns:
                raise BadRow(f"{column} has {len(cell):,} items, and the limit is {most:,}")

    @property
    def depends_on_others(self) -> bool:
        """Whether later rows or other files may still change a record that has been read."""
        context = self._context
        return bool(
            self._questions.has_ids
            or context.has_unusual_words
            or context.unsigned_votes
            or self._summary.references
        )

    def _hold_back(self, record: Record) -> bool:
        """Note a reference or a published result, and say whether the summary now has it whole."""
        if isinstance(record, Result) and record.benchmark in PUBLISHED.values():
            self._summary.published.append(record)
            return True
        if isinstance(record, Answer) and record.variant == REFERENCE:
            prompt = record.prompt
            key = (prompt.dataset, prompt.question_id or prompt.turns, prompt.turn)
            self._summary.references[key] = ids.content_id(*record.replies)
        return False

    def explain_winner(self, problem: UnknownWinner, row: Row) -> str:
        """Return the values in a column of winners, and the command that would explain them."""
        their_name = self._their_names.get(problem.column, problem.column)
        return self._adviser.on_unknown_winner(problem.column, their_name, row)

    def finish(self, files: FileSummary) -> None:
        """Add this file to a summary, once its last row has been read."""
        if not self.is_export:
            self._lost_text.refuse_if_blank()
        context = self._context
        summary = self._summary
        summary.reading = self._observer.reading(summary.name, self._their_names)
        unread = summary.reading.unread_columns
        own = self._own_columns
        summary.reading.unread_columns = [name for name in unread if name not in own.sources]
        summary.reading.kept_columns = list(own.names)
        summary.reading.files = self.files
        summary.judged = self._observer.judged()
        summary.case_words = context.case_words
        summary.runs = context.runs
        summary.same_words = dict(self._questions.same_words)
        summary.unsigned_votes = context.unsigned_votes.total()
        summary.default_reviewer = context.stem
        files.sources.append(summary)
        if self.rivals.first:
            files.questions.append(self._adviser.on_rivals(self.rivals.first))

        decisions = summary.reading.winners.total()
        is_foreign_code = "preference" in self._their_names and not self._winners
        if decisions and is_foreign_code and self.format is alpaca_eval.ANNOTATIONS:
            context.remarks[(_ALPACA_CODE_REMARK,)] = decisions
        for parts, count in context.remarks.items():
            files.remarks.append(Remark(summary.name, count, Message(*parts)))
        misspelt = join_truncated(list(self._observer.misspelt_columns()))
        if misspelt:
            rename = Option("columns", {"THEIRS": "OURS"})
            files.advice.append(
                Message(f"{summary.name} has {misspelt}. ", rename, " renames one.")
            )
        if not decisions and unread:
            files.advice += self._check_for_winners(unread)

    def _check_for_winners(self, unread: list[str]) -> list[str]:
        """Refuse pairs whose winners went unread. For any other file, return the advice."""
        is_pair_table = self.format is pair_table.TABLE
        advice = self._adviser.on_unread_winners(unread, on_one_line=not is_pair_table)
        if advice is None:
            return []
        name = self._summary.name
        if is_pair_table:
            raise RejudgeError(f"Cannot import {name}: it has no column winner, but ", advice)
        return [Message(f"{name} is read as a {self.format.name}, but ", advice)]
