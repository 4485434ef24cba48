"""Noticing the rows of one file that would replace each other, so that only one would count."""

from collections.abc import Iterable
from itertools import zip_longest
from operator import attrgetter
from typing import NamedTuple

from rejudge.db.records import Answer, Record, Verdict, Vote
from rejudge.engine.formats.kit.options import RepeatKind
from rejudge.engine.formats.kit.row import Row
from rejudge.engine.importing.spellings import plain_spelling

_MAX_ROWS_KEPT = 50_000
_content = attrgetter("model", "replies", "trace")


class Rivalry(NamedTuple):
    """Two rows in which one judge or reviewer decides one thing."""

    earlier_place: str
    row: Row
    record: Verdict | Vote
    columns: list[str]
    """The unread columns in which the two differ, or all of them if the earlier was not kept."""


class Rivals:
    """Goes through a file's rows in order. It holds hashes, so that no text is kept."""

    def __init__(
        self, repeats: RepeatKind | None, known: frozenset[str], rows: Iterable[Row]
    ) -> None:
        """`known` has the columns that the format reads, and `rows` are the file's first."""
        self._repeats = repeats
        self._unread = sorted(set().union(*(row.cells for row in rows)) - known)
        self._decisions: dict[int, int] = {}
        """The first decision on each thing."""
        self._rows: dict[int, tuple[str, tuple[int, ...]]] = {}
        """For the first things, their row's place and unread cells."""
        self.first: Rivalry | None = None

    def add(self, row: Row, records: Iterable[Record]) -> None:
        """Take the next row. Our own exports and handouts say which of their rows stand."""
        if self.first or self._repeats == "runs" or "standing" in row.cells:
            return
        for record in records:
            if type(record) is Vote:
                is_from_handout = record.queue and "pair_id" in row.cells
                if not (is_from_handout or record.undone_at):
                    self._compare(row, record, record.reviewer)
            elif type(record) is Verdict and _may_replace(record):
                self._compare(row, record, record.judge)

    def _compare(self, row: Row, record: Verdict | Vote, decider: str) -> None:
        item = record.item
        prompt = item.prompt
        cells = tuple(map(hash, map(str, map(row.cells.get, self._unread))))
        subject: object
        if isinstance(item, Answer):
            texts = _content(item)
            subject = (item.model, (self._repeats == "samples" or type(record) is Vote) and texts)
            decision = hash((record.value, texts, cells))
        else:
            a, b = hash(_content(item.a)), hash(_content(item.b))
            if isinstance(record, Vote):
                subject = (min(a, b), max(a, b))
                decision = hash((record.value if a < b else 1 - record.value, cells))
            else:
                subject = (b, a) if record.shown_first == "b" else (a, b)
                # Those of one date all count.
                decision = hash(record.recorded_at)
        turns = tuple(map(plain_spelling, prompt.turns))
        question = (turns or prompt.dataset, prompt.turn, prompt.question_id, prompt.case_id)
        key = hash((question, prompt.trace, subject, decider, record.criterion))

        if self._decisions.setdefault(key, decision) != decision:
            place, earlier = self._rows.get(key, ("an earlier row", ()))
            compared = zip_longest(self._unread, cells, earlier)
            columns = [name for name, own, other in compared if own != other]
            self.first = Rivalry(place, row, record, columns)
        elif len(self._rows) < _MAX_ROWS_KEPT:
            self._rows.setdefault(key, (row.place, cells))


def _may_replace(verdict: Verdict) -> bool:
    """Say whether a verdict can replace another of its file. Undated ones on a pair all count."""
    return verdict.value is not None and (bool(verdict.recorded_at) or type(verdict.item) is Answer)
