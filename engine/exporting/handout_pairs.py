"""A handout's rows grouped into pairs, as a ballot or a workbook shows them to a person.

What the two sides have in common is shown once. Each side's own steps go with its answer.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

from rejudge.db.connection.store import Store
from rejudge.db.ids import parse_pair_name
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import Answer, Pair
from rejudge.db.traces import Step, StepKind, Trace
from rejudge.engine.review.item import first_side
from rejudge.engine.support.text import escape_controls

HandoutRow = Mapping[str, object]

OVERALL_QUESTION = "Which answer is better?"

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

_GIVEN_KINDS = {"system", "context", "tools", "user", "attachment"}
"""The steps that a model is given, which mean the same wherever they come in its trace."""


@dataclass(frozen=True, slots=True)
class HandoutPair:
    """One pair, with its sides in the order of its rows."""

    pair_id: int
    rows: list[HandoutRow]
    """One for each question that is asked about the pair."""
    pair: Pair
    shared_steps: Trace
    own_steps: tuple[Trace, Trace]


def group_pairs(store: Store, rows: Iterable[HandoutRow], *, blind: bool) -> list[HandoutPair]:
    """Group consecutive rows of one pair, and read its traces. `blind` leaves out metadata."""
    reader = RecordReader(store)
    pairs = []
    for name, group in groupby(rows, key=lambda row: row["pair_id"]):
        pair_rows = list(group)
        pair_id = parse_pair_name(str(name))
        assert pair_id is not None
        pair = reader.known_pair(pair_id)
        if first_side(str(pair_rows[0]["reviewer"]), pair_id) == "b":
            pair = pair.swapped()
        shared, own_a, own_b = split_steps(
            _visible_steps(pair.a, blind=blind), _visible_steps(pair.b, blind=blind)
        )
        pairs.append(HandoutPair(pair_id, pair_rows, pair, shared, own_steps=(own_a, own_b)))
    return pairs


def readable(text: str) -> str:
    """Return a text with plain newlines, and a visible symbol for each hidden character."""
    return escape_controls(text.replace("\r\n", "\n"))


def step_title(step: Step) -> str:
    """Return a step's heading, such as `Tool call: search`."""
    title = STEP_NAMES[step.kind]
    return f"{title}: {step.name}" if step.name else title


def split_steps(steps_a: Trace, steps_b: Trace) -> tuple[Trace, Trace, Trace]:
    """Return the steps that two traces share, then each one's own.

    They share their common start, and whatever both were given after it. A tool's call or result
    stays with its side once the traces differ, so that each side can be followed.
    """
    shared_a = set()
    shared_b = set()
    for index, (step_a, step_b) in enumerate(zip(steps_a, steps_b, strict=False)):
        if step_a != step_b:
            break
        shared_a.add(index)
        shared_b.add(index)

    start = len(shared_a)
    given_a = [i for i in range(start, len(steps_a)) if steps_a[i].kind in _GIVEN_KINDS]
    given_b = [i for i in range(start, len(steps_b)) if steps_b[i].kind in _GIVEN_KINDS]
    matcher = SequenceMatcher(
        a=[steps_a[i] for i in given_a], b=[steps_b[i] for i in given_b], autojunk=False
    )
    for block in matcher.get_matching_blocks():
        shared_a.update(given_a[block.a : block.a + block.size])
        shared_b.update(given_b[block.b : block.b + block.size])

    shared = tuple(steps_a[index] for index in sorted(shared_a))
    return shared, _own_steps(steps_a, shared_a), _own_steps(steps_b, shared_b)


def _own_steps(steps: Trace, shared: set[int]) -> Trace:
    """Return a side's own steps. Between two of its earlier answers, the user's message stays."""
    own = [index for index in range(len(steps)) if index not in shared]
    answers = [index for index in own if steps[index].kind == "assistant"]
    if answers:
        between = range(answers[0], answers[-1])
        own += [index for index in between if index in shared and steps[index].kind == "user"]
    return tuple(steps[index] for index in sorted(own))


def _visible_steps(answer: Answer, *, blind: bool) -> Trace:
    # The form of a call's id differs between providers, and would keep equal steps apart.
    steps = (step._replace(call_id="") for step in answer.steps())
    return tuple(step for step in steps if not (blind and step.kind == "metadata"))
