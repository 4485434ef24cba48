"""Keeping the columns that a format does not read, for every format at once.

They go to the row's answers, or to its prompt if it has none. Whether a column describes the case
shows only later, in whether the answers to each prompt agree on it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from rejudge.db.ids import parse_pair_name
from rejudge.db.records import (
    CATEGORY_COLUMN,
    REFERENCE,
    Answer,
    Columns,
    Pair,
    Prompt,
    Record,
    Verdict,
    Vote,
)
from rejudge.engine.formats.chat.cells import structured_cell
from rejudge.engine.formats.kit.base import FileContext, columns
from rejudge.engine.formats.kit.row import Row, as_text, quoted
from rejudge.engine.importing.cases import prompt_of

MAX_COLUMNS = 50
MAX_LENGTH = 200
"""Characters in a name or a value. Anything longer is a text, and nothing to slice by."""

_OBJECTS = ("metadata", "metadata_a", "metadata_b", "usage", "testCase")
"""Cells whose keys are columns. In promptfoo's `testCase`, those of its own metadata are."""
_BOOKKEEPING = columns("""
    tstamp datasplit sample_mode answer_id review_id promptId as_of rejudge_version decided_by
    chosen_share pair_id
""")
"""What benchmarks and tools write in every row for their own use."""
_NO_COLUMNS = {"", CATEGORY_COLUMN, *_OBJECTS}
_SIDES = ("_a", "_b")


class OwnColumns:
    """Goes through one file's rows, after its format has."""

    def __init__(self, context: FileContext) -> None:
        self._context = context
        self._references: dict[int, int] = {}
        self.names: dict[str, None] = {}
        """The names that were kept, in order."""
        self.sources: set[str] = set()
        """The file's columns that they came from."""

    def add_to(self, records: list[Record], row: Row, unread: Iterable[str]) -> list[Record]:
        """Return a row's records with its `unread` cells, followed by any reference answer."""
        if _BOOKKEEPING.issuperset(unread) and row.cells.keys().isdisjoint(_OBJECTS):
            return records
        if _is_from_handout(row):
            self.sources.add(REFERENCE)
            return records
        prompt = prompt_of(records[-1]) if records else None
        # The cells of a run that gave no reply are about that run, and not about its prompt.
        is_run = self._context.options.model or "model" in row.cells
        if prompt is None or not prompt.turns or (is_run and prompt is records[-1]):
            return records

        has_sides = isinstance(getattr(records[-1], "item", records[-1]), Pair)
        values: dict[str, dict[str, str]] = {"": {}, "_a": {}, "_b": {}}
        references: list[Record] = []
        for source in dict.fromkeys([*_OBJECTS, *unread]):
            if source in _BOOKKEEPING or source not in row.cells:
                continue
            side = source[-2:] if has_sides and source.endswith(_SIDES) else ""
            for name, value in _cells(row, source, source.removesuffix(side)):
                if name == REFERENCE:
                    references += self._reference(prompt, value)
                elif self._has_room(name, value):
                    values[side][name] = value
                else:
                    continue
                self.names[name] = None
                self.sources.add(source)
        a, b = values[""] | values["_a"], values[""] | values["_b"]
        return [_with_columns(record, a, b) for record in records] + references

    def _has_room(self, name: str, value: str) -> bool:
        if max(len(name), len(value)) > MAX_LENGTH:
            self._context.remark(f"{quoted(name)} has over {MAX_LENGTH} characters, so is not kept")
            return False
        if name not in self.names and len(self.names) >= MAX_COLUMNS:
            self._context.remark(f"only the first {MAX_COLUMNS} columns of your own are kept")
            return False
        return True

    def _reference(self, prompt: Prompt, text: str) -> list[Record]:
        """Return a prompt's reference answer, the first time that the file gives one."""
        key = hash(prompt)
        if key not in self._references:
            self._references[key] = hash(text)
            return [Answer(prompt, REFERENCE, (text,), variant=REFERENCE)]
        if self._references[key] != hash(text):
            self._context.remark("the prompt has had another reference already, which stands")
        return []


def _is_from_handout(row: Row) -> bool:
    is_ours = parse_pair_name(str(row.cells.get("pair_id"))) is not None
    return is_ours and "standing" not in row.cells


def _cells(row: Row, source: str, name: str) -> Iterator[tuple[str, str]]:
    """Yield the single values in a cell, each after its name."""
    cell = row.cells[source]
    if source in _OBJECTS:
        # Parquet gives an object as JSON, as a spreadsheet does.
        cell = structured_cell(replace(row, from_sheet=True), source)
    if source == "testCase" and isinstance(cell, dict):
        cell = cell.get("metadata")
    cells = cell if source in _OBJECTS and isinstance(cell, dict) else {name: cell}
    for key, value in cells.items():
        if isinstance(value, (list, dict)) or key in _NO_COLUMNS:
            continue
        # pandas writes a column of whole numbers as floats if any is missing.
        is_whole = isinstance(value, float) and value.is_integer()
        text = as_text(int(value) if is_whole else value, key) or ""
        if text := text.strip():
            # These two marks have a meaning in `MODEL:COLUMN=VALUE`.
            yield key.replace(":", "_").replace("=", "_"), text


def _with_columns(record: Any, a: dict[str, str], b: dict[str, str]) -> Any:
    """Return a record with columns. `b` has those of a pair's second answer."""
    if type(record) is Verdict or type(record) is Vote:
        return record._replace(item=_with_columns(record.item, a, b))
    if isinstance(record, Pair):
        return Pair(_with_columns(record.a, a, a), _with_columns(record.b, b, b))
    if not a or not isinstance(record, (Prompt, Answer)):
        return record
    merged: Columns = tuple(sorted((a | dict(record.columns)).items()))
    return record._replace(columns=merged)
