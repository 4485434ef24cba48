"""Read an application's chat logs, in which a row is one conversation of one version.

The row's id names the case. The prompt is then the first user message, so that two versions' runs
pair even if their later turns differ. Where even that message differs, as when a version puts what
it retrieved there, the first version's stands for the case. With no id, the prompt is all of the
user's messages.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rejudge.db.errors import Message, Option
from rejudge.db.records import Prompt, Record
from rejudge.db.traces import USER_IMAGE, Step, Trace
from rejudge.engine.formats.chat.cells import cell_steps, chat_value, reply_steps, structured_cell
from rejudge.engine.formats.chat.conversations import Conversation, split_conversation
from rejudge.engine.formats.chat.images import with_images
from rejudge.engine.formats.chat.messages import (
    as_step_text,
    content_steps,
    read_steps,
    with_thinking_apart,
)
from rejudge.engine.formats.chat.trace_columns import (
    GIVEN_COLUMNS,
    given_steps,
    is_blank,
    with_given,
)
from rejudge.engine.formats.kit.base import FileContext, Format, RowReader, Run, columns
from rejudge.engine.formats.kit.row import BadRow, Row

_MESSAGE_COLUMNS = ("messages", "conversations", "conversation", "contents")
_REPLY_COLUMNS = ("output", "response", "choices", "candidates")
_ID_COLUMNS = ("case_id", "id", "question_id")
_RESPONSE_ID = re.compile(r"(resp_|chatcmpl-|msg_)\w{16,}")
"""A provider makes up such an id for each response, so it cannot name a case."""
_MAP_CASE_ID = Message(Option("columns", {"COLUMN": "case_id"}))


class Runs:
    """The answers in one file of logs."""

    def __init__(self, context: FileContext) -> None:
        self._context = context

    def add(self, prompt: Prompt, model: str, conversation: Conversation) -> Iterator[Record]:
        """Yield a conversation's answer, or only its prompt if the model never replied."""
        context = self._context
        prompt = with_images(prompt, conversation.steps)
        if not conversation.replies:
            context.remark("there is no reply, so only the prompt is imported")
            yield prompt
            return
        # Two versions often call one model. Words may recur by chance, so only the first count.
        if prompt.case_id is not None or not context.runs:
            context.runs.add(Run(model, prompt.case_id, prompt.turns[0]))
        for remark in conversation.remarks:
            context.remark(remark)
        answer = conversation.answer(prompt, model)
        for record in context.answer(prompt, model, answer.replies):
            yield record._replace(trace=answer.trace)


def with_metadata(conversation: Conversation, metadata: Any) -> Conversation:
    """Add a log's metadata, if it has any, to the end of its trace."""
    if is_blank(metadata):
        return conversation
    step = Step("metadata", as_step_text(metadata))
    return conversation._replace(steps=(*conversation.steps, step))


def category_in(metadata: Any) -> str | None:
    """Return the category that a log's metadata names."""
    if not isinstance(metadata, dict) or isinstance(metadata.get("category"), list | dict):
        return None
    return Row("", metadata).name("category")


def _read_messages(row: Row) -> Trace:
    for column in _MESSAGE_COLUMNS:
        messages = row.json_list(column)
        if messages is not None:
            return read_steps(messages, column)
    return cell_steps(row, "input", "user")


def _read_response(row: Row) -> Trace:
    """Return the steps of a response that is logged beside its request."""
    for column in _REPLY_COLUMNS:
        value = _logged_response(row, column)
        if value is None:
            continue
        steps = reply_steps(chat_value(value), column)
        # A model may be asked to write a dialogue as JSON.
        is_dialogue = any(step.kind == "user" for step in steps) and not row.from_sheet
        return reply_steps(value, column) if is_dialogue else steps
    return ()


def _logged_response(row: Row, column: str) -> Any:
    """Return the response in a column, or None if it has none."""
    value = row.cells.get(column)
    decoded = structured_cell(row, column)
    match decoded:
        case {"output": list()} | [{"type": str(), "call_id": str()}, *_]:
            return decoded
    if column in ("choices", "candidates"):
        return {column: decoded} if decoded else None
    if value == "" and row.from_sheet:
        # Beside a plain text it is a blank answer. Beside messages, it was not logged.
        has_plain_input = isinstance(chat_value(row.cells.get("input")), str)
        return value if has_plain_input else None
    return value


