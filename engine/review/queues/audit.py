"""The audit: blind checks of a judge, with the verdicts most likely to be wrong in between.

A vote that is cast with the verdict in view can fix that verdict, but leans toward the judge. So
only the checks calibrate, and the other turns are spent where an override is likeliest.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, count, islice

from rejudge.db.ids import content_id
from rejudge.db.queries import draws, queues
from rejudge.db.records import AUDIT
from rejudge.engine.review.queues.all_pairs import AllQueue
from rejudge.engine.review.queues.base import ALL, DOUBTFUL, SKIPPED, QueueItem, Scope
from rejudge.engine.review.queues.sampled import SampledQueue
from rejudge.engine.sampling.audit_size import MIN_VOTES
from rejudge.engine.sampling.model_answers import ModelAnswers
from rejudge.engine.sampling.populations import JudgedPairs, Population
from rejudge.engine.sampling.walk import Walk
from rejudge.engine.stats.flags import MIN_CASES

_CHECKS_AHEAD = 50
"""So many coming checks are kept from view elsewhere in the app, which is about a sitting's."""

_AMPLE_PAIRS = 4 * MIN_VOTES
"""Half of so many pairs is all but sure to be enough to calibrate."""


class AuditQueue(SampledQueue):
    """Serves a walk through a judge's pairs or models' answers: as checks, in view or mixed.

    In the app, once the walk has ended it goes on to the pairs that have no vote from the team.
    Votes on those are recorded as coming from the queue of all pairs.

    If it `is_focused`, whoever drives it calls `focus_on` as the contenders for first place change.

    Attributes:
        picks: The pairs to show in view between checks, the most doubtful first. It may be
            replaced at any time. While it is empty, any unvoted pairs take their place.
    """

    name = AUDIT

    def __init__(self, scope: Scope, *, is_focused: bool = False) -> None:
        super().__init__(scope)
        self.is_focused = is_focused
        self.is_always_blind |= scope.judge is None
        self.picks: list[QueueItem] = []
        self._model_weights: Mapping[str, float] | None = None
        self._rest = AllQueue(scope)
        self._turn = 0
        self._pair_in_turn: int | None = None

    def focus_on(self, model_weights: Mapping[str, float] | None) -> None:
        """Spend the next draws on these models, by their weights. None spreads them evenly."""
        self._model_weights = model_weights

    def count_audited(self) -> int:
        """Count the pairs in the blind sample."""
        with self.scope.store.reading():
            return self._walk().count_answered()

    def min_votes(self) -> int:
        """Return the fewest audited pairs that can calibrate anything."""
        extents = self._walk().population.extents.values()
        fewest = MIN_VOTES if self.scope.scale.arity == 2 else MIN_CASES * len(extents)
        return min(fewest, sum(extent.size for extent in extents))

    def has_too_few_checks(self) -> bool:
        """Say whether the mix would end before it has enough checks to calibrate anything."""
        walk = self._walk()
        population = walk.population
        size = sum(extent.size for extent in population.extents.values())
        if self.blind is not None or size >= _AMPLE_PAIRS:
            return False
        units = (unit for stratum in population.extents for unit in population.units(stratum))
        return sum(map(walk.is_in_first_half, chain.from_iterable(units))) < self.min_votes()

    def next_checks(self) -> set[int]:
        """Return the pairs that the mix will soon serve as checks. It records nothing."""
        if self.blind is not None:
            return set()
        with self.scope.store.reading():
            walk = self._walk()
            steps = islice(self._steps(walk, record=False), _CHECKS_AHEAD)
            return {
                item.pair_id
                for item in steps
                if walk.has_reached(item.pair_id) or walk.is_in_first_half(item.pair_id)
            }

    def take(self, count: int = 1) -> list[QueueItem]:
        items = super().take(count)
        self._pair_in_turn = items[0].pair_id if items else None
        return items

    def leave(self, pair_id: int) -> None:
        """End the turn, unless the reviewer was only changing an earlier vote."""
        super().leave(pair_id)
        if pair_id == self._pair_in_turn:
            self._pair_in_turn = None
            self._turn += 1

    def _make_population(self) -> Population:
        scope = self.scope
        if scope.scale.arity == 1:
            filters = replace(scope.filters, models=scope.filters.models or self._default_models())
            return ModelAnswers(scope.store, scope.judge, filters, need_texts=scope.need_texts)
        assert scope.judge is not None
        return JudgedPairs(scope.store, scope.judge, scope.filters, need_texts=scope.need_texts)

    def _default_models(self) -> tuple[str, ...]:
        """Return the models that the judge has graded. With none, the audit is of every model."""
        scope = self.scope
        graded = draws.latest_verdicts(scope.store, scope.judge or "", scope.criterion)
        return tuple(sorted(model for model, _ in graded))

    def _candidates(self, *, record: bool) -> Iterator[QueueItem]:
        in_view = self.blind is False
        walk = self._walk(in_view=in_view)
        walk.quotas.focus(self._model_weights)

        def as_drawn(items: Iterator[QueueItem]) -> Iterator[QueueItem]:
            return (replace(item, is_check=not in_view) for item in items)

        steps = as_drawn(self._steps(walk, record=record))
        yield from self._mixed(steps, self._doubtful(walk)) if self.blind is None else steps

        rest = self._rest.upcoming(2) if self.scope.in_app else []
        for item in rest:
            if item.reason != SKIPPED:
                yield QueueItem(item.pair_id, reason="outside the audit, which is done", queue=ALL)

        yield from as_drawn(self._skipped(walk))
        yield from as_drawn(self._overlap(walk, skipped=True))
        for item in rest:
            if item.reason == SKIPPED:
                yield replace(item, queue=ALL)

    def _mixed(
        self, checks: Iterator[QueueItem], picks: Iterator[QueueItem]
    ) -> Iterator[QueueItem]:
        """Yield one of each kind in every two turns, in a random order. The first is a pick.

        Pairs that colleagues hold come last, or each would use up its turn.
        """
        holders = self._held_by_others()
        held: list[QueueItem] = []

        def next_free(items: Iterator[QueueItem]) -> QueueItem | None:
            for item in items:
                if item.pair_id not in holders:
                    return item
                held.append(item)
            return None

        for turn in count(self._turn):
            starts_with_check = turn > 1 and content_id(self.scope.reviewer, turn // 2) % 2 == 1
            is_check = starts_with_check == (turn % 2 == 0)
            first, second = (checks, picks) if is_check else (picks, checks)
            item = next_free(first) or next_free(second)
            if item is None:
                break
            yield item
        yield from held

    def _doubtful(self, walk: Walk) -> Iterator[QueueItem]:
        """Yield pairs to show with their verdicts, from the half that the walk would reach last.

        A pair whose verdict the reviewer has seen can no longer be a check.
        """
        scope = self.scope
        skipped = self._own_skips()
        unranked = (QueueItem(pair_id) for pair_id in self._rest.open_pairs_after(-1))
        for item in self.picks or unranked:
            pair_id = item.pair_id
            if pair_id in skipped or walk.is_in_first_half(pair_id):
                continue
            if queues.is_done(scope.store, pair_id, scope.criterion, scope.reviewer, None):
                continue
            if not queues.can_serve(scope.store, pair_id, scope.criterion, need_texts=True):
                continue
            if not self._is_identical(pair_id):
                yield replace(item, queue=DOUBTFUL)
