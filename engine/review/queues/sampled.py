"""The base of the queues that serve a random sample: the steps of the reviewer's walk."""

from collections.abc import Iterator

from rejudge.db.queries import draws, queues, summary
from rejudge.engine.review.queues.base import SKIPPED, Queue, QueueItem, Scope
from rejudge.engine.sampling.populations import Population
from rejudge.engine.sampling.walk import Walk

_FOR_A_COLLEAGUE = "drawn for a colleague"
_HOLDS_UP = "skipped earlier, and the decision waits for it"


class SampledQueue(Queue):
    """Serves a walk through the population that a subclass makes.

    Each step is stored before its pair is shown. The reviewer's open steps come first, then second
    opinions, new steps, those that colleagues have left open, and last whatever was skipped.
    """

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._revision: object = None
        self._walks: dict[bool, Walk] = {}
        self._skipped_again: set[int] = set()
        self._brought_back: set[int] = set()

    def _make_population(self) -> Population:
        raise NotImplementedError

    def _walk(self, *, in_view: bool = False) -> Walk:
        """Return the reviewer's walk through the pairs that there are now."""
        scope = self.scope
        revision = summary.verdict_revision(scope.store)
        if revision != self._revision:
            self._revision = revision
            self._population = self._make_population()
            self._walks = {}
        if in_view not in self._walks:
            self._walks[in_view] = Walk(
                self._population,
                scope.reviewer,
                seed=scope.seed,
                criteria=scope.criteria,
                in_view=in_view,
            )
        return self._walks[in_view]

    def _candidates(self, *, record: bool) -> Iterator[QueueItem]:
        walk = self._walk()
        yield from self._steps(walk, record=record)
        yield from self._skipped(walk)
        yield from self._overlap(walk, skipped=True)

    def _steps(self, walk: Walk, *, record: bool) -> Iterator[QueueItem]:
        """Yield the pairs of a walk that need a vote, but for those that the reviewer skipped."""
        scope = self.scope
        skipped = self._own_skips()
        open_steps = [step for step in walk.open_steps() if step.pair_id not in skipped]
        for step in open_steps:
            if step.reviewer == scope.reviewer:
                yield QueueItem(step.pair_id)
        # People stop where a pair is hard or unwelcome, so the next to come takes it up.
        abandoned = walk.abandoned_steps(open_steps)
        for step in abandoned:
            yield QueueItem(step.pair_id, reason=_FOR_A_COLLEAGUE)
        for pair_id in walk.unmeasured():
            if pair_id not in skipped:
                yield QueueItem(pair_id)
        yield from self._extra_votes(walk)
        yield from self._overlap(walk)
        for pair_id in walk.new_steps(record=record):
            # A pair that is only looked ahead to may not be stored yet, and so cannot be read.
            if not (record or draws.has_pair(scope.store, pair_id)):
                return
            if pair_id not in skipped:
                yield QueueItem(pair_id)
        for step in open_steps:
            if step.reviewer != scope.reviewer and step not in abandoned:
                yield QueueItem(step.pair_id, reason=_FOR_A_COLLEAGUE)

    def leave(self, pair_id: int) -> None:
        if pair_id in self._brought_back:
            self._skipped_again.add(pair_id)

    def _is_held_up_by_skips(self) -> bool:
        """Say whether the votes would decide, if what was skipped were like the rest."""
        return False

    def _extra_votes(self, walk: Walk) -> Iterator[QueueItem]:
        """Bring skipped items back once they are what holds up a decision, each of them once."""
        skipped = [item for item in self._skipped(walk) if item.pair_id not in self._skipped_again]
        if skipped and self._is_held_up_by_skips():
            for item in skipped:
                self._brought_back.add(item.pair_id)
                yield QueueItem(item.pair_id, reason=_HOLDS_UP)

    def _overlap(self, walk: Walk, *, skipped: bool = False) -> Iterator[QueueItem]:
        """Yield the pairs in the sample that are due a second vote, which adds no evidence."""
        for item in self._second_opinions(walk.population.queues[:1], None, skipped=skipped):
            if walk.has_reached(item.pair_id):
                yield item

    def _skipped(self, walk: Walk) -> Iterator[QueueItem]:
        """Yield the open steps that the reviewer skipped, longest ago first."""
        skipped_at = self._own_skips()
        unvoted = [*(step.pair_id for step in walk.open_steps()), *walk.unmeasured()]
        pair_ids = skipped_at.keys() & unvoted
        for pair_id in sorted(pair_ids, key=skipped_at.__getitem__):
            yield QueueItem(pair_id, reason=SKIPPED)

    def _own_skips(self) -> dict[int, str]:
        """Return when the reviewer last skipped each pair, on any of the criteria."""
        scope = self.scope
        skipped_at: dict[int, str] = {}
        for criterion in scope.criteria:
            for pair_id, moment in queues.skips(scope.store, criterion, scope.reviewer).items():
                skipped_at[pair_id] = max(moment, skipped_at.get(pair_id, ""))
        return skipped_at
