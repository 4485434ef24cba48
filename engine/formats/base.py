"""What a file format is, and what it may ask of the import that it is part of."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal

from rejudge.db.errors import RejudgeError
from rejudge.db.records import AUDIT, REFERENCE, Answer, Draw, Pair, Prompt, Record, Vote
from rejudge.engine.formats import word_ranges
from rejudge.engine.formats.row import BadRow, Row

_PERSON = re.compile(r"(expert|author|arena_user)_\w+|humans?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ImportOptions:
    """What the files do not say, or should be read as saying. Each field is a flag of `rejudge import`."""

    kind: Literal["votes", "verdicts", "answers", "references", "word-ranges"] | None = None
    judge: str | None = None
    reviewer: str | None = None
    model: str | None = None
    baseline: str | None = None
    dataset: str = ""
    renames: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    """From a file's column to ours."""
    constants: Mapping[str, str] = field(default_factory=dict)
    """Columns of ours that a file lacks, with the value for every row."""
    skip_bad_rows: bool = False
    sample: Literal["random"] | None = None
    category: Sequence[str] = ()
    """With `sample`, what it was drawn from; `turn` likewise."""
    turn: int | None = None


class Unreadable(Exception):
    """Why a file holds no rows that could be ours."""


class NotForImport(Exception):
    """The file is understood, and is rightly left out. The message says why."""


@dataclass(frozen=True, slots=True)
class Decider:
    name: str
    is_person: bool


@dataclass(slots=True)
class FileContext:
    """One file, and the import that it is part of."""

    options: ImportOptions
    find_pair: Callable[[int], Pair | None]
    path: PurePath
    """Inside an archive, the archive's path and then the member's."""
    renamed: set[tuple[str, str]]
    remarks: Counter[str] = field(default_factory=Counter)
    """Things to tell the user, each with the number of rows that it concerns."""
    results: dict[tuple[str, str], float] = field(default_factory=dict)
    """By model and benchmark, so far."""
    _unsigned: Counter[int] = field(default_factory=Counter)

    @property
    def stem(self) -> str:
        """The file's name without the endings that say its format."""
        return re.sub(
            r"(\.(jsonl?|ndjson|[ct]sv|txt|parquet|gz|xz|bz2))+$", "", self.path.name, flags=re.I
        )

    def model(self, name: str) -> str:
        return self.options.renames.get(name, name)

    def contestant(self, named: str) -> str:
        """The name for the model that a one-model file is about."""
        if (
            self.options.kind == "word-ranges" and self.options.model
        ):  # Five files may name it in five ways.
            return self.options.model
        return self._replace("--model", self.options.model, named) or self.model(named)

    def answer(
        self, prompt: Prompt, model: str, replies: tuple[str, ...], usually: str = "answers"
    ) -> Iterator[Answer]:
        """A contestant's answer or a reference, as `--as` says, or else as such a file `usually` holds."""
        kind = (
            self.options.kind
            if self.options.kind in ("answers", "references", "word-ranges")
            else usually
        )
        if kind != "word-ranges":
            yield Answer(prompt, model, replies, REFERENCE if kind == "references" else "")
        elif words := word_ranges.range_of(replies[-1]):
            model = word_ranges.baseline_name(model)
            self.remarks[
                f"taken as references by length, of the baseline {model} (--as answers for a contestant)"
            ] += 1
            yield Answer(prompt, model, replies, words)
        else:
            self.remarks[
                "the reference is longer than the longest range of words, and is left out"
            ] += 1

    def judge(self, named: str | None) -> str:
        return self._replace("--judge", self.options.judge, named) or named or self.stem

    def _replace(self, flag: str, given: str | None, named: str | None) -> str | None:
        if given and named:
            self.renamed.add((flag, named))
        return given

    def sampled(self, vote: Vote) -> Vote:
        """The vote, as part of the audit if the files are declared a random sample."""
        options = self.options
        if options.sample is None:
            return vote
        if vote.queue in ("doubtful", "disagreements", "disputed", "picked"):
            raise BadRow(
                f"this vote came through the {vote.queue} queue, so it is no part of a random sample"
            )
        categories = (
            (options.category,) if isinstance(options.category, str) else tuple(options.category)
        )
        return vote._replace(
            queue=AUDIT, draw=vote.draw or Draw(categories=categories, turn=options.turn)
        )

    def decider(self, pair: Pair, *, judge: str | None, reviewer: str | None = None) -> Decider:
        """Who decided a row, from its columns and the options."""
        options = self.options
        kind = options.kind if options.kind in ("votes", "verdicts") else None
        if kind is None and (reviewer or judge):
            kind = "votes" if reviewer or _PERSON.fullmatch(judge or "") else "verdicts"
        if kind is None and options.sample:
            kind = "votes"
        if kind is None and bool(options.judge) != bool(options.reviewer):
            kind = "verdicts" if options.judge else "votes"
        if kind is None:
            raise RejudgeError(
                f"{self.path.name} does not say whether people or a model decided. Add --as votes or "
                "--as verdicts; --reviewer or --judge names them."
            )
        if kind == "verdicts":
            return Decider(self.judge(judge or reviewer), is_person=False)
        if (
            name := self._replace("--reviewer", options.reviewer, reviewer or judge)
            or reviewer
            or judge
        ):
            return Decider(name, is_person=True)
        # Unsigned votes on one pair come from different people, so none may replace another.
        self.renamed.add((f"The default reviewer, {self.stem},", str(self.path)))
        self.remarks[
            f"no reviewer is named, so the votes are filed under {self.stem} (--reviewer names one)"
        ] += 1
        key = hash(frozenset((pair.a, pair.b)))
        self._unsigned[key] += 1
        repeat = self._unsigned[key]
        return Decider(self.stem if repeat == 1 else f"{self.stem}#{repeat}", is_person=True)


RowReader = Callable[[Row], Iterable[Record]]


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    required: frozenset[str]
    """A file whose first row has these columns is in this format."""
    optional: frozenset[str]
    reader: Callable[[FileContext, Sequence[Row]], RowReader]
    """Given a file's first rows, makes the function that reads each of its rows."""
    ruled_out_by: frozenset[str] = frozenset()
    """Columns that show a file to be a broken one of another format, and not one of this."""
    only_if_named: bool = False
    """Whether so many unrelated files look like this that one in a folder is left out."""
    has_ragged_rows: bool = False
    """Whether such tables are written by hand, with empty cells left off the ends of rows."""


def columns(names: str) -> frozenset[str]:
    return frozenset(names.split())
