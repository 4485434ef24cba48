"""Dividing a pair's steps into those that both sides share and those that are one side's own."""

from collections import Counter
from typing import NamedTuple

from rejudge.db.queries.step_text import readable_text
from rejudge.db.records import Answer, Item, Pair
from rejudge.db.traces import TOOL_IMAGE, Image, Step, Trace

__all__ = [
    "TOOL_IMAGE",
    "Image",
    "Item",
    "Pair",
    "SplitSteps",
    "Step",
    "readable_text",
    "split_steps",
]

_GIVEN_KINDS = ("system", "context", "tools", "user", "attachment", "metadata")
"""What a model is given. The other kinds of step are what it did."""


class SplitSteps(NamedTuple):
    """Each step of each side is either in `shared` or among that side's own."""

    shared: Trace
    a: Trace
    b: Trace


def split_steps(pair: Item, *, with_metadata: bool) -> SplitSteps:
    """Divide the steps that came before a pair's last replies.

    What both sides were given is shared wherever it comes. What they did is shared only until they
    part ways, since the same call may mean something else after that. A single answer's steps
    stay in order, and its own are those after the user's last turn.
    """
    if isinstance(pair, Answer):
        steps = _steps_of(pair, with_metadata=with_metadata)
        asked = max((n for n, step in enumerate(steps, 1) if step.kind == "user"), default=0)
        return SplitSteps(tuple(steps[:asked]), tuple(steps[asked:]), ())
    first = _steps_of(pair.a, with_metadata=with_metadata)
    second = _steps_of(pair.b, with_metadata=with_metadata)
    shared_in_first, shared_in_second = _same_opening_actions(first, second)
    for kind in _GIVEN_KINDS:
        in_first = _also_in(first, second, kind)
        in_second = _also_in(second, first, kind)
        # The same documents in another order are not shared: the order may be what is compared.
        if list(in_first.values()) == list(in_second.values()):
            shared_in_first.update(in_first)
            shared_in_second.update(in_second)
    return SplitSteps(
        shared=tuple(first[index] for index in sorted(shared_in_first)),
        a=tuple(step for index, step in enumerate(first) if index not in shared_in_first),
        b=tuple(step for index, step in enumerate(second) if index not in shared_in_second),
    )


def _steps_of(answer: Answer, *, with_metadata: bool) -> list[Step]:
    """Return an answer's steps without call ids, which differ from one run to the next.

    A result takes the name of its call instead.
    """
    tool_by_call: dict[str, str] = {}
    steps = []
    for step in answer.steps():
        if step.kind == "tool_call" and step.call_id:
            tool_by_call[step.call_id] = step.name
        if with_metadata or step.kind != "metadata":
            name = step.name or tool_by_call.get(step.call_id, "")
            steps.append(step._replace(name=name, call_id=""))
    return steps


def _also_in(steps: list[Step], others: list[Step], kind: str) -> dict[int, Step]:
    """Return the steps of one kind that the other side has too, by their position."""
    unmatched = Counter(step for step in others if step.kind == kind)
    found = {}
    for index, step in enumerate(steps):
        if step.kind == kind and unmatched[step]:
            unmatched[step] -= 1
            found[index] = step
    return found


def _same_opening_actions(first: list[Step], second: list[Step]) -> tuple[set[int], set[int]]:
    """Return the positions, on each side, of what both did before they parted ways."""
    in_first = [index for index, step in enumerate(first) if step.kind not in _GIVEN_KINDS]
    in_second = [index for index, step in enumerate(second) if step.kind not in _GIVEN_KINDS]
    count = 0
    open_calls = 0
    for number, (left, right) in enumerate(zip(in_first, in_second, strict=False), start=1):
        step = first[left]
        if step != second[right]:
            break
        if step.kind == "tool_call":
            open_calls += 1
        elif step.kind == "tool_result":
            open_calls -= 1
        if open_calls <= 0:  # A call stays with its result.
            count = number
    return set(in_first[:count]), set(in_second[:count])
