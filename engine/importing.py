"""Importing files: all of them, or none."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import PurePath

from rejudge.db import batches
from rejudge.db.errors import RejudgeError
from rejudge.db.reading import Reader
from rejudge.db.records import Verdict
from rejudge.db.staging import Stage, staging
from rejudge.db.store import Store
from rejudge.engine.files import is_part_of_store
from rejudge.engine.formats import FORMATS
from rejudge.engine.formats.decoding import Decoder, Unreadable
from rejudge.engine.formats.format import Context, Format, ImportOptions, NotForImport
from rejudge.engine.formats.row import BadRow, Row
from rejudge.engine.formats.sources import READ_ERRORS, File, Source, find_files, unpack
from rejudge.engine.text import counted, some_of, visible

Progress = Callable[[int, int], None]
"""Called with the bytes read so far and in all."""

_KINDS = ("verdict", "vote", "answer", "prompt", "pair")
_ROWS_TO_LOOK_AT = 1000


@dataclass(slots=True)
class ImportReport:
    """What an import did. `added` and `known` count verdicts, votes, answers, prompts and undecided pairs."""

    number: int | None = None
    """What to give `take_back`. None if nothing was new, so that nothing was stored."""
    files: int = 0
    added: dict[str, int] = field(default_factory=dict)
    known: dict[str, int] = field(default_factory=dict)
    failed_verdicts: int = 0
    superseded: int = 0
    skipped_files: list[str] = field(default_factory=list)
    skipped_rows: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def amounts(counts: dict[str, int]) -> str:
    """Such as `805 verdicts, 1 vote`."""
    names = {kind: kind.replace("pair", "undecided pair").removesuffix("s") for kind in counts}
    return ", ".join(counted(count, names[kind]) for kind, count in counts.items() if count) or "nothing"


def _format_of(rows: Sequence[Row]) -> Format:
    names = rows[0].cells.keys()
    for candidate in FORMATS:
        if candidate.required <= names:
            return candidate
    nearest = max(FORMATS, key=lambda one: len((one.required | one.optional) & names))
    raise Unreadable(
        f"its columns ({some_of(list(names), 8)}) fit no known format. The nearest, {nearest.name}, "
        f"also needs {' and '.join(sorted(nearest.required - names))}"
    )


class _Import:
    def __init__(self, stage: Stage, options: ImportOptions, progress: Progress | None) -> None:
        self.report = ImportReport()
        self.read: Counter[str] = Counter()
        self._stage = stage
        self._progress = progress
        self._context = Context(options, Reader(stage.store).pair)
        self._decoder = Decoder(name for one in FORMATS for name in one.required | one.optional)
        self._tick: Callable[[], None] = lambda: None

    def read_files(self, files: Sequence[File]) -> None:
        done, total = 0, sum(file.path.stat().st_size for file in files)
        for file in files:
            try:
                with file.path.open("rb") as raw:
                    if (progress := self._progress) and raw.seekable():
                        self._tick = lambda: progress(done + raw.tell(), total)  # noqa: B023
                    for source in unpack(file.path, raw, named=file.named):
                        self._read_source(source)
                    self._tick = lambda: None
            except (*READ_ERRORS, UnicodeError) as error:
                reason = getattr(error, "strerror", None) or f"it is cut off or damaged ({error})"
                raise RejudgeError(f"Cannot read {file.path}: {reason}. Nothing was imported.") from error
            done += file.path.stat().st_size

    def _read_source(self, source: Source) -> None:
        try:
            self._read_rows(source.path, self._decoder.rows(source.stream))
            self.report.files += 1
        except (Unreadable, NotForImport) as reason:
            if source.named and isinstance(reason, Unreadable):
                raise RejudgeError(f"Cannot import {source.path}: {reason}.") from None
            self.report.skipped_files.append(f"{source.path}: {reason}")

    def _read_rows(self, path: PurePath, rows: Iterator[Row]) -> None:
        context = self._context
        head = list(islice(rows, _ROWS_TO_LOOK_AT))
        if not head:
            raise Unreadable("it has no rows")
        sample = [row for row in head if row.cells]
        context.start_file(PurePath(visible(os.path.abspath(path))))
        self._stage.start_file()
        read = _format_of(sample).reader(context, sample) if sample else lambda row: ()
        name = visible(str(path))
        for number, row in enumerate(chain(head, rows)):
            origin = f"{name}, {row.place}"
            try:
                if row.problem:
                    raise BadRow(row.problem)
                records = list(read(row))
            except BadRow as problem:
                if not context.options.skip_bad_rows:
                    raise RejudgeError(
                        f"{origin}: {problem}. Nothing was imported; correct the file, or add --skip-bad-rows."
                    ) from None
                self.report.skipped_rows.append(f"{origin}: {problem}")
                continue
            for record in records:
                self._stage.add(record, origin)
                self.read[type(record).__name__.lower()] += 1
                self.report.failed_verdicts += isinstance(record, Verdict) and record.preference is None
            if number % 500 == 0:
                self._tick()
        self.report.notes += [
            f"{name}, {counted(n, 'row')}: {remark}." for remark, n in context.remarks.items()
        ]
        context.remarks.clear()


def _notes(effects: batches.Effects, number: int) -> Iterator[str]:
    way_back = f"To keep both, run `rejudge take-back {number}` and import again"
    if effects.new_texts:
        yield (
            f"Superseded {counted(effects.new_texts, 'older pair')}: this import has other texts for the same "
            f"judge, prompts and models. Their votes are kept, but do not carry over. {way_back} under another "
            "name, with --model NAME or --rename OLD=NEW."
        )
    if effects.new_verdicts:
        yield (
            f"Superseded the verdicts on {counted(effects.new_verdicts, 'pair')}: this import has other "
            f"verdicts from the same judge on the same texts. {way_back} with --judge NAME."
        )
    if effects.side_by_side:
        yield (
            f"{counted(effects.side_by_side, 'pair')} share their judge, prompt and models with another pair of "
            "this import. All of them count; if they are different runs, import each under its own --model."
        )
    if effects.without_texts:
        yield (
            f"No texts yet for {counted(effects.without_texts, 'pair')}. They count in the figures, and can be "
            "reviewed once their questions and answers are imported."
        )
    if effects.self_pairs:
        yield f"A model meets itself in {counted(effects.self_pairs, 'pair')}: stored, but left out of all figures."


def import_files(
    store: Store,
    paths: Sequence[str | os.PathLike[str]],
    options: ImportOptions,
    progress: Progress | None = None,
) -> ImportReport:
    files = [file for file in find_files(paths) if not is_part_of_store(file.path, store.path)]
    given = visible(", ".join(map(str, paths)))
    with staging(store) as stage:
        job = _Import(stage, options, progress)
        job.read_files(files)
        report = job.report
        if not job.read:
            reasons = [*report.skipped_files, *report.skipped_rows, *report.notes][:10]
            raise RejudgeError("\n  ".join([f"Found nothing to import in {given}.", *reasons]))
        new = stage.finish()
        report.added = {f"{kind}s": new[f"{kind}s"] for kind in _KINDS}
        report.known = {f"{kind}s": job.read[kind] - new[f"{kind}s"] for kind in _KINDS}
        if new["retractions"]:
            report.notes.append(f"The files mark {counted(new['retractions'], 'vote')} as undone.")
        if new["questions"] and not any(report.added.values()):
            report.notes.append(
                f"Recorded new categories or question ids for {counted(new['questions'], 'prompt')}."
            )
        if new or stage.count("verdicts"):
            report.number = batches.publish(stage, given, amounts(report.added))
    if report.number:
        effects = batches.effects(store, report.number)
        report.superseded = effects.new_texts + effects.new_verdicts
        report.notes += _notes(effects, report.number)
    return report
