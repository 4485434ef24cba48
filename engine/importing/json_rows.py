"""Reading JSON and JSON Lines as rows.

Python's own parser has the last word, because it accepts what scripts really write, such as NaN and
half of an emoji. In JSON Lines each line is a row, so a bad one spoils only itself. Anything else
is a document: an array, or objects one after another, with line breaks anywhere. Its text is read
whole.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import TextIO

import msgspec

from rejudge.engine.formats.kit import limits
from rejudge.engine.formats.kit.row import Row
from rejudge.engine.importing.columns import ColumnNames
from rejudge.engine.support.encoding import NOT_UNICODE, has_undecodable
from rejudge.engine.support.text import replace_surrogates

_PARSER = json.JSONDecoder(strict=False)
_LINE_PADDING = "\ufeff \t\r\n,\x1a"
"""What may surround a line's object. Old Windows tools end a file with the last of these."""
_ROW_START = re.compile(r"[^\s,\ufeff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_OPENING_LINES = 3
"""A line that was cut after a colon can take the next as its value, but not the one after that."""


def read_array(text: TextIO, columns: ColumnNames) -> Iterator[Row]:
    """Read text that starts with `[`."""
    return _read_document("".join(limits.read_chunks(text)), columns)


def read_objects(text: TextIO, columns: ColumnNames) -> Iterator[Row]:
    """Read text that starts with `{`: JSON Lines, or objects that each take several lines."""
    lines = limits.read_lines(text)
    opening = _take_filled(lines, _OPENING_LINES)
    if _is_json_lines([line for line in opening if not line.isspace()]):
        return _read_json_lines(chain(opening, lines), columns)
    return _read_document("".join(chain(opening, limits.read_chunks(text))), columns)


def object_row(place: str, value: object, columns: ColumnNames) -> Row:
    """Make a row of a parsed object, with its keys spelt as our columns are."""
    if not isinstance(value, dict):
        return Row(place, {}, problem="it is not a JSON object")
    names = tuple(value)
    renamed = columns.rename(names)
    if renamed == names:
        return Row(place, value)
    cells = dict(zip(renamed, value.values(), strict=True))
    if len(cells) < len(names):
        repeated = max(renamed, key=renamed.count)
        return Row(place, cells, problem=f"there are two columns named {repeated}")
    return Row(place, cells)


def parse_line(source: str) -> object:
    """Parse one value. Strict JSON, as most lines are, has a quicker parser."""
    try:
        return msgspec.json.decode(source)
    except ValueError:
        return _PARSER.decode(source)


def _take_filled(lines: Iterator[str], count: int) -> list[str]:
    """Take lines until `count` of them are not blank."""
    taken = []
    for line in lines:
        taken.append(line)
        if not line.isspace():
            count -= 1
        if count == 0:
            break
    return taken


def _is_json_lines(opening: list[str]) -> bool:
    """Say whether a file has an object on each line, by parsing the first from its opening lines.

    If that object is broken the answer is yes, so that the lines after it can still be read.
    """
    first_line = opening[0].strip(_LINE_PADDING)
    if first_line == "{":
        return False
    with suppress(ValueError, RecursionError):
        # This finds a whole line of JSON without making its values, which may be millions.
        return bool(msgspec.json.decode(first_line, type=msgspec.Raw))
    source = "".join(opening).strip(_LINE_PADDING)
    try:
        _, end = _PARSER.raw_decode(source)
    except json.JSONDecodeError as error:
        is_valid_so_far = error.pos == len(source)
        file_goes_on = len(opening) == _OPENING_LINES
        return not (is_valid_so_far and file_goes_on)
    except (ValueError, RecursionError):
        return True
    return end <= len(first_line)


def _read_json_lines(lines: Iterable[str], columns: ColumnNames) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        source = line.strip(_LINE_PADDING)
        if not source:
            continue
        place = f"line {number}"
        try:
            value = parse_line(source)
        except (ValueError, RecursionError) as error:
            yield Row(place, {}, problem=_describe(error))
        else:
            yield _checked_row(place, value, source, columns)


def _read_document(document: str, columns: ColumnNames) -> Iterator[Row]:
    """Read arrays or objects one after another. Going row by row lets an error name its row."""
    in_array = False
    number = 0
    position = 0
    while match := _ROW_START.search(document, position):
        start = match.start()
        if match[0] == ("]" if in_array else "["):
            in_array = not in_array
            position = match.end()
            continue
        number += 1
        try:
            value, position = _PARSER.raw_decode(document, start)
        except (ValueError, RecursionError) as error:
            line = document.count("\n", 0, getattr(error, "pos", start)) + 1
            yield Row(f"row {number} (line {line}) and all after it", {}, problem=_describe(error))
            return
        yield _checked_row(f"row {number}", value, document[start:position], columns)
    if in_array:
        yield Row(f"row {number + 1}", {}, problem="the file is cut off before the closing ]")


def _checked_row(place: str, value: object, source: str, columns: ColumnNames) -> Row:
    """Make a row that the store can hold. A look at the source spares most rows a full walk."""
    if _has_many_brackets(source) and limits.is_too_deep(value):
        return Row(place, {}, problem=_describe(RecursionError()))
    is_undecodable = has_undecodable(source)
    if is_undecodable or ("\\" in source and _ESCAPED_SURROGATE.search(source)):
        value = replace_surrogates(value)
    row = object_row(place, value, columns)
    if is_undecodable:
        row.problem = NOT_UNICODE
    return row


def _has_many_brackets(source: str) -> bool:
    # Finding a character is much quicker than counting it.
    if "[" not in source and source.find("{", 1) < 0:
        return False
    return source.count("[") + source.count("{") > limits.MAX_DEPTH


def _describe(error: Exception) -> str:
    """Put a parser's error in words that follow the row's place."""
    if isinstance(error, RecursionError):
        return f"it is nested too deeply (the limit is {limits.MAX_DEPTH} levels)"
    message = getattr(error, "msg", str(error))
    reason = message.removesuffix(" at").removesuffix(" starting")
    return f"it is cut off or is not valid JSON ({reason[0].lower()}{reason[1:]})"
