"""Making the queue that was asked for."""

from rejudge.db.errors import RejudgeError
from rejudge.db.queries import queues
from rejudge.db.records import AUDIT, DISPUTED
from rejudge.engine.review.queues.audit import AuditQueue
from rejudge.engine.review.queues.base import ALL, QUEUES, AllQueue, Queue, QueueItem, Scope
from rejudge.engine.review.queues.ranked import DisputedQueue, RankedQueue
from rejudge.engine.support.text import unknown_name_message


def rank(
    scope: Scope, name: str, against: str | None = None, *, learn: bool = True
) -> list[QueueItem]:
    """The order of a queue that needs statistics."""
    from rejudge.engine.analysis.pair_data import (
        load_pair_data,  # The default queue opens without loading numpy.
    )
    from rejudge.engine.review.queues import doubt

    with scope.store.reading():
        evidence = load_pair_data(scope.store, scope.judge, scope.filters)
        others = doubt.other_judges(scope.store, evidence)
        unreadable = queues.pairs_without_texts(scope.store) if scope.need_texts else set()
    if against is not None and against not in others:
        raise RejudgeError(unknown_name_message("other judge", against, list(others)))
    if name == "doubtful":
        picks = doubt.doubtful(evidence, others, learn=learn)
    else:
        picks = doubt.disagreements(
            evidence, {against: others[against]} if against else others, with_reviewers=not against
        )
    return [pick for pick in picks if pick.pair_id not in unreadable]


def make_queue(
    scope: Scope,
    name: str | None,
    *,
    against: str | None = None,
    seed: int = 0,
    in_app: bool = False,
) -> Queue:
    """With no name: the audit, as long as there are verdicts to audit."""
    if name is not None and name not in QUEUES:
        raise RejudgeError(f"There is no queue '{name}'. Choose from {', '.join(QUEUES)}.")
    if against is not None and name != "disagreements":
        raise RejudgeError("--against goes with --queue disagreements.")
    if name == ALL or (name is None and scope.judge is None):
        return AllQueue(scope)
    if name == DISPUTED:
        return DisputedQueue(scope)
    if scope.judge is None:
        raise RejudgeError(
            f"The {name} queue needs a judge's verdicts, and the store has none. Use --queue all."
        )
    if name is None or name == AUDIT:
        return AuditQueue(scope, seed=seed, then_the_rest=in_app)
    return RankedQueue(
        scope, name, rank(scope, name, against, learn=not in_app), revisits=name == "disagreements"
    )
