"""Checking what a user gives, in a config file or as keywords, against a type."""

import re
from typing import TypeVar

import msgspec

from rejudge.db.errors import RejudgeError

T = TypeVar("T")


def validate(values: object, kind: type[T]) -> T:
    """Convert plain values to `kind`, reading "false" as False and "3" as 3.

    The error names the field, and has no full stop, so that a caller can say whose field it is.
    """
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        message, _, location = str(error).partition(" - at ")
        problem = message[0].lower() + message[1:].replace("`", "")
        field = re.sub(r"`\$\.?|`", "", location)
        raise RejudgeError(f"{field}: {problem}" if field else problem) from None
