"""The records that go into the store and come out of it.

A record names its content, never a row, so it means the same on every machine. Sides `a` and `b`
are those of the record's own `item`. A value on a pair is the share won by `a`, and a value on a
single answer is its grade's place on the criterion's scale.

Records are named tuples because an import makes millions, and those are several times quicker to
make and to hash than frozen dataclasses.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from rejudge.db.scales import PREFERENCE, Scale
from rejudge.db.traces import Step, Trace

Side = Literal["a", "b"]

AUDIT = "audit"
"""The queue of a vote that a draw asked for."""


IN_VIEW = "audit in view"
"""The queue of a draw that is shown with its verdict. Its vote's queue is `AUDIT`."""

COMPARE = "compare"
"""The queue of a vote that a head-to-head draw asked for."""

AGAINST = "against"
"""The queue of a vote that a draw among the pairs on which two judges differ asked for."""

DISPUTED = "disputed"
"""The queue of a vote that adjudicates a pair on which reviewers differ."""

FROM_TAG = "tag"
"""The queue of a fail that follows from a tag. It can teach a judge, and is in no sample."""
MODEL_LABELLED = "model-labelled"
REFERENCE = "reference"
"""The variant of an answer that a judge is shown as a correct one."""

FUNCTION_SUFFIX = "@python"
"""Ends the name of a judge that is a function."""

FORGOTTEN = "[forgotten]"
"""What stands in place of a forgotten case's words, and the reason that it is excluded."""

OVERALL = "overall"
"""What users call the criterion whose stored name is empty: which answer is better, all told."""

OVERALL_GRADE = "overall-grade"
"""The criterion of a grade that names none. It is MT-Bench's: how good the answer is, out of 10."""


OVERALL_PASS = "overall-pass"
"""The criterion of a pass or a fail that names none."""

CATEGORY_COLUMN = "category"
"""The column by which results are broken down, unless another is named."""

PUBLISHED = {"win_rate": "Published win rate", "length_controlled_winrate": "Published LC"}
"""The benchmarks that come from the columns of AlpacaEval's leaderboard."""

ALL_VOTES = "votes with the verdict in view too"
"""What the filters, in words, end with if those votes count."""

Matchup = tuple[str, str]
"""Two models, in order of their names."""

Columns = tuple[tuple[str, str], ...]
"""A user's own columns, each as a name and a value, in sorted order. They are part of no id."""


class Prompt(NamedTuple):
    """The user's turns up to the one being judged.

    Without them, `question_id` says which prompt is meant.
    """

    turns: tuple[str, ...] = ()
    turn: int = 1
    question_id: str | None = None
    dataset: str = ""
    category: str | None = None
    excluded: str | None = None
    """Why it is left out of results and queues, if it is."""
    case_id: str | None = None
    """Tells it apart from other prompts with the same words, such as two tickets in a log."""
    trace: Trace = ()
    """The system prompt, the context and the user's images, which every model is given."""
    columns: Columns = ()


class Tag(NamedTuple):
    """What a reviewer says is wrong with an answer, or a model made of their note."""

    name: str
    reviewer: str
    by_model: bool = False
    is_on_pair: bool = False
    """Whether it is on a pair as a whole, and names neither answer."""
    tagged_at: str | None = None
    """When a ballot gave it or took it off."""
    is_removed: bool = False

    @classmethod
    def read(cls, label: str, reviewer: str) -> "Tag":
        name = label.removesuffix(f" ({MODEL_LABELLED})")
        return cls(name, reviewer, by_model=name != label)

    @property
    def label(self) -> str:
        """The tag as screens and files have it."""
        return f"{self.name} ({MODEL_LABELLED})" if self.by_model else self.name


class Answer(NamedTuple):
    """A model's replies so far.

    No replies means that the text is not known. A blank answer is `("",)`.
    """

    prompt: Prompt
    model: str
    replies: tuple[str, ...] = ()
    variant: str = ""
    """Empty for a contestant's answer. Otherwise `REFERENCE`, or a range of words."""
    trace: Trace = ()
    """All that the model saw and did before its last reply, the user's messages included.

    It is empty if the prompt and the earlier replies say it all.
    """
    columns: Columns = ()
    """They may give the model away, so neither a judge nor a blind reviewer sees them."""
    tags: tuple[Tag, ...] = ()
    """Those that its row in a file has. Only an import sets them."""

    def steps(self) -> Trace:
        """Return all that came before the last reply, whether or not the answer has a trace."""
        if self.trace:
            return self.trace
        given = self.prompt.trace
        steps = [step for step in given if not step.turn]
        earlier_replies = self.replies[:-1]
        for index, turn in enumerate(self.prompt.turns):
            steps.append(Step("user", turn))
            steps += [step._replace(turn=0) for step in given if step.turn == index + 1]
            if index < len(earlier_replies):
                steps.append(Step("assistant", earlier_replies[index]))
        return tuple(steps)

    def visible_steps(self) -> Trace:
        """Return the steps that a judge or a blind reviewer may see.

        Metadata may name the model, and so may the form of a call's id, so calls are renumbered.
        """
        numbers: dict[str, str] = {}
        steps = []
        for step in self.steps():
            if step.call_id:
                number = numbers.setdefault(step.call_id, str(len(numbers) + 1))
                step = step._replace(call_id=number)
            if step.kind != "metadata":
                steps.append(step)
        return tuple(steps)

    def content(self) -> tuple[Trace, tuple[str, ...]]:
        """Return all that there is to judge. Answers with equal contents are identical."""
        return self.visible_steps() or self._replace(trace=()).steps(), self.replies


