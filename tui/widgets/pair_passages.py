"""What goes in the prompt's pane and in each answer's: texts to read, and steps that fold."""

from functools import lru_cache
from typing import NamedTuple

from rejudge.engine.review import Pair, SplitSteps, Step, readable_text, split_steps
from rejudge.engine.support import pluralize
from rejudge.tui.widgets.text_layout import Passage

MAX_UNFOLDED_CHARACTERS = 100_000
"""The rest of a longer text is folded, so that no pair takes long to show."""

_SUMMARY_LENGTH = 400
_NOT_IMPORTED = Passage("(this text was not imported)", is_context=True)

_LABELS = {
    "assistant": "said",
    "reasoning": "thought",
    "tool_call": "→",
    "tool_result": "←",
}
"""What a step's line starts with, where that is not its kind."""


class PairPassages(NamedTuple):
    prompt: tuple[Passage, ...]
    first: tuple[Passage, ...]
    second: tuple[Passage, ...]


@lru_cache(4)
def pair_passages(pair: Pair, *, with_metadata: bool) -> PairPassages:
    """Return what both sides share for the prompt's pane, and the rest for each answer's."""
    if not pair.a.trace and not pair.b.trace:
        given = [step for step in pair.prompt.trace if with_metadata or step.kind != "metadata"]
        return PairPassages(
            prompt=(*map(_folded, given), *_turns(pair.prompt.turns)),
            first=_turns(pair.a.replies),
            second=_turns(pair.b.replies),
        )
    steps = split_steps(pair, with_metadata=with_metadata)
    return PairPassages(
        prompt=_shared(steps, pair.prompt.turns),
        first=_own(steps.a, pair.a.replies),
        second=_own(steps.b, pair.b.replies),
    )


def text_passages(text: str, heading: str = "", *, is_context: bool = False) -> list[Passage]:
    """Return the passage for a text, and a folded one for the rest of a very long text."""
    if not text.strip():
        return [Passage("(blank)", heading, is_context=True)]
    passages = [Passage(text[:MAX_UNFOLDED_CHARACTERS], heading, is_context=is_context)]
    rest = text[MAX_UNFOLDED_CHARACTERS:]
    if rest:
        passages.append(Passage(rest, pluralize(len(rest), "more character"), fold="rest"))
    return passages


def _turn(text: str, number: int, *, count: int) -> list[Passage]:
    """Return one of `count` turns. All but the last are faint."""
    if count == 1:
        return text_passages(text)
    if number < count:
        return text_passages(text, f"turn {number}", is_context=True)
    return text_passages(text, f"turn {number}, to judge")


def _turns(turns: tuple[str, ...]) -> tuple[Passage, ...]:
    passages = []
    for number, text in enumerate(turns, start=1):
        passages += _turn(text, number, count=len(turns))
    return tuple(passages) or (_NOT_IMPORTED,)


def _shared(steps: SplitSteps, turns: tuple[str, ...]) -> tuple[Passage, ...]:
    shared_turns = sum(step.kind == "user" for step in steps.shared)
    if not shared_turns:
        return (*map(_folded, steps.shared), *_turns(turns))
    # If a side has turns of its own, none of these is labelled as the one to judge.
    own_turns = sum(step.kind == "user" for step in (*steps.a, *steps.b))
    number = 0
    passages = []
    for step in steps.shared:
        if step.kind == "user":
            number += 1
            passages += _turn(step.text, number, count=shared_turns + own_turns)
        else:
            passages.append(_folded(step))
    return tuple(passages)


def _own(steps: tuple[Step, ...], replies: tuple[str, ...]) -> tuple[Passage, ...]:
    """Return one side's steps and its answer. What the user said is never folded."""
    passages = []
    for step in steps:
        passages += text_passages(step.text, "user") if step.kind == "user" else [_folded(step)]
    if not replies:
        return (*passages, _NOT_IMPORTED)
    heading = f"answer, after {pluralize(len(steps), 'step')}" if steps else ""
    return (*passages, *text_passages(replies[-1], heading))


def _summary(text: str, *, is_outline: bool) -> str:
    """Return the start of a text on one line."""
    lines = [" ".join(line.split()) for line in text[:_SUMMARY_LENGTH].split("\n")]
    if not is_outline:
        return " ".join(filter(None, lines))
    fields = [line.removeprefix("- ") for line in lines if line]
    return ", ".join(fields).replace(":, ", ": ")


def _folded(step: Step) -> Passage:
    text = readable_text(step)
    heading = f"{_LABELS.get(step.kind, step.kind)} {step.name}".strip()
    is_outline = text != step.text
    if step.kind == "metadata":
        summary = ""  # It may name the model, which a reviewer should not see by accident.
    elif step.kind == "attachment":
        summary = "(cannot be shown)"
    else:
        summary = _summary(text, is_outline=is_outline)
    return Passage(
        text or "(empty)", heading, fold="outline" if is_outline else "text", summary=summary
    )
