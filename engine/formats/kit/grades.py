"""Telling which scale a file's grades of single answers are on, and reading each on it."""

from collections.abc import Collection

from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.records import OVERALL_GRADE, OVERALL_PASS
from rejudge.db.scales import PASS_FAIL, PASS_FAIL_WORDS, TEN_POINTS, Scale
from rejudge.engine.formats.kit.base import FileContext
from rejudge.engine.formats.kit.row import BadRow, Row, quoted

Grade = str | float
"""A number, or any other cell as it was written."""

FAILED = -1
"""What FastChat writes where a judge gave no grade."""

_OVERALL = {OVERALL_GRADE: TEN_POINTS, OVERALL_PASS: PASS_FAIL}


def read_grade(row: Row, column: str) -> Grade | None:
    """Return a cell's grade, or None if it has none."""
    cell = row.cells.get(column)
    if type(cell) is str and is_word(cell):
        return cell
    try:
        return row.number(column)
    except BadRow:
        return row.name(column)


def is_word(grade: Grade | None) -> bool:
    """Say whether a grade is one of the words for a pass or a fail."""
    return isinstance(grade, str) and grade.lower() in PASS_FAIL_WORDS


def tell_scale(
    context: FileContext,
    criterion: str,
    grades: Collection[Grade],
    *,
    by_people: bool,
    stated: Scale | None = None,
) -> tuple[str, Scale]:
    """Return the criterion and the scale of some grades. `criterion` is empty if they name none.

    A scale that the store or an earlier file has fixed holds, then one that the file has `stated`.
    Else words, or only ones and zeros, are passes and fails, and other numbers are out of 10.
    """
    scales = context.scales()
    numbers = {grade for grade in grades if not isinstance(grade, str)} - {FAILED}
    has_words = any(map(is_word, grades))
    is_binary = bool(numbers) and numbers <= {0, 1}
    if not criterion:
        is_out_of_ten = OVERALL_GRADE in scales and OVERALL_PASS not in scales and not by_people
        is_pass = stated == PASS_FAIL if stated else has_words or (is_binary and not is_out_of_ten)
        criterion = OVERALL_PASS if is_pass else OVERALL_GRADE

    scale = scales.get(criterion) or _OVERALL.get(criterion) or stated
    if scale is None and (has_words or is_binary):
        scale = PASS_FAIL
    elif scale is None and by_people and numbers:
        raise RejudgeError(
            f"{context.path.name} does not say which scale {criterion} is on. Add for example ",
            Option("constants", {"scale": "1-5"}),
            ". Nothing was imported.",
        )
    elif scale is None:
        is_share = bool(numbers) and min(numbers) >= 0 and max(numbers) <= 1
        scale = Scale("score") if is_share else TEN_POINTS
    if scale.arity == 2 or stated not in (None, scale):
        raise RejudgeError(
            f"{context.path.name} has {stated or 'a grade'} on {criterion}, which is {scale}. "
            "Nothing was imported. Give these grades another criterion, as with ",
            Option("constants", {"criterion": "NAME"}),
            ".",
        )
    scales[criterion] = scale
    return criterion, scale


def value_on(scale: Scale, criterion: str, grade: Grade, column: str) -> float:
    """Return the value of the grade in a column. One that is off the scale makes its row bad."""
    value = scale.parse(grade)
    if value is not None:
        return value
    written = quoted(grade) if isinstance(grade, str) else f"{grade:g}"
    words = " (pass or fail, yes or no, true or false, 1 or 0)" if scale == PASS_FAIL else ""
    advice = Message(
        ". A new criterion gets another scale from ", Option("constants", {"scale": "LOW-HIGH"})
    )
    raise BadRow(
        f"{column} is {written}, but {criterion} is {scale}{words}",
        "" if isinstance(grade, str) else advice,
    )
