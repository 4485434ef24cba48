"""What files held, apart from their rows. A worker sends this back after the last of them."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from rejudge.db.errors import Message
from rejudge.db.records import Record, Result
from rejudge.engine.formats.kit.base import Run
from rejudge.engine.importing.account import Reading
from rejudge.engine.support.text import pluralize

_MAX_FILES_WITH_OWN_NOTE = 3


class Remark(NamedTuple):
    """Something that a format said about some rows of a file."""

    file: str
    rows: int
    text: str


@dataclass(slots=True)
class SourceSummary:
    """What one file, or one member of an archive, has in common with others."""

    name: str
    """As messages give it."""
    path: PurePath
    """In full."""
    reading: Reading = field(default_factory=lambda: Reading(""))
    judged: set[tuple[str, ...]] = field(default_factory=set)
    """Each judge with a model that it graded, or with two that it compared."""
    case_words: dict[str, str] = field(default_factory=dict)
    """The first user message of each case in a log, by the case's id."""
    same_words: dict[int, set[str]] = field(default_factory=dict)
    """Question ids that share their words, by the id that the words alone give."""
    references: dict[tuple[object, ...], int] = field(default_factory=dict)
    """The id of each reference's text, by what names its prompt."""
    published: list[Result] = field(default_factory=list)
    """Rows of AlpacaEval's leaderboard, which are staged once it is known whose they are."""
    runs: set[Run] = field(default_factory=set)
    unsigned_votes: int = 0
    default_reviewer: str = ""
    """The name that the unsigned votes are filed under."""
    first_record: Record | None = None


@dataclass(slots=True)
class FileSummary:
    """What the files of an import held, apart from their rows."""

    sources: list[SourceSummary] = field(default_factory=list)
    records: Counter[str] = field(default_factory=Counter)
    """By the name of the record's type."""
    failures: Counter[str] = field(default_factory=Counter)
    """The verdicts and the grades that failed, by their kind."""
    skipped_files: list[str] = field(default_factory=list)
    skipped_rows: list[str] = field(default_factory=list)
    forgotten_rows: int = 0
    remarks: list[Remark] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """What must be answered before the files can be imported."""
    renamed: set[tuple[str, str]] = field(default_factory=set)
    """Each option that replaced a name in the file, with that name."""

    def notes(self) -> list[str]:
        """Return the remarks and the advice. A remark on many files is made once."""
        by_text = defaultdict(list)
        for remark in self.remarks:
            by_text[remark.text].append(remark)
        notes: list[str] = []
        for remark in self.remarks:
            alike = by_text[remark.text]
            if len(alike) <= _MAX_FILES_WITH_OWN_NOTE:
                notes.append(
                    Message(f"{remark.file}, {pluralize(remark.rows, 'row')}: ", remark.text, ".")
                )
            elif remark is alike[0]:
                rows = pluralize(sum(other.rows for other in alike), "row")
                files = f"{remark.file} and {len(alike) - 1} more"
                notes.append(Message(f"{files}, {rows}: ", remark.text, "."))
        if self.forgotten_rows:
            notes.append(self.forgotten_note())
        return notes + self.advice

    def forgotten_note(self) -> str:
        return f"Left out: {pluralize(self.forgotten_rows, 'row')} of forgotten cases."

    def readings(self) -> list[Reading]:
        """Return the account of how the files were read: one for each format."""
        by_format: dict[str, Reading] = {}
        for source in self.sources:
            name = source.reading.format
            by_format.setdefault(name, Reading(name)).include(source.reading)
        return list(by_format.values())
