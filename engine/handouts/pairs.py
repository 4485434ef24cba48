"""A handout's rows grouped into pairs or single answers, as a ballot or a workbook shows them.

What the two sides have in common is shown once. Each side's own steps go with its answer.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby

from rejudge.db.connection.store import Store
from rejudge.db.ids import parse_pair_name
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Answer, Item, Pair, answers_in
from rejudge.db.scales import PREFERENCE, Choice, Scale
from rejudge.db.traces import Step, StepKind, Trace
from rejudge.engine.formats.native.pair_rows import winner_of
from rejudge.engine.review.item import first_side
from rejudge.engine.review.shared_steps import split_steps
from rejudge.engine.support.text import escape_controls

HandoutRow = Mapping[str, object]

STEP_NAMES: dict[StepKind, str] = {
    "system": "System prompt",
    "context": "Context",
    "tools": "Tool list",
    "user": "User message",
    "assistant": "Earlier answer",
    "reasoning": "Reasoning",
    "tool_call": "Tool call",
    "tool_result": "Tool result",
    "attachment": "Attachment",
    "metadata": "Metadata",
}


@dataclass(frozen=True, slots=True)
class HandoutItem:
    """One answer, or a pair with its sides in the order of its rows."""

    item_id: int
    rows: list[HandoutRow]
    """One for each question that is asked about it."""
    answers: tuple[Answer, ...]
    shared_steps: Trace
    """Of a single answer, all of its steps."""
    own_steps: tuple[Trace, ...]


def group_items(store: Store, rows: Iterable[HandoutRow], *, blind: bool) -> list[HandoutItem]:
    """Group consecutive rows of one item, and read its traces. `blind` leaves out metadata."""
    reader = RecordReader(store)
    items = []
    for name, group in groupby(rows, key=lambda row: row["pair_id"]):
        its_rows = list(group)
        item_id = parse_pair_name(str(name))
        assert item_id is not None
        item = as_shown(reader, item_id, str(its_rows[0]["reviewer"]))
        own: tuple[Trace, ...] = ((),)
        if isinstance(item, Answer):
            shared = item.visible_steps() if blind else item.steps()
        else:
            steps = split_steps(item, with_metadata=not blind)
            shared = steps.shared
            own = (with_messages_between(steps.a, item.a), with_messages_between(steps.b, item.b))
        items.append(HandoutItem(item_id, its_rows, answers_in(item), shared, own))
    return items


def as_shown(reader: RecordReader, item_id: int, reviewer: str) -> Item:
    """Return an item with its sides in the order that the app would show them to a reviewer."""
    item = reader.known_item(item_id)
    if isinstance(item, Pair) and first_side(reviewer, item_id) == "b":
        return item.swapped()
    return item


def scale_in(row: HandoutRow) -> Scale:
    """Return the scale of a row's question."""
    return Scale.named(str(row.get("scale"))) or PREFERENCE


def cell_of(scale: Scale, choice: Choice) -> str:
    """Return what a choice is written as, in `winner` or in `grade`."""
    return winner_of(choice.value) if scale.arity == 2 else choice.label


def readable(text: str) -> str:
    """Return a text with plain newlines, and a visible symbol for each hidden character."""
    return escape_controls(text.replace("\r\n", "\n"))


def step_title(step: Step) -> str:
    """Return a step's heading, such as `Tool call: search`."""
    if step.is_image:
        return step.name.capitalize() + ("" if step.image else ", which is not stored")
    title = STEP_NAMES[step.kind]
    return f"{title}: {step.name}" if step.name else title


def with_messages_between(own: Trace, answer: Answer) -> Trace:
    """Return a side's own steps, with the user's messages that came between its earlier answers."""
    remaining = deque(own)
    answers = sum(step.kind == "assistant" for step in own)
    answers_passed = 0
    steps = []
    for step in answer.steps():
        if remaining and (step.kind, step.text) == (remaining[0].kind, remaining[0].text):
            steps.append(remaining.popleft())
            answers_passed += step.kind == "assistant"
        elif step.kind == "user" and 0 < answers_passed < answers:
            steps.append(step)
    return tuple(steps)
