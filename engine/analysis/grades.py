"""Mean grades, by model, turn and category."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from rejudge.db.connection.store import Store
from rejudge.db.derived.as_of import latest_change
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import grades
from rejudge.db.records import MAX_GRADE, Filters
from rejudge.engine.selection import choose_grader, exclusion_notes
from rejudge.engine.stats.intervals import Estimate
from rejudge.engine.stats.rates import mean_rate
from rejudge.engine.support.text import join_truncated, pluralize
from rejudge.engine.version import __version__


@dataclass(frozen=True, slots=True)
class GradeRow:
    model: str
    n: int
    n_failed: int
    grade: Estimate | None
    by_turn: dict[str, Estimate | None]
    by_category: dict[str, Estimate | None]


@dataclass(frozen=True, slots=True)
class Grades:
    judge: str
    filters: str
    as_of: str | None
    version: str
    notes: list[str]
    rows: list[GradeRow]

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return asdict(self)


class _Mark(NamedTuple):
    turn: int
    category: str | None
    conversation: object
    grade: float | None


def _mean(marks: Sequence[_Mark]) -> Estimate | None:
    """The turns of one conversation move together, so the interval is clustered by conversation."""
    scored = [mark for mark in marks if mark.grade is not None]
    shares = np.array([mark.grade for mark in scored], dtype=float) / MAX_GRADE
    rate = mean_rate(
        shares, np.unique([str(mark.conversation) for mark in scored], return_inverse=True)[1]
    )
    return rate and Estimate(
        *(round(end * MAX_GRADE / 100, 10) for end in (rate.value, rate.low, rate.high))
    )


def build_grades(store: Store, judge: str | None, filters: Filters) -> Grades:
    marks: defaultdict[str, list[_Mark]] = defaultdict(list)
    with store.reading():
        judge, notes = choose_grader(store, judge)
        if judge is None:
            raise RejudgeError(
                "The store has no grades. Import some, or run `rejudge judge --judge mt-bench-grades`."
            )
        for row in grades.grade_rows(store, judge, filters):
            marks[row.model].append(_Mark(row.turn, row.category, row.conversation, row.grade))
        as_of, notes = latest_change(store), notes + exclusion_notes(store)
    if not marks:
        raise RejudgeError(
            f"No answer that {judge} graded fits {filters or 'what is not excluded'}."
        )
    turns = sorted({mark.turn for own in marks.values() for mark in own})
    categories = sorted({mark.category for own in marks.values() for mark in own if mark.category})
    rows = [
        GradeRow(
            model,
            sum(mark.grade is not None for mark in own),
            sum(mark.grade is None for mark in own),
            _mean(own),
            {str(turn): _mean([mark for mark in own if mark.turn == turn]) for turn in turns},
            {name: _mean([mark for mark in own if mark.category == name]) for name in categories},
        )
        for model, own in sorted(marks.items())
    ]
    if failed := sum(row.n_failed for row in rows):
        notes.append(f"{pluralize(failed, 'grade')} failed: counted but not scored.")
    most = max(row.n for row in rows)
    if fewer := [f"{row.model} has {row.n:,}" for row in rows if row.n < most]:
        notes.append(
            f"The models were not all graded on the same {pluralize(most, 'prompt')}: {join_truncated(fewer, 4)}."
        )
    rows.sort(key=lambda row: -row.grade.value if row.grade else 1)
    return Grades(judge, str(filters), as_of, __version__, notes, rows)
