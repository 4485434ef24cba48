"""Read AlpacaEval's `annotations.json` and `model_outputs.json`, and write its annotations.

AlpacaEval's `preference` runs from 1, where `output_1` wins, to 2. Ours is the share won by side
`a`, which is `output_1`. Both files may also have our columns for case ids and traces.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from rejudge.db.errors import Option
from rejudge.db.records import Answer, Pair, Prompt, Record, Side, Verdict, Vote
from rejudge.db.traces import Step
from rejudge.engine.formats.benchmarks.alpaca_names import (
    ContestantNamer,
    find_baseline,
    generator_cell,
    judge_from_folder,
)
from rejudge.engine.formats.benchmarks.alpaca_order import is_swapped, swapped_by_reply
from rejudge.engine.formats.chat import trace_columns
from rejudge.engine.formats.chat.conversations import split_conversation
from rejudge.engine.formats.chat.messages import with_thinking_apart
from rejudge.engine.formats.chat.trace_columns import plain_conversation, traced_answer, traced_pair
from rejudge.engine.formats.kit.base import FileContext, Format, RowReader, columns
from rejudge.engine.formats.kit.row import INTEGER_LIMIT, BadRow, Row, as_turns, quoted
from rejudge.engine.formats.kit.winners import SHARES, UnknownWinner, plain_meaning

ANNOTATION_COLUMNS = """
    dataset instruction output_1 generator_1 output_2 generator_2 annotator preference
    price_per_example time_per_example raw_completion
""".split()

_OTHER_ANNOTATION_COLUMNS = columns("""
    input category question_id generator annotator_index concise_explanation referenced_models
    preference_raw_completion preference_price_per_example preference_time_per_example
    judge_preference n_votes learnt
""")
_PROMPT_NAMES = ("instruction", "prompt", "input")
_OUTPUT_NAMES = ("output", "response", "completion")


class _Reply(NamedTuple):
    """A judge's raw completion."""

    text: str | None
    data: Any
    """The same reply decoded, if it is JSON, and otherwise the text again."""


def _parse_reply(raw_completion: Any) -> _Reply:
    is_nan = isinstance(raw_completion, float) and raw_completion != raw_completion
    if raw_completion is None or raw_completion == "" or is_nan:
        return _Reply(text=None, data=None)
    if not isinstance(raw_completion, str):
        return _Reply(msgspec.json.encode(raw_completion).decode(), raw_completion)
    try:
        return _Reply(raw_completion, msgspec.json.decode(raw_completion))
    except (msgspec.MsgspecError, RecursionError):
        return _Reply(raw_completion, raw_completion)


def _find_reasoning(reply: _Reply) -> str | None:
    """Return the sentences in a reply. A bare label or a piece of JSON is no explanation."""
    text = reply.data
    if isinstance(text, dict):
        text = text.get("concise_explanation") or text.get("text")
    if not isinstance(text, str):
        return None
    text = text.strip()
    if " " not in text or text.startswith(("{", "[{")):
        return None
    return text


def extract_reasoning(text: str) -> str | None:
    """Return the explanation in a judge's reply, if it has one."""
    return _find_reasoning(_parse_reply(text))


def _count_tokens(reply: _Reply) -> int | None:
    if not isinstance(reply.data, dict):
        return None
    tokens = reply.data.get("total_tokens")
    if isinstance(tokens, int | float) and 0 <= tokens < INTEGER_LIMIT:
        return int(tokens)
    return None


def _read_prompt(row: Row, context: FileContext, column: str = "instruction") -> Prompt:
    text = row.optional_text(column)
    if text is None:
        raise BadRow(f"{column} is missing")
    input_text = row.optional_text("input")
    if input_text and column != "input":
        text = f"{text}\n\n{input_text}"
    # What AlpacaEval calls a dataset, such as koala, is a category to us.
    category = row.name("dataset") or row.name("category")
    return Prompt(
        turns=(text,),
        question_id=row.identifier("question_id"),
        dataset=context.options.dataset,
        category=category,
    )


def _read_preference(row: Row) -> float | None:
    """Return the share won by `output_1`, or None for a failure."""
    try:
        number = row.number("preference")
    except BadRow as problem:
        meaning = plain_meaning(str(row.cells["preference"]))
        if meaning is None:
            raise UnknownWinner("preference", str(problem)) from None
        return SHARES[meaning]
    if number is None or number == -1:
        return None
    if number == 0:
        return 0.5
    if not 1 <= number <= 2:
        raise UnknownWinner(
            "preference",
            f"preference is {number:g}, but must be from 1 to 2 "
            "(or 0 for a tie, null for a failure)",
        )
    return 2 - number


