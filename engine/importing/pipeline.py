"""Importing files: all of them, or none."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import cycle, pairwise
from pathlib import Path

from rejudge.db.connection.open import is_database
from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.ingest import batches
from rejudge.db.ingest.effects import Effects, effects_of
from rejudge.db.ingest.staging import STAGED_BATCH, Stage, staging
from rejudge.db.queries import summary
from rejudge.engine.formats.base import ImportOptions
from rejudge.engine.importing.discover import File, find_files
from rejudge.engine.importing.merge import merge_stores
from rejudge.engine.importing.read import FileSummary, Part, read_files
from rejudge.engine.importing.report import ImportReport, describe_counts
from rejudge.engine.support.files import is_part_of_store
from rejudge.engine.support.text import escape_controls, pluralize
from rejudge.engine.support.workers import Worker, cores

Progress = Callable[[int, int], None]
"""Called with the bytes read so far and in all."""

_KINDS = ("verdict", "vote", "grade", "result", "answer", "prompt", "pair")
_WORKERS = 2
WORTH_WORKERS = 20_000_000
"""Bytes. Below this, starting a worker takes longer than it saves."""


def _read(
    stage: Stage, files: Sequence[File], options: ImportOptions, progress: Progress | None
) -> list[FileSummary]:
    """Stage the files in order. When there is much to read, workers take turns at it while this process stores."""
    sizes = [file.path.stat().st_size for file in files]
    stage.expect(sum(sizes))
    shared = (stage.store.path, options, STAGED_BATCH, stage.now)
    with ExitStack() as workers:
        streams = [read_files(files, *shared)]
        if (
            sum(sizes) > WORTH_WORKERS and cores() > 1 and all(sizes)
        ):  # A pipe has no size, and cannot be handed on.
            count = min(_WORKERS, len(files))
            streams = [
                workers.enter_context(closing(Worker())).stream(
                    read_files, files[n::count], *shared
                )
                for n in range(count)
            ]
        readings, done = [], 0
        for size, stream in zip(sizes, cycle(streams), strict=False):
            while isinstance(item := next(stream), Part):
                stage.add(item.tables)
                if progress:
                    progress(done + item.position, sum(sizes))
            readings.append(item)
            done += size
    return readings


def _refuse_pooling(readings: Sequence[FileSummary]) -> None:
    renamed = sorted({entry for reading in readings for entry in reading.renamed})
    for (flag, one), (same_flag, another) in pairwise(renamed):
        if flag == same_flag:
            raise RejudgeError(
                f"{flag} would give one name to both {one} and {another}, and pool them. Import them one at a time, "
                "each under a name of its own."
            )


def _notes(effects: Effects, number: int) -> Iterator[str]:
    way_back = f"To keep both, run `rejudge take-back {number}` and import again"
    if effects.new_texts:
        yield (
            f"Superseded {pluralize(effects.new_texts, 'older pair')}: this import has other texts for the same "
            f"judge, prompts and models. Their votes are kept, but do not carry over. {way_back} under another "
            "name, with --model NAME or --rename OLD=NEW."
        )
    if effects.new_verdicts:
        yield (
            f"Superseded the verdicts on {pluralize(effects.new_verdicts, 'pair')}: this import has other "
            f"verdicts from the same judge on the same texts. {way_back} with --judge NAME."
        )
    if effects.outdated:
        yield f"The verdicts on {pluralize(effects.outdated, 'pair')} are dated before others, which supersede them."
    if effects.changed_votes:
        yield (
            f"On {pluralize(effects.changed_votes, 'pair')}, a vote replaces a different one by the same reviewer. If "
            f"these are two people, run `rejudge take-back {number}` and import again with --reviewer NAME."
        )
    if effects.side_by_side:
        yield (
            f"{pluralize(effects.side_by_side, 'pair')} share their judge, prompt and models with another pair of "
            "this import. All of them count; if they are different runs, import each under its own --model."
        )
    if effects.without_texts:
        yield (
            f"No texts yet for {pluralize(effects.without_texts, 'pair')}. They count in the figures, and can be "
            "reviewed once their questions and answers are imported."
        )
    if effects.self_pairs:
        yield f"A model meets itself in {pluralize(effects.self_pairs, 'pair')}: stored, but left out of all figures."


def _look_alikes(models: list[str]) -> Iterator[str]:
    spellings = defaultdict(list)
    for model in models:
        spellings[unicodedata.normalize("NFKC", model).casefold().rstrip(".")].append(model)
    for names in spellings.values():
        if len(names) > 1:
            yield f"{' and '.join(names)} count as different models. If they are one, import with --rename OLD=NEW."


def import_files(
    store: Store,
    paths: Sequence[str | os.PathLike[str]],
    options: ImportOptions,
    progress: Progress | None = None,
) -> ImportReport:
    if (options.category or options.turn) and not options.sample:
        raise RejudgeError(
            "On import, --category and --turn say what a sample was drawn from. Add --sample random."
        )
    files = [file for file in find_files(paths) if not is_part_of_store(file.path, store.path)]
    given = escape_controls(", ".join(map(str, paths)))
    # A store inside a folder may be a backup or another project's, so only one that is named is merged.
    if stores := [file.path for file in files if not file.in_folder and is_database(file.path)]:
        if len(stores) < len(files) or options != ImportOptions():
            raise RejudgeError(
                f"{stores[0]} is a store, which is merged as it is. Import it with no other files or flags."
            )
        return merge_stores(store, stores)
    if not files and any(is_part_of_store(Path(path), store.path) for path in paths):
        raise RejudgeError(f"{given} is this store itself. Name the store to merge into with --db.")
    with staging(store) as stage:
        readings = _read(stage, files, options, progress)
        _refuse_pooling(readings)
        read = sum((reading.records for reading in readings), Counter[str]())
        report = ImportReport(
            files=sum(reading.files for reading in readings),
            failed_verdicts=sum(reading.failed_verdicts for reading in readings),
            failed_pairs=stage.failed_pairs(),
            failed_grades=sum(reading.failed_grades for reading in readings),
            skipped_files=[line for reading in readings for line in reading.skipped_files],
            skipped_rows=[line for reading in readings for line in reading.skipped_rows],
            notes=[line for reading in readings for line in reading.notes],
        )
        if not read:
            reasons = [*report.skipped_files, *report.skipped_rows, *report.notes][:10]
            raise RejudgeError("\n  ".join([f"Found nothing to import in {given}.", *reasons]))
        new, outranked = stage.finish()
        report.added = {f"{kind}s": new[f"{kind}s"] for kind in _KINDS}
        report.known = {f"{kind}s": read[kind.title()] - new[f"{kind}s"] for kind in _KINDS}
        if options.sample and not read["Vote"]:
            raise RejudgeError(
                "--sample random is about votes, and the files have none. Nothing was imported."
            )
        if new["draws"]:
            report.notes.append(
                f"Recorded {pluralize(new['draws'], 'pair')} as drawn at random, for calibration."
            )
        if new["retractions"]:
            report.notes.append(
                f"The files mark {pluralize(new['retractions'], 'vote')} as undone."
            )
        if new["questions"] and not any(report.added.values()):
            report.notes.append(
                f"Recorded new categories or question ids for {pluralize(new['questions'], 'prompt')}."
            )
        report.notes += [
            f"Later ones still stand in place of {pluralize(count, kind)} that the store already had. To restore "
            "those, take the later import back: see `rejudge imports`."
            for kind, count in outranked.items()
        ]
        if new:
            report.number = batches.publish(stage, given, describe_counts(report.added))
    if report.number:
        effects = effects_of(store, report.number)
        report.superseded = effects.new_texts + effects.new_verdicts
        report.notes += [*_notes(effects, report.number), *_look_alikes(summary.models(store))]
    return report
