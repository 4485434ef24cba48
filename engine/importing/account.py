"""The account of how files were read: who decided, what each winner meant, and what was left out.

It is worked out from the rows that go into a format and the records that come out. So it holds for
every format, and none has code for it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, NamedTuple

from rejudge.db.records import OVERALL_GRADE, REFERENCE, Answer, Record, Verdict, Vote
from rejudge.db.scales import Scale
from rejudge.engine.formats.kit.base import Format
from rejudge.engine.formats.kit.row import Row, quoted
from rejudge.engine.formats.kit.winners import WINNER_COLUMNS, is_number, spelling
from rejudge.engine.support.text import join_truncated, normalize_name, one_line

_MODEL_NAME = "the winner's name"
_FRACTION = "a fraction"
_OUTCOMES = {1.0: "first wins", 0.0: "second wins", 0.5: "tie", None: "failed"}
_MAX_VALUES_SHOWN = 10
_MAX_COLUMNS_SHOWN = 10
_WEIGHTY_COLUMN = re.compile(
    "system|context|retriev|statement|referenc|tool|vote|win|label|prefer|choice|human|rat", re.I
)
"""Columns that may change a result. They are listed first, and never cut from the list."""


class WinnerValue(NamedTuple):
    """One way in which winners were written, and how it was counted."""

    column: str
    """As the file names it. Empty if the format has no one column for the winner."""
    value: str
    outcome: str
    """`first wins`, `second wins`, `tie` or `failed`, of the answers as the file lists them."""


@dataclass(slots=True)
class Reading:
    """How all the files of one format were read."""

    format: str
    files: list[str] = field(default_factory=list)
    judges: Counter[str] = field(default_factory=Counter)
    """How many verdicts and grades each gave."""
    reviewers: Counter[str] = field(default_factory=Counter)
    """How many votes each cast."""
    winners: Counter[WinnerValue] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    """Failed verdicts and grades, by cause."""
    unread_columns: list[str] = field(default_factory=list)
    """Columns that have something in them, and were not used."""
    kept_columns: list[str] = field(default_factory=list)
    """The columns that were kept as the user's own."""
    scales: dict[str, str] = field(default_factory=dict)
    """The scale that the grades on each criterion were read on."""

    def include(self, other: "Reading") -> None:
        """Add the account of more files to this one."""
        self.files += other.files
        self.judges += other.judges
        self.reviewers += other.reviewers
        self.winners += other.winners
        self.failures += other.failures
        self.scales |= other.scales
        self.unread_columns = list(dict.fromkeys(self.unread_columns + other.unread_columns))
        self.kept_columns = list(dict.fromkeys(self.kept_columns + other.kept_columns))


class _WatchedCells(dict[str, Any]):
    """A row's cells, which take each column that is looked up off a list."""

    def __init__(self, cells: dict[str, Any], unread: dict[str, None], read: set[str]) -> None:
        super().__init__(cells)
        self._unread = unread
        self._read = read

    def __getitem__(self, column: str) -> Any:
        self.get(column)
        return super().__getitem__(column)

    def get(self, column: str, default: Any = None, /) -> Any:
        self._unread.pop(column, None)
        self._read.add(column)
        return super().get(column, default)