class Pair(NamedTuple):
    """Two answers to one prompt, in the order that they were listed."""

    a: Answer
    b: Answer

    @property
    def prompt(self) -> Prompt:
        return self.a.prompt

    def answer(self, side: Side) -> Answer:
        return self.a if side == "a" else self.b

    @property
    def is_identical(self) -> bool:
        """Whether the two answers are known, and have nothing to tell them apart by."""
        has_same_replies = bool(self.a.replies) and self.a.replies == self.b.replies
        return has_same_replies and self.a.content() == self.b.content()

    def swapped(self) -> "Pair":
        return Pair(self.b, self.a)


Item = Answer | Pair
"""What is judged."""


class Verdict(NamedTuple):
    """A judge's value for an item, which if a pair was shown in one order. None means it failed."""

    item: Item
    judge: str
    value: float | None
    failure: str | None = None
    shown_first: Side | None = None
    baseline: Side | None = None
    must_agree: bool = False
    reasoning: str | None = None
    reply: str | None = None
    served_model: str | None = None
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    recorded_at: str | None = None
    weight: float = 1.0
    criterion: str = ""
    scale: Scale = PREFERENCE
    learnt: bool = False
    """Whether the judge was aligned on votes for its prompt. Only exports and imports set it."""

    @property
    def pair(self) -> Pair:
        """The item of a verdict that is known to be on a pair."""
        assert isinstance(self.item, Pair)
        return self.item

    @property
    def grade(self) -> float | None:
        """The value as its scale writes it, such as 7 out of 10."""
        return self.scale.grade_of(self.value)


class Result(NamedTuple):
    """A model's score on another benchmark."""

    model: str
    benchmark: str
    value: float


@dataclass(frozen=True, slots=True)
class Filters:
    """Which items to look at, and on which criterion. Any other empty field matches all."""

    models: tuple[str, ...] = ()
    where: Columns = ()
    """A prompt fits if it has, in each of these columns, any of the values."""
    turn: int | None = None
    prompts: tuple[int, ...] = ()
    with_excluded: bool = False
    criterion: str = ""
    """Empty for the overall preference."""
    reviewers: tuple[str, ...] = ()
    """Whose votes count."""
    all_votes: bool = False
    """Whether votes that were cast with the verdict in view count as the blind ones do."""

    def __str__(self) -> str:
        parts = list(self.models)
        for name, values in values_by_column(self.where).items():
            parts += values if name == CATEGORY_COLUMN else [f"{name}={' or '.join(values)}"]
        if self.turn:
            parts.append(f"turn {self.turn}")
        if self.criterion not in ("", OVERALL_GRADE, OVERALL_PASS):
            parts.append(f"criterion {self.criterion}")
        if self.reviewers:
            parts.append(f"votes by {' or '.join(self.reviewers)}")
        if self.all_votes:
            parts.append(ALL_VOTES)
        return ", ".join(parts)

    def of_pairs(self) -> "Filters":
        """Return the filters without those that only say which votes count."""
        return replace(self, reviewers=(), all_votes=False)


class Ticket(NamedTuple):
    """An answer that a walk came to, and what chance made of it."""

    item_id: int
    group: int
    """1 if the judge of the day flagged it, and else 0."""
    is_asked: bool


class Lottery(NamedTuple):
    """How a step chose among the answers on its way, if it did not ask about them all."""

    chances: tuple[float, float]
    """The chance of being asked about, in each group."""
    tickets: tuple[Ticket, ...]


