"""The audit queue: pairs drawn at random, each recorded before it is shown."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from rejudge.db.ids import content_id
from rejudge.db.queries import audit, summary
from rejudge.db.queries.sampling_frame import SamplingFrame
from rejudge.db.records import AUDIT, Draw, Matchup
from rejudge.engine.review.queues.audit_plan import AuditPlan
from rejudge.engine.review.queues.base import ALL, SKIPPED, AllQueue, Queue, QueueItem, Scope


class AuditQueue(Queue):
    """Serves a reviewer's open draws, second opinions, new draws, open draws of others, and last those skipped.

    With `then_the_rest`, once every pair is drawn it goes on to those that have no vote from the team.
    """

    name = AUDIT

    def __init__(self, scope: Scope, *, seed: int = 0, then_the_rest: bool = False) -> None:
        super().__init__(scope)
        assert scope.judge is not None
        self._judge, self._need_texts = scope.judge, scope.need_texts
        # With the reviewer in the seed, colleagues on separate copies of a store draw different pairs.
        self._seed = content_id(seed, scope.reviewer)
        self._sizes: dict[Matchup, int] = {}
        self._plan = AuditPlan({}, self._pairs_of, self._seed)
        self._drawn: defaultdict[Matchup, set[int]] = defaultdict(set)
        self._valid: set[int] = set()
        self._maybe_open: set[int] | None = None
        """Pairs whose draws may lack a vote, so that a key press need not go through every draw. None for all."""
        self._progress = (0, 0)
        self._revision: object = None
        self._rest = AllQueue(scope) if then_the_rest else None

    def _pairs_of(self, matchup: Matchup) -> list[int]:
        return audit.matchup_pairs(
            self.scope.store, self._judge, self.scope.filters, matchup, need_texts=self._need_texts
        )

    def _catch_up(self) -> None:
        """Take in what other processes have added: verdicts, and their own draws."""
        store, filters, (latest, retractions) = self.scope.store, self.scope.filters, self._progress
        self._progress = audit.latest_draw_and_retraction(store)
        if (revision := summary.verdict_revision(store)) != self._revision:
            self._revision, latest, self._drawn, self._valid = revision, 0, defaultdict(set), set()
            self._sizes = audit.matchup_sizes(
                store, self._judge, filters, need_texts=self._need_texts
            )
            self._frames = SamplingFrame(store, self._judge, filters)
            self._plan = AuditPlan(self._sizes, self._pairs_of, self._seed)
        if not latest or retractions != self._progress[1]:
            self._maybe_open = None
        for matchup, draw, pair_ids in audit.draws_since(store, self._judge, filters, latest):
            if self._frames.covers(draw, matchup):
                for known in (self._drawn[matchup], self._valid, self._maybe_open):
                    if known is not None:
                        known.update(pair_ids)

    def _open(self, *, record: bool) -> Iterator[QueueItem]:
        self._catch_up()
        scope, models = self.scope, set(self.scope.filters.models)
        waiting = audit.open_draws(
            scope.store,
            scope.reviewer,
            self._judge,
            scope.filters,
            self._maybe_open,
            need_texts=self._need_texts,
        )
        waiting = [entry for entry in waiting if entry[0] in self._valid]
        self._maybe_open = {entry[0] for entry in waiting}
        yield from (
            QueueItem(pair_id) for pair_id, mine, skipped in waiting if mine and not skipped
        )
        yield from (pick for pick in self._second_opinions([AUDIT]) if pick.pair_id in self._valid)
        for matchup, pair_id in self._plan.draws(
            self._drawn, lambda two: not (models and models.isdisjoint(two))
        ):
            if record:
                draw = Draw(
                    None,
                    self._judge,
                    scope.filters.categories,
                    scope.filters.turn,
                    self._sizes[matchup],
                )
                audit.add_draw(scope.store, pair_id, matchup, scope.reviewer, draw)
            if not audit.has_vote(scope.store, pair_id):  # One that has a vote counts with it.
                yield QueueItem(pair_id)
        yield from (
            QueueItem(pair_id, "drawn for a colleague")
            for pair_id, mine, skipped in waiting
            if not (mine or skipped)
        )
        rest = self._rest.upcoming(2) if self._rest else []
        yield from (
            QueueItem(pick.pair_id, "outside the audit, which is done", queue=ALL)
            for pick in rest
            if not pick.reason
        )
        yield from (QueueItem(pair_id, SKIPPED) for pair_id, _, skipped in waiting if skipped)
        yield from (
            pick
            for pick in self._second_opinions([AUDIT], skipped=True)
            if pick.pair_id in self._valid
        )
        yield from (replace(pick, queue=ALL) for pick in rest if pick.reason)
