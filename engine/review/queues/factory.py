"""The table of queues that can be asked for by name, and the function that makes one."""

from collections.abc import Callable
from dataclasses import dataclass

from rejudge.db.errors import RejudgeError
from rejudge.db.records import AUDIT, DISPUTED
from rejudge.engine.review.queues.all_pairs import AllQueue
from rejudge.engine.review.queues.audit import AuditQueue
from rejudge.engine.review.queues.base import ALL, Queue, Scope
from rejudge.engine.review.queues.disputed import DisputedQueue
from rejudge.engine.review.queues.ranked import RankedQueue

DOUBTFUL = "doubtful"
DISAGREEMENTS = "disagreements"


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueOptions:
    """The arguments of `make_queue` that only some queues use."""

    against: str | None
    seed: int
    in_app: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueKind:
    """How to build a queue, and whether it can be built in a store with no verdicts."""

    build: Callable[[Scope, QueueOptions], Queue]
    needs_judge: bool


def _audit(scope: Scope, options: QueueOptions) -> Queue:
    return AuditQueue(scope, seed=options.seed, then_the_rest=options.in_app)


def _doubtful(scope: Scope, options: QueueOptions) -> Queue:
    # Imported here so that the default queue opens without loading numpy.
    from rejudge.engine.review.queues.doubt import rank_by_doubt

    # Learning takes seconds, so the app starts without it and learns in the background.
    ranking = rank_by_doubt(scope, learn=not options.in_app)
    return RankedQueue(scope, DOUBTFUL, ranking)


def _disagreements(scope: Scope, options: QueueOptions) -> Queue:
    # Imported here so that the default queue opens without loading numpy.
    from rejudge.engine.review.queues.disagreements import rank_disagreements

    ranking = rank_disagreements(scope, against=options.against)
    return RankedQueue(scope, DISAGREEMENTS, ranking, revisits=True)


def _disputed(scope: Scope, options: QueueOptions) -> Queue:
    return DisputedQueue(scope)


def _all_pairs(scope: Scope, options: QueueOptions) -> Queue:
    return AllQueue(scope)


QUEUE_KINDS = {
    AUDIT: QueueKind(build=_audit, needs_judge=True),
    DOUBTFUL: QueueKind(build=_doubtful, needs_judge=True),
    DISAGREEMENTS: QueueKind(build=_disagreements, needs_judge=True),
    DISPUTED: QueueKind(build=_disputed, needs_judge=False),
    ALL: QueueKind(build=_all_pairs, needs_judge=False),
}

QUEUES = tuple(QUEUE_KINDS)
"""The names of the queues, in the order in which they are offered."""


def make_queue(
    scope: Scope,
    name: str | None,
    *,
    against: str | None = None,
    seed: int = 0,
    in_app: bool = False,
) -> Queue:
    """Make the queue with this name. The default is the audit, if there are verdicts to audit.

    `against` narrows the disagreements to those with one other judge. `seed` picks the audit's
    random order. `in_app` is true for a review in the app, and false for a handout.
    """
    if name is None:
        name = ALL if scope.judge is None else AUDIT
    if name not in QUEUE_KINDS:
        raise RejudgeError(f"There is no queue '{name}'. Choose from {', '.join(QUEUES)}.")
    if against is not None and name != DISAGREEMENTS:
        raise RejudgeError("--against goes with --queue disagreements.")

    kind = QUEUE_KINDS[name]
    if kind.needs_judge and scope.judge is None:
        raise RejudgeError(
            f"The {name} queue needs a judge's verdicts, and the store has none. Use --queue all."
        )
    return kind.build(scope, QueueOptions(against=against, seed=seed, in_app=in_app))
