"""Scales: what the value of a judgment, which runs from 0 to 1, means on its criterion."""

import re
from typing import Literal, NamedTuple, overload

_GRADE_DECIMALS = 10
"""Grades are rounded to this, so that one comes back from its value as it was written."""

SCORE_KEYS = "0123456789t"
"""The key of each whole score up to ten. On any other scale, they are its tenths."""

_RANGE = re.compile(r"(-?\d{1,9}(?:\.\d+)?) *(?:-|–|to) *(-?\d{1,9}(?:\.\d+)?)")

PASS_FAIL_WORDS = {"pass": 1.0, "fail": 0.0, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}


class Choice(NamedTuple):
    """A vote that a reviewer can cast. The app, ballots and workbooks all offer these."""

    key: str
    label: str
    value: float


class Scale(NamedTuple):
    """A preference between two answers, or a grade for one from `low` to `high`."""

    kind: Literal["preference", "pass-fail", "score"]
    low: float = 0.0
    high: float = 1.0

    @classmethod
    def named(cls, name: str) -> "Scale | None":
        """Return the scale that has this `name`, or None if none has."""
        name = name.strip().lower()
        if ends := _RANGE.fullmatch(name):
            low, high = map(float, ends.groups())
            return cls("score", low, high) if low < high else None
        return {scale.name: scale for scale in (PREFERENCE, PASS_FAIL)}.get(name)

    @property
    def name(self) -> str:
        """What users call it: "preference", "pass-fail", or a range such as "1-5"."""
        return f"{self.low:g}-{self.high:g}" if self.kind == "score" else self.kind

    @property
    def arity(self) -> int:
        """The number of answers in an item that is judged on this scale."""
        return 2 if self.kind == "preference" else 1

    @property
    def noun(self) -> str:
        """What users call such an item."""
        return "pair" if self.arity == 2 else "answer"

    @property
    def vote_noun(self) -> str:
        """What users call a reviewer's judgment of one."""
        return "vote" if self.arity == 2 else "label"

    @property
    def choices(self) -> tuple[Choice, ...]:
        if self.kind == "preference":
            return Choice("1", "1", 1.0), Choice("2", "2", 0.0), Choice("t", "tie", 0.5)
        if self.kind == "pass-fail":
            return Choice("p", "pass", 1.0), Choice("f", "fail", 0.0)
        low, high = int(self.low), int(self.high)
        is_whole = (low, high) == (self.low, self.high) and 0 <= low < high - 1 and high <= 10
        keys = SCORE_KEYS[low : high + 1] if is_whole else SCORE_KEYS
        values = [step / (len(keys) - 1) for step in range(len(keys))]
        return tuple(map(Choice, keys, map(self.label, values), values))

    @property
    def slack(self) -> float:
        """How far apart two outcomes may be and still agree: half a step between scores."""
        return 1e-9 + (0.5 / (len(self.choices) - 1) if self.kind == "score" else 0.0)

    @property
    def point(self) -> float:
        """A hundredth of the scale, as results give it: they are percentages, or else scores."""
        return (self.high - self.low) / 100 if self.kind == "score" else 1.0

    @property
    def decimals(self) -> int:
        """How many decimals a result has."""
        return 2 if self.kind == "score" else 1

    def outcome(self, value: float) -> float:
        """Return the vote that accepts a value: a lean is a win, and a likely pass is a pass."""
        if self.kind == "score" or (self.kind == "preference" and value == 0.5):
            return value
        return float(value > 0.5)

    def agrees(self, a: float, b: float) -> bool:
        """Say whether two values come to the same. A score between two choices is either."""
        return abs(self.outcome(a) - self.outcome(b)) <= self.slack

    def label(self, value: float) -> str:
        """Write a single answer's value as people do: "pass", "fail" or "7"."""
        if self.kind == "pass-fail":
            return "pass" if self.outcome(value) else "fail"
        return f"{self.grade_of(value):g}"

    def parse(self, cell: str | float) -> float | None:
        """Return the value of a single answer's grade as a cell has it. None is off the scale."""
        if self.kind == "pass-fail" and str(cell).strip().lower() in PASS_FAIL_WORDS:
            return PASS_FAIL_WORDS[str(cell).strip().lower()]
        try:
            grade = float(cell)
        except ValueError:
            return None
        is_on_scale = self.low <= grade <= self.high if self.kind == "score" else grade in (0, 1)
        return self.value_of(grade) if is_on_scale and not isinstance(cell, bool) else None

    def value_of(self, grade: float | None) -> float | None:
        """Return a grade's place on the scale, from 0 to 1. A failed one has none."""
        if grade is None:
            return None
        return (round(grade, _GRADE_DECIMALS) - self.low) / (self.high - self.low)

    @overload
    def grade_of(self, value: float) -> float: ...
    @overload
    def grade_of(self, value: None) -> None: ...
    def grade_of(self, value: float | None) -> float | None:
        """Return the grade that a value stands for."""
        if value is None:
            return None
        return round(self.low + value * (self.high - self.low), _GRADE_DECIMALS)

    def __str__(self) -> str:
        if self.kind == "score":
            return f"a grade from {self.low:g} to {self.high:g}"
        return "a choice between two answers" if self.arity == 2 else "a pass or a fail"


PREFERENCE = Scale("preference")

PASS_FAIL = Scale("pass-fail")

TEN_POINTS = Scale("score", 0.0, 10.0)
"""The scale of MT-Bench's and Arena-Hard's grades."""