def _with_continuation(steps: Trace, row: Row, context: FileContext) -> Trace:
    """Add the logged response to messages that end with the assistant's, unless they have it."""
    try:
        response = _read_response(row)
    except BadRow:
        context.remark("the response is no message, so the assistant's last message is the reply")
        return steps
    last = steps[-1]
    if not response or response[-1].text.strip() == last.text.strip():
        return steps

    context.remark("the response is read as going on from the assistant's last message")
    first, *rest = response
    if first.kind != "assistant":
        return steps + response
    text = last.text + first.text.removeprefix(last.text)
    return (*steps[:-1], first._replace(text=text), *rest)


def _read_conversation(row: Row, context: FileContext) -> Conversation:
    steps = _read_messages(row)
    if steps and steps[-1].kind == "assistant":
        steps = _with_continuation(steps, row, context)
    else:
        steps += _read_response(row)
    conversation = split_conversation(with_thinking_apart(steps))
    if not conversation.turns:
        raise BadRow("it has no message from the user")
    instructions = row.optional_text("instructions") or row.cells.get("system_instruction")
    return with_given(conversation, (*content_steps(instructions, "system"), *given_steps(row)))


def _read_case_id(row: Row, context: FileContext) -> str | None:
    for column in _ID_COLUMNS:
        case_id = row.identifier(column)
        if case_id and _RESPONSE_ID.fullmatch(case_id):
            context.remark(
                "the id is a response's own, and names no case (", _MAP_CASE_ID, " names one)"
            )
        elif case_id:
            return case_id
    return None


def _read_model(row: Row, context: FileContext) -> str:
    name = row.name("model") or row.name("generator")
    if name is None and not context.options.model:
        context.remark(
            f"no model is named, so it is named {context.stem}, after its file (",
            Option("model"),
            " names it)",
        )
    return context.contestant(name or context.stem)


def _make_reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    runs = Runs(context)

    def read(row: Row) -> Iterator[Record]:
        conversation = _read_conversation(row, context)
        case_id = _read_case_id(row, context)
        metadata = structured_cell(row, "metadata")
        turns = conversation.turns
        if case_id:
            context.case_words.setdefault(case_id, turns[0])
            if context.usual_words.setdefault(case_id, turns[0]) != turns[0]:
                context.has_unusual_words = True
            turns = turns[:1]
        prompt = Prompt(
            turns=turns,
            turn=len(turns),
            question_id=case_id,
            dataset=context.options.dataset,
            category=row.name("category") or category_in(metadata),
            case_id=case_id,
        )
        steps = conversation.steps
        is_request = len(conversation.turns) == 1 and not conversation.replies
        if is_request and not (row.name("model") or context.options.model):
            # Nobody has run it yet, so whichever model answers is given the rest.
            given = [step for step in steps if step.kind not in ("user", "assistant")]
            given = [step for step in given if step.name != USER_IMAGE]
            context.remark("there is no reply, so it is taken as a prompt to answer")
            yield with_images(prompt._replace(trace=tuple(given)), steps)
            return
        model = _read_model(row, context)
        yield from runs.add(prompt, model, with_metadata(conversation, metadata))

    return read


MESSAGES = Format(
    name="chat log",
    required=columns("messages"),
    optional=GIVEN_COLUMNS
    | {*_ID_COLUMNS, *_REPLY_COLUMNS}
    | columns("model generator category metadata instructions system_instruction"),
    reader=_make_reader,
    ruled_out_by=columns("model_a model_b output_a output_b winner chosen rejected"),
)
SHAREGPT = replace(MESSAGES, required=columns("conversations"))
CONVERSATION = replace(MESSAGES, required=columns("conversation"))
GEMINI = replace(MESSAGES, required=columns("contents"))
RESPONSES = replace(MESSAGES, required=columns("input output"))
