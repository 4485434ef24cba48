"""A step's text as a person reads it, which is also what a search looks through.

Arguments and results are mostly JSON on one line, with their line breaks and accents escaped. Here
they become an outline with one field to a line.
"""

import json
import re

from rejudge.db.traces import Step

_MAX_JSON_LENGTH = 1_000_000
_MAX_DEPTH = 30
"""JSON that is longer or deeper than these stays as it was written."""

_WRITTEN_BY_PEOPLE = ("system", "user", "assistant", "reasoning")
_LOOKS_LIKE_ANOTHER_TYPE = re.compile(r"-?\d[\d.]*([eE][-+]?\d+)?|true|false|null|\[\]|\{\}|")
_ENCODED_DATA = re.compile(r"[A-Za-z0-9+/=]{200,}")


class _Number(str):
    """A number as it was written, so that 1.10 is not shown as 1.1."""


class _Fields(list[tuple[str, object]]):
    """An object's fields, among which a name may come twice."""


def readable_text(step: Step) -> str:
    """Return a step's text, with JSON as an outline and an attachment's encoded data left out."""
    if step.image:
        return step.image.description
    text = step.text
    if step.kind == "attachment":
        text = _ENCODED_DATA.sub(lambda data: f"({len(data[0]):,} characters of data)", text)
    if step.kind in _WRITTEN_BY_PEOPLE or len(text) > _MAX_JSON_LENGTH:
        return text
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        value = json.loads(text, object_pairs_hook=_Fields, parse_int=_Number, parse_float=_Number)
        outline = "\n".join(_outline(value, depth=0))
    except (ValueError, RecursionError):
        return text
    # JSON can spell half of a surrogate pair, which neither a terminal nor SQLite takes.
    return outline.encode(errors="backslashreplace").decode()


def _outline(value: object, depth: int) -> list[str]:
    if depth > _MAX_DEPTH:
        raise RecursionError
    if not isinstance(value, list):
        return _scalar(value).split("\n")
    if not value:
        return ["{}" if isinstance(value, _Fields) else "[]"]

    lines = []
    if isinstance(value, _Fields):
        for name, field in value:
            inner = _outline(field, depth + 1)
            is_nested = isinstance(field, list) and bool(field)
            if is_nested or len(inner) > 1:
                lines += [f"{name}:", *_indented(inner)]
            else:
                lines.append(f"{name}: {inner[0]}")
    else:
        for item in value:
            first, *rest = _outline(item, depth + 1)
            lines += [f"- {first}", *_indented(rest)]
    return lines


def _scalar(value: object) -> str:
    """Write a value, with quotes only where a string could be taken for something else."""
    if isinstance(value, _Number):
        return value
    if isinstance(value, str) and not _LOOKS_LIKE_ANOTHER_TYPE.fullmatch(value.strip()):
        return value
    return json.dumps(value, ensure_ascii=False)


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
