"""Turn the scores in an export into judges' grades and people's labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from rejudge.db.errors import Message, Option
from rejudge.db.records import Answer, Verdict, Vote, criterion_key
from rejudge.db.scales import Scale
from rejudge.engine.formats.kit.base import FileContext
from rejudge.engine.formats.kit.grades import Grade, read_grade, tell_scale
from rejudge.engine.formats.kit.row import Row, quoted
from rejudge.engine.formats.traces.spans import Score


def _grade_of(score: Score) -> Grade | None:
    return read_grade(Row("", {"value": score.value}), "value")


class ScoreReader:
    """Reads an export's scores. One whose source or scale is unknown is named and left out."""

    def __init__(self, context: FileContext, scores: Iterable[Score]) -> None:
        self._context = context
        self._grades: defaultdict[str, set[Grade]] = defaultdict(set)
        for score in scores:
            if (grade := _grade_of(score)) is not None:
                self._grades[criterion_key(score.name)].add(grade)
        self._scales: dict[str, tuple[str, Scale] | None] = {}

    def read(self, answer: Answer, scores: Iterable[Score]) -> Iterator[Verdict | Vote]:
        """Yield an answer's grades and labels: each author's last on each criterion."""
        latest: dict[tuple[type, str, str], Verdict | Vote] = {}
        for score in sorted(scores, key=lambda score: score.time or ""):
            if record := self._read_score(answer, score):
                key = (type(record), score.author, record.criterion)
                if latest.get(key, record) != record:
                    self._leave_out(score, f"a later one by {score.author} replaces it")
                latest[key] = record
        yield from latest.values()

    def _read_score(self, answer: Answer, score: Score) -> Verdict | Vote | None:
        context = self._context
        is_by_person = score.is_by_person
        if is_by_person is None and context.options.kind in ("votes", "verdicts"):
            is_by_person = context.options.kind == "votes"
        grade = _grade_of(score)
        told = self._scale(criterion_key(score.name))
        value = None if told is None or grade is None else told[1].parse(grade)

        if grade is None:
            self._leave_out(score, "it has no single value")
        elif is_by_person is None:
            kinds = (Option("kind", "votes"), " or ", Option("kind", "verdicts"))
            self._leave_out(score, "nothing says whether a person or a judge gave it. Add ", *kinds)
        elif value is None and isinstance(grade, str):
            self._leave_out(score, "it is neither a number, nor a word for a pass or a fail")
        elif told is None:
            stated = Message(Option("constants", {"scale": "1-5"}))
            self._leave_out(score, "nothing says which scale it is on. Add for example ", stated)
        elif value is None:
            self._leave_out(score, f"it is not {told[1]}")
        elif is_by_person:
            reviewer = context.reviewer(answer, score.author)
            vote = Vote(answer, reviewer, value, score.comment, criterion=told[0], scale=told[1])
            return context.mark_sampled(vote)
        else:
            verdict = Verdict(answer, context.judge(score.author), value, reasoning=score.comment)
            return verdict._replace(criterion=told[0], scale=told[1])
        return None

    def _scale(self, criterion: str) -> tuple[str, Scale] | None:
        if criterion not in self._scales:
            self._scales[criterion] = self._tell_scale(criterion)
        return self._scales[criterion]

    def _tell_scale(self, criterion: str) -> tuple[str, Scale] | None:
        """Return a criterion with its scale. Unlike a benchmark, a tool has no usual top grade."""
        context = self._context
        grades = self._grades[criterion]
        is_clear = all(isinstance(grade, str) or 0 <= grade <= 1 for grade in grades)
        stated = None if is_clear else Scale.named(str(context.options.constants.get("scale")))
        if criterion in context.scales():
            stated = None
        elif not (is_clear or stated):
            return None
        return tell_scale(context, criterion, grades, by_people=False, stated=stated)

    def _leave_out(self, score: Score, *reason: str | Option) -> None:
        self._context.remark(f"a score of {quoted(score.name)} is left out: ", *reason)
