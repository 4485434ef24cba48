"""AlpacaEval's `annotations.json` and `model_outputs.json`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from rejudge.db.records import Answer, Pair, Prompt, Record, Side, Verdict, Vote
from rejudge.engine.formats.alpaca_order import is_swapped, swapped_by_evidence
from rejudge.engine.formats.base import FileContext, Format, RowReader, columns
from rejudge.engine.formats.row import BadRow, Row

ANNOTATION_COLUMNS = """dataset instruction output_1 generator_1 output_2 generator_2 annotator preference
    price_per_example time_per_example raw_completion""".split()

_STANDARD_NAMES = ("annotations", "annotation", "model_outputs", "reference_outputs")


def _folders(context: FileContext, judge: str | None) -> list[str]:
    """The folders above the file, nearest first, leaving out the one named after the judge."""
    folders = [part for part in context.path.parts[:-1] if part != context.path.anchor][::-1]
    in_judge_folder = folders[:1] == [judge] or (
        context.stem == "annotations" and folders[2:3] == ["results"] and folders[1] != "results"
    )
    return folders[1:] if in_judge_folder else folders


def _tree_model(context: FileContext, judge: str | None) -> str | None:
    """The model that a `results/MODEL/` folder names."""
    folders = _folders(context, judge)
    if context.stem in ("annotations", "model_outputs") and folders[1:2] == ["results"]:
        return folders[0]
    return None


def _path_model(context: FileContext, judge: str | None) -> str:
    if context.stem == "reference_outputs":
        return context.options.baseline or "baseline"
    return (
        next(iter(_folders(context, judge)), "model")
        if context.stem in _STANDARD_NAMES
        else context.stem
    )


class _Naming:
    """Gives the contestant its name: from `--model`, else its `results/` folder, else the rows, else the path."""

    def __init__(
        self, context: FileContext, named: set[str | None], judge: str | None = None
    ) -> None:
        self._context = context
        self._fallback = _path_model(context, judge)
        self._folder = _tree_model(context, judge) if len(named) == 1 else None

    def __call__(self, generator: str | None) -> str:
        context = self._context
        name = self._folder or generator or self._fallback
        if name != generator and not context.options.model:
            said = (
                f"the generator is given as {generator}" if generator else "no generator is named"
            )
            context.remarks[
                f"{said}, so the model is named {name}, after its path (--model names it)"
            ] += 1
        return context.contestant(name)


def _prompt(row: Row, context: FileContext) -> Prompt:
    if (instruction := row.prose("instruction")) is None:
        raise BadRow("instruction is missing")
    if extra := row.prose("input"):
        instruction = f"{instruction}\n\n{extra}"
    return Prompt(
        (instruction,),
        1,
        None,
        context.options.dataset,
        row.name("dataset") or row.name("category"),
    )


def _preference(row: Row) -> float | None:
    """The share won by `output_1`, or None for a failure."""
    number = row.number("preference")
    if number is None or number == -1:
        return None
    if number != 0 and not 1 <= number <= 2:
        raise BadRow(
            f"preference is {number:g}, but must be from 1 to 2 (or 0 for a tie, null for a failure)"
        )
    return 0.5 if number == 0 else 2 - number


def _reply(raw: Any) -> tuple[str | None, Any]:
    """A raw completion as text, and as data where it is JSON."""
    if raw is None or raw == "" or raw != raw:
        return None, None
    if not isinstance(raw, str):
        return msgspec.json.encode(raw).decode(), raw
    with suppress(msgspec.MsgspecError, RecursionError):
        return raw, msgspec.json.decode(raw)
    return raw, raw


def _reasoning(reply: Any) -> str | None:
    if isinstance(reply, dict):
        reply = reply.get("concise_explanation") or reply.get("text")
    is_prose = (
        isinstance(reply, str)
        and " " in reply.strip()
        and not reply.lstrip().startswith(("{", "[{"))
    )
    return reply.strip() if is_prose else None


def reasoning_in(text: str) -> str | None:
    """The explanation in a judge's reply, if it has one."""
    return _reasoning(_reply(text)[1])


def _baseline(rows: Sequence[Row]) -> str | None:
    """The generator that is in every row, if one is. It is usually `generator_1`, but rows may be swapped."""
    names = [
        (str(row.cells.get("generator_1") or ""), str(row.cells.get("generator_2") or ""))
        for row in rows
    ]
    firsts = Counter(first for first, _ in names)
    return next(
        (name.strip() for name, _ in firsts.most_common() if all(name in two for two in names)),
        None,
    )


