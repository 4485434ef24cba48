"""Guards every format against losing text, by setting each row beside its records."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from rejudge.db.errors import Message, RejudgeError
from rejudge.db.records import Answer, Pair, Record, Verdict
from rejudge.db.traces import ASSISTANT_IMAGE
from rejudge.engine.formats.chat.cells import chat_value
from rejudge.engine.formats.kit.base import FileContext, Format
from rejudge.engine.formats.kit.row import Row, quoted
from rejudge.engine.formats.kit.winners import WINNER_COLUMNS

_PROSE = re.compile(r"[^\W\d]\S? \S+ \S|[^\W\d]{2}[.?!](\s|$)|[\u0e00-\u0e7f\u3040-\ud7af]{6}")
"""Three words, the end of a sentence, or a phrase in a script that has no spaces."""
_SEAMS = re.compile(r'\n|\\.|"|</?\w+>|^\w+: ', re.MULTILINE)
"""Where a format may cut a text up: at lines, JSON's marks, tags and speakers' names."""
_ROWS_CHECKED_WHOLE = 50
"""After these only lists of messages are checked, since those alone vary in shape."""


class LostText:
    """Watches one file. Whole columns that go unread are in its account already."""

    def __init__(self, name: str, file_format: Format, context: FileContext) -> None:
        self._name = name
        self._context = context
        self._columns = file_format.known_columns - set(WINNER_COLUMNS)
        self._boilerplate = file_format.boilerplate
        self._rows = 0
        self._examples: dict[str, str] = {}
        """The first text that was lost in each place."""
        self._is_all_blank: dict[str, bool] = {}
        """For `prompts` and for `answers`, once there has been one."""

    def check(self, row: Row, records: Sequence[Record]) -> None:
        """Remark on each place in a row whose prose is in none of its records."""
        self._rows += 1
        if self._is_all_blank.get("prompts", True) or self._is_all_blank.get("answers", True):
            self._note_blanks(records)
        cells = row.cells
        if self._rows > _ROWS_CHECKED_WHOLE:
            cells = {
                column: cell
                for column, cell in cells.items()
                if type(cell) is list or (type(cell) is str and cell[:2] == "[{")
            }
        # A row for one turn leaves the later turns of its conversations to other rows.
        if not (cells and records) or row.cells.get("turn"):
            return

        kept = {text for _, text in _texts("", records)}
        all_kept = "\n".join(kept)
        lost = {
            place: text
            for column in sorted(self._columns.intersection(cells))
            for place, text in _texts(column, chat_value(cells[column]))
            if text not in kept and not place.startswith(self._boilerplate)
            if _is_lost(text, all_kept)
        }
        for place, text in lost.items():
            example = self._examples.setdefault(place, quoted(" ".join(text.split())))
            self._context.remark(f"the text in {place} is not imported, such as {example}")

    def refuse_if_blank(self) -> None:
        """Refuse a file whose prompts or answers are all blank, as after a misreading."""
        for what, is_blank in self._is_all_blank.items():
            if is_blank:
                clues = [Message("\n  ", *remark) for remark in self._context.remarks]
                raise RejudgeError(
                    f"Cannot import {self._name}: all of its {what} are blank.", *clues
                )

    def _note_blanks(self, records: Sequence[Record]) -> None:
        for record in records:
            item = record.item if isinstance(record, Verdict) else record
            answers = item if isinstance(item, Pair) else [item]
            for answer in (each for each in answers if isinstance(each, Answer)):
                # An image can ask or answer with no words, and so can a call to a tool.
                shown = [step.name for step in answer.prompt.trace if step.is_image]
                calls = [step.kind for step in answer.trace if step.kind == "tool_call"]
                made = [step.name for step in answer.trace if step.name == ASSISTANT_IMAGE]
                self._note("prompts", (*answer.prompt.turns, *shown))
                self._note("answers", (*answer.replies[-1:], *calls, *made))

    def _note(self, what: str, texts: Sequence[str]) -> None:
        if texts and self._is_all_blank.get(what, True):
            self._is_all_blank[what] = not "".join(texts).strip()


def _texts(place: str, value: Any) -> Iterator[tuple[str, str]]:
    """Yield every string in a value, after the keys that lead to it."""
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(f"{place}.{key}", item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(place, item)


def _is_lost(text: str, kept: str) -> bool:
    """Say whether a text has prose that was kept in no form: within another, as JSON, in pieces."""
    # An image's base64 has none of these marks, and would take the pattern long to go through.
    if (text.isascii() and not any(mark in text for mark in " .?!")) or not _PROSE.search(text):
        return False
    text = text.strip()
    if text in kept or json.dumps(text, ensure_ascii=False)[1:-1] in kept:
        return False
    pieces = filter(_PROSE.search, _SEAMS.split(text))
    return any(piece.strip() not in kept for piece in pieces)
