"""The queue of all pairs, in a shuffled order."""

from collections.abc import Iterator

from rejudge.db.queries import queues
from rejudge.db.records import AUDIT
from rejudge.engine.review.queues.base import ALL, SKIPPED, Queue, QueueItem, Scope

_PAGE_SIZE = 8
_BEFORE_ANY_ID = -1


class AllQueue(Queue):
    """Serves second opinions, then every pair without a vote, and last those that were skipped.

    Pairs come in the order of their ids. Ids are hashes, so that is a shuffle.
    """

    name = ALL

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        # The search resumes after this id, so that a key press need not pass every voted pair.
        self._cursor = _BEFORE_ANY_ID

    def _candidates(self, *, record: bool) -> Iterator[QueueItem]:
        scope = self.scope
        start = self._cursor
        yield from self._second_opinions([ALL, AUDIT], self.scope.judge)

        for index, pair_id in enumerate(self.open_pairs_after(start)):
            if record and index == 0:
                self._cursor = pair_id - 1
            yield QueueItem(pair_id)

        # An undo or an import may have opened a pair behind the cursor.
        if start > _BEFORE_ANY_ID:
            for pair_id in self.open_pairs_after(_BEFORE_ANY_ID):
                if pair_id <= start:
                    yield QueueItem(pair_id)

        for pair_id in queues.skipped_pairs(
            scope.store, scope.reviewer, scope.judge, scope.filters
        ):
            yield QueueItem(pair_id, reason=SKIPPED)
        yield from self._second_opinions([ALL, AUDIT], self.scope.judge, skipped=True)

    def open_pairs_after(self, after: int) -> Iterator[int]:
        """Yield the ids above `after` of the pairs that have neither a vote nor a skip."""
        scope = self.scope
        while True:
            page = queues.open_pairs(
                scope.store,
                reviewer=scope.reviewer,
                judge=scope.judge,
                filters=scope.filters,
                after=after,
                limit=_PAGE_SIZE,
                need_texts=scope.need_texts,
            )
            if not page:
                return
            yield from page
            after = page[-1]
