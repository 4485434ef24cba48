"""Read and write preference sets, whose rows have a `chosen` and a `rejected` answer.

Each is a text, one message, the messages that follow the prompt, or a whole conversation. We write
the messages that follow, in the form that TRL calls conversational.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any, NamedTuple

from rejudge.db.errors import Option
from rejudge.db.locate import locate
from rejudge.db.records import Answer, Pair, Prompt, Record, Verdict, Vote
from rejudge.db.traces import Step, Trace
from rejudge.engine.formats.chat.cells import cell_steps
from rejudge.engine.formats.chat.conversations import Conversation, continued, shared_turns
from rejudge.engine.formats.chat.message_writer import (
    Message,
    to_training_messages,
    to_training_tools,
)
from rejudge.engine.formats.chat.trace_columns import GIVEN_COLUMNS, is_blank, traced_pair
from rejudge.engine.formats.kit.base import FileContext, Format, RowReader, columns
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.formats.kit.row import BadRow, Row
from rejudge.engine.formats.native import pair_lookup
from rejudge.engine.formats.native.pair_rows import pair_row, read_criterion

_PROMPT_COLUMNS = ("prompt", "instruction", "question", "input", "conversations", "messages")
_SPEAKER = re.compile(r"(?:^|\n\n)(Human|Assistant): ?")
"""Anthropic's HH-RLHF writes a conversation as one text, with these before each message."""


def _read_cell(row: Row, column: str) -> Trace:
    """Return the steps in the prompt's cell or an answer's."""
    steps = cell_steps(row, column, "user" if column in _PROMPT_COLUMNS else "assistant")
    if len(steps) != 1 or not steps[0].text.startswith("\n\nHuman:"):
        return steps
    _, *parts = _SPEAKER.split(steps[0].text)
    transcript = [
        Step("user" if speaker == "Human" else "assistant", text)
        for speaker, text in zip(parts[::2], parts[1::2], strict=True)
    ]
    # As a prompt, it ends with a cue for the reply.
    if column in _PROMPT_COLUMNS and transcript[-1] == Step("assistant", ""):
        transcript.pop()
    return tuple(transcript)


def _read_opening(row: Row) -> Trace:
    for column in _PROMPT_COLUMNS:
        if is_blank(row.cells.get(column)):
            continue
        if column == "instruction" and row.optional_text("input"):
            return (Step("user", f"{row.text('instruction')}\n\n{row.text('input')}"),)
        return _read_cell(row, column)
    return ()


def _read_side(row: Row, column: str, opening: Trace) -> Conversation:
    steps = _read_cell(row, column)
    conversation = continued(opening, steps)
    if not conversation.turns:
        raise BadRow(
            "it has no prompt. ",
            Option("columns", {"THEIRS": "prompt"}),
            " names the column that holds it",
        )
    if not steps or not conversation.replies:
        raise BadRow(f"{column} has no reply")
    return conversation


def _read_pair(row: Row, context: FileContext) -> Pair:
    opening = _read_opening(row)
    chosen = _read_side(row, "chosen", opening)
    rejected = _read_side(row, "rejected", opening)
    turns = shared_turns(chosen, rejected, context, "chosen and rejected")
    prompt = Prompt(
        turns=turns,
        turn=len(turns),
        question_id=row.identifier("question_id"),
        dataset=context.options.dataset,
        category=row.name("category"),
    )
    chosen_model = row.name("chosen_model")
    rejected_model = row.name("rejected_model")
    if not (chosen_model and rejected_model):
        context.remark(
            "no models are named, so they are called chosen and rejected. "
            "That suits `agreement`, and not a leaderboard"
        )
    models = (context.model(chosen_model or "chosen"), context.model(rejected_model or "rejected"))
    return traced_pair(row, prompt, models, (chosen, rejected))


def _read_stored_pair(row: Row, context: FileContext) -> Pair | None:
    """Return the pair in `stored_pair`, unless the row has been edited to say something else."""
    cells = row.json_object("stored_pair")
    if cells is None:
        return None
    models = {"model_a": row.name("chosen_model"), "model_b": row.name("rejected_model")}
    pair = pair_lookup.read_pair(Row(row.place, cells | models), context)
    for column, written in _training_cells(pair, *map(split_messages, pair)).items():
        if (row.json_list(column) or []) != (written or []):
            return None
    return pair if pair.prompt.case_id == row.identifier("case_id") else None


