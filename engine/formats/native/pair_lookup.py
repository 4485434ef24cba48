"""Work out which pair a row of the pair table is about.

A row may describe its pair in full, or name a stored one by `pair_id`, or both.
"""

from rejudge.db.ids import parse_pair_name
from rejudge.db.records import Answer, Pair, Prompt
from rejudge.engine.formats.chat.cells import cell_steps, message_text
from rejudge.engine.formats.chat.conversations import (
    Conversation,
    continued,
    is_dialogue,
    read_conversation,
    shared_turns,
)
from rejudge.engine.formats.chat.messages import is_message, read_steps
from rejudge.engine.formats.chat.trace_columns import (
    PAIR_COLUMNS,
    is_blank,
    plain_conversation,
    traced_pair,
)
from rejudge.engine.formats.kit.base import FileContext
from rejudge.engine.formats.kit.row import BadRow, Row, as_turns, quoted
from rejudge.engine.formats.native.pair_rows import hidden_name, refuse_hidden

_STEP_COLUMNS = PAIR_COLUMNS | {"conversation_a", "conversation_b"}


def read_pair(row: Row, context: FileContext) -> Pair:
    """Return the row's pair, with the sides in the row's order."""
    name = row.name("pair_id")
    pair_id = parse_pair_name(name) if name else None

    # A spreadsheet may have trimmed, re-wrapped or cut off the texts, so a vote goes by its id.
    if pair_id is not None and not row.name("judge"):
        stored = _stored_pair(row, context, pair_id, is_described=True)
        if stored is not None:
            return stored

    # A verdict goes by its texts, if it has them.
    described = _described_pair(row, context)
    if pair_id is not None and described is None:
        stored = _stored_pair(row, context, pair_id, is_described=False)
        if stored is not None:
            return stored

    refuse_hidden(row, "model_a")
    if described is not None:
        return described
    if name:
        raise BadRow(
            f"there is no pair {quoted(name)} in this store, "
            "and the row has no instruction or question_id"
        )
    raise BadRow("it needs an instruction, a question_id or a pair_id to name its prompt")


def _stored_pair(
    row: Row, context: FileContext, pair_id: int, *, is_described: bool
) -> Pair | None:
    """Return the stored pair with this id, if there is one and it has the row's models."""
    stored = context.find_item(pair_id)
    if not isinstance(stored, Pair):
        return None
    real_names = {hidden_name(pair_id, answer.model): answer.model for answer in stored}
    name_a = row.required_name("model_a")
    name_b = row.required_name("model_b")
    model_a = context.model(real_names.get(name_a, name_a))
    model_b = context.model(real_names.get(name_b, name_b))

    # Where a model meets itself, only the texts can say which side is which.
    if model_a == model_b and is_described:
        return None
    for pair in (stored, stored.swapped()):
        if pair.a.model == model_a and pair.b.model == model_b:
            return pair
    if is_described:
        return None
    raise BadRow(
        f"pair {row.name('pair_id')} is between {stored.a.model} and {stored.b.model}, "
        "not these models"
    )


def _described_pair(row: Row, context: FileContext) -> Pair | None:
    """Return the pair that the row's own cells describe, or None if they name no prompt."""
    if _has_only_texts(row):
        return _pair_of_texts(row, context)

    side_a = read_conversation(row, "conversation_a")
    side_b = read_conversation(row, "conversation_b")
    if side_a is None or side_b is None:
        side_a, side_b = _read_plain_sides(row, context)
    turns = shared_turns(side_a, side_b, context, "conversation_a and conversation_b")
    prompt = _read_prompt(row, context, turns, is_cut_to_first=side_a.turns != side_b.turns)
    if prompt is None:
        return None
    return traced_pair(row, prompt, _read_models(row, context), (side_a, side_b))


def _has_only_texts(row: Row) -> bool:
    """Say whether a row has no messages and no trace, as is true of most."""
    return _STEP_COLUMNS.isdisjoint(row.cells) and list not in map(type, row.cells.values())


def _pair_of_texts(row: Row, context: FileContext) -> Pair | None:
    """Do as `_described_pair` does, in a third of the time, for a row that has only texts."""
    turns = as_turns(_read_instruction(row))
    replies_a, replies_b = _read_outputs(row, context)
    prompt = _read_prompt(row, context, turns, is_cut_to_first=False)
    if prompt is None:
        return None
    model_a, model_b = _read_models(row, context)
    return Pair(Answer(prompt, model_a, replies_a), Answer(prompt, model_b, replies_b))


def _read_prompt(
    row: Row, context: FileContext, turns: tuple[str, ...], *, is_cut_to_first: bool
) -> Prompt | None:
    question_id = row.identifier("question_id")
    if not turns and not question_id:
        return None
    return Prompt(
        turns=turns,
        question_id=question_id,
        dataset=context.options.dataset or row.name("dataset") or "",
        turn=1 if is_cut_to_first else row.turn() or len(turns) or 1,
        category=row.name("category"),
        excluded=row.optional_text("excluded"),
    )


def _read_models(row: Row, context: FileContext) -> tuple[str, str]:
    model_a = context.model(row.required_name("model_a"))
    model_b = context.model(row.required_name("model_b"))
    return model_a, model_b


def _read_plain_sides(row: Row, context: FileContext) -> tuple[Conversation, Conversation]:
    """Return the sides of a row that has an instruction and two outputs."""
    instruction = "prompt" if is_blank(row.cells.get("instruction")) else "instruction"
    listed = [name for name in (instruction, "output_a", "output_b") if _has_messages(row, name)]
    if not all(is_dialogue(read_steps(row.cells[name], name)) for name in listed):
        opening = cell_steps(row, instruction, "user")
        side_a = continued(opening, cell_steps(row, "output_a", "assistant"))
        side_b = continued(opening, cell_steps(row, "output_b", "assistant"))
        return side_a, side_b
    turns = as_turns(_read_instruction(row))
    replies_a, replies_b = _read_outputs(row, context)
    return plain_conversation(turns, replies_a), plain_conversation(turns, replies_b)


def _has_messages(row: Row, column: str) -> bool:
    value = row.cells.get(column)
    return type(value) is list and any(is_message(item) for item in value)


def _read_instruction(row: Row) -> str | None:
    for column in ("instruction", "prompt"):
        text = message_text(row, column, "user")
        if text and text.strip():
            return text
    return None


def _read_outputs(row: Row, context: FileContext) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the replies of sides `a` and `b`. A side whose text is not known has none."""
    output_a = message_text(row, "output_a", "assistant")
    output_b = message_text(row, "output_b", "assistant")
    if "missing" in row.cells:
        # Our own exports list the outputs that are unknown, so any other empty one is blank.
        missing = row.name("missing") or ""
        if "output_a" in missing and not output_a:
            output_a = None
        if "output_b" in missing and not output_b:
            output_b = None
    elif row.from_sheet and not output_a and not output_b:
        output_a = None
        output_b = None
    else:
        a_is_null = output_a is None and "output_a" in row.cells
        b_is_null = output_b is None and "output_b" in row.cells
        if a_is_null or b_is_null:
            context.remark("an answer is null, so the pair is kept without its text")
    return as_turns(output_a), as_turns(output_b)
