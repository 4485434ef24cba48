"""Makes passages of a pane's texts and steps, and folds whatever would take long to lay out.

Nothing is left out. What is folded comes in parts, each of which opens quickly.
"""

from collections.abc import Sequence
from dataclasses import replace

from rejudge.engine.review import TOOL_IMAGE, Step, readable_text
from rejudge.engine.support import pluralize
from rejudge.tui.widgets.text_layout import Passage

Entry = Passage | Step
"""A text to read, of any length, or a step."""

_PART_CHARACTERS = 100_000
_MAX_UNFOLDED_LINES = 5_000
_MAX_ENTRIES = 500
_MAX_OUTLINED_CHARACTERS = 300_000
"""Past this much in one pane, a step's JSON is shown as it was written."""

_MAX_OPENED_CHARACTERS = 500_000
_MAX_OPENED_LINES = 20_000

_SUMMARY_LENGTH = 400
_LONGEST_KEPT_LINE = 1_000
"""A part ends with a line, or else with a word, if one ends this near its limit."""

_LABELS = {
    "assistant": "said",
    "reasoning": "thought",
    "tool_call": "→",
    "tool_result": "←",
}
"""What a step's line starts with, where that is not its kind."""


def fold_entries(entries: Sequence[Entry]) -> tuple[Passage, ...]:
    """Return a pane's passages. The latest entries matter most, so the earliest fold first."""
    start = len(entries) - _count_shown_apart(entries)
    outline_room = _MAX_OUTLINED_CHARACTERS
    passages: list[Passage] = []
    for entry in reversed(entries[start:]):
        if isinstance(entry, Passage):
            passages[:0] = _fold_text(entry)
        elif entry.kind == "attachment" or len(entry.text) <= outline_room:
            text = readable_text(entry)
            outline_room -= len(text)
            passages[:0] = _fold_step(entry, text)
        else:
            passages[:0] = _fold_step(entry, entry.text)
    return (*_fold_together(entries[:start]), *passages)


def first_to_open(passages: Sequence[Passage]) -> list[int]:
    """Return the indexes of the passages that fold, as far as they can be opened together."""
    characters = 0
    lines = 0
    indexes = []
    for index, passage in enumerate(passages):
        if characters >= _MAX_OPENED_CHARACTERS or lines >= _MAX_OPENED_LINES:
            break
        if passage.fold:
            indexes.append(index)
            characters += len(passage.text)
            lines += passage.text.count("\n")
    return indexes


def _count_shown_apart(entries: Sequence[Entry]) -> int:
    """Count the latest entries that get passages of their own."""
    characters = 0
    lines = 0
    latest = entries[-_MAX_ENTRIES:]
    for count, entry in enumerate(reversed(latest[:-1]), start=1):
        if isinstance(entry, Passage):
            if characters >= _PART_CHARACTERS or lines >= _MAX_UNFOLDED_LINES:
                return count
            characters += len(entry.text)
            lines += entry.text.count("\n")
    return len(latest)


def _fold_text(passage: Passage) -> list[Passage]:
    """Return a text, with the rest of a very long one folded."""
    text = passage.text
    if not text or text.isspace():
        return [Passage("(blank)", passage.heading, is_context=True)]
    lines = text[: _end_of_part(text, 0)].split("\n", _MAX_UNFOLDED_LINES)
    start = "\n".join(lines[:_MAX_UNFOLDED_LINES])
    rest = text[len(start) :]
    if not rest:
        return [passage]
    folded = Passage(rest, pluralize(len(rest), "more character"), fold="rest")
    return [replace(passage, text=start), *_in_parts(folded)]


def _fold_step(step: Step, text: str) -> list[Passage]:
    if step.image:
        # An agent may take dozens of screenshots, which would bury its answer.
        small = step.name != TOOL_IMAGE
        heading = _heading(step)
        return [
            Passage(text, heading, fold="text", summary=text, image=step.image, has_thumbnail=small)
        ]
    is_outline = text != step.text
    if step.kind == "metadata":
        summary = ""  # It may name the model, which a reviewer should not see by accident.
    elif step.kind == "attachment":
        summary = "(cannot be shown)"
    else:
        summary = _summary(text, is_outline=is_outline)
    passage = Passage(
        text or "(empty)", _heading(step), fold="outline" if is_outline else "text", summary=summary
    )
    return _in_parts(passage)


def _fold_together(entries: Sequence[Entry]) -> list[Passage]:
    """Return the earliest entries as one folded text."""
    if not entries:
        return []
    text = "\n\n".join(f"[{_heading(entry)}]\n{entry.text}" for entry in entries)
    if any(isinstance(entry, Step) for entry in entries):
        return _in_parts(Passage(text, pluralize(len(entries), "earlier step"), fold="text"))
    return _in_parts(Passage(text, pluralize(len(entries), "earlier turn"), fold="rest"))


def _in_parts(passage: Passage) -> list[Passage]:
    """Split a folded passage, if it is too long to open at once."""
    if len(passage.text) <= _PART_CHARACTERS:
        return [passage]
    texts = []
    start = 0
    while start < len(passage.text):
        end = _end_of_part(passage.text, start)
        texts.append(passage.text[start:end])
        start = end
    parts = []
    for number, text in enumerate(texts, start=1):
        heading = f"{passage.heading}, part {number:,} of {len(texts):,}"
        summary = passage.summary if number == 1 else ""
        parts.append(replace(passage, text=text, heading=heading, summary=summary))
    return parts


def _end_of_part(text: str, start: int) -> int:
    limit = start + _PART_CHARACTERS
    if limit >= len(text):
        return len(text)
    for separator in ("\n", " "):
        position = text.rfind(separator, limit - _LONGEST_KEPT_LINE, limit)
        if position >= 0:
            return position
    return limit


def _heading(entry: Entry) -> str:
    if isinstance(entry, Passage):
        return entry.heading
    if entry.is_image:
        return f"{entry.name}, turn {entry.turn}" if entry.turn > 1 else entry.name
    return f"{_LABELS.get(entry.kind, entry.kind)} {entry.name}".strip()


def _summary(text: str, *, is_outline: bool) -> str:
    """Return the start of a text on one line."""
    lines = [" ".join(line.split()) for line in text[:_SUMMARY_LENGTH].split("\n")]
    if not is_outline:
        return " ".join(filter(None, lines))
    fields = [line.removeprefix("- ") for line in lines if line]
    return ", ".join(fields).replace(":, ", ": ")
