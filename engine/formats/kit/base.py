"""What a file format is, and what it may ask of the import that it is part of.

A `Format` says which columns identify a file, and makes the function that reads its rows. That
function is given a `FileContext`, which applies the user's `ImportOptions` to names and collects
remarks for the import's report.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from rejudge.db.errors import Option, RejudgeError
from rejudge.db.records import (
    AGAINST,
    AUDIT,
    CATEGORY_COLUMN,
    COMPARE,
    REFERENCE,
    Answer,
    Draw,
    Item,
    Pair,
    Prompt,
    Record,
    Verdict,
    Vote,
    answers_in,
    as_columns,
)
from rejudge.db.scales import Scale
from rejudge.engine.formats.kit.options import ImportOptions
from rejudge.engine.formats.kit.row import BadRow, Row
from rejudge.engine.support import word_ranges

_ANSWER_KINDS = ("answers", "references", "word-ranges")
_NON_RANDOM_QUEUES = (AGAINST, "doubtful", "disagreements", "disputed", "picked")
_FORMAT_SUFFIXES = re.compile(
    r"(\.(jsonl?|ndjson|[ct]sv|txt|parquet|xls[xm]|gz|xz|bz2))+$", re.IGNORECASE
)
_PERSON_NAME = re.compile(r"(expert|author|arena_user)_\w+|humans?", re.IGNORECASE)
"""MT-Bench and Chatbot Arena put people in the `judge` column, under names like these."""


class Unreadable(RejudgeError):
    """A file holds no rows that could be ours. The message says why."""


class NotForImport(RejudgeError):
    """A file is understood, and is rightly left out. The message says why."""


@dataclass(frozen=True, slots=True)
class Decider:
    """The reviewer or the judge that decided a row."""

    name: str
    is_person: bool


class Run(NamedTuple):
    """A model's run of one case, as a log records it."""

    model: str
    case_id: str | None
    words: str
    """The user's first message."""


@dataclass(slots=True)
class Request:
    """A request in a batch's file, which waits for its result in another."""

    body: dict[str, Any]
    has_result: bool = field(default=False, compare=False)


