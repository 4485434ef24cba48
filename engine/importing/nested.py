"""Finding rows and values inside JSON objects, for `--rows`, `--map` and other tools' files."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from rejudge.db.errors import Option
from rejudge.engine.formats.chat.cells import structured_cell
from rejudge.engine.formats.chat.messages import is_message
from rejudge.engine.formats.kit.base import Unreadable
from rejudge.engine.formats.kit.row import Row
from rejudge.engine.formats.tools import inspect_log, promptfoo
from rejudge.engine.formats.traces.tools import spans_in
from rejudge.engine.support.text import join_truncated, normalize_name

_MAX_SEARCH_DEPTH = 3
"""How far into an object to look for a list to suggest for `--rows`."""


def value_at(value: Any, path: str) -> Any:
    """Return what a path such as `outputs.0.text` leads to, or raise `LookupError`.

    A null on the way gives None. A key may itself have dots in it, and JSON inside a text is read.
    """
    if not path or value is None:
        return value
    value = structured_cell(Row("", {"value": value}, from_sheet=True), "value")
    if isinstance(value, list):
        index, _, rest = path.partition(".")
        with suppress(ValueError):
            return value_at(value[int(index)], rest)
    elif isinstance(value, dict):
        parts = path.split(".")
        for length in range(len(parts), 0, -1):
            key = find_key(value, ".".join(parts[:length]))
            if key is not None:
                return value_at(value[key], ".".join(parts[length:]))
    raise LookupError(path)


def find_key(cells: dict[str, Any], name: str) -> str | None:
    """Return the key that is `name`, if need be with another case or punctuation."""
    if name in cells:
        return name
    wanted = normalize_name(name)
    return next((key for key in cells if normalize_name(key) == wanted), None)


def rows_at(document: dict[str, Any], path: str) -> Iterable[Any]:
    """Return the rows that `--rows` names: a list, an object of columns, or an object of rows."""
    try:
        value = value_at(document, path)
    except LookupError:
        value = None
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        rows = transposed(value)
        if rows is not None:
            return rows
        if all(isinstance(item, dict) for item in value.values()):
            return [{"id": key, **item} for key, item in value.items()]
    paths = list_paths(document)
    present = f"lists at {join_truncated(paths, 8)}" if paths else "no list of objects"
    raise Unreadable(f"it has no rows at {path} for ", Option("rows"), f". It has {present}")


def rows_within(document: dict[str, Any]) -> Iterable[Any] | None:
    """Return the rows in a whole file's object, or None if it is not known to hold any."""
    for find_rows in (promptfoo.results_in, inspect_log.samples_in, spans_in):
        rows = find_rows(document)
        if rows is not None:
            return rows
    return None


def transposed(document: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Return the rows of an object that has a list for each column, or None if it is no such.

    pandas writes each column as an object, whose keys are the rows' numbers.
    """
    lists = {}
    for name, column in document.items():
        if isinstance(column, dict) and all(key.isdecimal() for key in column):
            column = list(column.values())
        # One conversation also has lists for all of its values.
        if not isinstance(column, list) or any(is_message(item) for item in column[:1]):
            return None
        lists[name] = column
    if not any(isinstance(item, str) for column in lists.values() for item in column[:1]):
        return None
    if len({len(column) for column in lists.values()}) > 1:
        lengths = [f"{name} has {len(column):,}" for name, column in lists.items()]
        raise Unreadable(f"its columns differ in length: {join_truncated(lengths, 8)}")
    return [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]


def list_paths(document: dict[str, Any]) -> list[str]:
    """Return the paths of the lists that may be a file's rows, the longest list first."""
    found = sorted(_find_lists(document, _MAX_SEARCH_DEPTH), key=lambda item: -item[1])
    return [path for path, _ in found]


def _find_lists(document: dict[str, Any], depth: int) -> Iterator[tuple[str, int]]:
    for key, value in document.items():
        match value:
            case [dict(first), *_] if not is_message(first):
                yield key, len(value)
            case dict() if depth > 1:
                for path, length in _find_lists(value, depth - 1):
                    yield f"{key}.{path}", length
