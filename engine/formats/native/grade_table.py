"""Read and write the grades that judges and people give to single answers.

Two formats share their answers' reader: rejudge's own table of grades, and FastChat's judgments.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rejudge.db.ids import pair_name, parse_pair_name
from rejudge.db.records import OVERALL_GRADE, Answer, Prompt, Record, Verdict, Vote
from rejudge.db.scales import PASS_FAIL, Scale
from rejudge.engine.formats.benchmarks.mt_bench import JUDGE_SUFFIX, graded, read_judge, read_texts
from rejudge.engine.formats.chat.conversations import messages_of, read_conversation
from rejudge.engine.formats.chat.trace_columns import (
    ANSWER_COLUMNS,
    EXPORTED_ANSWER_COLUMNS,
    answer_trace_cells,
    plain_conversation,
    traced_answer,
)
from rejudge.engine.formats.kit.base import FileContext, Format, RowReader, columns
from rejudge.engine.formats.kit.grades import (
    FAILED,
    Grade,
    is_word,
    read_grade,
    tell_scale,
    value_on,
)
from rejudge.engine.formats.kit.row import BadRow, Row, as_turns, quoted
from rejudge.engine.formats.native.pair_rows import (
    REPLY_COLUMNS,
    VOTE_DETAILS,
    Column,
    Details,
    draw_cells,
    hidden_name,
    read_criterion,
    read_draw,
    refuse_hidden,
)

_DETAILS = Details(Column("failure", read=None), *REPLY_COLUMNS)
_OF_PAIRS = ("shown_first", "seen_probability_a")
_LABEL_DETAILS = Details(*(each for each in VOTE_DETAILS.columns if each.name not in _OF_PAIRS))
_STEP_COLUMNS = ANSWER_COLUMNS | {"conversation"}

_MAIN_COLUMNS = "dataset question_id turn category instruction model output grade".split()
RARE_COLUMNS = ["conversation", *EXPORTED_ANSWER_COLUMNS, "criterion", "scale", "excluded"]
COLUMNS = [*_MAIN_COLUMNS, "judge", "standing", *_DETAILS.names, *RARE_COLUMNS]
LABEL_COLUMNS = [
    "pair_id",
    *_MAIN_COLUMNS,
    "reviewer",
    "standing",
    *_LABEL_DETAILS.names,
    *"seen_grade drawn_at drawn_from".split(),
    *RARE_COLUMNS,
    "tags",
]


def _read_answer(row: Row, context: FileContext, *, is_fastchat: bool) -> Answer:
    instruction = row.optional_text("instruction")
    output = row.text("output")
    question_id = row.identifier("question_id")
    if not (question_id or instruction or row.cells.get("conversation")):
        # The log of this case has its texts.
        question_id = row.identifier("case_id")
        row = replace(row, cells=row.cells | {"case_id": None})
    # In a spreadsheet, an empty output with no instruction beside it is missing, not blank.
    if row.from_sheet and not output and not instruction:
        output = None

    conversation = read_conversation(row, "conversation")
    if conversation is None:
        conversation = plain_conversation(as_turns(instruction), as_turns(output))
    if is_fastchat and not (conversation.turns or conversation.replies):
        turn = row.turn() or 1
        conversation = plain_conversation(
            turns=read_texts(row, "question", turn), replies=read_texts(row, "answer", turn)
        )
    if not conversation.turns and not question_id:
        raise BadRow("it needs an instruction or a question_id to name its prompt")

    prompt = Prompt(
        turns=conversation.turns,
        question_id=question_id,
        dataset=context.options.dataset or row.name("dataset") or "",
        turn=row.turn() or len(conversation.turns) or 1,
        category=row.name("category"),
        excluded=row.optional_text("excluded") if "standing" in row.cells else None,
    )
    column = "generator" if "generator" in row.cells and "model" not in row.cells else "model"
    model = context.contestant(row.required_name(column) if column in row.cells else context.stem)
    if not is_fastchat and _STEP_COLUMNS.isdisjoint(row.cells):
        return Answer(prompt, model, conversation.replies)
    for remark in conversation.remarks:
        context.remark(remark)
    return traced_answer(row, prompt, model, conversation)


def _find_answer(row: Row, context: FileContext) -> Answer | None:
    """Return the stored answer that a row names by its id. A spreadsheet may change its texts."""
    answer_id = parse_pair_name(row.name("pair_id") or "")
    stored = None if answer_id is None else context.find_item(answer_id)
    if answer_id is not None and isinstance(stored, Answer):
        name = context.model(row.name("model") or stored.model)
        if name in (stored.model, hidden_name(answer_id, stored.model)):
            return stored
    refuse_hidden(row, "model")
    return None


def _with_details(verdict: Verdict, row: Row, *, has_own_note: bool) -> Verdict:
    details = _DETAILS.read(row)
    if verdict.failure:
        details["failure"] = row.optional_text("failure") or verdict.failure
    for field in ("reasoning", "reply"):
        if field not in details:
            details[field] = row.optional_text("judgment")
    if has_own_note and not details["reasoning"]:
        details["reasoning"] = row.optional_text("note")
    return verdict._replace(**details)


class GradeReader:
    """Reads a table's rows. Each has a judge's grade, a person's, both, or only an answer."""

    def __init__(self, context: FileContext, first_rows: Sequence[Row]) -> None:
        self._context = context
        self._first_rows = first_rows
        self._scales: dict[tuple[str, str | None], tuple[str, Scale]] = {}
        """By what a row has as its criterion and its scale."""

    def __call__(self, row: Row) -> Iterator[Record]:
        context = self._context
        stored = _find_answer(row, context) if "pair_id" in row.cells else None
        answer = stored or _read_answer(row, context, is_fastchat=False)
        grade = read_grade(row, "grade")
        judge = read_judge(row)
        has_both = "judge_grade" in row.cells or is_word(judge)
        if has_both:
            column, judge = ("judge", None) if is_word(judge) else ("judge_grade", judge)
            if read_grade(row, column) is not None:
                verdict = self._verdict(row, column, answer, context.judge(judge))
                yield _with_details(verdict, row, has_own_note=False)
            judge = None

        is_for_people = has_both or ("reviewer" in row.cells and not judge)
        if not (has_both or self._is_vote(row, judge, is_for_people=is_for_people)):
            verdict = self._verdict(
                row, "grade", answer, context.judge(judge or row.name("reviewer"))
            )
            yield _with_details(verdict, row, has_own_note=True)
        elif grade is not None:
            reviewer = context.reviewer(answer, row.name("reviewer") or judge, read_criterion(row))
            yield context.mark_sampled(self._label(row, grade, answer, reviewer))
        elif (answer.replies and not stored) or row.cells.get("tags"):
            yield answer

    def _is_vote(self, row: Row, judge: str | None, *, is_for_people: bool) -> bool:
        reviewer = row.name("reviewer")
        options = self._context.options
        is_told = judge or reviewer or options.kind in ("votes", "verdicts") or options.sample
        is_unsigned = not (is_told or is_for_people or options.judge or options.reviewer)
        # Scores that nobody has signed are a judge's. Passes and fails are as often people's.
        if is_unsigned and self._scale(row, by_people=False)[1] != PASS_FAIL:
            return False
        return self._context.is_vote(judge, reviewer, usually_votes=is_for_people)

    def _scale(self, row: Row, *, by_people: bool) -> tuple[str, Scale]:
        """Return a row's criterion with its scale, which the first rows on it tell."""
        key = (read_criterion(row), row.name("scale"))
        if key not in self._scales:
            criterion, name = key
            stated = Scale.named(name) if name else None
            if name and (stated is None or stated.arity == 2):
                raise BadRow(f"scale is {quoted(name)}, but must be pass-fail or a range like 1-5")
            rows = [each for each in self._first_rows if read_criterion(each) == criterion]
            grades = _grades_in([*rows, row])
            if not grades or (rows and grades == {0} and not by_people):
                grades |= _grades_in(self._first_rows)
            self._scales[key] = tell_scale(
                self._context, criterion, grades, by_people=by_people, stated=stated
            )
        return self._scales[key]

    def _verdict(self, row: Row, column: str, answer: Answer, judge: str) -> Verdict:
        criterion, scale = self._scale(row, by_people=False)
        grade = read_grade(row, column)
        value, failure = None, None
        if grade is None or (grade == FAILED and scale.low > FAILED):
            failure = "no grade was recorded"
        else:
            # In an export, a judge that reads logprobs has its probability of a pass.
            ends = scale._replace(kind="score") if _is_exported_number(row, grade) else scale
            value = value_on(ends, criterion, grade, column)
        return Verdict(answer, judge, value, failure, criterion=criterion, scale=scale)

    def _label(self, row: Row, grade: Grade, answer: Answer, reviewer: str) -> Vote:
        criterion, scale = self._scale(row, by_people=True)
        seen_value = scale.value_of(row.number("seen_grade"))
        return Vote(
            answer,
            reviewer,
            value_on(scale, criterion, grade, "grade"),
            seen_value=seen_value if seen_value is None or 0 <= seen_value <= 1 else None,
            draw=read_draw(row),
            criterion=criterion,
            scale=scale,
            **_LABEL_DETAILS.read(row),
        )


