"""Writing rows as JSON, JSON Lines, CSV or TSV."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

ESCAPED_CELL = re.compile(r"'*[=+\-@\t\r]")
"""A spreadsheet would run a cell that starts so. Exports put an apostrophe before it."""

ROW_FORMATS = ("jsonl", "json", "csv", "tsv")


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if ESCAPED_CELL.match(value) else value
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else value


class _WithNewlines:
    """Ends rows in a bare newline. Told to do that itself, `csv` would leave a cell with a CR unquoted."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, row: str) -> None:
        self._stream.write(row.removesuffix("\r\n") + "\n")


def write_rows(
    stream: TextIO, form: str, columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> int:
    """Write rows as they come, and return how many there were. `columns` orders a spreadsheet."""
    count = 0
    if form in ("csv", "tsv"):
        writer = csv.writer(_WithNewlines(stream), delimiter="," if form == "csv" else "\t")
        writer.writerow(map(_cell, columns))
        for row in rows:
            writer.writerow([_cell(row.get(column)) for column in columns])
            count += 1
    elif form == "jsonl":
        for row in rows:
            stream.write(json.dumps(row, ensure_ascii=False) + "\n")
            count += 1
    else:
        stream.write("[")
        for row in rows:
            stream.write(("," if count else "") + "\n" + json.dumps(row, ensure_ascii=False))
            count += 1
        stream.write("\n]\n")
    return count