def _make_reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    options = context.options
    as_votes = context
    if not (options.kind or options.judge):
        as_votes = replace(context, options=replace(options, kind="votes"))

    def read(row: Row) -> Iterator[Record]:
        pair = _read_stored_pair(row, context) or _read_pair(row, context)
        criterion = read_criterion(row) if "decided_by" in row.cells else ""
        judge = row.name("judge")
        if row.name("decided_by") != "votes":
            judge = judge or row.name("decided_by")
        deciding = context if judge else as_votes
        decider = deciding.decider(pair, judge=judge, reviewer=row.name("reviewer"))
        if decider.is_person:
            yield context.mark_sampled(Vote(pair, decider.name, value=1.0, criterion=criterion))
        else:
            yield Verdict(pair, decider.name, value=1.0, criterion=criterion)

    return read


PREFERENCES = Format(
    name="preference set",
    required=columns("chosen rejected"),
    optional=GIVEN_COLUMNS
    | set(_PROMPT_COLUMNS)
    | columns("chosen_model rejected_model case_id question_id category judge reviewer"),
    reader=_make_reader,
)
EXPORTED = replace(
    PREFERENCES,
    name="file of exported preferences, which would count the votes twice",
    required=columns("chosen rejected decided_by"),
    optional=PREFERENCES.optional | columns("criterion stored_pair"),
    only_if_named=True,
)


class Messages(NamedTuple):
    """One side's whole conversation, as chat templates take it."""

    opening: list[Message]
    """What the model was given, up to its first response to the user."""
    rest: list[Message]


def split_messages(answer: Answer) -> Messages:
    """Return an answer's conversation, its last reply included."""
    steps = answer.steps()
    if answer.replies:
        # A conversation that ends in a call has a blank reply, which the model never wrote.
        kinds = [step.kind for step in steps if step.kind != "metadata"]
        ends_in_call = kinds[-1:] == ["tool_call"]
        if answer.replies[-1] or not ends_in_call:
            steps += (Step("assistant", answer.replies[-1]),)
    messages = to_training_messages(steps)
    roles = [message["role"] for message in messages]
    start = roles.index("user") if "user" in roles else 0
    end = roles.index("assistant", start) if "assistant" in roles[start:] else len(roles)
    return Messages(messages[:end], messages[end:])


def preference_cells(
    pair_id: int, pair: Pair, chosen: Messages, rejected: Messages
) -> dict[str, object]:
    """Return the cells of a pair whose side `a` is the chosen one.

    Chat templates have no place for some things, such as a context or the other side's system
    prompt. If the cells would import as another pair, `stored_pair` has this one's row as JSON.
    """
    cells = _training_cells(pair, chosen, rejected) | {
        "chosen_model": pair.a.model,
        "rejected_model": pair.b.model,
        "case_id": pair.prompt.case_id,
        "stored_pair": None,
    }
    if _imported_id(cells) != pair_id:
        stored = pair_row(pair_id, pair)
        del stored["pair_id"], stored["winner"]
        cells["stored_pair"] = json.dumps(stored, ensure_ascii=False)
    return cells


def _training_cells(pair: Pair, chosen: Messages, rejected: Messages) -> dict[str, Any]:
    """Return what a trainer reads. The prompt runs up to the first reply that differs."""
    shared = 0
    for index, (first, second) in enumerate(zip(chosen.rest, rejected.rest, strict=False)):
        if first["role"] == second["role"] == "assistant":
            shared = index
        if first != second:
            break
    return {
        "prompt": chosen.opening + chosen.rest[:shared],
        "chosen": chosen.rest[shared:],
        "rejected": rejected.rest[shared:],
        "tools": to_training_tools(pair.a.steps()) or None,
    }


def _imported_id(cells: dict[str, Any]) -> int | None:
    context = FileContext(ImportOptions(), lambda _: None, PurePath())
    try:
        return locate(_read_pair(Row("", cells), context)).item_id
    except BadRow:
        return None