class Draw(NamedTuple):
    """One step of a walk: when chance chose a pair, and from which pairs.

    A draw with no `walk` is from a sample that a user declared to be random.
    """

    drawn_at: str | None = None
    queue: str = AUDIT
    """`AUDIT`, `IN_VIEW`, `COMPARE` or `AGAINST`."""
    where: Columns = ()
    """As in `Filters`."""
    turn: int | None = None
    population: int | None = None
    """How many pairs its stratum had to draw from, excluded or not."""
    digest: int | None = None
    """A checksum of the stratum's pairs. The draw counts while they are just those."""
    walk: int | None = None
    position: int | None = None
    """Its place in the walk, from 0."""
    passed: tuple[int, ...] = ()
    """The items that came up on the way to this one, and needed no new vote."""
    lottery: Lottery | None = None

    @property
    def unasked(self) -> list[int]:
        """The answers that came up on the way, and that chance did not choose."""
        tickets = self.lottery.tickets if self.lottery else ()
        return [ticket.item_id for ticket in tickets if not ticket.is_asked]


class Vote(NamedTuple):
    """A reviewer's value for an item, with what they could see."""

    item: Item
    reviewer: str
    value: float
    note: str | None = None
    voted_at: str | None = None
    queue: str | None = None
    shown_first: Side | None = None
    blind: bool | None = None
    seen_judge: str | None = None
    seen_value: float | None = None
    seconds: float | None = None
    saw_colleagues: bool = False
    undone_at: str | None = None
    draw: Draw | None = None
    reasons: tuple[str, ...] = ()
    """The reviewer's tags on the item and its answers. Only reading from the store sets them."""
    criterion: str = ""
    saw_models: bool = False
    scale: Scale = PREFERENCE

    @property
    def pair(self) -> Pair:
        """The item of a vote that is known to be on a pair."""
        assert isinstance(self.item, Pair)
        return self.item


Record = Prompt | Answer | Pair | Verdict | Vote | Result
"""A `Pair` on its own is one that nobody has decided yet."""


def values_by_column(columns: Columns) -> dict[str, list[str]]:
    """Group the values of a filter by their column."""
    grouped: dict[str, list[str]] = {}
    for name, value in columns:
        grouped.setdefault(name, []).append(value)
    return grouped


def as_columns(values: Mapping[str, Iterable[str]]) -> Columns:
    """Do the reverse of `values_by_column`."""
    return tuple(sorted({(name, value) for name in values for value in values[name]}))


def criterion_key(name: str) -> str:
    """Return a criterion's name as the store spells it: in lower case, and empty for overall."""
    key = " ".join(name.lower().split())
    return "" if key == OVERALL else key


def split_tags(text: str) -> tuple[str, ...]:
    """Return the tags that were typed with commas, semicolons or line breaks between them."""
    tags = (" ".join(part.split()) for part in re.split("[,;\n]", text))
    return tuple(dict.fromkeys(filter(None, tags)))


def answers_in(item: Item) -> tuple[Answer, ...]:
    """Return an item's one answer, or its two."""
    return (item,) if isinstance(item, Answer) else item


def matchup_of(item: Item) -> Matchup:
    """Return an item's models as the store has them. A single answer's second is empty."""
    if isinstance(item, Answer):
        return item.model, ""
    return min(item.a.model, item.b.model), max(item.a.model, item.b.model)


def kind_of(record: Record) -> str:
    """Return what users call a record. To them, a verdict on a single answer is a grade."""
    if type(record) is Verdict and type(record.item) is Answer:
        return "grade"
    return type(record).__name__.lower()


def other_side(side: Side) -> Side:
    """Return the opposite side."""
    return "b" if side == "a" else "a"


def side_from(listed_first: Side, side: Side | None) -> Side | None:
    """Translate a side between the stored order and the order that starts with `listed_first`.

    The translation is the same in both directions.
    """
    if side is None or listed_first == "a":
        return side
    return other_side(side)


def share_of(side: Side, preference: float) -> float:
    """Return the share won by `side`, rounded so that mirroring twice gives the same number."""
    share = preference if side == "a" else 1 - preference
    return round(share, 12)


def optional_share_of(side: Side, preference: float | None) -> float | None:
    """Return the share won by `side`, or None if there is no preference."""
    if preference is None:
        return None
    return share_of(side, preference)


def to_outcome(preference: float) -> float:
    """Return 1 for a win, 0.5 for a tie and 0 for a loss.

    `queries.rules` has this rule in SQL.
    """
    if preference > 0.5:
        return 1.0
    if preference == 0.5:
        return 0.5
    return 0.0


class Moment(str):
    """The time of a change to the store."""

    __slots__ = ("short",)

    short: str
    """The same for people, to the second unless an earlier change in that second needs more."""


def timestamp(moment: datetime | None = None) -> str:
    """Return a moment (by default now) as the store writes it: in UTC, and ordered as text."""
    utc = (moment or datetime.now(UTC)).astimezone(UTC)
    return utc.isoformat(timespec="microseconds").replace("+00:00", "Z")


def now_after(latest: str | None) -> str:
    """Return the time now, or just after `latest` if the clock has gone back before that."""
    now = timestamp()
    if latest and latest >= now:
        return timestamp(datetime.fromisoformat(latest) + timedelta(microseconds=1))
    return now
