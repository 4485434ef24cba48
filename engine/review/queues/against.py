"""The queue that compares two judges: a blind random sample of the pairs on which they differ."""

from collections.abc import Iterator
from dataclasses import replace

from rejudge.db.errors import Option, RejudgeError
from rejudge.db.queries import summary
from rejudge.db.records import AGAINST
from rejudge.engine.review.queues.base import QueueItem, Scope
from rejudge.engine.review.queues.sampled import SampledQueue
from rejudge.engine.sampling.judge_sample import DifferingPairs, load_two_judges
from rejudge.engine.sampling.populations import Population
from rejudge.engine.selection.names import find_judge
from rejudge.engine.support.text import unknown_name_message

_MAX_PICKED_EXCESS = 0.02
"""How much more of the shared pairs than of all pairs may have been hand-picked."""


class AgainstQueue(SampledQueue):
    """Serves a walk through the pairs on which the scope's judge and another differ."""

    is_always_blind = True

    def __init__(self, scope: Scope, name: str, other_judge: str) -> None:
        super().__init__(scope)
        assert scope.judge is not None
        self.name = name
        with scope.store.reading():
            judges = list(summary.judges(scope.store, scope.criterion))
            self._judges = (scope.judge, find_judge(judges, other_judge))
            if self._judges[1] == scope.judge:
                judges.remove(scope.judge)
                message = unknown_name_message("other judge", other_judge, judges)
                raise RejudgeError(f"{message} ", Option("judge"), " names the first of the two.")
            self._check_pairs_are_unpicked()

    def _make_population(self) -> Population:
        return DifferingPairs(self.scope.store, self._judges, self.scope.filters)

    def _candidates(self, *, record: bool) -> Iterator[QueueItem]:
        return (replace(item, queue=AGAINST) for item in super()._candidates(record=record))

    def _check_pairs_are_unpicked(self) -> None:
        """Refuse if a judge was run on little but the voted pairs, some of them hand-picked."""
        two = load_two_judges(self.scope.store, self._judges, self.scope.filters)
        data = two.data
        has_unpicked_vote = data.count_votes(data.votes.is_unpicked | two.audit.is_audit_vote) > 0
        is_picked = (
            data.count_votes(data.votes.stands & ~data.votes.from_against) > 0
        ) & ~has_unpicked_vote
        if not two.shared.any():
            return
        excess = is_picked[two.shared].mean() - is_picked.mean()
        if excess > _MAX_PICKED_EXCESS:
            items = f"{data.scale.noun}s"
            raise RejudgeError(
                f"{' and '.join(self._judges)} have mostly voted {items} in common, and some of "
                f"those were hand-picked, so a sample would be biased. Judge the other {items} "
                "first."
            )
