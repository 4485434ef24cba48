"""Importing files: all of them, or none.

The files' rows go to a scratch database first, where those that the store already has are dropped.
Only then is the store written to, so an error in any file leaves it as it was.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import cycle, pairwise
from pathlib import Path

from rejudge.db.connection.open import is_database
from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.ingest import batches
from rejudge.db.ingest.effects import effects_of
from rejudge.db.ingest.staging import STAGED_BATCH, Stage, staging
from rejudge.db.queries import summary
from rejudge.engine.formats.base import ImportOptions
from rejudge.engine.importing import notes
from rejudge.engine.importing.discover import File, find_files
from rejudge.engine.importing.merge import merge_stores
from rejudge.engine.importing.read import FileSummary, Part, read_files
from rejudge.engine.importing.report import ImportReport, describe_counts
from rejudge.engine.support.files import is_part_of_store
from rejudge.engine.support.text import escape_controls
from rejudge.engine.support.workers import Worker, cores

Progress = Callable[[int, int], None]
"""Called with the bytes read so far and in all."""

MIN_BYTES_FOR_WORKERS = 20_000_000
"""Below this, starting a worker takes longer than it saves."""
_MAX_WORKERS = 2
_MAX_REASONS_SHOWN = 10
_RECORD_TYPE_OF_KIND = {
    "verdicts": "Verdict",
    "votes": "Vote",
    "grades": "Grade",
    "results": "Result",
    "answers": "Answer",
    "prompts": "Prompt",
    "pairs": "Pair",
}


def import_files(
    store: Store,
    paths: Sequence[str | os.PathLike[str]],
    options: ImportOptions,
    progress: Progress | None = None,
) -> ImportReport:
    """Import the files behind `paths` as one numbered import, or merge them if they are stores."""
    _check_sample_options(options)
    source = escape_controls(", ".join(str(path) for path in paths))
    files = _find_other_files(store, paths, source)
    other_stores = _stores_to_merge(files, options)
    if other_stores:
        return merge_stores(store, other_stores)

    with staging(store) as stage:
        contents = _stage_files(stage, files, options, progress)
        _check_contents(contents, source)
        report = _start_report(stage, contents)
        has_new_rows = _drop_known_rows(stage, contents, report)
        _check_sample_has_votes(options, contents)
        if has_new_rows:
            report.number = batches.publish(stage, source, describe_counts(report.added))
    if report.number:
        _report_effects(store, report.number, report)
    return report


def _check_sample_options(options: ImportOptions) -> None:
    if (options.category or options.turn) and not options.sample:
        raise RejudgeError(
            "On import, --category and --turn say what a sample was drawn from. "
            "Add --sample random."
        )


def _check_sample_has_votes(options: ImportOptions, contents: FileSummary) -> None:
    if options.sample and not contents.records["Vote"]:
        raise RejudgeError(
            "--sample random is about votes, and the files have none. Nothing was imported."
        )


def _find_other_files(
    store: Store, paths: Sequence[str | os.PathLike[str]], source: str
) -> list[File]:
    """List the files behind `paths`, leaving out those of the store itself."""
    files = [file for file in find_files(paths) if not is_part_of_store(file.path, store.path)]
    if not files and any(is_part_of_store(Path(path), store.path) for path in paths):
        raise RejudgeError(
            f"{source} is this store itself. Name the store to merge into with --db."
        )
    return files


def _stores_to_merge(files: Sequence[File], options: ImportOptions) -> list[Path]:
    """Return the files that are stores. They must be all of the files, or none."""
    # A store inside a folder may be a backup or another project's, so it is never merged.
    stores = [file.path for file in files if not file.in_folder and is_database(file.path)]
    if stores and (len(stores) < len(files) or options != ImportOptions()):
        raise RejudgeError(
            f"{stores[0]} is a store, which is merged as it is. "
            "Import it with no other files or flags."
        )
    return stores


def _stage_files(
    stage: Stage, files: Sequence[File], options: ImportOptions, progress: Progress | None
) -> FileSummary:
    """Stage the rows of each file in order, and return one summary of them all."""
    sizes = [file.path.stat().st_size for file in files]
    total_bytes = sum(sizes)
    stage.expect(total_bytes)
    contents = FileSummary()
    bytes_done = 0
    with ExitStack() as workers:
        readers = _start_readers(stage, files, options, sizes=sizes, workers=workers)
        for size, reader in zip(sizes, cycle(readers), strict=False):
            item = next(reader)
            while isinstance(item, Part):
                stage.add(item.tables)
                if progress:
                    progress(bytes_done + item.position, total_bytes)
                item = next(reader)
            contents.include(item)
            bytes_done += size
    return contents


def _start_readers(
    stage: Stage,
    files: Sequence[File],
    options: ImportOptions,
    *,
    sizes: Sequence[int],
    workers: ExitStack,
) -> list[Iterator[Part | FileSummary]]:
    """Return readers that take turns at the files.

    When there is much to read they are worker processes, which read on while this one stores.
    """
    store_path = stage.store.path
    # A pipe has no size, and cannot be handed to another process.
    may_have_pipe = 0 in sizes
    if sum(sizes) <= MIN_BYTES_FOR_WORKERS or cores() == 1 or may_have_pipe:
        return [read_files(files, store_path, options, batch=STAGED_BATCH, now=stage.now)]
    worker_count = min(_MAX_WORKERS, len(files))
    readers = []
    for index in range(worker_count):
        worker = workers.enter_context(closing(Worker()))
        share = files[index::worker_count]
        reader = worker.stream(
            read_files, share, store_path, options, batch=STAGED_BATCH, now=stage.now
        )
        readers.append(reader)
    return readers


def _check_contents(contents: FileSummary, source: str) -> None:
    """Refuse an import that would pool two models or judges under one name, or that is empty."""
    for (flag, name), (next_flag, next_name) in pairwise(sorted(contents.renamed)):
        if flag == next_flag:
            raise RejudgeError(
                f"{flag} would give one name to both {name} and {next_name}, and pool them. "
                "Import them one at a time, each under a name of its own."
            )
    if not contents.records:
        reasons = [*contents.skipped_files, *contents.skipped_rows, *contents.notes]
        lines = [f"Found nothing to import in {source}.", *reasons[:_MAX_REASONS_SHOWN]]
        raise RejudgeError("\n  ".join(lines))


def _start_report(stage: Stage, contents: FileSummary) -> ImportReport:
    """Report on what was read, before the rows that are known have been dropped."""
    return ImportReport(
        files=contents.files,
        failed_verdicts=contents.failed_verdicts,
        failed_pairs=stage.failed_pairs(),
        failed_grades=contents.failed_grades,
        skipped_files=contents.skipped_files,
        skipped_rows=contents.skipped_rows,
        notes=contents.notes,
    )


def _drop_known_rows(stage: Stage, contents: FileSummary, report: ImportReport) -> bool:
    """Drop the staged rows that the store has, report the counts, and say if any are left."""
    new, superseded = stage.finish()
    for kind, record_type in _RECORD_TYPE_OF_KIND.items():
        report.added[kind] = new[kind]
        report.known[kind] = contents.records[record_type] - new[kind]
    report.notes += notes.staging_notes(new, superseded, added_records=any(report.added.values()))
    return bool(new)


def _report_effects(store: Store, number: int, report: ImportReport) -> None:
    """Add to the report what the published import did to the rest of the store."""
    effects = effects_of(store, number)
    report.superseded = effects.new_texts + effects.new_verdicts
    report.notes += notes.superseding_notes(effects, number)
    report.notes += notes.odd_pair_notes(effects)
    report.notes += notes.look_alike_notes(summary.models(store))
