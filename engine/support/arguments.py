"""Checking the arguments of the Python interface, which often come from a config or a shell.

Each function takes the argument's name for its error message.
"""

from collections.abc import Iterable
from typing import TypeVar

from rejudge.db.errors import RejudgeError

T = TypeVar("T")

_FLAG_WORDS = {"yes": True, "on": True, "no": False, "off": False, "": False}


def to_builtin(value: object) -> object:
    """Return a numpy number, text or array as its Python equivalent, and anything else as it is."""
    tolist = getattr(value, "tolist", None)
    return tolist() if tolist else value


def as_flag(name: str, value: object) -> bool:
    """Read an argument as true or false. None and "false" are false."""
    if value is None or isinstance(value, bool):
        return bool(value)
    if isinstance(value, str):
        value = _FLAG_WORDS.get(value.lower(), value)
    return _convert(name, value, bool, expected="True or False")


def as_integer(name: str, value: object) -> int:
    """Read an argument as a whole number. "5" and 5.0 are 5."""
    if type(value) is int:
        return value
    return _convert(name, value, int, expected="a whole number")


def as_names(name: str, value: object) -> list[str]:
    """Read an argument as a list of texts. One text is a list of one, not of its letters."""
    items = [value]
    if isinstance(value, Iterable) and not isinstance(value, str):
        items = list(value)
    texts = [str(item) for item in items if isinstance(item, str)]
    if len(texts) < len(items):
        raise RejudgeError(f"{name} must be a text or a list of texts, but is {value!r}.")
    return texts


def _convert(name: str, value: object, kind: type[T], *, expected: str) -> T:
    # Arguments nearly always have the right type, and then the program need not load msgspec.
    from rejudge.engine.support.validation import validate

    try:
        return validate(to_builtin(value), kind)
    except RejudgeError:
        raise RejudgeError(f"{name} must be {expected}, but is {value!r}.") from None
