"""The columns of a table that hold a case id, a system prompt, a context or a whole trace.

People write `system`, `context` and `tools`. Our exports write each trace whole, as messages, so
that it imports back with the same id.
"""

from typing import Any

from rejudge.db.records import Answer, Pair, Prompt
from rejudge.db.traces import USER_IMAGE, Step, Trace
from rejudge.engine.formats.chat.cells import structured_cell
from rejudge.engine.formats.chat.conversations import Conversation, opening_length
from rejudge.engine.formats.chat.images import turn_images, with_images
from rejudge.engine.formats.chat.message_writer import to_messages
from rejudge.engine.formats.chat.messages import as_step_text, content_steps, read_steps
from rejudge.engine.formats.kit.base import columns
from rejudge.engine.formats.kit.row import Row

EXPORTED_PAIR_COLUMNS = "case_id prompt_trace trace_a trace_b".split()
EXPORTED_ANSWER_COLUMNS = "case_id prompt_trace answer_trace".split()

GIVEN_COLUMNS = columns("system system_prompt context contexts tools")
"""What a model is given beside the user's words."""
PAIR_COLUMNS = (
    GIVEN_COLUMNS
    | {f"{column}_{side}" for column in GIVEN_COLUMNS for side in "ab"}
    | set(EXPORTED_PAIR_COLUMNS)
)
ANSWER_COLUMNS = GIVEN_COLUMNS | set(EXPORTED_ANSWER_COLUMNS)

_SHARED_KINDS = ("system", "tools", "context", "attachment")
_TITLE_KEYS = ("title", "name", "source", "id")
_TEXT_KEYS = ("text", "content", "page_content")


def given_steps(row: Row, suffix: str = "") -> Trace:
    """Return the system prompt, tools and context in the columns whose names end in `suffix`."""
    steps = []
    for column in (f"system{suffix}", f"system_prompt{suffix}"):
        value = row.cells.get(column)
        if isinstance(value, list):
            steps += content_steps(value, "system")
        elif isinstance(value, dict) or row.optional_text(column):
            steps.append(Step("system", as_step_text(value)))
    tools = structured_cell(row, f"tools{suffix}")
    if not is_blank(tools):
        steps.append(Step("tools", as_step_text(tools)))
    for column in (f"context{suffix}", f"contexts{suffix}"):
        value = structured_cell(row, column)
        documents = value if isinstance(value, list) else [value]
        steps += [_context_step(document) for document in documents if not is_blank(document)]
    return tuple(steps)


def with_given(conversation: Conversation, given: Trace) -> Conversation:
    """Put steps at the start of a conversation, after any system prompt that it opens with."""
    steps = conversation.steps
    start = 0
    while start < len(steps) and steps[start].kind == "system":
        start += 1
    new_steps = tuple(step for step in given if step not in steps[:start])
    return conversation._replace(steps=steps[:start] + new_steps + steps[start:])


def traced_pair(
    row: Row, prompt: Prompt, models: tuple[str, str], sides: tuple[Conversation, Conversation]
) -> Pair:
    """Return a row's pair. What both sides are given before they act belongs to the prompt."""
    side_a, side_b = sides
    if not PAIR_COLUMNS.isdisjoint(row.cells):
        given = given_steps(row)
        side_a = with_given(side_a, given + given_steps(row, "_a"))
        side_b = with_given(side_b, given + given_steps(row, "_b"))
    opening_a = side_a.steps[: opening_length(side_a.steps)]
    opening_b = side_b.steps[: opening_length(side_b.steps)]
    shared = [step for step in opening_a if step.kind in _SHARED_KINDS and step in opening_b]

    prompt = prompt._replace(case_id=row.identifier("case_id"))
    shared = [step for step in shared if step.name != USER_IMAGE]
    images_b = turn_images(prompt, side_b.steps)
    shared += [step for step in turn_images(prompt, side_a.steps) if step in images_b]
    prompt = prompt._replace(trace=tuple(shared))
    answer_a = _with_exported_traces(row, side_a.answer(prompt, models[0]), "trace_a")
    answer_b = _with_exported_traces(row, side_b.answer(prompt, models[1]), "trace_b")
    return Pair(answer_a, answer_b)


def traced_answer(row: Row, prompt: Prompt, model: str, conversation: Conversation) -> Answer:
    """Return a row's one answer.

    What it was given belongs to the answer, so that it pairs with one that was given otherwise.
    """
    prompt = prompt._replace(case_id=row.identifier("case_id") or prompt.case_id)
    prompt = with_images(prompt, conversation.steps)
    answer = with_given(conversation, given_steps(row)).answer(prompt, model)
    return _with_exported_traces(row, answer, "answer_trace")


def plain_conversation(turns: tuple[str, ...], replies: tuple[str, ...]) -> Conversation:
    """Return a conversation that has nothing but these texts."""
    return Conversation(turns, replies, Answer(Prompt(turns), "", replies).steps())


def pair_trace_cells(pair: Pair, *, blind: bool = False) -> dict[str, object]:
    """Return the cells of `EXPORTED_PAIR_COLUMNS` that are not empty.

    Metadata may name a model, so a `blind` row has none.
    """
    traces = {"trace_a": pair.a.trace, "trace_b": pair.b.trace}
    return _trace_cells(pair.prompt, traces, blind=blind)


def answer_trace_cells(answer: Answer, *, blind: bool = False) -> dict[str, object]:
    """Return the cells of `EXPORTED_ANSWER_COLUMNS` that are not empty."""
    return _trace_cells(answer.prompt, {"answer_trace": answer.trace}, blind=blind)


def is_blank(value: Any) -> bool:
    """Say whether a cell holds nothing. NaN is how pandas writes a missing value."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or value in ([], {}) or value != value


def _trace_cells(prompt: Prompt, traces: dict[str, Trace], *, blind: bool) -> dict[str, object]:
    cells: dict[str, object] = {}
    if prompt.case_id is not None:
        cells["case_id"] = prompt.case_id
    for column, trace in {"prompt_trace": prompt.trace, **traces}.items():
        if blind:
            trace = tuple(step for step in trace if step.kind != "metadata")
        if trace:
            cells[column] = to_messages(trace)
    return cells


def _with_exported_traces(row: Row, answer: Answer, column: str) -> Answer:
    prompt_messages = row.json_list("prompt_trace")
    if prompt_messages:
        prompt = answer.prompt._replace(trace=read_steps(prompt_messages, "prompt_trace"))
        answer = answer._replace(prompt=prompt)
    messages = row.json_list(column)
    if messages:
        answer = answer._replace(trace=read_steps(messages, column))
    return answer


def _context_step(document: Any) -> Step:
    """Return a retrieved document. One that has more than a title and a text stays JSON."""
    if not isinstance(document, dict):
        return Step("context", as_step_text(document))
    rest = dict(document)
    title = next((rest.pop(key) for key in _TITLE_KEYS if rest.get(key)), "")
    if len(rest) == 1 and not rest.keys().isdisjoint(_TEXT_KEYS):
        [document] = rest.values()
    return Step("context", as_step_text(document), as_step_text(title))
