"""The base class of all queues, with what a queue is given and what it serves."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice

from rejudge.db.connection.store import Store
from rejudge.db.errors import OptionError, RejudgeError
from rejudge.db.queries import criteria, queues, singles
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import OVERALL, Filters
from rejudge.db.scales import Scale
from rejudge.engine.selection.criteria import choose_criterion, default_criteria
from rejudge.engine.selection.names import Selection, choose_judge, default_reviewer
from rejudge.engine.selection.settings import one_setting
from rejudge.engine.support.arguments import as_names

ALL = "all"
"""The name of the queue of all pairs, which is also recorded for a vote that no queue asked for."""

DOUBTFUL = "doubtful"

SKIPPED = "skipped earlier"
"""The reason that is given for a pair that comes back after a skip."""

_MAX_CRITERIA = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    """Who is reviewing which pairs."""

    store: Store
    reviewer: str
    judge: str | None
    filters: Filters
    baseline: str | None = None
    further_criteria: Mapping[str, str | None] = field(default_factory=dict)
    """The criteria that are asked of each pair after the filters' own, each with its judge."""
    need_texts: bool = True
    """Whether to leave out pairs that were imported without their texts."""
    seed: int = 0
    """Picks the random order of any queue that draws its pairs."""
    in_app: bool = False
    """True for a review in the app, and False for a handout."""

    @property
    def criterion(self) -> str:
        """The criterion that the queue serves pairs for."""
        return self.filters.criterion

    @property
    def scale(self) -> Scale:
        return criteria.scale_of(self.store, self.criterion)

    @property
    def criteria(self) -> list[str]:
        """Every criterion that is asked of each pair, in order."""
        return [self.criterion, *self.further_criteria]


def make_scope(store: Store, reviewer: str | None, selection: Selection) -> Scope:
    """Look a selection up in a store. With no `reviewer`, the default reviewer is used."""
    names = as_names("criterion", selection.criterion or ())
    if len(names) > _MAX_CRITERIA:
        raise RejudgeError(
            f"At most {_MAX_CRITERIA} criteria can be asked of each pair, but {len(names):,} "
            "were given."
        )
    chosen = [choose_criterion(store, name, arity=None) for name in names]
    first, *further = dict.fromkeys(chosen or default_criteria(store))
    arity = criteria.scale_of(store, first).arity
    if any(criteria.scale_of(store, criterion).arity != arity for criterion in further):
        raise OptionError(
            "criterion", "Some of these are asked of one answer and some of two. Review them apart."
        )
    if arity == 1:
        singles.add_latest_singles(store, first)
    further_criteria = {}
    for criterion in further:
        further_criteria[criterion], _ = choose_judge(store, None, criterion)

    filters = replace(selection, criterion=first or OVERALL).filters(store, arity)
    judge, _ = choose_judge(store, selection.judge, first)
    return Scope(
        store=store,
        reviewer=reviewer or default_reviewer(),
        judge=judge,
        filters=filters,
        baseline=selection.baseline,
        further_criteria=further_criteria,
    )


@dataclass(frozen=True, slots=True)
class QueueItem:
    """A pair that a queue serves."""

    pair_id: int
    reason: str = ""
    """Why the pair comes up, in words for the reviewer."""
    hints_at_verdict: bool = False
    """Whether the reason says something about the verdict, and so is hidden in blind review."""
    queue: str | None = None
    """The queue to record with the vote, if it is not the one that served the pair."""
    is_check: bool = False
    """Whether it is a blind check: drawn at random, with its verdict hidden until the vote."""


@dataclass(frozen=True, slots=True)
class DecisionProgress:
    """How near the votes are to a decision. Until there is one, nothing here tells which."""

    share: float
    """From 0 to 1. It can fall, when a vote goes against those before it."""
    is_decided: bool
    text: str


