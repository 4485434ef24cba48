"""MT-Bench's questions, answers and pairwise judgments, as FastChat writes them."""

from collections.abc import Iterator, Sequence
from typing import Any

from rejudge.db.records import Answer, Pair, Prompt, Record, Side, Verdict
from rejudge.engine.formats.base import FileContext, Format, RowReader, columns
from rejudge.engine.formats.pair_table import with_baseline
from rejudge.engine.formats.row import BadRow, Row, as_text, quoted

_PREFERENCES = {"model_1": 1.0, "model_2": 0.0, "tie": 0.5, "error": None}
_GAMES: dict[str, Side] = {"g1": "a", "g2": "b"}


def _named_prompt(row: Row, context: FileContext, turn: int, turns: tuple[str, ...] = ()) -> Prompt:
    if (question := row.identifier("question_id")) is None:
        raise BadRow("question_id is missing")
    return Prompt(turns, turn, question, context.options.dataset, row.name("category"))


def _turns(turns: Any) -> list[str | None]:
    if not isinstance(turns, list) or not turns:
        raise BadRow("turns must be a list with a text for each turn")
    return [
        as_text(turn.get("content") if isinstance(turn, dict) else turn, "a turn") for turn in turns
    ]


def _questions(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    def read(row: Row) -> Iterator[Record]:
        turns: tuple[str, ...] = ()
        for text in _turns(row.items("turns")):
            if text is None:
                raise BadRow("a turn is null")
            turns += (text,)
            yield _named_prompt(row, context, len(turns), turns)

    return read


def _answers(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    usually = "references" if context.path.parent.name == "reference_answer" else "answers"

    def read(row: Row) -> Iterator[Record]:
        choices = row.items("choices")
        if not choices or not isinstance(choices[0], dict):
            raise BadRow("choices must be a list whose first item has turns")
        model = context.contestant(row.name("model_id") or context.stem)
        replies: tuple[str, ...] = ()
        for text in _turns(choices[0].get("turns")):
            if text is None:
                context.remarks[
                    "a reply is null, so there is no answer to import from that turn on"
                ] += 1
                return
            replies += (text,)
            yield from context.answer(
                _named_prompt(row, context, len(replies)), model, replies, usually
            )

    return read


def judge_of(row: Row) -> str | None:
    """FastChat gives the model and the template. The templates for all categories and turns make one judge."""
    judge = row.cells.get("judge")
    if row.from_sheet and str(judge).startswith('["'):
        judge = row.items("judge")
    return as_text(judge[0], "judge") if isinstance(judge, list) and judge else row.name("judge")


def _pairwise(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    def read(row: Row) -> Iterator[Record]:
        prompt = _named_prompt(row, context, row.turn() or 1)
        pair = Pair(
            *(Answer(prompt, context.model(row.required_name(f"model_{n}"))) for n in (1, 2))
        )
        for game, shown_first in _GAMES.items():
            winner = row.required_name(f"{game}_winner").lower()
            if winner not in _PREFERENCES:
                raise BadRow(
                    f"{game}_winner is {quoted(winner)}, but must be one of {', '.join(_PREFERENCES)}"
                )
            reply = row.prose(f"{game}_judgment")
            verdict = Verdict(
                pair,
                context.judge(judge_of(row)),
                _PREFERENCES[winner],
                failure="FastChat found no verdict in the reply" if winner == "error" else None,
                shown_first=shown_first,
                must_agree=True,
                reasoning=reply,
                reply=reply,
            )
            yield with_baseline(verdict, context.options.baseline)

    return read


QUESTIONS = Format(
    "MT-Bench questions", columns("question_id turns"), columns("category"), _questions
)
ANSWERS = Format("MT-Bench answers", columns("question_id choices"), columns("model_id"), _answers)
PAIRWISE = Format(
    "MT-Bench pairwise judgments",
    columns("question_id model_1 model_2 g1_winner g2_winner"),
    columns("judge turn g1_judgment g2_judgment"),
    _pairwise,
)
