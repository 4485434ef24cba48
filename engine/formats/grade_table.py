"""Grades of single answers: FastChat's single-answer judgments, and rejudge's own export of grades."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rejudge.db.records import MAX_GRADE, Answer, Grade, Prompt, Record
from rejudge.engine.formats.base import FileContext, Format, RowReader, columns
from rejudge.engine.formats.mt_bench import judge_of
from rejudge.engine.formats.pair_rows import messages_of
from rejudge.engine.formats.pair_table import conversation
from rejudge.engine.formats.row import BadRow, Row

SUFFIX = "-grades"
"""FastChat names a judge by its model, whether it compares or grades. These are two judges, and must not pool."""

COLUMNS = """dataset question_id turn category instruction model output grade judge standing failure reasoning reply
    served_model tokens cost seconds recorded_at conversation""".split()


def _answer(row: Row, context: FileContext) -> Answer:
    instruction, output, question = (
        row.prose("instruction"),
        row.text("output"),
        row.identifier("question_id"),
    )
    has_output = output is not None and bool(output or not row.from_sheet or instruction)
    turns, replies = conversation(row, "conversation") or (
        (instruction,) if instruction else (),
        (output or "",) * has_output,
    )
    if not (turns or question):
        raise BadRow("it needs an instruction or a question_id to name its prompt")
    dataset = context.options.dataset or row.name("dataset") or ""
    prompt = Prompt(turns, row.turn() or len(turns) or 1, question, dataset, row.name("category"))
    return Answer(prompt, context.contestant(row.required_name("model")), replies)


def _reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    is_fastchat = "grade" not in first_rows[0].cells

    def read(row: Row) -> Iterator[Record]:
        grade, judge = row.number("score" if is_fastchat else "grade"), judge_of(row)
        if grade is not None and grade != -1 and not 0 <= grade <= MAX_GRADE:
            raise BadRow(
                f"the grade is {grade:g}, but must be from 0 to {MAX_GRADE}, or -1 for a failure"
            )
        has_failed = grade in (None, -1)
        yield Grade(
            _answer(row, context),
            context.judge(judge + SUFFIX if judge and is_fastchat else judge),
            None if has_failed else grade,
            (row.prose("failure") or "no grade was recorded") if has_failed else None,
            row.prose("reasoning") or row.prose("judgment"),
            row.prose("reply") or row.prose("judgment"),
            row.name("served_model"),
            row.whole("tokens"),
            row.number("cost"),
            row.number("seconds"),
            row.moment("recorded_at"),
        )

    return read


def grade_row(grade: Grade, standing: bool) -> dict[str, object]:
    answer, prompt = grade.answer, grade.answer.prompt
    return {
        "dataset": prompt.dataset or None,
        "question_id": prompt.question_id,
        "turn": prompt.turn,
        "category": prompt.category,
        "instruction": prompt.turns[-1] if prompt.turns else None,
        "model": answer.model,
        "output": answer.replies[-1] if answer.replies else None,
        "standing": standing,
        **{name: value for name, value in grade._asdict().items() if name != "answer"},
        "conversation": messages_of(answer) if prompt.turn > 1 or not answer.replies else None,
    }


TABLE = Format("table of grades", columns("model grade"), frozenset(COLUMNS), _reader)
SINGLE = replace(
    TABLE,
    name="MT-Bench single-answer judgments",
    required=columns("question_id model score"),
    optional=columns("judgment"),
)
