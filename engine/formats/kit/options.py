"""The options of an import, and the checks of the values that a caller in Python gives them.

A value with an obvious meaning, such as `sample=True` or `model=900`, is first put in its usual
form. Then each is checked against the type that its field declares.
"""

from collections.abc import Iterable, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from typing import Annotated, Any, Literal, get_args

import msgspec

from rejudge.db.errors import RejudgeError
from rejudge.engine.formats.kit import winners
from rejudge.engine.formats.kit.row import INTEGER_LIMIT
from rejudge.engine.support.validation import validate

ImportKind = Literal["votes", "verdicts", "answers", "references", "word-ranges"]
RepeatKind = Literal["samples", "runs"]

_Name = Annotated[str, msgspec.Meta(min_length=1)]
_Turn = Annotated[int, msgspec.Meta(ge=1, le=INTEGER_LIMIT)]

_CHOICES = {"kind": get_args(ImportKind), "repeats": get_args(RepeatKind)}
_NAME_FIELDS = ("judge", "reviewer", "model", "baseline", "dataset", "sheet")


@dataclass(frozen=True, slots=True)
class ImportOptions:
    """What the files do not say, or should be read as saying.

    Each field is a flag of `rejudge import`. None, False and "" stand for a field's default. A
    value of the wrong type raises a `RejudgeError` that names the field.
    """

    kind: ImportKind | None = None
    """What the rows are, where the file's format leaves that open."""
    judge: str | None = None
    reviewer: str | None = None
    model: str | None = None
    baseline: str | None = None
    dataset: str = ""
    renames: Mapping[str, _Name] = field(default_factory=dict)
    """From a model's name in the files to its name in the store."""
    columns: Mapping[str, _Name] = field(default_factory=dict)
    """From a file's column to ours."""
    constants: Mapping[str, Any] = field(default_factory=dict)
    """Columns of ours that a file lacks, with the value for every row."""
    where: Mapping[str, Any] = field(default_factory=dict)
    """Only the rows that have these values in these columns are read."""
    sheet: str | None = None
    """The sheet of a workbook, where several could be meant."""
    encoding: str | None = None
    """The encoding of text that is not Unicode, such as cp1252."""
    rows: str | None = None
    """The path to the rows inside a JSON object, such as `results.items`."""
    skip_bad_rows: bool = False
    update: bool = False
    """Adds answers to their model's latest run, and keeps its others."""
    repeats: RepeatKind | None = None
    """What a model's several answers to one prompt are, or several decisions on one thing."""
    sample: Literal["random"] | None = None
    """Declares the votes a random sample, so that they calibrate. True means "random"."""
    category: tuple[str, ...] = ()
    """With `sample`, the categories that it was drawn from. One name may be given bare."""
    turn: _Turn | None = None
    """With `sample`, the turn that it was drawn from."""
    winners: Mapping[str, str] = field(default_factory=dict)
    """From a winner as the files write it to model_a, model_b, tie or failed."""
    redact: tuple[_Name, ...] = ()
    """What to replace with placeholders: "email", "phone" or regular expressions."""
    dry_run: bool = False
    """Reads and checks the files, and stores nothing."""

    def __post_init__(self) -> None:
        for name, value in _check_options(self).items():
            # This is how a frozen dataclass sets its own fields.
            object.__setattr__(self, name, value)


def _check_options(options: ImportOptions) -> dict[str, Any]:
    """Return the checked value of each field, or raise a `RejudgeError` that names a wrong one."""
    checked = {}
    for option in fields(options):
        value = getattr(options, option.name)
        try:
            checked[option.name] = _check_option(option, _to_builtin(value))
        except RejudgeError as problem:
            raise RejudgeError(f"Cannot import with {option.name}={value!r}: {problem}.") from None
    return checked


def _check_option(option: Field[Any], value: Any) -> Any:
    if value is None or value is False or value == "":
        return option.default if option.default_factory is MISSING else option.default_factory()
    if option.name in _CHOICES:
        return _check_choice(value, _CHOICES[option.name])
    if option.name == "sample":
        return _check_sample(value)
    if option.name == "winners":
        return _check_winners(value)

    if option.name in _NAME_FIELDS:
        value = _number_as_name(value)
    elif option.name in ("category", "redact"):
        names = value if isinstance(value, list) else [value]
        value = [_number_as_name(name) for name in names]
    field_type: Any = option.type
    return validate(value, field_type)


def _check_choice(value: Any, choices: tuple[str, ...]) -> Any:
    if value not in choices:
        raise RejudgeError(f"choose from {', '.join(choices)}")
    return value


def _check_sample(value: Any) -> str | None:
    if value == "random":
        return "random"
    try:
        is_random = validate(value, bool)
    except RejudgeError:
        raise RejudgeError("choose from 'random', True, False") from None
    return "random" if is_random else None


def _check_winners(value: Any) -> dict[str, str]:
    """Return the mapping with text for keys, which may be given as numbers or booleans."""
    checked = {}
    for theirs, ours in validate(value, dict[Any, str]).items():
        meaning = winners.plain_meaning(ours)
        if meaning is None:
            raise RejudgeError(f"{ours} is not one of {', '.join(winners.SHARES)}")
        checked[winners.spelling(theirs)] = meaning
    return checked


def _to_builtin(value: Any) -> Any:
    """Return a collection as a dict or a list, and a NumPy or pandas value as Python's own."""
    if hasattr(value, "keys"):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    return value


def _number_as_name(value: Any) -> Any:
    """Return a number as text, since a checkpoint or a reviewer is often named by one."""
    return str(value) if type(value) in (int, float) else value
