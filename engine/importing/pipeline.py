"""Importing files: all of them, or none.

The files' rows go to a scratch database first, where those that the store already has are dropped.
Only then is the store written to, so an error in any file leaves it as it was.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from rejudge.db.connection.open import is_database
from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.ingest import batches, overlaps, preview
from rejudge.db.ingest.effects import effects_of, history_of, older_references
from rejudge.db.ingest.staging import STAGED_BATCH, Stage, staging
from rejudge.db.locate import prompt_id
from rejudge.db.queries import summary
from rejudge.db.queries.forgotten import forgotten_marks
from rejudge.db.records import Answer, Pair, Record, Verdict, Vote
from rejudge.db.rows import RowBuilder
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.formats.tools import label_studio
from rejudge.engine.importing import notes
from rejudge.engine.importing.advice import Invocation
from rejudge.engine.importing.cross_file import (
    CrossCheck,
    published_results,
    separate_runs,
)
from rejudge.engine.importing.discover import File, find_files
from rejudge.engine.importing.merge import STUDY_STORE, is_study, merge_stores
from rejudge.engine.importing.read import Part, read_files
from rejudge.engine.importing.refills import Refills
from rejudge.engine.importing.repeats import Repeats
from rejudge.engine.importing.report import ImportReport, describe_added
from rejudge.engine.importing.spellings import Spellings
from rejudge.engine.importing.spool import Spool
from rejudge.engine.importing.summary import FileSummary
from rejudge.engine.privacy.redact import Redactor, choose_patterns, unredacted_notes
from rejudge.engine.support.files import is_part_of_store
from rejudge.engine.support.text import escape_controls
from rejudge.engine.support.workers import Worker, cores

Progress = Callable[[int, int], None]
"""Called with the bytes read so far and in all."""

MIN_BYTES_FOR_WORKER = 20_000_000
"""Below this, starting a worker takes longer than it saves."""
_MAX_REASONS_SHOWN = 10
_RANDOM_SAMPLE = Option("sample", "random")
_WORD_RANGE_HINT = Message(
    " If they are references of different lengths, use ",
    Option("kind", "word-ranges"),
    " ",
    Option("model", "NAME"),
    ".",
)
_RECORD_TYPE_OF_KIND = {
    "verdicts": "verdict",
    "votes": "vote",
    "grades": "grade",
    "results": "result",
    "answers": "answer",
    "prompts": "prompt",
    "pairs": "pair",
}


def import_files(
    store: Store,
    paths: Sequence[str | os.PathLike[str]],
    options: ImportOptions,
    progress: Progress | None = None,
    *,
    source: str | None = None,
) -> ImportReport:
    """Import the files behind `paths` as one numbered import, or merge them if they are stores.

    `source` is given for records in memory. The list of imports has it in place of the paths.
    """
    _check_sample_options(options)
    given_paths = () if source else tuple(map(str, paths))
    source = source or escape_controls(", ".join(given_paths))
    files = _find_other_files(store, paths, source)
    other_stores = _stores_to_merge(files, options)
    if other_stores:
        return merge_stores(store, other_stores)

    options = replace(options, redact=choose_patterns(store, options.redact))
    redactor = Redactor(options.redact)
    redactor.check_key(store)
    invocation = Invocation(given_paths, len(files))
    try:
        report = _import(store, files, options, invocation, redactor.redacted(source), progress)
    except RejudgeError as error:
        if not options.redact:
            raise
        raise RejudgeError(redactor.message(error.message)) from None
    if report.number:
        redactor.record(store, report.number)
    if not options.redact and (report.added["answers"] or report.added["prompts"]):
        report.notes += unredacted_notes(store)
    for lines in (report.notes, report.skipped_rows, report.skipped_files):
        lines[:] = map(redactor.message, lines)
    return report


def _import(
    store: Store,
    files: Sequence[File],
    options: ImportOptions,
    invocation: Invocation,
    source: str,
    progress: Progress | None,
) -> ImportReport:
    forgotten = forgotten_marks(store)
    with staging(store) as stage:
        contents = _stage_files(stage, files, options, invocation, forgotten, progress)
        _check_contents(contents, source)
        _check_winners_were_read(options, contents)
        report = _start_report(stage, contents)
        name_notes = list(notes.name_notes(store, report.readings))
        # Under the lock, no other import can add the same rows once they have been found new.
        with nullcontext() if options.dry_run else batches.only_import(store):
            if forgotten_marks(store) != forgotten:
                raise RejudgeError("A case was forgotten while the files were read. Import again.")
            has_new_rows = _drop_known_rows(stage, contents, report)
            _check_sample_has_votes(options, contents)
            if options.dry_run:
                report.dry_run = True
                report.sample = _choose_sample(store, contents)
            elif has_new_rows:
                report.number = batches.publish(stage, source, describe_added(report))
    if report.number:
        _report_effects(store, report.number, report)
        if any(each.references for each in contents.sources):
            report.notes += notes.reference_notes(*older_references(store, report.number))
    if has_new_rows:
        report.notes += name_notes
    return report


def _check_sample_options(options: ImportOptions) -> None:
    if (options.category or options.turn) and not options.sample:
        raise RejudgeError(
            "On import, ",
            Option("category"),
            " and ",
            Option("turn"),
            " say what a sample was drawn from. Add ",
            _RANDOM_SAMPLE,
            ".",
        )


def _check_sample_has_votes(options: ImportOptions, contents: FileSummary) -> None:
    if options.sample and not contents.records["vote"]:
        raise RejudgeError(
            _RANDOM_SAMPLE, " is about votes, and the files have none. Nothing was imported."
        )


def _check_winners_were_read(options: ImportOptions, contents: FileSummary) -> None:
    readings = contents.readings()
    has_column = any(value.column for each in readings for value in each.winners)
    has_choices = any(each.format == label_studio.TASKS.name for each in readings)
    if options.winners and not (has_column or has_choices):
        raise RejudgeError(
            Option("winners"),
            " explains a column of winners, and the files have none. Name it with ",
            Option("columns", {"THEIRS": "winner"}),
            ". Nothing was imported.",
        )


def _find_other_files(
    store: Store, paths: Sequence[str | os.PathLike[str]], source: str
) -> list[File]:
    """List the files behind `paths`, leaving out those of the store itself."""
    files = [file for file in find_files(paths) if not is_part_of_store(file.path, store.path)]
    if not files and any(is_part_of_store(Path(path), store.path) for path in paths):
        raise RejudgeError(
            f"{source} is this store itself. Name the store to merge into with ",
            Option("path"),
            ".",
        )
    return files


def _stores_to_merge(files: Sequence[File], options: ImportOptions) -> list[Path]:
    """Return the files that are stores. They must be all of the files, or none."""
    # The tables beside an unzipped study's store are only for reading.
    studies = {file.path.parent for file in files if file.path.name == STUDY_STORE}
    files = [
        replace(file, in_folder=False) if file.path.name == STUDY_STORE else file
        for file in files
        if file.path.name == STUDY_STORE or not (file.in_folder and file.path.parent in studies)
    ]
    # A store inside a folder may be a backup or another project's, so it is never merged.
    given = [file.path for file in files if not file.in_folder]
    stores = [path for path in given if is_database(path) or is_study(path)]
    if stores and (len(stores) < len(files) or options != ImportOptions()):
        raise RejudgeError(
            f"{stores[0]} is a store, which is merged as it is. "
            "Import it with no other files or options."
        )
    return stores


def _stage_files(
    stage: Stage,
    files: Sequence[File],
    options: ImportOptions,
    invocation: Invocation,
    forgotten: set[int],
    progress: Progress | None,
) -> FileSummary:
    """Read each file once, and stage its rows in order."""
    sizes = [file.path.stat().st_size for file in files]
    total_bytes = sum(sizes)
    stage.expect(total_bytes)
    builder = RowBuilder(STAGED_BATCH, stage.now, is_update=options.update)
    repeats = Repeats(
        options.repeats, summary.answer_counts(stage.store) if options.repeats else ()
    )
    refills = Refills()
    spellings = Spellings(overlaps.stored_turns(stage.store))
    stage_part = partial(_stage_part, stage, builder, spellings, repeats, refills)
    wordings = overlaps.stored_case_words(stage.store, options.dataset)
    stored_words = {case_id: words[-1] for case_id, words in wordings.items()}
    arguments = (files, stage.store.path, options, invocation, stored_words, forgotten)
    with closing(Spool[Part]()) as backlog:
        with stage.filling(), ExitStack() as stack:
            if _is_worth_a_worker(sizes):
                worker = stack.enter_context(closing(Worker()))
                items = worker.stream(read_files, *arguments)
            else:
                items = stack.enter_context(closing(read_files(*arguments)))
            while isinstance(item := next(items), Part):
                if item.must_wait:
                    backlog.add(item)
                else:
                    stage_part(item)
                if progress:
                    progress(item.position, total_bytes)
        contents = item
        if progress:
            progress(total_bytes, total_bytes)

        check = CrossCheck(stage.store, options, contents, backlog)
        with stage.filling():
            for part in backlog:
                stage_part(check.corrected(part))
    if not options.reviewer:
        refills.refuse(stage.store)
    # Verdicts and votes say which of a model's answers they are about.
    if not (contents.records["verdict"] or contents.records["vote"] or contents.records["grade"]):
        repeats.refuse_unexplained()
    contents.advice += spellings.notes()
    contents.advice += check.cases.missing_id_notes()
    contents.advice += check.cases.other_image_notes()
    contents.advice += separate_runs(stage, contents.sources, are_pooled=bool(options.judge))

    for result in published_results(stage.store, contents.sources):
        builder.add(result)
        contents.records["result"] += 1
    stage.add(builder.take())
    contents.advice += notes.result_notes(overlaps.differing_results(stage.store))
    return contents


def _stage_part(
    stage: Stage,
    builder: RowBuilder,
    spellings: Spellings,
    repeats: Repeats,
    refills: Refills,
    part: Part,
) -> None:
    if part.starts_source:
        stage.start_file(part.path)
        builder.start_file()
    for origin, record in part.records:
        builder.origin = origin
        if not part.is_export:
            record = spellings.apply(record, part.path)
        answer = record.item if type(record) is Verdict or type(record) is Vote else record
        if part.quotes_answers and type(answer) is Answer and not answer.variant:
            if repeats.is_new_sample(answer):
                placed = repeats.place(answer, origin, has_samples=True)
                builder.add_given_answer(answer, is_repeat=placed.is_repeat)
            if record is answer:
                builder.add_ungraded(answer)
                continue
        elif type(record) is Answer and not record.variant:
            repeats.given_models.add(record.model)
            answer, round_, is_repeat = repeats.place(record, origin, part.has_samples)
            builder.add_given_answer(answer, round_, is_repeat=is_repeat)
            continue
        if type(record) is Vote:
            refills.add(record, part.path)
        builder.add(record)
    stage.add(builder.take())


def _is_worth_a_worker(sizes: Sequence[int]) -> bool:
    """Say whether a second process should read the files, while this one makes and stages rows."""
    # A pipe has no size, and cannot be handed to another process.
    may_have_pipe = 0 in sizes
    return sum(sizes) > MIN_BYTES_FOR_WORKER and cores() > 1 and not may_have_pipe


def _check_contents(contents: FileSummary, source: str) -> None:
    """Refuse an import that would pool two models or judges under one name, or that is empty."""
    for (option, name), (next_option, next_name) in pairwise(sorted(contents.renamed)):
        if option == next_option:
            raise RejudgeError(
                Option(option),
                f" would give one name to both {name} and {next_name}, and pool them. "
                "Import them one at a time, each under a name of its own.",
                _WORD_RANGE_HINT if option == "model" else "",
            )
    if contents.questions:
        raise RejudgeError(contents.questions[0])
    if not (contents.records.total() or contents.forgotten_rows):
        reasons = [*contents.skipped_files, *contents.skipped_rows, *contents.notes()]
        lines = [Message("\n  ", reason) for reason in reasons[:_MAX_REASONS_SHOWN]]
        raise RejudgeError(f"Found nothing to import in {source}.", *lines)


def _start_report(stage: Stage, contents: FileSummary) -> ImportReport:
    """Report on what was read, before the rows that are known have been dropped."""
    return ImportReport(
        files=sum(len(source.reading.files) for source in contents.sources),
        failed_verdicts=contents.failures["verdict"],
        failed_pairs=stage.failed_pairs(),
        failed_grades=contents.failures["grade"],
        skipped_files=contents.skipped_files,
        skipped_rows=contents.skipped_rows,
        notes=contents.notes(),
        readings=contents.readings(),
    )


def _drop_known_rows(stage: Stage, contents: FileSummary, report: ImportReport) -> bool:
    """Drop the staged rows that the store has, report the counts, and say if any are left."""
    new, superseded = stage.finish()
    for kind, record_type in _RECORD_TYPE_OF_KIND.items():
        report.added[kind] = new[kind]
        # A table of grades may add samples, which are no records of their own.
        report.known[kind] = max(contents.records[record_type] - new[kind], 0)
    report.notes += notes.staging_notes(new, superseded, added_records=any(report.added.values()))
    report.notes += notes.respelled_id_notes(stage.respelled_ids)
    report.runs = [f"{each.model}@{each.number}" for each in stage.run_changes if each.starts_run]
    report.notes += notes.run_notes(stage.run_changes)
    return bool(new)


def _report_effects(store: Store, number: int, report: ImportReport) -> None:
    """Add to the report what the published import did to the rest of the store."""
    effects = effects_of(store, number)
    report.history = history_of(store, number)
    report.superseded = effects.new_texts + effects.new_verdicts
    report.notes += notes.superseding_notes(effects, number)
    report.notes += notes.odd_pair_notes(effects)


def _choose_sample(store: Store, contents: FileSummary) -> Record | None:
    """Return the first pair of the files, else two answers that would make one, else any record."""
    records = [source.first_record for source in contents.sources if source.first_record]
    for record in records:
        if isinstance(record, Verdict | Vote) and isinstance(record.item, Pair):
            return record._replace(item=preview.with_linked_texts(store, record.item))
        if isinstance(record, Pair):
            return preview.with_linked_texts(store, record)
    answers = [record for record in records if isinstance(record, Answer) and not record.variant]
    for first, second in pairwise(answers):
        if prompt_id(first.prompt) == prompt_id(second.prompt) and first.model != second.model:
            return preview.with_linked_texts(store, Pair(first, second))
    grades = [record for record in records if isinstance(record, Verdict | Vote)]
    return next(iter([*grades, *answers, *records]), None)