class Queue:
    """An order of pairs for one reviewer.

    A subclass sets `name` and writes `_candidates`. This class leaves out any pair that a colleague
    has on screen, and any whose answers are identical.
    """

    name: str
    reveals_verdict = False
    """Whether a pair's being in the queue gives its verdict away, so that no vote is blind."""
    hides_identities = False
    """Whether the models' names and the verdict stay hidden, even after a vote."""
    is_always_blind = False
    """Whether the verdict stays hidden until the vote, whatever the reviewer prefers."""
    blind: bool | None = True
    """Whether the reviewer wants every verdict hidden, or none, or with None only some."""
    serves_identical = False
    """Whether pairs of identical answers come up too, since a person has asked for these."""
    repeats_until_voted = True
    """Whether a pair comes up again until it has a new vote or is skipped."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._is_identical = cache(self._read_is_identical)

    def upcoming(self, count: int) -> list[QueueItem]:
        """Return the next pairs, without moving on or recording anything."""
        with self.scope.store.reading():
            return self._first_available(count, record=False)

    def take(self, count: int = 1) -> list[QueueItem]:
        """Return the pairs to vote on now. Each comes again until it has a vote or is skipped."""
        with self.scope.store.writing():
            return self._first_available(count, record=True)

    def leave(self, pair_id: int) -> None:
        """Take note that the reviewer has left a pair. Most queues learn that from the store."""

    def decision_progress(self) -> DecisionProgress | None:
        """Say how near the votes are to a decision, if the queue aims at one."""
        return None

    def holders(self) -> list[str]:
        """Name the colleagues who hold what is left, once there is nothing to take."""
        with self.scope.store.reading():
            held = self._held_by_others()
            remaining = islice(self._candidates(record=False), len(held))
            return sorted({held[item.pair_id] for item in remaining if item.pair_id in held})

    def _candidates(self, *, record: bool) -> Iterator[QueueItem]:
        """Yield the pairs that still need a vote, in order.

        This runs on every key press, and usually only the first pair is used, so it should be lazy.
        With `record`, the pairs are about to be served: the queue may write to the store and move
        its own position. Without it, nothing may be recorded.
        """
        raise NotImplementedError

    def _held_by_others(self) -> dict[int, str]:
        """Return the name of the colleague who holds each claimed pair."""
        return queues.held_by_others(self.scope.store, self.scope.reviewer)

    def _first_available(self, count: int, *, record: bool) -> list[QueueItem]:
        held = self._held_by_others()
        available = (item for item in self._candidates(record=record) if item.pair_id not in held)
        if not self.serves_identical:
            available = (item for item in available if not self._is_identical(item.pair_id))
        return list(islice(available, count))

    def _read_is_identical(self, pair_id: int) -> bool:
        pair = RecordReader(self.scope.store).pair(pair_id)
        return pair is not None and pair.is_identical

    def _skipped_last(self, items: Iterable[QueueItem]) -> Iterator[QueueItem]:
        """Move the pairs that the reviewer skipped to the end, in the order of skipping."""
        skipped_at = queues.skips(self.scope.store, self.scope.criterion, self.scope.reviewer)
        postponed = []
        for item in items:
            if item.pair_id in skipped_at:
                postponed.append(item.pair_id)
            else:
                yield item
        for pair_id in sorted(postponed, key=lambda pair_id: skipped_at[pair_id]):
            yield QueueItem(pair_id, reason=SKIPPED)

    def _second_opinions(
        self, queue_names: Sequence[str], judge: str | None, *, skipped: bool = False
    ) -> Iterator[QueueItem]:
        """Yield the pairs that go to two reviewers and have one vote, cast through these queues.

        With a `judge`, only its pairs. `skipped` chooses between the reviewer's skips and the rest.
        """
        scope = self.scope
        pair_ids = queues.second_opinions(
            scope.store,
            reviewer=scope.reviewer,
            judge=judge,
            filters=scope.filters,
            share=one_setting(scope.store, "overlap") / 100,
            through=queue_names,
            skipped=skipped,
        )
        for pair_id in pair_ids:
            yield QueueItem(pair_id, reason=SKIPPED if skipped else "")