def _with_traces(row: Row, pair: Pair) -> Pair:
    if trace_columns.PAIR_COLUMNS.isdisjoint(row.cells):
        return pair
    side_a = plain_conversation(pair.prompt.turns, pair.a.replies)
    side_b = plain_conversation(pair.prompt.turns, pair.b.replies)
    return traced_pair(row, pair.prompt, (pair.a.model, pair.b.model), (side_a, side_b))


class _AnnotationReader:
    """Reads each row of an annotations file as a verdict, a vote or an undecided pair."""

    def __init__(self, context: FileContext, first_rows: Sequence[Row]) -> None:
        first_cells = first_rows[0].cells
        self._context = context
        self._baseline = find_baseline(first_rows)
        self._folder_judge = judge_from_folder(context)
        self._has_preferences = any("preference" in row.cells for row in first_rows)
        # Without generator names the file is from 2023, when the shuffle was seeded differently.
        self._shuffle_is_known = "generator_1" in first_cells

        generators = set()
        for row in first_rows:
            generators.add(generator_cell(row, 1).strip())
            generators.add(generator_cell(row, 2).strip())
        contestants = generators - {self._baseline}
        self._namer = ContestantNamer(
            context,
            has_one_model=len(contestants) <= 1,
            judge=str(first_cells.get("annotator") or "") or None,
        )

    def __call__(self, row: Row) -> Iterator[Record]:
        context = self._context
        plain_pair, baseline_side = self._read_pair(row)
        pair = _with_traces(row, plain_pair)
        if not self._has_preferences:
            yield pair
            return

        annotator_index = row.identifier("annotator_index")
        judge = row.name("annotator")
        if not judge and (not annotator_index or context.options.kind == "verdicts"):
            judge = self._folder_judge
        decider = context.decider(
            plain_pair,
            judge=judge,
            reviewer=f"annotator_{annotator_index}" if annotator_index else None,
        )
        preference = _read_preference(row)
        if not decider.is_person:
            yield self._read_verdict(
                row, pair, judge=decider.name, preference=preference, baseline_side=baseline_side
            )
        elif preference is None:
            yield pair
        elif preference in (0, 0.5, 1):
            yield context.mark_sampled(Vote(pair, decider.name, preference))
        else:
            raise BadRow("a vote's preference must be 1, 1.5 or 2")

    def _read_pair(self, row: Row) -> tuple[Pair, Side | None]:
        """Return the row's pair, and the side that is the baseline."""
        context = self._context
        named_baseline = context.options.baseline
        prompt = _read_prompt(row, context)
        generator_1 = row.name("generator_1")
        generator_2 = row.name("generator_2") or row.name("generator")
        if generator_1 is None and not named_baseline:
            context.remark(
                "the first generator is not named, so it is named baseline (",
                Option("baseline"),
                " names it)",
            )

        baseline_side: Side | None
        if self._baseline and generator_2 == self._baseline and generator_1 != self._baseline:
            model_a = self._namer.name(generator_1)
            model_b = context.model(self._baseline)
            baseline_side = "b"
        else:
            model_a = context.model(generator_1 or named_baseline or "baseline")
            model_b = self._namer.name(generator_2)
            baseline_side = None if self._baseline is None else "a"
        if named_baseline == model_a:
            baseline_side = "a"
        elif named_baseline == model_b:
            baseline_side = "b"

        output_1 = row.text("output_1")
        output_2 = row.text("output_2")
        if output_1 is None or output_2 is None:
            context.remark("an answer is null, so the pair is kept without its text")
        answer_a = Answer(prompt, model_a, as_turns(output_1))
        answer_b = Answer(prompt, model_b, as_turns(output_2))
        return Pair(answer_a, answer_b), baseline_side

    def _read_verdict(
        self,
        row: Row,
        pair: Pair,
        *,
        judge: str,
        preference: float | None,
        baseline_side: Side | None,
    ) -> Verdict:
        cells = row.cells
        # Some of AlpacaEval's files have this prefix on the columns about the request.
        prefix = ""
        if "preference_price_per_example" in cells or "preference_raw_completion" in cells:
            prefix = "preference_"
        reply = _parse_reply(cells.get(f"{prefix}raw_completion"))

        swapped = swapped_by_reply(reply.data, cells.get("referenced_models"), preference)
        judge_was_asked = reply.text is not None or pair.a.replies != pair.b.replies
        if swapped is None and judge_was_asked and self._shuffle_is_known:
            swapped = is_swapped(pair.prompt.turns[0])
        shown_first: Side | None = None
        if swapped is not None:
            shown_first = "b" if swapped else "a"

        return Verdict(
            item=pair,
            judge=judge,
            value=preference,
            failure="AlpacaEval recorded no preference" if preference is None else None,
            shown_first=shown_first,
            baseline=baseline_side,
            reasoning=row.optional_text("concise_explanation") or _find_reasoning(reply),
            reply=reply.text,
            tokens=_count_tokens(reply),
            cost=row.number(f"{prefix}price_per_example"),
            seconds=row.number(f"{prefix}time_per_example"),
            learnt=bool(row.flag("learnt")),
        )