def _is_exported_number(row: Row, grade: Grade) -> bool:
    return "standing" in row.cells and not isinstance(grade, str)


def _grades_in(rows: Sequence[Row]) -> set[Grade]:
    grades = {read_grade(row, column) for row in rows for column in ("grade", "judge_grade")}
    return {grade for grade in grades if grade is not None}


def _fastchat_reader(context: FileContext, _first_rows: Sequence[Row]) -> RowReader:
    def read(row: Row) -> Iterator[Record]:
        judge = read_judge(row)
        answer = _read_answer(row, context, is_fastchat=True)
        name = context.judge(judge and judge + JUDGE_SUFFIX)
        verdict = graded(answer, name, row.number("score"), read_criterion(row))
        yield _with_details(verdict, row, has_own_note=False)

    return read


TABLE = Format(
    name="table of grades",
    required=columns("model grade"),
    optional=frozenset({*COLUMNS, *LABEL_COLUMNS, "judge_grade", "question", "why"})
    | ANSWER_COLUMNS,
    reader=GradeReader,
    quotes_answers=True,
)
OF_ONE_MODEL = replace(
    TABLE,
    required=columns("output grade"),
    optional=TABLE.optional | {"generator"},
    one_of_each=(("judge", "reviewer"),),
)
SINGLE = Format(
    name="MT-Bench single-answer judgments",
    required=columns("question_id model score"),
    optional=columns("judgment"),
    reader=_fastchat_reader,
)


