"""Has a judge grade single answers."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from rejudge.db.ingest.runs import Run
from rejudge.db.locate import answer_id
from rejudge.db.queries.answers import LatestAnswers
from rejudge.db.queries.grades import GradeDetails, current_grades, grade_of
from rejudge.db.records import Answer, Grade
from rejudge.engine.judging.definition import Judge
from rejudge.engine.judging.judge_calls import (
    REPARSE_HINT,
    judge_request,
    recorded_reply,
    reply_fields,
    run_judge_task,
    warn_of_unseen_traces,
)
from rejudge.engine.judging.parsers import parse_grade
from rejudge.engine.llm.jobs import Job, RunStats
from rejudge.engine.llm.requests import Reply, RequestFailed
from rejudge.engine.llm.tasks import RunOptions, Step


def grade_answers(
    run: Run,
    judge: Judge,
    answers: Callable[[], Iterable[Answer]],
    *,
    options: RunOptions,
    stats: RunStats,
    references: LatestAnswers,
) -> None:
    """Grade each answer that has no grade from this judge yet, or only a failed one."""
    judge_name = judge.name

    def grade_from(answer: Answer, reply: Reply) -> Grade:
        grade = parse_grade(reply, judge.parser, judge.parser_arguments)
        return Grade(answer, judge_name, grade, **reply_fields(reply))

    def failed_grade(answer: Answer, cause: str, reply: Reply | None) -> Grade:
        return Grade(answer, judge_name, grade=None, failure=cause, **reply_fields(reply))

    def steps() -> Iterator[Step]:
        grades = current_grades(run.store, judge_name)
        for answer in answers():
            key = answer_id(answer)
            warn_of_unseen_traces(judge, [answer], options)
            is_graded = grades.get(key) is not None
            if is_graded and _is_borne_out(judge, grade_of(run.store, judge_name, key)):
                yield None
                continue
            yield Job(
                request=judge_request(judge, [answer], references),
                on_reply=partial(grade_from, answer),
                on_failure=partial(failed_grade, answer),
                is_retry=key in grades,
                hint=REPARSE_HINT,
            )

    run_judge_task(run, judge, steps, options=options, stats=stats)


def _is_borne_out(judge: Judge, stored: GradeDetails | None) -> bool:
    """Read a stored grade's reply again, since older releases trusted some wrongly."""
    reply = recorded_reply(judge, stored.reply) if stored else None
    if stored is None or reply is None:
        return True
    try:
        return parse_grade(reply, judge.parser, judge.parser_arguments) == stored.grade
    except RequestFailed:
        return False
