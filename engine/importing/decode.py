"""Reading JSON, JSON Lines, CSV, TSV and Parquet as rows, however the file was saved."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice
from typing import Any, TextIO

import msgspec

from rejudge.db.errors import RejudgeError
from rejudge.engine.formats import limits
from rejudge.engine.formats.base import Unreadable
from rejudge.engine.formats.row import Row
from rejudge.engine.formats.row_writer import ESCAPED_CELL
from rejudge.engine.importing.discover import Source
from rejudge.engine.importing.parquet import parquet_rows
from rejudge.engine.support.text import (
    SURROGATE,
    join_truncated,
    normalize_name,
    replace_surrogates,
)

_DELIMITERS = ",\t;|"
_TITLE_LINES = 30
_NOT_STRICT_JSON = (msgspec.MsgspecError, UnicodeError, RecursionError)
_BETWEEN_ROWS = re.compile(r"[\s,\ufeff]*")
_NOT_UNICODE = "it is not UTF-8 or UTF-16 text. Save the file as UTF-8 (in Excel: CSV UTF-8)"
_USUAL = "instruction, model_a, model_b, output_a, output_b or winner"
_DECODER = json.JSONDecoder(strict=False)


class Decoder:
    """Yields rows whose column names are spelt as in `known`: `Model A` becomes `model_a`."""

    def __init__(self, known: Iterable[str], mapping: Mapping[str, str]) -> None:
        """`mapping` is from a file's names to ours. Where only its key is ours, it is taken the other way round."""
        self._known = {normalize_name(name): name for name in known}
        self._mapped: dict[str, str] = {}
        for theirs, ours in mapping.items():
            theirs, ours = (theirs, ours) if normalize_name(ours) in self._known else (ours, theirs)
            if normalize_name(ours) not in self._known:
                raise RejudgeError(
                    f"--map {ours}={theirs} names no column of rejudge's, such as {_USUAL}."
                )
            self._mapped[theirs] = self._known[normalize_name(ours)]
        self._known |= {normalize_name(theirs): ours for theirs, ours in self._mapped.items()}
        self._renamed = lru_cache(256)(self._rename)

    def _rename(self, names: tuple[str, ...]) -> tuple[str, ...]:
        mapped = {normalize_name(theirs): ours for theirs, ours in self._mapped.items()}
        displaced = {
            mapped[normalize_name(name)] for name in names if normalize_name(name) in mapped
        }

        def ours(name: str) -> str:
            spelt = self._known.get(normalize_name(name), name)
            if normalize_name(name) in mapped:
                return spelt
            return f"{name} (replaced)" if spelt in displaced else name if spelt in names else spelt

        return tuple(map(ours, names))

    def rows(self, source: Source, *, is_likely: bool) -> Iterator[Row]:
        """A file that `is_likely` ours is searched further for its columns."""
        if source.parquet:
            rows = (
                self._row(f"row {number}", row)
                for number, row in enumerate(parquet_rows(source.parquet), 1)
            )
        else:
            rows = (row for row in self._text_rows(source.stream, is_likely))
        if (first := next(rows, None)) is None:
            return rows
        if first.cells and (
            missing := [theirs for theirs, ours in self._mapped.items() if ours not in first.cells]
        ):
            raise Unreadable(
                f"it has no column {missing[0]} for --map. It has {join_truncated(list(first.cells), 12)}"
            )
        return chain(self._unkeyed(first), rows)

    def _unkeyed(self, row: Row) -> Iterator[Row]:
        """An object keyed by its rows' numbers, as OpenCompass writes them, perhaps under `details`."""
        keyed = (
            details
            if isinstance(details := row.cells.get("details"), dict) and "0" in details
            else row.cells
        )
        if not isinstance(keyed.get("0"), dict):
            yield row
            return
        for key, value in keyed.items():
            if key.isdecimal():
                yield self._row(
                    f"row {key}", {**value, "key": key} if isinstance(value, dict) else value
                )

    def _text_rows(self, stream: io.BufferedReader, is_likely: bool) -> Iterator[Row]:
        raw_head = stream.peek()
        encoding = json.detect_encoding(raw_head)
        head = raw_head.decode(encoding, "replace").lstrip("\ufeff")
        if not head.strip():
            raise Unreadable("it is empty")
        if head.startswith("SQLite format 3"):
            raise Unreadable(
                "it is a database. To merge a store, import it by its own name, unpacked"
            )
        if head.startswith("PK\x03\x04"):
            raise Unreadable("it is a workbook. Save the sheet as CSV UTF-8")
        errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
        if re.match(r'\s*(\[\s*[{\]]|\{\s*["}])', head):
            # A large file in a folder is not read to its end unless its start looks like ours.
            keys = re.findall(r'"([\w \-]{1,40})"\s*:', head)
            if not (is_likely and keys) and not any(
                normalize_name(key) in self._known for key in keys
            ):
                raise Unreadable(
                    "it has no rows" if head.strip() == "[]" else "it has none of the known columns"
                )
            if re.match(r"\s*\{[^\r\n]*\S", head) and not re.match(
                r"\s*\{[^\r\n]*[\[{,]\s*[\r\n]\s", head
            ):
                return self._lines(_limited(io.TextIOWrapper(stream, encoding, errors)))
            return self._whole(limits.read_whole(stream), encoding, errors)
        return self._sheet(
            _limited(io.TextIOWrapper(stream, encoding, errors, newline="")),
            head,
            _TITLE_LINES if is_likely else 1,
        )

    def _row(self, place: str, value: Any) -> Row:
        if not isinstance(value, dict):
            return Row(place, {}, problem="it is not a JSON object")
        names = tuple(value)
        if (renamed := self._renamed(names)) != names:
            value = dict(zip(renamed, value.values(), strict=True))
            if len(value) < len(names):
                return Row(
                    place,
                    value,
                    problem=f"there are two columns named {max(renamed, key=renamed.count)}",
                )
        return Row(place, value)

    def _strict_row(self, place: str, source: bytes) -> Row:
        value = msgspec.json.decode(source)
        # Counting is quick, and few rows have brackets enough to need more.
        if source.count(b"[") + source.count(b"{") > limits.DEPTH and limits.is_too_deep(value):
            raise RecursionError
        return self._row(place, value)

    def _lenient_row(self, place: str, value: Any, source: str) -> Row:
        """For what Python's own parser read. It takes NaN and half an emoji."""
        if limits.is_too_deep(value):
            return Row(place, {}, problem=_json_problem(RecursionError()))
        row = self._row(place, replace_surrogates(value))
        if SURROGATE.search(source):
            row.problem = _NOT_UNICODE
        return row

    def _lines(self, lines: Iterable[str]) -> Iterator[Row]:
        for number, line in enumerate(lines, 1):
            if line := line.strip("\ufeff \t\r\n,\x1a"):
                place = f"line {number}"
                try:
                    try:
                        yield self._strict_row(place, line.encode())
                    except _NOT_STRICT_JSON:
                        yield self._lenient_row(place, _DECODER.decode(line), line)
                except (ValueError, RecursionError) as error:
                    yield Row(place, {}, problem=_json_problem(error))

    def _whole(self, data: bytearray, encoding: str, errors: str) -> Iterator[Row]:
        done = 0
        try:
            is_array = re.match(rb"\s*\[", data)
            for source in msgspec.json.decode(data, type=list[msgspec.Raw]) if is_array else [data]:
                yield self._strict_row(f"row {done + 1}", bytes(source))
                done += 1
        except _NOT_STRICT_JSON:
            yield from islice(self._document(data.decode(encoding, errors)), done, None)

    def _document(self, text: str) -> Iterator[Row]:
        """An array, or objects one after another. Read row by row, so that an error can name its row."""
        position = _skip(text, 0)
        in_array = text[position] == "["
        position, number = position + in_array, 0
        while (position := _skip(text, position)) < len(text):
            if in_array and text[position] == "]":
                position = _skip(text, position + 1)
                in_array = text.startswith("[", position)
                position += in_array
                continue
            number += 1
            try:
                value, end = _DECODER.raw_decode(text, position)
            except (ValueError, RecursionError) as error:
                line = getattr(error, "lineno", text.count("\n", 0, position) + 1)
                yield Row(
                    f"row {number} (line {line}) and all after it", {}, problem=_json_problem(error)
                )
                return
            yield self._lenient_row(f"row {number}", value, text[position:end])
            position = end
        if in_array:
            yield Row(f"row {number + 1}", {}, problem="the file is cut off before the closing ]")

    def _header(self, lines: Iterator[str], within: int) -> tuple[int, str, str]:
        """The number and text of the first line with known column names, and the delimiter between them."""
        for number, line in zip(range(1, within + 1), lines, strict=False):
            for delimiter in _DELIMITERS:
                names = {normalize_name(cell) for cell in line[:10_000].split(delimiter)}
                if "model" in names and len(names) > 1 and within > 1:
                    return number, line.lstrip("\ufeff"), delimiter
                if len(names & self._known.keys()) >= 2 or (
                    number == 1 and names & {"instruction", "prompt"}
                ):
                    return number, line.lstrip("\ufeff"), delimiter
        raise Unreadable(
            "it is neither JSON nor a table with known column names, such as instruction or model_a"
        )

    def _sheet(self, lines: Iterator[str], head: str, header_within: int) -> Iterator[Row]:
        csv.field_size_limit(limits.TEXT)
        start, header_line, delimiter = self._header(lines, header_within)
        padded = (
            delimiter != "\t"
            and header_line.count(f"{delimiter} ") == header_line.count(delimiter) > 0
        )
        reader = csv.reader(
            chain([header_line], lines), delimiter=delimiter, skipinitialspace=padded, strict=True
        )
        # A file with no bare newline was converted as a whole, so a CRLF inside a cell stands for a newline too.
        converted = "\r\n" in head and head.count("\n") == head.count("\r\n")
        place = f"line {start}"
        try:
            header = next(reader)
            names = self._renamed(tuple(name.strip() for name in header))
            if SURROGATE.search("".join(header)):
                yield Row(place, {}, problem=_NOT_UNICODE)
                return
            if twice := [name for name in self._known.values() if names.count(name) > 1]:
                yield Row(place, {}, problem=f"there are two columns named {twice[0]}")
                return
            ours = "pair_id" in names
            while True:
                place = f"line {start + reader.line_num}"
                if (cells := next(reader, None)) is None:
                    return
                if cells == header or not (whole := "".join(cells)).strip(" \t\x1a"):
                    continue
                if converted:
                    cells = [cell.replace("\r\n", "\n") for cell in cells]
                if ours:
                    cells = [
                        cell[1:] if cell[:1] == "'" and ESCAPED_CELL.match(cell) else cell
                        for cell in cells
                    ]
                row = Row(
                    place,
                    dict(zip(names, chain(cells, [""] * len(names)), strict=False)),
                    from_sheet=True,
                )
                if SURROGATE.search(whole):
                    row.problem = _NOT_UNICODE
                elif any(cells[len(names) :]) or any(names[len(cells) :]):
                    row.is_short = len(cells) < len(names)
                    row.problem = f"it has {len(cells)} cells, but the header has {len(names)} (is a cell missing quotes?)"
                yield row
        except csv.Error as error:
            problem = f"a quoted cell is not closed properly, or the file is cut off ({error})"
            if "field limit" in str(error):
                problem = f"a cell has over {limits.TEXT:,} characters, which is the limit, or lacks its closing quote"
            yield Row(f"{place} and all after it", {}, problem=problem)


def _limited(stream: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(limits.LINE + 1), ""), 1):
        if len(line) > limits.LINE:
            raise limits.TooLarge(
                f"line {number} has over {limits.LINE:,} characters, which is the limit"
            )
        yield line


def _skip(text: str, position: int) -> int:
    gap = _BETWEEN_ROWS.match(text, position)
    return gap.end() if gap else position


def _json_problem(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return f"it is nested too deeply (the limit is {limits.DEPTH} levels)"
    reason = getattr(error, "msg", str(error)).removesuffix(" at").removesuffix(" starting")
    return f"it is cut off or is not valid JSON ({reason[0].lower()}{reason[1:]})"