def answer_row(answer: Answer, *, blind: bool = False) -> dict[str, object]:
    """Return an answer as a row with an empty `grade`. A `blind` row's traces have no metadata."""
    prompt = answer.prompt
    needs_conversation = prompt.turn > 1 or not answer.replies
    row: dict[str, object] = {
        "dataset": prompt.dataset or None,
        "question_id": prompt.question_id,
        "turn": prompt.turn,
        "category": prompt.category,
        "instruction": prompt.turns[-1] if prompt.turns else None,
        "model": answer.model,
        "output": answer.replies[-1] if answer.replies else None,
        "grade": None,
        "conversation": messages_of(answer) if needs_conversation else None,
    }
    if prompt.excluded:
        row["excluded"] = prompt.excluded
    return row | answer_trace_cells(answer, blind=blind)


def grade_row(item_id: int, record: Verdict | Vote, is_current: bool) -> dict[str, object]:
    """Return a judge's grade or a person's as a row. It is current unless undone or replaced."""
    assert isinstance(record.item, Answer)
    row = answer_row(record.item)
    row["grade"] = record.scale.grade_of(record.value)
    row["criterion"] = None if record.criterion == OVERALL_GRADE else record.criterion
    row["scale"] = record.scale.name
    row["standing"] = is_current
    if isinstance(record, Verdict):
        row["judge"] = record.judge
        _DETAILS.write(record, row)
        return row
    row["reviewer"] = record.reviewer
    _LABEL_DETAILS.write(record, row)
    row["seen_grade"] = record.scale.grade_of(record.seen_value)
    return {"pair_id": pair_name(item_id)} | row | draw_cells(record.draw)