@dataclass(slots=True)
class FileContext:
    """One file, and the import that it is part of."""

    options: ImportOptions
    find_item: Callable[[int], Item | None]
    """Looks a pair or a single answer up in the store by its id."""
    path: PurePath
    """Inside an archive, this is the archive's path and then the member's."""
    scales: Callable[[], dict[str, Scale]] = dict
    """Gives the scales that the store and the files so far have fixed, by criterion."""
    renamed: set[tuple[str, str]] = field(default_factory=set)
    """Each option that replaced a name, with that name. One option must not pool two names."""
    models_by_answer: dict[tuple[str | None, str], set[str]] = field(default_factory=dict)
    """Who gave an answer, by its question's id and its own, in all of the files so far."""
    requests: dict[str, list[Request]] = field(default_factory=dict)
    """The requests in all of the batch files so far, by their `custom_id`."""
    usual_words: dict[str, str] = field(default_factory=dict)
    """Each case's first user message, as the store last had it, or else as the first log has it."""
    has_unusual_words: bool = False
    remarks: Counter[tuple[str | Option, ...]] = field(default_factory=Counter)
    """The parts of each message for the user, with the number of rows that it concerns."""
    results: dict[tuple[str, str], float] = field(default_factory=dict)
    """The benchmark results read so far, by model and benchmark."""
    case_words: dict[str, str] = field(default_factory=dict)
    """The first user message of each case in a log, by the case's id."""
    runs: set[Run] = field(default_factory=set)
    """The runs of which no other file may have one."""
    unsigned_votes: Counter[int] = field(default_factory=Counter)
    """How many votes name no reviewer, by the hash of their pair."""

    @property
    def stem(self) -> str:
        """The file's name without the endings that say its format."""
        return _FORMAT_SUFFIXES.sub("", self.path.name)

    def remark(self, *message: str | Option) -> None:
        """Tell the user something about the current row. The report counts repeats."""
        self.remarks[message] += 1

    def model(self, name: str) -> str:
        """Return a model's name after `--rename`."""
        return self.options.renames.get(name, name)

    def contestant(self, name_in_file: str, *, default_kind: str = "answers") -> str:
        """Return the name for the model that a one-model file is about."""
        override = self.options.model
        if not override:
            return self.model(name_in_file)
        # The five files of word ranges are meant to be pooled, and may name the model in five ways.
        if (self.options.kind or default_kind) != "word-ranges":
            self._record_override("model", name_in_file)
        return override

    def judge(self, name_in_file: str | None) -> str:
        """Return the judge's name: from `--judge`, else from the row, else from the file's name."""
        if self.options.judge:
            self._record_override("judge", name_in_file)
            return self.options.judge
        return name_in_file or self.stem

    def answer(
        self,
        prompt: Prompt,
        model: str,
        replies: tuple[str, ...],
        *,
        default_kind: str = "answers",
    ) -> Iterator[Answer]:
        """Yield a contestant's answer or a reference, as `--as` says, or else as `default_kind`.

        Nothing is yielded for a reference that is too long for any word range.
        """
        kind = self.options.kind if self.options.kind in _ANSWER_KINDS else default_kind
        if kind == "answers":
            yield Answer(prompt, model, replies)
            return
        if kind == "references":
            yield Answer(prompt, model, replies, variant=REFERENCE)
            return

        word_range = word_ranges.range_of(replies[-1])
        if word_range is None:
            self.remark("the reference is longer than the longest range of words, and is left out")
            return
        baseline = word_ranges.baseline_name(model)
        self.remark(
            f"taken as references by length, of the baseline {baseline} (",
            Option("kind", "word-ranges"),
            " ",
            Option("model", "NAME"),
            " gives all ranges one name; ",
            Option("kind", "answers"),
            " is for a contestant)",
        )
        yield Answer(prompt, baseline, replies, variant=word_range)

    def mark_sampled(self, vote: Vote) -> Vote:
        """Return the vote, as part of the audit if the files are declared a random sample."""
        options = self.options
        if options.sample is None:
            return vote
        if vote.queue in _NON_RANDOM_QUEUES:
            raise BadRow(
                f"this vote came through the {vote.queue} queue, "
                "so it is no part of a random sample"
            )
        # A handout's single answers were drawn with unequal chances, which only their store has.
        is_drawn_single = isinstance(vote.item, Answer) and vote.queue in (AUDIT, COMPARE)
        if is_drawn_single or (vote.queue == COMPARE and vote.draw):
            return vote
        where = as_columns({CATEGORY_COLUMN: options.category})
        draw = vote.draw or Draw(where=where, turn=options.turn)
        return vote._replace(queue=AUDIT, draw=draw)

    def decider(
        self,
        pair: Pair,
        *,
        judge: str | None,
        reviewer: str | None = None,
        usually_votes: bool = False,
    ) -> Decider:
        """Return who decided a row, given its `judge` and `reviewer` cells.

        If nothing says, that is an error, unless files of this layout are `usually_votes`.
        """
        if not self.is_vote(judge, reviewer, usually_votes):
            return Decider(self.judge(judge or reviewer), is_person=False)
        return Decider(self.reviewer(pair, reviewer or judge), is_person=True)

    def reviewer(self, item: Item, name_in_file: str | None, criterion: str = "") -> str:
        """Return who voted: from `--reviewer`, else from the row, else from the file's name."""
        if self.options.reviewer:
            self._record_override("reviewer", name_in_file)
            return self.options.reviewer
        return name_in_file or self._default_reviewer(item, criterion)

    def is_vote(self, judge: str | None, reviewer: str | None, usually_votes: bool) -> bool:
        """Return whether a person decided a row: by `--as`, else its cells, else other flags."""
        options = self.options
        if options.kind in ("votes", "verdicts"):
            return options.kind == "votes"
        if reviewer:
            if judge and judge != reviewer and not _PERSON_NAME.fullmatch(judge):
                raise RejudgeError(
                    f"{self.path.name} names both a judge ({judge}) and a reviewer ({reviewer}) "
                    "for one decision. Add ",
                    Option("kind", "verdicts"),
                    " if the judge decided, or ",
                    Option("kind", "votes"),
                    " if the reviewer did.",
                )
            return True
        if judge:
            return _PERSON_NAME.fullmatch(judge) is not None
        if options.sample:
            return True
        if options.reviewer and not options.judge:
            return True
        if options.judge and not options.reviewer:
            return False
        if usually_votes:
            return True
        raise RejudgeError(
            f"{self.path.name} does not say whether people or a model decided. Add ",
            Option("kind", "votes"),
            " or ",
            Option("kind", "verdicts"),
            "; ",
            Option("reviewer"),
            " or ",
            Option("judge"),
            " names them.",
        )

    def _default_reviewer(self, item: Item, criterion: str) -> str:
        """Return a name for an unsigned vote: the file's, with a number if the pair repeats.

        Unsigned votes on one pair come from different people, so none may replace another.
        """
        in_either_order = hash((frozenset(answers_in(item)), criterion))
        self.unsigned_votes[in_either_order] += 1
        count = self.unsigned_votes[in_either_order]
        return self.stem if count == 1 else f"{self.stem}#{count}"

    def _record_override(self, option: str, name_in_file: str | None) -> None:
        if name_in_file:
            self.renamed.add((option, name_in_file))


