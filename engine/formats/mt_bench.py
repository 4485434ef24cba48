"""Read MT-Bench's questions, answers and pairwise judgments, as FastChat writes them.

The three files refer to each other by `question_id`. Each turn of a question is a prompt of its
own. A judgment has two "games", one for each order of the answers.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from rejudge.db.records import Answer, Pair, Prompt, Record, Side, Verdict
from rejudge.engine.formats.base import FileContext, Format, RowReader, columns, with_baseline
from rejudge.engine.formats.row import BadRow, Row, as_text, quoted

_PREFERENCES = {"model_1": 1.0, "model_2": 0.0, "tie": 0.5, "error": None}
_SHOWN_FIRST_BY_GAME: dict[str, Side] = {"g1": "a", "g2": "b"}


def read_judge(row: Row) -> str | None:
    """Return the judge's name, which FastChat gives as a list of the model and the template.

    Only the model counts, since the templates for all categories and turns make one judge.
    """
    judge = row.cells.get("judge")
    if row.from_sheet and str(judge).startswith('["'):
        judge = row.json_list("judge")
    if isinstance(judge, list) and judge:
        return as_text(judge[0], "judge")
    return row.name("judge")


def _read_prompt(
    row: Row, context: FileContext, *, turn: int, turns: tuple[str, ...] = ()
) -> Prompt:
    question_id = row.identifier("question_id")
    if question_id is None:
        raise BadRow("question_id is missing")
    return Prompt(
        turns=turns,
        turn=turn,
        question_id=question_id,
        dataset=context.options.dataset,
        category=row.name("category"),
    )


def _turn_texts(turns: Any) -> list[str | None]:
    """Return the text of each turn, which is a string or an object with a `content`."""
    if not isinstance(turns, list) or not turns:
        raise BadRow("turns must be a list with a text for each turn")
    texts = []
    for turn in turns:
        content = turn.get("content") if isinstance(turn, dict) else turn
        texts.append(as_text(content, "a turn"))
    return texts


def _make_question_reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    def read(row: Row) -> Iterator[Record]:
        turns: tuple[str, ...] = ()
        for text in _turn_texts(row.json_list("turns")):
            if text is None:
                raise BadRow("a turn is null")
            turns += (text,)
            yield _read_prompt(row, context, turn=len(turns), turns=turns)

    return read


def _make_answer_reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    default_kind = "references" if context.path.parent.name == "reference_answer" else "answers"

    def read(row: Row) -> Iterator[Record]:
        choices = row.json_list("choices")
        if not choices or not isinstance(choices[0], dict):
            raise BadRow("choices must be a list whose first item has turns")
        model = context.contestant(row.name("model_id") or context.stem)
        replies: tuple[str, ...] = ()
        for text in _turn_texts(choices[0].get("turns")):
            if text is None:
                context.remark("a reply is null, so there is no answer to import from that turn on")
                return
            replies += (text,)
            prompt = _read_prompt(row, context, turn=len(replies))
            yield from context.answer(prompt, model, replies, default_kind=default_kind)

    return read


def _read_verdict(row: Row, context: FileContext, pair: Pair, game: str) -> Verdict:
    winner = row.required_name(f"{game}_winner").lower()
    if winner not in _PREFERENCES:
        choices = ", ".join(_PREFERENCES)
        raise BadRow(f"{game}_winner is {quoted(winner)}, but must be one of {choices}")
    reply = row.optional_text(f"{game}_judgment")
    return Verdict(
        pair=pair,
        judge=context.judge(read_judge(row)),
        preference=_PREFERENCES[winner],
        failure="FastChat found no verdict in the reply" if winner == "error" else None,
        shown_first=_SHOWN_FIRST_BY_GAME[game],
        must_agree=True,
        reasoning=reply,
        reply=reply,
    )


def _make_judgment_reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    def read(row: Row) -> Iterator[Record]:
        prompt = _read_prompt(row, context, turn=row.turn() or 1)
        model_a = context.model(row.required_name("model_1"))
        model_b = context.model(row.required_name("model_2"))
        pair = Pair(Answer(prompt, model_a), Answer(prompt, model_b))
        for game in _SHOWN_FIRST_BY_GAME:
            verdict = _read_verdict(row, context, pair, game)
            yield with_baseline(verdict, context.options.baseline)

    return read


QUESTIONS = Format(
    name="MT-Bench questions",
    required=columns("question_id turns"),
    optional=columns("category"),
    reader=_make_question_reader,
)
ANSWERS = Format(
    name="MT-Bench answers",
    required=columns("question_id choices"),
    optional=columns("model_id"),
    reader=_make_answer_reader,
)
PAIRWISE = Format(
    name="MT-Bench pairwise judgments",
    required=columns("question_id model_1 model_2 g1_winner g2_winner"),
    optional=columns("judge turn g1_judgment g2_judgment"),
    reader=_make_judgment_reader,
)
