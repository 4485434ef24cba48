"""One row of a file, with methods that read its cells as the types that formats need.

Each method returns None for a missing cell, and raises `BadRow` for one that makes no sense. They
run several times for every row of an import, so the commonest case is tested first.
"""

import json
import math
import re
from dataclasses import dataclass
from datetime import UTC
from itertools import islice
from typing import Any, TypeVar

from rejudge.db import records
from rejudge.db.errors import RejudgeError
from rejudge.engine.formats.kit import limits
from rejudge.engine.formats.kit.times import readings_of
from rejudge.engine.support.text import replace_surrogates

T = TypeVar("T")

INTEGER_LIMIT = 2**53
"""Below this, a float holds every integer exactly."""

_MAX_QUOTED_LENGTH = 60
_MISSING_NUMBERS = {"", "nan", "none", "null", "na", "n/a", "#n/a"}
_GROUPED_DIGITS = re.compile(
    r"[1-9]\d{0,2}(?P<mark>[,.'\s])\d{3}((?P=mark)\d{3})*(?P<rest>[.,]\d+)?"
)
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class BadRow(RejudgeError):
    """A row cannot be read. The message says why, and the importer adds which file and row."""


def quoted(value: object) -> str:
    """Return a value in quotes for a message, cut short if it is long."""
    if isinstance(value, str):
        text = value
    else:
        # A huge value is encoded only as far as it is shown.
        pieces = json.JSONEncoder(ensure_ascii=False, default=str).iterencode(value)
        text = "".join(islice(pieces, _MAX_QUOTED_LENGTH + 1))
    if len(text) > _MAX_QUOTED_LENGTH:
        return f"'{text[:_MAX_QUOTED_LENGTH]}…'"
    return f"'{text}'"


