"""What a judge made of one pair, in terms of the reviewer's two panes."""

from dataclasses import dataclass

from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Item, Pair, Side, Verdict, share_of, side_from
from rejudge.db.scales import Scale
from rejudge.engine.review.pane_tags import name_panes, pane_tag

_MIN_CONFIDENCE = 0.7
"""Below this probability, a judge hardly holds its own view."""


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeSummary:
    """A judge's verdicts on a pair, taken together."""

    judge: str
    scale: Scale
    score: float | None
    """The share won by pane 1, or None if the verdict failed."""
    is_probability: bool
    """Whether the judge gave a probability, rather than a plain win, tie or loss."""
    is_strong: bool
    """Whether every verdict counts more than once, as "much better" does in Arena-Hard."""
    flipped: bool
    """Whether the verdicts differ in their outcome."""
    reasoning: str
    """The judge's reasoning with the panes tagged in it, or why the verdict failed."""
    gave_reasons: bool
    """Whether `reasoning` has words of the judge's own, and not only grades or failures."""

    @property
    def makes_a_case(self) -> bool:
        """Whether a reviewer who disagrees can learn from it: it is firm, and says why."""
        if self.score is None or self.flipped or not self.gave_reasons:
            return False
        return not self.is_probability or max(self.score, 1 - self.score) >= _MIN_CONFIDENCE

    @property
    def pick(self) -> float | None:
        """The vote that would accept the verdict, or None if it failed."""
        return None if self.score is None else self.scale.outcome(self.score)


def grades_by_pane(
    reader: RecordReader, shown: Item, criterion: str, judge: str
) -> dict[Side, Verdict]:
    """Read the grades that a verdict on a pair follows from, if it does. Side `a` is pane 1."""
    grades = reader.grades_behind(shown, judge) if isinstance(shown, Pair) and not criterion else []
    return dict(zip(("a", "b"), grades, strict=False))


def describe_grade(pane: Side, grade: Verdict) -> str:
    """Return a sentence such as "‹1› is graded 7."."""
    if grade.grade is None:
        return f"{pane_tag(pane)} has no grade."
    return f"{pane_tag(pane)} is graded {grade.grade:g}."


def read_judge_summary(
    reader: RecordReader,
    pair_id: int,
    criterion: str,
    *,
    shown: Item,
    first: Side,
    judge: str,
) -> JudgeSummary | None:
    """Sum up a judge's verdicts on a pair, even of an earlier run, or return None if it has none.

    `first` is the stored side that is in pane 1.
    """
    verdicts = reader.verdicts_on(pair_id, shown, criterion, judge)
    verdicts = verdicts or reader.verdicts_on(pair_id, shown, criterion, judge, superseded=True)
    if not verdicts:
        return None

    score = reader.score(pair_id, criterion, judge, any_run=True)
    scale = verdicts[0].scale
    grades = grades_by_pane(reader, shown, criterion, judge)
    preferences = [verdict.value for verdict in verdicts if verdict.value is not None]
    outcomes = [scale.outcome(preference) for preference in preferences]
    return JudgeSummary(
        judge=judge,
        scale=scale,
        score=None if score is None else share_of(first, score),
        is_probability=preferences != outcomes,
        is_strong=all(verdict.weight > 1 for verdict in verdicts),
        flipped=len(set(outcomes)) > 1,
        reasoning=_grade_reasoning(grades) if grades else _verdict_reasoning(verdicts, first),
        gave_reasons=any(
            (source.reasoning or "").strip() for source in grades.values() or verdicts
        ),
    )


def _grade_reasoning(grades: dict[Side, Verdict]) -> str:
    paragraphs = [
        f"{describe_grade(pane, grade)} {grade.reasoning or grade.failure or ''}".rstrip()
        for pane, grade in grades.items()
    ]
    return "\n\n".join(paragraphs)


def _verdict_reasoning(verdicts: list[Verdict], first: Side) -> str:
    """Write a paragraph for each verdict that has a failure or reasoning, leaving out repeats."""
    paragraphs = []
    for verdict in verdicts:
        pane_shown_first = side_from(first, verdict.shown_first)
        parts = []
        if verdict.failure:
            parts.append(f"({verdict.failure})")
        if verdict.reasoning:
            parts.append(name_panes(verdict.reasoning, pane_shown_first))
        if not parts:
            continue

        paragraph = " ".join(parts)
        if pane_shown_first and len(verdicts) > 1:
            paragraph = f"With {pane_tag(pane_shown_first)} shown first: {paragraph}"
        if paragraph not in paragraphs:
            paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)
