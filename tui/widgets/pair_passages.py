"""What goes in the prompt's pane and in each answer's: texts to read, and steps that fold."""

from functools import lru_cache
from typing import NamedTuple

from rejudge.engine.review import Item, Pair, SplitSteps, Step, split_steps
from rejudge.engine.support import pluralize
from rejudge.tui.widgets.folding import Entry, fold_entries
from rejudge.tui.widgets.text_layout import Passage

_NOT_IMPORTED = Passage("(this text was not imported)", is_context=True)


class PairPassages(NamedTuple):
    prompt: tuple[Passage, ...]
    first: tuple[Passage, ...]
    second: tuple[Passage, ...]
    shared_step_count: int


@lru_cache(4)
def pair_passages(pair: Item, reference: str | None, *, with_metadata: bool) -> PairPassages:
    """Return what both sides share for the prompt's pane, and the rest for each answer's."""
    if not isinstance(pair, Pair):
        steps = split_steps(pair, with_metadata=with_metadata)
        prompt = _shared(steps, pair.prompt.turns)
        first = _own(steps.a, pair.replies)
        second: list[Entry] = [Passage("")]
    elif pair.a.trace or pair.b.trace:
        steps = split_steps(pair, with_metadata=with_metadata)
        prompt = _shared(steps, pair.prompt.turns)
        first = _own(steps.a, pair.a.replies)
        second = _own(steps.b, pair.b.replies)
    else:
        given = [step for step in pair.prompt.trace if with_metadata or step.kind != "metadata"]
        images = [step for step in given if step.turn]
        prompt = [*(step for step in given if not step.turn), *_turns(pair.prompt.turns), *images]
        first = _turns(pair.a.replies)
        second = _turns(pair.b.replies)
    if reference:
        prompt.append(Passage(reference, "reference answer", is_aside=True))
    return PairPassages(
        prompt=fold_entries(prompt),
        first=fold_entries(first),
        second=fold_entries(second),
        shared_step_count=sum(isinstance(entry, Step) and not entry.image for entry in prompt),
    )


def _turn(text: str, number: int, *, count: int) -> Passage:
    """Return one of `count` turns. All but the last are faint."""
    if count == 1:
        return Passage(text)
    if number < count:
        return Passage(text, f"turn {number}", is_context=True)
    return Passage(text, f"turn {number}, to judge")


def _turns(turns: tuple[str, ...]) -> list[Entry]:
    if not turns:
        return [_NOT_IMPORTED]
    return [_turn(text, number, count=len(turns)) for number, text in enumerate(turns, start=1)]


def _shared(steps: SplitSteps, turns: tuple[str, ...]) -> list[Entry]:
    shared_turns = sum(step.kind == "user" for step in steps.shared)
    if not shared_turns:
        return [*steps.shared, *_turns(turns)]
    # If a side has turns of its own, none of these is labelled as the one to judge.
    own_turns = sum(step.kind == "user" for step in (*steps.a, *steps.b))
    number = 0
    entries: list[Entry] = []
    for step in steps.shared:
        if step.kind == "user":
            number += 1
            entries.append(_turn(step.text, number, count=shared_turns + own_turns))
        else:
            entries.append(step)
    return entries


def _own(steps: tuple[Step, ...], replies: tuple[str, ...]) -> list[Entry]:
    """Return one side's steps and its answer. What the user said is a text to read."""
    entries: list[Entry] = [
        Passage(step.text, "user") if step.kind == "user" else step for step in steps
    ]
    if not replies:
        return [*entries, _NOT_IMPORTED]
    heading = f"answer, after {pluralize(len(steps), 'step')}" if steps else ""
    return [*entries, Passage(replies[-1], heading)]
