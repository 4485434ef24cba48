"""Write a handout's rows as a ballot, a workbook or a plain table."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TextIO

from rejudge.db.errors import Option, RejudgeError
from rejudge.db.queries.criteria import scale_of
from rejudge.engine import handouts
from rejudge.engine.exporting.request import Rows
from rejudge.engine.exporting.tables import Destination, write_table
from rejudge.engine.handouts.pairs import group_items
from rejudge.engine.handouts.rows import COLUMNS, SINGLE_COLUMNS
from rejudge.engine.review.queues.base import Queue
from rejudge.engine.selection.settings import read_settings
from rejudge.engine.support.files import atomic_write, extension
from rejudge.engine.support.row_writer import ROW_FORMATS

HANDOUT_FORMATS = (*ROW_FORMATS, "html", "xlsx")


def handout_format(to: Destination, name: str | None) -> str:
    """Return the format that is named, or else that of the file's extension, or JSON Lines."""
    is_file = isinstance(to, str | os.PathLike)
    if name:
        file_format = str(name).lower()
        if file_format not in HANDOUT_FORMATS:
            choices = ", ".join(HANDOUT_FORMATS)
            raise RejudgeError(f"There is no format '{name}'. Choose from {choices}.")
        if file_format == "xlsx" and not is_file:
            raise RejudgeError("A workbook needs a file. Add ", Option("to", "sheet.xlsx"), ".")
        return file_format
    if not isinstance(to, str | os.PathLike):
        return "jsonl"
    if extension(Path(to)) not in HANDOUT_FORMATS:
        extensions = ", ".join(f".{name}" for name in HANDOUT_FORMATS)
        raise RejudgeError(
            f"Cannot tell the format of {to}. End it in {extensions}, or add ",
            Option("format"),
            ".",
        )
    return extension(Path(to))


def write_handout(
    queue: Queue, rows: Rows, to: Destination, file_format: str, *, show_models: bool
) -> int:
    """Write a queue's rows in a format from `handout_format`, and return how many pairs they have.

    The file is opened first, so that no pair is drawn for a file that cannot be written.
    """
    store = queue.scope.store
    if file_format in ROW_FORMATS:
        rows_per_pair = 1 + len(queue.scope.further_criteria)
        columns = COLUMNS if scale_of(store, queue.scope.criterion).arity == 2 else SINGLE_COLUMNS
        return write_table(store, to, file_format, columns, rows) // rows_per_pair

    blind = not show_models
    reviewer = queue.scope.reviewer
    guidelines = read_settings(store).guidelines
    with _open(to, store.path) as stream:
        pairs = group_items(store, rows, blind=blind)
        if file_format == "html":
            page = handouts.ballot_html(
                pairs, reviewer=reviewer, guidelines=guidelines, blind=blind
            )
            stream.write(page)
        else:
            workbook = handouts.workbook_bytes(
                pairs, reviewer=reviewer, guidelines=guidelines, blind=blind
            )
            stream.buffer.write(workbook)
    return len(pairs)


def _open(to: Destination, store: Path) -> AbstractContextManager[TextIO]:
    if isinstance(to, str | os.PathLike):
        return atomic_write(Path(to).expanduser(), store=store)
    return nullcontext(to)
