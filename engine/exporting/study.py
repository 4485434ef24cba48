"""A study: one zip from which a reader gets the same results, with reviewers under pseudonyms."""

import os
import zipfile
from contextlib import closing
from pathlib import Path

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.errors import Option, RejudgeError
from rejudge.db.ingest.forget import columns_matching
from rejudge.db.ingest.merge import private_copy
from rejudge.db.ingest.study import clean_for_study, is_as_of, name_pattern
from rejudge.db.records import Filters
from rejudge.engine.exporting.request import ExportRequest
from rejudge.engine.exporting.tables import Destination, ExportReport, export
from rejudge.engine.importing.merge import STUDY_STORE
from rejudge.engine.support.files import atomic_write
from rejudge.engine.support.text import join_truncated, one_line
from rejudge.engine.version import __version__

_TABLES = ("votes", "verdicts", "grades")
_WHOLE_STORE = ExportRequest(judge=None, filters=Filters())


def export_study(store: Store, to: Destination, request: ExportRequest) -> ExportReport:
    """Write a cleaned copy of the store, its rows as CSV, and a README."""
    if not isinstance(to, str | os.PathLike) or Path(to).suffix.lower() != ".zip":
        raise RejudgeError("A study is a zip file. Add ", Option("to", "FILE.zip"), ".")
    if request != _WHOLE_STORE or is_as_of(store):
        raise RejudgeError("A study is the whole store as it is now, so it takes no other option.")
    path = Path(to).expanduser()
    with (
        private_copy(store.path) as copy_path,
        atomic_write(path, store=store.path) as stream,
        zipfile.ZipFile(stream.buffer, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        with closing(Store(copy_path)) as copy:
            as_of = latest_change(copy)
            notes = _notes(copy, clean_for_study(copy))
            rows = sum(_add_table(archive, copy, what) for what in _TABLES)
            copy.purge()
        archive.write(copy_path, STUDY_STORE)
        readme = Path(__file__).with_name("study.txt").read_text(encoding="utf-8")
        facts = {"as_of": as_of, "version": __version__, "store": STUDY_STORE}
        archive.writestr("README.md", readme.format(**facts))
    return ExportReport(rows, as_of, notes)


def _add_table(archive: zipfile.ZipFile, copy: Store, what: str) -> int:
    """Add an export as CSV if it has any rows, and count them."""
    path = copy.path.with_name(f"{copy.path.name}-{what}.csv")
    rows = export(copy, what, path, "csv", _WHOLE_STORE).rows
    if rows:
        archive.write(path, f"{what}.csv")
    return rows


def _notes(copy: Store, pseudonyms: dict[str, str]) -> list[str]:
    """Say who is who, and where a name is left that only the author can judge."""
    if not pseudonyms:
        return []
    key = ", ".join(f"{one_line(name)} is {pseudonym}" for name, pseudonym in pseudonyms.items())
    notes = [f"For your records, and not in the file: {key}."]
    names = name_pattern(pseudonyms)
    columns = columns_matching(copy, lambda text: bool(names.search(text)))
    if columns := [name for name in columns if not name.endswith(".reviewer")]:
        notes.append(
            f"A reviewer's name is also a word in {join_truncated(columns)}, which results depend "
            "on. Read those before you publish the file."
        )
    return notes