class Observer:
    """Watches one file's rows and records go by, and gives the account of them."""

    def __init__(self, file_format: Format, first_rows: Sequence[Row]) -> None:
        self._format = file_format
        self._known_columns = file_format.known_columns
        self._first_columns = set(first_rows[0].cells)
        self.winner_columns = tuple(name for name in WINNER_COLUMNS if name in self._known_columns)
        self._accounted_for = {"", *self._known_columns}
        self.unread: dict[str, None] = {}
        self._failures: Counter[str] = Counter()
        self._scales: dict[str, Scale] = {}
        # Plain tuples, since one is made for every row. `reading` unpacks them.
        self._decisions: defaultdict[tuple[Any, ...], int] = defaultdict(int)
        self._grades: Counter[tuple[type, str, str]] = Counter()

    def watch(self, row: Row) -> Row:
        """Return the row to give to the format: a watched one if it is first to fill a column."""
        if self._accounted_for.issuperset(row.cells):
            return row
        new_columns = [
            column
            for column, cell in row.cells.items()
            if column not in self._accounted_for and is_filled(cell)
        ]
        if not new_columns:
            return row
        self._accounted_for.update(new_columns)
        self.unread.update(dict.fromkeys(new_columns))
        cells = _WatchedCells(row.cells, self.unread, self._accounted_for)
        return Row(row.place, cells, row.from_sheet, row.problem, row.is_short)

    def count(self, row: Row, records: Sequence[Record]) -> None:
        """Count a row's decisions. With a winner column for each, they come in the same order."""
        columns = self.winner_columns
        for index, record in enumerate(records):
            if type(record) is Verdict:
                decider = record.judge
                if record.value is None:
                    self._failures[record.failure or ""] += 1
            elif type(record) is Vote:
                decider = record.reviewer
            else:
                continue
            if isinstance(record.item, Answer):
                self._grades[type(record), decider, record.item.model] += 1
                self._scales[record.criterion] = record.scale
                continue
            column = columns[index % len(columns)] if columns else ""
            value = row.cells.get(column) if column else None
            share = record.value
            if share is not None and share not in _OUTCOMES:
                share = float(share > 0.5)
                value = value and _FRACTION
            if value is not None and type(value) is not str:
                value = str(value)
            a, b = record.item
            self._decisions[type(record), decider, a.model, b.model, column, value, share] += 1

    def judged(self) -> set[tuple[str, ...]]:
        """Return each judge with a model that it graded, or with two that it compared."""
        judged: set[tuple[str, ...]] = {
            (name, model) for kind, name, model in self._grades if kind is Verdict
        }
        for kind, judge, model_a, model_b, *_ in self._decisions:
            if kind is Verdict:
                judged.add((judge, *sorted([model_a, model_b])))
        return judged

    def reading(self, file: str, their_names: dict[str, str]) -> Reading:
        """Return the account. `their_names` has the file's own name for each mapped column."""
        reading = Reading(self._format.name, [file], failures=self._failures)
        reading.scales = {criterion: scale.name for criterion, scale in self._scales.items()}
        for (kind, decider, _model), count in self._grades.items():
            deciders = reading.judges if kind is Verdict else reading.reviewers
            deciders[decider] += count
        for decision, count in self._decisions.items():
            kind, decider, model_a, model_b, column, cell, share = decision
            deciders = reading.judges if kind is Verdict else reading.reviewers
            deciders[decider] += count
            value = spelling(cell or "")
            winner = {1.0: model_a, 0.0: model_b}.get(share)
            if value == winner and not is_number(value):
                value = _MODEL_NAME
            shown_column = their_names.get(column, column) if value else ""
            reading.winners[WinnerValue(shown_column, value, _OUTCOMES[share])] += count
        reading.unread_columns = list(self.unread)
        return reading

    def misspelt_columns(self) -> Iterator[str]:
        """Describe each unread column whose name is nearly one of the format's."""
        absent = sorted(self._known_columns - self._first_columns)
        for column in self.unread:
            for guess in get_close_matches(column.lower(), absent, n=1, cutoff=0.85):
                yield f"{quoted(column)} (not {guess}?)"


def is_filled(cell: object) -> bool:
    """Return whether a cell holds anything."""
    if isinstance(cell, str):
        return bool(cell.strip())
    if isinstance(cell, list | dict):
        return bool(cell)
    # Only NaN differs from itself.
    return cell is not None and cell == cell


def their_column_names(mapping: dict[str, str], ours: Sequence[str]) -> dict[str, str]:
    """Return the files' names for those of our columns that `--map` names."""
    spellings = {normalize_name(name): name for name in ours}
    names = {}
    for source, target in mapping.items():
        if normalize_name(target) in spellings:
            names[spellings[normalize_name(target)]] = source
    return names


def describe_reading(reading: Reading) -> list[str]:
    """Put an account into a few lines, or none if there is only the format to tell."""
    lines = []
    if reading.judges:
        noun = "the judge" if len(reading.judges) == 1 else "the judges"
        lines.append(f"Decided by {noun} {join_truncated(list(reading.judges), 4)}.")
    if reading.reviewers:
        noun = "the reviewer" if len(reading.reviewers) == 1 else "the reviewers"
        lines.append(f"Voted on by {noun} {join_truncated(list(reading.reviewers), 4)}.")
    for column in dict.fromkeys(winner.column for winner in reading.winners):
        lines.append(_describe_winners(reading.winners, column))
    if reading.scales.keys() - {OVERALL_GRADE}:
        scales = [f"{criterion} ({scale})" for criterion, scale in reading.scales.items()]
        lines.append(f"Graded on {join_truncated(scales, _MAX_VALUES_SHOWN)}.")
    if reading.failures:
        causes = [f"{cause[:80]} ({count:,})" for cause, count in reading.failures.most_common()]
        lines.append(f"Why they failed: {join_truncated(causes, 3)}.")
    if REFERENCE in reading.kept_columns:
        lines.append("The answers include the references in the column 'reference'.")
    if own := [name for name in reading.kept_columns if name != REFERENCE]:
        lines.append(f"Columns kept only to slice by: {_describe_columns(own)}.")
    if reading.unread_columns:
        lines.append(f"Columns not read: {_describe_columns(reading.unread_columns)}.")
    return [one_line(line) for line in lines]


def _describe_winners(winners: Counter[WinnerValue], column: str) -> str:
    parts = []
    for winner, count in sorted(winners.items()):
        if winner.column != column:
            continue
        is_literal = winner.value not in (_MODEL_NAME, _FRACTION)
        value = quoted(winner.value) if is_literal else winner.value
        meaning = f"{value} as {winner.outcome}" if column else winner.outcome
        parts.append(f"{meaning} ({count:,})")
    heading = f"Counted {column}" if column else "Counted"
    return f"{heading}: {join_truncated(parts, _MAX_VALUES_SHOWN)}."


def _describe_columns(columns: list[str]) -> str:
    weighty = [column for column in columns if _WEIGHTY_COLUMN.search(column)]
    names = [quoted(column) for column in dict.fromkeys([*weighty, *columns])]
    return join_truncated(names, max(len(weighty), _MAX_COLUMNS_SHOWN))
