"""Arena-Hard's answers and judgments. Its questions, and its answers of 2024, are read as prompts and as MT-Bench's."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from rejudge.db.records import Answer, Pair, Prompt, Record, Side, Verdict, share_of
from rejudge.engine.formats.base import FileContext, Format, RowReader, columns
from rejudge.engine.formats.row import BadRow, Row, message_text, quoted

STRONG = 3.0
"""How many times Arena-Hard counts a verdict of "much better"."""

LEVELS = {
    "A>>B": (1.0, STRONG),
    "A>B": (1.0, 1.0),
    "A=B": (0.5, 1.0),
    "B>A": (0.0, 1.0),
    "B>>A": (0.0, STRONG),
}
"""The share won by the answer shown first, and the verdict's weight."""

FIRST_BASELINE = "gpt-4-0314"

_LAYOUT = re.compile(
    r"<\|User Prompt\|>\n(.*?)\n\n<\|The Start of Assistant A's Answer\|>\n(.*?)\n<\|The End of Assistant A's Answer\|>"
    r"\n\n<\|The Start of Assistant B's Answer\|>\n(.*)\n<\|The End of Assistant B's Answer\|>",
    re.DOTALL,
)


def level(label: str) -> tuple[float, float] | None:
    """Judges also write `B<A` for `A>B`."""
    label = "".join(label.split())
    return LEVELS.get(label[::-1].replace("<", ">") if "<" in label or label == "B=A" else label)


def texts_in(judges_prompt: str) -> tuple[str, str, str] | None:
    """The question, answer A and answer B. None unless every marker occurs once, since an answer can forge one."""
    if any(
        judges_prompt.count(f"<|The {end} of Assistant {x}'s Answer|>") != 1
        for end in ("Start", "End")
        for x in "AB"
    ):
        return None
    found = _LAYOUT.search(judges_prompt)
    return found and (found[1], found[2], found[3])


def _prompt(row: Row, context: FileContext, text: str | None) -> Prompt:
    if (question := row.identifier("uid") or row.identifier("question_id")) is None:
        raise BadRow("uid is missing")
    return Prompt(
        (text,) if text else (), 1, question, context.options.dataset, row.name("category")
    )


def _said_by(role: str, messages: Any) -> str | None:
    said = [
        one
        for one in messages or ()
        if isinstance(one, dict) and str(one.get("role")).strip().lower() == role
    ]
    return message_text(said[-1].get("content")) if said else None


def _answers(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    def read(row: Row) -> Iterator[Record]:
        prompt = _prompt(row, context, _said_by("user", messages := row.items("messages")))
        if (reply := _said_by("assistant", messages)) is None:
            context.remarks["the reply is null, so there is no answer to import"] += 1
        else:
            yield from context.answer(
                prompt, context.contestant(row.required_name("model")), (reply,)
            )

    return read


def _games(row: Row) -> list[Row]:
    games = row.items("games") or []
    if not (1 <= len(games) <= 2 and all(game is None or isinstance(game, dict) for game in games)):
        raise BadRow("games must be a list of one or two judgments")
    return [Row(row.place, game or {}) for game in games]


def _pair(row: Row, context: FileContext, games: Sequence[Row]) -> Pair:
    """The baseline is side `a`. The texts are those that the judge saw, where the file has them."""
    if (baseline := row.name("baseline") or context.options.baseline) is None:
        context.remarks[
            f"no baseline is named, so it is {FIRST_BASELINE}, as in v0.1 (--baseline names it)"
        ] += 1
    models = (
        context.model(baseline or FIRST_BASELINE),
        context.contestant(row.required_name("model")),
    )
    for is_swapped, game in enumerate(games):
        if texts := texts_in(
            game.text("user_prompt") or _said_by("user", game.items("prompt")) or ""
        ):
            prompt, replies = (
                _prompt(row, context, texts[0]),
                texts[:0:-1] if is_swapped else texts[1:],
            )
            return Pair(
                *(
                    Answer(prompt, model, (reply,))
                    for model, reply in zip(models, replies, strict=True)
                )
            )
    return Pair(*(Answer(_prompt(row, context, None), model) for model in models))


def _judgments(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    def read(row: Row) -> Iterator[Record]:
        pair, judge = _pair(row, context, games := _games(row)), context.judge(row.name("judge"))
        orders: tuple[Side, Side] = ("a", "b")
        for first, game in zip(orders, games, strict=False):
            label, reply = game.name("score"), message_text(game.cells.get("judgment"))
            verdict = Verdict(
                pair, judge, None, shown_first=first, baseline="a", reasoning=reply, reply=reply
            )
            if found := label and level(label):
                yield verdict._replace(preference=share_of(first, found[0]), weight=found[1])
            else:
                yield verdict._replace(
                    failure=f"{quoted(label)} is no verdict" if label else "no verdict was recorded"
                )

    return read


ANSWERS = Format("Arena-Hard answers", columns("uid model messages"), columns("category"), _answers)
JUDGMENTS = Format(
    "Arena-Hard judgments",
    columns("model games"),
    columns("uid question_id judge baseline"),
    _judgments,
)