@dataclass(slots=True)
class Row:
    """A JSON object or a line of a table, as cells by column name."""

    place: str
    """Where it is in its file, such as `line 12`."""
    cells: dict[str, Any]
    from_sheet: bool = False
    """In a spreadsheet every cell is text, and an empty one cannot be told from a missing one."""
    problem: str | None = None
    """Why the row could not be read at all."""
    is_short: bool = False
    """Whether the only problem is that it has fewer cells than the header."""
    is_cut: bool = False
    """Whether a cell is as long as a workbook's can be."""

    def text(self, column: str) -> str | None:
        """Return the cell exactly as written. A number or a boolean gets its JSON spelling."""
        value = self.cells.get(column)
        if value is None or (type(value) is str and len(value) <= limits.MAX_TEXT_LENGTH):
            return value
        return as_text(value, column)

    def optional_text(self, column: str) -> str | None:
        """Return the cell as written, or None if it is blank. This suits a note or a reason."""
        text = self.text(column)
        if not text or text.isspace():
            return None
        return text

    def name(self, column: str) -> str | None:
        """Return the cell without the spaces around it, or None if it is blank."""
        value = self.cells.get(column)
        if value is None:
            return None
        if type(value) is not str or len(value) > limits.MAX_TEXT_LENGTH:
            value = as_text(value, column) or ""
        return value.strip() or None

    def required_name(self, column: str) -> str:
        """Return the cell without the spaces around it. A blank one makes the row bad."""
        name = self.name(column)
        if name is None:
            raise BadRow(f"{column} is missing")
        return name

    def identifier(self, column: str) -> str | None:
        """Return a name that may be an integer, however it is spelt: 81, "81" and 81.0 are one."""
        name = self.name(column)
        if name is None:
            return None
        digits, point, decimals = name.partition(".")
        if point and digits.isdigit() and set(decimals) == {"0"}:
            return digits
        return name

    def number(self, column: str) -> float | None:
        """Return the cell as a finite number. It may be written with a decimal comma."""
        value = self.cells.get(column)
        if value is None:
            return None
        if type(value) is float and math.isfinite(value):
            return value
        if isinstance(value, str) and value.strip().lower() in _MISSING_NUMBERS:
            return None
        number = _parse_number(value)
        if number is None:
            raise BadRow(f"{column} is {quoted(value)}, which is not a number")
        if math.isinf(number):
            raise BadRow(f"{column} is infinite")
        return None if math.isnan(number) else number

    def integer(self, column: str) -> int | None:
        """Return the cell as an integer of 0 or more. Here `2,000` is two thousand."""
        number = self.number(column)
        if number is None:
            return None
        cell = self.cells[column]
        grouped = _GROUPED_DIGITS.fullmatch(cell.strip()) if type(cell) is str else None
        if grouped and grouped["mark"] == "." and number < 1000:
            raise BadRow(
                f"{column} is {quoted(cell)}, which could be a thousand or a fraction. "
                "Write it without the point"
            )
        if grouped:
            number = float(_without_grouping(grouped))
        if not (number.is_integer() and 0 <= number < INTEGER_LIMIT):
            raise BadRow(f"{column} is {quoted(self.cells[column])}, which is not a whole number")
        return int(number)

    def turn(self) -> int | None:
        """Return the `turn` column, which counts from 1."""
        turn = self.integer("turn")
        if turn == 0:
            raise BadRow("turn is 0, but turns count from 1")
        return turn

    def probability(self, column: str) -> float | None:
        """Return the cell as a number from 0 to 1."""
        number = self.number(column)
        if number is not None and not 0 <= number <= 1:
            raise BadRow(f"{column} is {number:g}, but must be between 0 and 1")
        return number

    def flag(self, column: str) -> bool | None:
        """Return the cell as a boolean, from true or false, yes or no, 1 or 0."""
        word = self.identifier(column)
        if word is None:
            return None
        if word.lower() not in _BOOLEANS:
            raise BadRow(f"{column} is {quoted(word)}, but must be true or false")
        return _BOOLEANS[word.lower()]

    def timestamp(self, column: str) -> str | None:
        """Return a time as the store writes it. One without a zone is in UTC."""
        text = self.name(column)
        if text is None:
            return None
        try:
            time, *others = readings_of(text)
            if time.tzinfo is None:
                time = time.replace(tzinfo=UTC)
            written = records.timestamp(time)
        except (ValueError, OverflowError):
            raise BadRow(
                f"{column} is {quoted(text)}, but must be a time like 2026-01-31T09:30:00Z"
            ) from None
        if others:
            raise BadRow(
                f"{column} is {quoted(text)}, in which the day or the month may come first. "
                "Write it like 2026-01-31"
            )
        return written

    def json_list(self, column: str) -> list[Any] | None:
        """Return the cell as a list. In a spreadsheet it is written as JSON."""
        return self._json_value(column, list, "list")

    def json_object(self, column: str) -> dict[str, Any] | None:
        """Return the cell as a dict. In a spreadsheet it is written as JSON."""
        return self._json_value(column, dict, "object")

    def _json_value(self, column: str, expected_type: type[T], type_name: str) -> T | None:
        value = self.cells.get(column)
        if value is None or value == "":
            return None
        if isinstance(value, str):
            try:
                value = replace_surrogates(json.loads(value))
            except (ValueError, RecursionError):
                value = None
            if limits.is_too_deep(value):
                raise BadRow(
                    f"{column} is nested too deeply (the limit is {limits.MAX_DEPTH} levels)"
                )
        if not isinstance(value, expected_type):
            raise BadRow(f"{column} must be a JSON {type_name}")
        return value


def _parse_number(value: Any) -> float | None:
    """Return a value as a float, or None if it is not a number."""
    if isinstance(value, bool):
        return None
    if isinstance(value, str):
        try:
            return float(value.replace(",", ".").replace("−", "-"))
        except ValueError:
            grouped = _GROUPED_DIGITS.fullmatch(value.strip())
            if grouped is None or (grouped["rest"] or "").startswith(grouped["mark"]):
                return None
            return float(_without_grouping(grouped))
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _without_grouping(grouped: re.Match[str]) -> str:
    """Return a number such as `1,234.5` or `1 234,5` as Python writes it."""
    return grouped[0].replace(grouped["mark"], "").replace(",", ".")


def as_text(value: object, label: str) -> str | None:
    """Return a single value as text. `label` is what an error calls it."""
    if value is None:
        return None
    if isinstance(value, str):
        if len(value) > limits.MAX_TEXT_LENGTH:
            raise BadRow(
                f"{label} has {len(value):,} characters, "
                f"and the limit is {limits.MAX_TEXT_LENGTH:,}"
            )
        return value
    if type(value) is int:
        return str(value)
    if isinstance(value, list | dict):
        raise BadRow(f"{label} must be text, but is {quoted(value)}")
    if value != value:
        # Only NaN differs from itself, and it is how pandas writes a missing value.
        return None
    if isinstance(value, bool | float):
        return json.dumps(value)
    # Bytes, dates and all other types come only from Parquet.
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value)


def as_turns(text: str | None) -> tuple[str, ...]:
    """Return a text as the turns or replies of a one-turn conversation. None gives no turns."""
    return () if text is None else (text,)