def _annotations(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    options, baseline = context.options, _baseline(first_rows)
    annotator = str(first_rows[0].cells.get("annotator") or "") or None
    generators = {
        str(row.cells.get(f"generator_{n}") or "").strip() for row in first_rows for n in (1, 2)
    }
    contestant = _Naming(
        context, {name or None for name in generators - {baseline}} or {None}, annotator
    )
    folder_judge = (
        context.path.parent.name
        if _tree_model(context, None) not in (None, context.path.parent.name)
        else None
    )
    decided = any("preference" in row.cells for row in first_rows)
    # Without generator names the file is from 2023, when the shuffle was seeded differently.
    shuffle_known = "generator_1" in first_rows[0].cells

    def read(row: Row) -> Iterator[Record]:
        prompt = _prompt(row, context)
        one, two = row.name("generator_1"), row.name("generator_2")
        side: Side | None = "b" if baseline and two == baseline != one else "a"
        if one is None and not options.baseline:
            context.remarks[
                "the first generator is not named, so it is named baseline (--baseline names it)"
            ] += 1
        if side == "b":
            models = (contestant(one), context.model(two or ""))
        else:
            models = (context.model(one or options.baseline or "baseline"), contestant(two))
        if baseline is None:
            side = None
        if options.baseline in models:
            side = "a" if models[0] == options.baseline else "b"
        texts = (row.text("output_1"), row.text("output_2"))
        if None in texts:
            context.remarks["an answer is null, so the pair is kept without its text"] += 1
        replies = [() if text is None else (text,) for text in texts]
        pair = Pair(Answer(prompt, models[0], replies[0]), Answer(prompt, models[1], replies[1]))
        if not decided:
            yield pair
            return
        person = row.identifier("annotator_index")
        who = context.decider(
            pair,
            judge=row.name("annotator") or folder_judge,
            reviewer=person and f"annotator_{person}",
        )
        preference = _preference(row)
        if not who.is_person:
            yield _verdict(row, pair, who.name, preference, side, shuffle_known)
        elif preference is None:
            yield pair
        elif preference in (0, 0.5, 1):
            yield context.sampled(Vote(pair, who.name, preference))
        else:
            raise BadRow("a vote's preference must be 1, 1.5 or 2")

    return read


def _verdict(
    row: Row,
    pair: Pair,
    judge: str,
    preference: float | None,
    baseline: Side | None,
    shuffle_known: bool,
) -> Verdict:
    prefix = (
        "preference_"
        if "preference_price_per_example" in row.cells or "preference_raw_completion" in row.cells
        else ""
    )
    reply, data = _reply(row.cells.get(f"{prefix}raw_completion"))
    swapped = swapped_by_evidence(data, row.cells.get("referenced_models"), preference)
    was_asked = reply is not None or pair.a.replies != pair.b.replies
    if swapped is None and was_asked and shuffle_known:
        swapped = is_swapped(pair.prompt.turns[0])
    tokens = data.get("total_tokens") if isinstance(data, dict) else None
    return Verdict(
        pair,
        judge,
        preference,
        failure="AlpacaEval recorded no preference" if preference is None else None,
        shown_first=None if swapped is None else "b" if swapped else "a",
        baseline=baseline,
        reasoning=row.prose("concise_explanation") or _reasoning(data),
        reply=reply,
        tokens=int(tokens) if isinstance(tokens, int | float) and 0 <= tokens < 2**53 else None,
        cost=row.number(f"{prefix}price_per_example"),
        seconds=row.number(f"{prefix}time_per_example"),
    )


def _outputs(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    contestant = _Naming(context, {str(row.cells.get("generator")) for row in first_rows})
    usually = "word-ranges" if "output_word_count" in first_rows[0].cells else "answers"

    def read(row: Row) -> Iterator[Record]:
        prompt, output = _prompt(row, context), row.text("output")
        if output is None:
            context.remarks["output is null, so there is no answer to import"] += 1
        else:
            generator = row.name("generator") or (
                "reference" if "word-ranges" in (usually, context.options.kind) else None
            )
            yield from context.answer(prompt, contestant(generator), (output,), usually)

    return read


ANNOTATIONS = Format(
    "AlpacaEval annotations",
    columns("instruction output_1 output_2"),
    frozenset(ANNOTATION_COLUMNS)
    | columns(
        """input category annotator_index concise_explanation referenced_models preference_raw_completion
           preference_price_per_example preference_time_per_example"""
    ),
    _annotations,
)
OUTPUTS = Format(
    "AlpacaEval outputs",
    columns("instruction output"),
    columns("generator dataset input output_word_count"),
    _outputs,
)


def annotation_row(
    verdict: Verdict, annotator: str, preference: float | None, votes: int
) -> dict[str, object]:
    """A row for a verdict whose side `a` is the baseline. `preference` is the share that it finally wins."""
    pair = verdict.pair
    return {
        "dataset": pair.prompt.category,
        "instruction": "\n\n".join(pair.prompt.turns),
        "output_1": pair.a.replies[-1],
        "generator_1": pair.a.model,
        "output_2": pair.b.replies[-1],
        "generator_2": pair.b.model,
        "annotator": annotator,
        "preference": None if preference is None else round(2 - preference, 12),
        "price_per_example": verdict.cost,
        "time_per_example": verdict.seconds,
        "raw_completion": None if votes else _reply(verdict.reply)[1],
        "judge_preference": None
        if verdict.preference is None
        else round(2 - verdict.preference, 12),
        "n_votes": votes,
    }
