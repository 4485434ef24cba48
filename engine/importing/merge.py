"""Importing other stores, such as a colleague's copy of this one, or a published study."""

import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.ingest.merge import changed_votes, merge_store, private_copy
from rejudge.db.queries import summary
from rejudge.engine import privacy
from rejudge.engine.importing.discover import READ_ERRORS
from rejudge.engine.importing.report import ImportReport, describe_counts
from rejudge.engine.support.text import escape_controls, pluralize

STUDY_STORE = "rejudge-study.db"
"""The name of the store in a study's zip."""

_TABLE_OF_KIND = {
    "verdicts": "verdicts",
    "votes": "votes",
    "grades": "grades",
    "results": "results",
    "answers": "batch_answers",
    "pairs": "undecided",
}
"""The table whose new rows give each count in `ImportReport.added`."""
_NOUN_OF_OTHER_TABLE = {
    "draws": "audit draw",
    "retractions": "undone vote",
    "exclusions": "exclusion change",
    "tags": "tag change",
    "take_backs": "take-back",
}


def is_study(path: Path) -> bool:
    """Say whether a file is a zip that `export study` wrote."""
    if not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return STUDY_STORE in archive.namelist()
    except READ_ERRORS:
        return False


@contextmanager
def _unpacked(store: Store, path: Path, others: int) -> Iterator[Path]:
    """Yield the path of a store, which is taken out of its zip if it is a study's."""
    is_zipped = is_study(path)
    if (is_zipped or path.name == STUDY_STORE) and (others or not summary.is_unused(store)):
        # Its authors' own store would have each vote twice, under a name and under a pseudonym.
        raise RejudgeError(
            f"{path} is a study, which needs a store of its own. Name a new one with ",
            Option("path"),
            ".",
        )
    if not is_zipped:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="rejudge-") as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                unpacked = archive.extract(STUDY_STORE, folder)
        except (*READ_ERRORS, RuntimeError) as error:
            raise RejudgeError(f"Cannot read {path}: {error}.") from error
        yield Path(unpacked)


def merge_stores(store: Store, paths: Sequence[Path]) -> ImportReport:
    """Merge each store as an import of its own."""
    report = ImportReport(files=len(paths))
    new_rows: Counter[str] = Counter()
    superseded_before = summary.superseded(store)
    with ExitStack() as stack:
        # All are opened first, so that a bad one stops them all.
        stores = [stack.enter_context(_unpacked(store, path, len(paths) - 1)) for path in paths]
        copies = [stack.enter_context(private_copy(path)) for path in stores]
        for path, copy in zip(paths, copies, strict=True):
            name = escape_controls(str(path))
            with privacy.exchanging_tombstones(store, copy, name, report.notes):
                number, merged = merge_store(store, copy, name, _describe_merge)
            new_rows += merged
            if number:
                report.number = number
                report.notes += _changed_vote_notes(store, number)
    report.added = _count_by_kind(new_rows)
    report.known = dict.fromkeys(report.added, 0)
    report.superseded = max(summary.superseded(store) - superseded_before, 0)
    report.notes += _closing_notes(store, new_rows, report.superseded)
    return report


def _count_by_kind(new_rows: Counter[str]) -> dict[str, int]:
    counts = {kind: new_rows[table] for kind, table in _TABLE_OF_KIND.items()}
    return {"prompts": 0, **counts}


def _describe_merge(new_rows: Counter[str]) -> str:
    return f"merged: {describe_counts(_count_by_kind(new_rows))}"


def _changed_vote_notes(store: Store, number: int) -> Iterator[str]:
    for reviewer, pairs in changed_votes(store, number).items():
        yield Message(
            f"{reviewer} voted differently in the two stores on {pluralize(pairs, 'pair')}, and "
            f"the later votes stand. If these are two people, run `rejudge take-back {number}`, "
            "export only the second's votes and import them with ",
            Option("reviewer", "NAME"),
            ".",
        )


def _closing_notes(store: Store, new_rows: Counter[str], superseded: int) -> Iterator[str]:
    """Yield the notes that are about all of the merges together."""
    others = [
        pluralize(new_rows[table], noun)
        for table, noun in _NOUN_OF_OTHER_TABLE.items()
        if new_rows[table]
    ]
    if others:
        yield f"Also merged: {', '.join(others)}."
    if superseded:
        yield (
            f"Superseded {pluralize(superseded, 'verdict')}: both stores have the same judge's on "
            "the same prompts and models, and the later stand."
        )
    disputes = summary.disputes(store, criterion="") if new_rows["votes"] else 0
    if disputes:
        yield (
            f"Reviewers differ on {pluralize(disputes, 'pair')}. "
            "Settle them with `rejudge review --queue disputed`."
        )
