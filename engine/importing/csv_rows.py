"""Reading CSV and TSV as rows, with any usual delimiter and with or without a title."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice, repeat
from typing import TextIO

from rejudge.engine.formats.kit import limits
from rejudge.engine.formats.kit.base import Unreadable
from rejudge.engine.formats.kit.row import Row
from rejudge.engine.importing.columns import ColumnNames
from rejudge.engine.support.encoding import NOT_UNICODE, has_undecodable
from rejudge.engine.support.row_writer import ESCAPED_CELL
from rejudge.engine.support.text import normalize_name

_DELIMITERS = ",\t;|"
MAX_HEADER_LINE = 30
"""How far down a header may be, under a title."""
_HEADER_SAMPLE_CHARS = 10_000
_QUOTED = re.compile(r'"[^"]*"')
_LEADING_QUOTATION = re.compile(r'(?:^|\t)"[^"\t]+"[^"\t\r]')
_EXPORT_MARKS = ({"pair_id"}, {"grade", "standing"}, {"rejudge_version"})
"""Each of our own exports has one of these sets of columns."""


@dataclass(frozen=True, slots=True)
class Header:
    """Where a table starts, and what separates its cells."""

    line_number: int
    delimiter: str
    has_quoting: bool
    """False if quotation marks are only part of the text."""


def find_header(head: str, columns: ColumnNames, *, is_likely: bool) -> Header:
    """Find the first line with known column names in the start of a file.

    Unless the file `is_likely` to be a table, only its first line can be the header.
    """
    lines = islice(io.StringIO(head, newline=""), MAX_HEADER_LINE if is_likely else 1)
    for number, line in enumerate(lines, 1):
        # A quoted cell is one cell, whatever words and delimiters it has.
        line = _QUOTED.sub(lambda cell: normalize_name(cell[0]), line[:_HEADER_SAMPLE_CHARS])
        for delimiter in _DELIMITERS:
            cells = line.split(delimiter)
            if is_header(cells, columns, is_first=number == 1, is_likely=is_likely):
                return Header(
                    number, delimiter, delimiter != "\t" or not _is_bare_tsv(head, number)
                )
    # The head may end in the middle of a character.
    if is_likely and has_undecodable(head[:-1]) and "\0" not in head:
        raise Unreadable(NOT_UNICODE)
    raise Unreadable(
        "it is neither JSON nor a table with known column names, such as instruction or model_a"
    )


def _is_bare_tsv(head: str, header_number: int) -> bool:
    """Say whether each line is a whole row, and some cell opens with a quotation and goes on."""
    lines = head.split("\n")[header_number - 1 : -1]
    is_even = len({line.count("\t") for line in lines}) == 1
    return is_even and any(map(_LEADING_QUOTATION.search, lines))


def is_header(cells: list[str], columns: ColumnNames, *, is_first: bool, is_likely: bool) -> bool:
    """Say whether a row's cells are the names of columns that an import can read."""
    names = {normalize_name(cell) for cell in cells}
    has_known_columns = sum(columns.is_wanted(name) for name in names) >= 2
    has_model_results = is_likely and "model" in names and len(names) > 1
    has_prompts = is_first and not names.isdisjoint({"instruction", "prompt", "messages"})
    return has_known_columns or has_model_results or has_prompts


def read_table(text: TextIO, header: Header, columns: ColumnNames) -> Iterator[Row]:
    """Return the rows under the header, leaving out blank rows and repeats of the header."""
    lines = islice(limits.read_lines(text), header.line_number - 1, None)
    header_line = next(lines).lstrip("\ufeff")
    csv.field_size_limit(limits.MAX_TEXT_LENGTH)
    reader = csv.reader(
        chain([header_line], lines),
        delimiter=header.delimiter,
        skipinitialspace=_is_padded(header_line, header.delimiter),
        quoting=csv.QUOTE_MINIMAL if header.has_quoting else csv.QUOTE_NONE,
        strict=True,
    )
    return table_rows(reader, columns, header_number=header.line_number)


def table_rows(
    records: Iterable[list[str]], columns: ColumnNames, *, header_number: int
) -> Iterator[Row]:
    """Make rows of a header and the records under it.

    They are numbered as a spreadsheet numbers them, so a cell of several lines counts once.
    """
    records = iter(records)
    places = (f"row {number}" for number in count(header_number))
    place = next(places)
    try:
        headings = next(records)
        names = columns.rename(tuple(heading.strip() for heading in headings))
        problem = _header_problem(headings, names, columns)
        if problem:
            yield Row(place, {}, problem=problem)
            return
        is_our_export = any(marks.issubset(names) for marks in _EXPORT_MARKS)
        place = next(places)
        for cells in records:
            content = "".join(cells)
            if cells != headings and content.strip(" \t\x1a"):
                if is_our_export:
                    cells = _unescape_formulas(cells)
                yield _table_row(place, names, cells, content)
            place = next(places)
    except csv.Error as error:
        yield Row(f"{place} and all after it", {}, problem=_describe(error))


def _is_padded(header_line: str, delimiter: str) -> bool:
    """Say whether a space follows every delimiter, as in a table that was typed."""
    if delimiter == "\t" or delimiter not in header_line:
        return False
    return header_line.count(f"{delimiter} ") == header_line.count(delimiter)


def _header_problem(
    headings: list[str], names: tuple[str, ...], columns: ColumnNames
) -> str | None:
    if has_undecodable("".join(headings)):
        return NOT_UNICODE
    repeated = columns.first_repeated(names)
    if repeated:
        return f"there are two columns named {repeated}"
    return None


def _unescape_formulas(cells: list[str]) -> list[str]:
    """Remove the apostrophe that an export puts before a cell that looks like a formula."""
    return [cell[1:] if cell[:1] == "'" and ESCAPED_CELL.match(cell) else cell for cell in cells]


def _table_row(place: str, names: tuple[str, ...], cells: list[str], content: str) -> Row:
    padded_cells = chain(cells, repeat(""))
    row = Row(place, dict(zip(names, padded_cells, strict=False)), from_sheet=True)
    if has_undecodable(content):
        row.problem = NOT_UNICODE
    elif any(cells[len(names) :]) or any(names[len(cells) :]):
        row.is_short = len(cells) < len(names)
        row.problem = (
            f"it has {len(cells)} cells, but the header has {len(names)} "
            "(is a cell missing quotes?)"
        )
    return row


def _describe(error: csv.Error) -> str:
    if "field limit" in str(error):
        return (
            f"a cell has over {limits.MAX_TEXT_LENGTH:,} characters, which is the limit, "
            "or lacks its closing quote"
        )
    return f"a quoted cell is not closed properly, or the file is cut off ({error})"
