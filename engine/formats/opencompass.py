"""OpenCompass's predictions and subjective results. Both are objects keyed by the example's number."""

import re
from collections.abc import Iterator, Sequence

from rejudge.db.records import Answer, Pair, Prompt, Record, Verdict
from rejudge.engine.formats import arena_hard
from rejudge.engine.formats.base import FileContext, Format, NotForImport, RowReader, columns
from rejudge.engine.formats.pair_table import with_baseline
from rejudge.engine.formats.row import BadRow, Row, message_text

_LAYOUTS = {
    # What starts the last example in a judge's prompt: the question, if it is there, and the two answers.
    "<问题开始> ": r"(.*?) <问题结束>\s*回答 1: <回答 1 开始> (.*) <回答 1 结束>"
    r"\s*回答 2: <回答 2 开始> (.*) <回答 2 结束>",
    "[回答1开始]\n": r"()(.*)\n\[回答1结束\]\n\[回答2开始\]\n(.*)\n\[回答2结束\]",
    '"model_identifier": "m",': r'()\s*"output": "(.*)"\s*\},'
    r'\s*\{\s*"model_identifier": "M",\s*"output": "(.*)"\s*\}\s*\}',
}
_CHOICE = re.compile(
    r"(?:选择|Choice)\s*[：:]\s*([A-D])\b(?!\s*(?:或|和|or|and|[/、,])\s*[A-D]\b)", re.ASCII
)  # noqa: RUF001
_NEITHER_WINS = re.compile(r"都|平局|\b(both|neither|tie|equal)", re.IGNORECASE)
_USUAL_CHOICES = {"A": 1.0, "B": 0.0, "C": 0.5, "D": 0.5}


def _users_turns(row: Row) -> list[str] | None:
    """For a model that takes messages. For any other, the prompt is one text inside the model's chat template."""
    if not isinstance(messages := row.cells.get("origin_prompt"), list):
        return None
    mine = (
        one
        for one in messages
        if isinstance(one, dict) and str(one.get("role")).lower() in ("human", "user")
    )
    return [message_text(one.get("prompt", one.get("content"))) or "" for one in mine]


def _prompt(row: Row, context: FileContext, gold: Row, question: str | None) -> Prompt:
    question = gold.prose("question") or question
    name = f"{context.stem}/{row.required_name('key')}"
    return Prompt(
        (question,) if question else (), 1, name, context.options.dataset, gold.name("capability")
    )


def _texts(judges_prompt: str) -> tuple[str, str, str] | None:
    for start, rest in _LAYOUTS.items():
        if start in judges_prompt and (
            found := re.match(rest, judges_prompt.rpartition(start)[2], re.DOTALL)
        ):
            return found[1], found[2], found[3]
    return arena_hard.texts_in(judges_prompt)


def _choice(letter: str, judges_prompt: str) -> float:
    """What a letter means, by the line of the judge's prompt that defines it."""
    if line := re.search(
        rf"^{letter}\. (.*(?:回答|(?i:answer|response)).*)", judges_prompt, re.MULTILINE
    ):
        if _NEITHER_WINS.search(line[1]):
            return 0.5
        if number := re.search("[12]", line[1]):
            return float(number[0] == "1")
    return _USUAL_CHOICES[letter]


def _decision(reply: str, judges_prompt: str) -> tuple[float, float] | None:
    """The share won by the first answer and the weight, if the reply gives one verdict."""
    said = {(_choice(letter, judges_prompt), 1.0) for letter in _CHOICE.findall(reply)}
    said |= {
        found
        for label in re.findall(r"\[\[([AB<>=]{3,4})\]\]", reply)
        if (found := arena_hard.level(label))
    }
    said |= {(_USUAL_CHOICES[letter], 1.0) for letter in re.findall(r"\[\[([ABC])\]\]", reply)}
    said |= {(float(reply.strip() == "m"), 1.0)} if reply.strip() in ("m", "M") else set()
    return said.pop() if len(said) == 1 else None


def _verdict(row: Row, context: FileContext, gold: Row) -> Verdict:
    shown = (
        "\n".join(turns)
        if (turns := _users_turns(row)) is not None
        else row.text("origin_prompt") or ""
    )
    question, *texts = _texts(shown) or (None, None, None)
    prompt, answers = _prompt(row, context, gold, question), []
    for number, text in enumerate(texts, 1):
        text = gold.text(f"prediction{number}") or text
        answers.append(
            Answer(
                prompt,
                context.model(gold.required_name(f"answer{number}")),
                () if text is None else (text,),
            )
        )
    if (
        not (judge := context.path.parent.name.partition("judged-by--")[2])
        and not context.options.judge
    ):
        context.remarks[
            "the judge is not named, so it is named opencompass (--judge names it)"
        ] += 1
    reply = row.text("prediction") or ""
    for quoted in (
        *prompt.turns,
        *answers[0].replies,
        *answers[1].replies,
    ):  # These may have lettered choices too.
        shown = (
            shown.replace(quoted, "") if re.search(r"^[A-D]\. ", quoted, re.MULTILINE) else shown
        )
    preference, weight = _decision(reply, shown) or (None, 1.0)
    failure = "the reply does not give one verdict" if preference is None else None
    verdict = Verdict(
        Pair(*answers),
        context.judge(judge or "opencompass"),
        preference,
        failure,
        "a",
        weight=weight,
    )
    baseline = context.options.baseline or next(
        (context.model(str(one)) for one in gold.items("base_models") or ()), None
    )
    return with_baseline(verdict._replace(reasoning=reply or None, reply=reply or None), baseline)


def _reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    def gold_of(row: Row) -> Row:
        gold = (
            row.record("gold")
            if row.from_sheet and str(row.cells.get("gold"))[:2] == '{"'
            else row.cells.get("gold")
        )
        return Row(row.place, gold if isinstance(gold, dict) else {})

    is_judged = "answer2" in gold_of(first_rows[0]).cells
    if not is_judged and "results" in context.path.parts[-3:-2]:
        raise NotForImport(
            "it holds OpenCompass results that compare no two answers. Import the summary CSV for those"
        )

    def read(row: Row) -> Iterator[Record]:
        if is_judged:
            yield _verdict(row, context, gold_of(row))
        elif isinstance(row.cells.get("prediction"), list):
            raise BadRow(
                "its prediction is a list (several rounds or samples), which is not supported"
            )
        elif (reply := row.text("prediction")) is None:
            context.remarks["prediction is null, so there is no answer to import"] += 1
        else:
            prompt = _prompt(row, context, gold_of(row), "".join((_users_turns(row) or [])[-1:]))
            yield from context.answer(
                prompt, context.contestant(context.path.parent.name), (reply,)
            )

    return read


RECORDS = Format(
    "OpenCompass predictions or results",
    columns("key origin_prompt prediction"),
    columns("gold"),
    _reader,
)