def _find_generator_column(rows: Sequence[Row]) -> str:
    """Return the column that tells the file's models apart.

    A `model` that is the same in every row is not used: two versions often run on one model.
    """
    models = {str(row.cells.get("model")) for row in rows}
    if "generator" not in rows[0].cells and len(models) > 1:
        return "model"
    return "generator"


def _make_output_reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    generator_column = _find_generator_column(first_rows)
    first_cells = first_rows[0].cells
    prompt_column = next(name for name in _PROMPT_NAMES if name in first_cells)
    output_column = next(name for name in _OUTPUT_NAMES if name in first_cells)
    # AlpacaEval's own files stay as they were judged, with any reasoning in their answers.
    is_plain = not OUTPUTS.fits(first_cells.keys())
    may_pool_models = generator_column not in first_cells and "model" in first_cells
    generators = {str(row.cells.get(generator_column)) for row in first_rows}
    namer = ContestantNamer(context, has_one_model=len(generators) == 1)
    # AdapAlpaca's files of references count the words of each answer.
    default_kind = "word-ranges" if "output_word_count" in first_rows[0].cells else "answers"
    default_generator = None
    if "word-ranges" in (default_kind, context.options.kind):
        default_generator = "reference"

    def read(row: Row) -> Iterator[Record]:
        prompt = _read_prompt(row, context, prompt_column)
        output = row.text(output_column)
        if output is None:
            context.remark(f"{output_column} is null, so there is no answer to import")
            return
        if may_pool_models and ("model", first_cells["model"]) not in row.cells.items():
            raise BadRow(
                f"model is {quoted(row.cells.get('model'))}, unlike the rows before it. Add ",
                Option("columns", {"model": "generator"}),
            )
        generator = row.name(generator_column) or default_generator
        model = namer.name(generator, default_kind=default_kind)
        conversation = None
        if is_plain:
            steps = (Step("user", prompt.turns[0]), Step("assistant", output))
            conversation = split_conversation(with_thinking_apart(steps))
        elif not trace_columns.ANSWER_COLUMNS.isdisjoint(row.cells):
            conversation = plain_conversation(prompt.turns, (output,))
        replies = conversation.replies if conversation else (output,)
        for answer in context.answer(prompt, model, replies, default_kind=default_kind):
            if conversation:
                traced = traced_answer(row, prompt, answer.model, conversation)
                answer = traced._replace(variant=answer.variant)
            yield answer

    return read


ANNOTATIONS = Format(
    name="AlpacaEval annotations",
    required=columns("instruction output_1 output_2"),
    optional=frozenset(ANNOTATION_COLUMNS) | _OTHER_ANNOTATION_COLUMNS | trace_columns.PAIR_COLUMNS,
    reader=_AnnotationReader,
)
OUTPUTS = Format(
    name="AlpacaEval outputs",
    required=columns("instruction output"),
    optional=columns("generator dataset input question_id output_word_count tags")
    | trace_columns.ANSWER_COLUMNS,
    reader=_make_output_reader,
)
PLAIN_OUTPUTS = replace(
    OUTPUTS,
    name="table of answers",
    required=frozenset(),
    one_of_each=(_PROMPT_NAMES, _OUTPUT_NAMES),
    ruled_out_by=columns("model_a model_b output_a output_b winner preference chosen rejected"),
)


def annotation_row(
    verdict: Verdict, annotator: str, preference: float | None, votes: int
) -> dict[str, object]:
    """Return the row of `annotations.json` for a verdict whose side `a` is the baseline.

    `preference` is the share that the baseline finally wins, and `votes` is the number of votes
    that decided it in the judge's place.
    """
    pair = verdict.pair
    return {
        "dataset": pair.prompt.category,
        "instruction": "\n\n".join(pair.prompt.turns),
        "output_1": pair.a.replies[-1],
        "generator_1": pair.a.model,
        "output_2": pair.b.replies[-1],
        "generator_2": pair.b.model,
        "annotator": annotator,
        "preference": _to_alpaca_scale(preference),
        "price_per_example": verdict.cost,
        "time_per_example": verdict.seconds,
        "raw_completion": None if votes else _parse_reply(verdict.reply).data,
        "judge_preference": _to_alpaca_scale(verdict.value),
        "n_votes": votes,
    }


def _to_alpaca_scale(preference: float | None) -> float | None:
    return None if preference is None else round(2 - preference, 12)