RowReader = Callable[[Row], Iterable[Record]]
"""Turns one row into records, or raises `BadRow`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Format:
    """A kind of file that can be imported. `registry.py` lists them all."""

    name: str
    """What messages call it."""
    required: frozenset[str]
    """A file whose first row has these columns is in this format."""
    reader: Callable[[FileContext, Sequence[Row]], RowReader]
    """Given a file's first rows, makes the function that reads each of its rows."""
    optional: frozenset[str] = frozenset()
    """Other columns that it reads. They are recognised in a header, and `--map` may name them."""
    boilerplate: tuple[str, ...] = ()
    """The places, as `column.key`, whose prose is rightly left out: a template, say."""
    one_of_each: tuple[tuple[str, ...], ...] = ()
    """Required columns that go by several names."""
    ruled_out_by: frozenset[str] = frozenset()
    """Columns that show a file to be a broken one of another format, and not one of this."""
    only_if_named: bool = False
    """Whether so many unrelated files look like this that one in a folder is left out."""
    is_read_last: bool = False
    """Whether its rows refer to those of other files, and so are kept until the rest are read."""
    has_samples: bool = False
    """Whether a model's several answers to one prompt are samples of one run."""
    quotes_answers: bool = False
    """Whether its answers are there to be graded, so that they start no run."""
    has_ragged_rows: bool = False
    """Whether such tables are written by hand, with empty cells left off the ends of rows."""

    @property
    def known_columns(self) -> frozenset[str]:
        return self.required.union(self.optional, *self.one_of_each)

    def fits(self, names: Set[str]) -> bool:
        """Say whether a file whose first row has these columns may be in this format."""
        has_each = not any(map(names.isdisjoint, self.one_of_each))
        return has_each and self.required <= names and names.isdisjoint(self.ruled_out_by)


def columns(names: str) -> frozenset[str]:
    """Return the column names in a string that has spaces between them."""
    return frozenset(names.split())


def with_baseline(verdict: Verdict, baseline: str | None) -> Verdict:
    """Return the verdict with the side of the model `baseline` marked, if either side is that."""
    if verdict.pair.a.model == baseline:
        return verdict._replace(baseline="a")
    if verdict.pair.b.model == baseline:
        return verdict._replace(baseline="b")
    return verdict
