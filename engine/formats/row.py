"""One row of a file, and its cells read as the types that formats need."""

import json
import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from rejudge.db.records import timestamp
from rejudge.engine.formats import limits
from rejudge.engine.support.text import replace_surrogates

T = TypeVar("T")

_NOTHING = {"", "nan", "none", "null", "na", "n/a", "#n/a"}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class BadRow(Exception):
    """What is wrong with a row. The importer adds which file and row."""


def quoted(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return f"'{text}'" if len(text) <= 60 else f"'{text[:60]}…'"


@dataclass(slots=True)
class Row:
    place: str
    """Such as `line 12`."""
    cells: dict[str, Any]
    from_sheet: bool = False
    """If so every cell is text, and an empty one cannot be told from a missing one."""
    problem: str | None = None
    """Why the row could not be read at all."""
    is_short: bool = False
    """Whether that is only because it has fewer cells than the header."""

    def text(self, column: str) -> str | None:
        """The cell exactly as written. A number or a boolean is its JSON spelling."""
        value = self.cells.get(column)
        return (
            value
            if value is None or (type(value) is str and len(value) <= limits.TEXT)
            else as_text(value, column)
        )

    def said(self, column: str, role: str) -> str | None:
        """`text`, or from a list of messages the only one in this role."""
        if type(messages := self.cells.get(column)) is list:
            own = [one for one in messages if isinstance(one, dict) and one.get("role") == role]
            if len(own) == 1:
                return message_text(own[0].get("content"))
            if own:
                raise BadRow(
                    f"{column} has several turns. Map such columns to conversation_a and conversation_b"
                )
        return self.text(column)

    def prose(self, column: str) -> str | None:
        """Text for which blank means none, such as a note."""
        text = self.text(column)
        return text if text and not text.isspace() else None

    def name(self, column: str) -> str | None:
        value = self.cells.get(column)
        if value is not None and (type(value) is not str or len(value) > limits.TEXT):
            value = as_text(value, column)
        return (value and value.strip()) or None

    def required_name(self, column: str) -> str:
        if (name := self.name(column)) is None:
            raise BadRow(f"{column} is missing")
        return name

    def identifier(self, column: str) -> str | None:
        """A name that may be a whole number, however a spreadsheet spelt it: 81, "81" and 81.0 are one id."""
        name = self.name(column)
        whole, point, fraction = (name or "").partition(".")
        return whole if point and whole.isdigit() and set(fraction) == {"0"} else name

    def number(self, column: str) -> float | None:
        value = self.cells.get(column)
        if type(value) is float and math.isfinite(value):
            return value
        if value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING):
            return None
        try:
            if isinstance(value, bool):
                raise TypeError
            number = float(
                value.replace(",", ".").replace("−", "-") if isinstance(value, str) else value
            )
        except (TypeError, ValueError, OverflowError):
            raise BadRow(f"{column} is {quoted(value)}, which is not a number") from None
        if math.isinf(number):
            raise BadRow(f"{column} is infinite")
        return None if math.isnan(number) else number

    def whole(self, column: str) -> int | None:
        number = self.number(column)
        if number is not None and not (number.is_integer() and 0 <= number < 2**53):
            raise BadRow(f"{column} is {quoted(self.cells[column])}, which is not a whole number")
        return None if number is None else int(number)

    def turn(self) -> int | None:
        if (turn := self.whole("turn")) == 0:
            raise BadRow("turn is 0, but turns count from 1")
        return turn

    def share(self, column: str) -> float | None:
        number = self.number(column)
        if number is not None and not 0 <= number <= 1:
            raise BadRow(f"{column} is {number:g}, but must be between 0 and 1")
        return number

    def flag(self, column: str) -> bool | None:
        word = self.identifier(column)
        if word is not None and word.lower() not in _TRUTH:
            raise BadRow(f"{column} is {quoted(word)}, but must be true or false")
        return None if word is None else _TRUTH[word.lower()]

    def moment(self, column: str) -> str | None:
        """A time in ISO 8601, in UTC unless it says otherwise."""
        if (text := self.name(column)) is None:
            return None
        try:
            moment = datetime.fromisoformat(text)
            return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        except (ValueError, OverflowError):
            raise BadRow(
                f"{column} is {quoted(text)}, but must be a time like 2026-01-31T09:30:00Z"
            ) from None

    def _nested(self, column: str, kind: type[T], called: str) -> T | None:
        """In a spreadsheet, the cell holds it as JSON."""
        value = self.cells.get(column)
        if value is None or value == "":
            return None
        if isinstance(value, str):
            try:
                value = replace_surrogates(json.loads(value))
            except (ValueError, RecursionError):
                value = None
            if limits.is_too_deep(value):
                raise BadRow(f"{column} is nested too deeply (the limit is {limits.DEPTH} levels)")
        if not isinstance(value, kind):
            raise BadRow(f"{column} must be a JSON {called}")
        return value

    def items(self, column: str) -> list[Any] | None:
        return self._nested(column, list, "list")

    def record(self, column: str) -> dict[str, Any] | None:
        return self._nested(column, dict, "object")


def as_text(value: object, what: str) -> str | None:
    if isinstance(value, str) and len(value) > limits.TEXT:
        raise BadRow(f"{what} has {len(value):,} characters, and the limit is {limits.TEXT:,}")
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, list | dict):
        raise BadRow(f"{what} must be text, but is {quoted(value)}")
    if isinstance(value, bytes):  # This and the last case come only from Parquet.
        return value.decode(errors="replace")
    if value != value:  # NaN is how pandas writes a missing value.
        return None
    return json.dumps(value) if isinstance(value, int | float) else str(value)


def message_text(content: object) -> str | None:
    """A message's content: a text, a list of parts, or an object with the text under a name."""
    if isinstance(content, list):
        return "".join(
            as_text(part.get("text") if isinstance(part, dict) else part, "a message") or ""
            for part in content
        )
    if isinstance(content, dict):
        content = content.get("answer", content.get("content"))
    return as_text(content, "a message")
