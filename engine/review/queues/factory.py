"""The table of queues that can be asked for by name, and the function that makes one.

Whatever needs numpy is reached through a package's face, so the default queue opens without it.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.queries import draws
from rejudge.db.records import AUDIT, DISPUTED
from rejudge.engine import estimation, review, sampling
from rejudge.engine.review.queues.all_pairs import AllQueue
from rejudge.engine.review.queues.audit import AuditQueue
from rejudge.engine.review.queues.base import ALL, DOUBTFUL, Queue, Scope
from rejudge.engine.review.queues.disputed import DisputedQueue
from rejudge.engine.review.queues.ranked import RankedQueue
from rejudge.engine.selection.names import Selection
from rejudge.engine.support.arguments import as_names

DISAGREEMENTS = "disagreements"
TOP = "top"


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewOptions:
    """The queue that a user has asked for, and the pairs that it serves. None means the default."""

    queue: str | None = None
    against: str | None = None
    """Makes the disagreements a random sample of those with this other judge."""
    compare: tuple[str, str] | None = None
    margin: float | None = None
    fail_under: float | None = None
    focus: str | None = None
    """`TOP` spends the audit on the models that could still be first."""
    selection: Selection = field(default_factory=Selection)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Read the flat form that keywords, flags and the saved preference have."""
        compare = values.get("compare")
        return cls(
            queue=values.get("queue"),
            against=values.get("against"),
            compare=tuple(compare) if compare else None,
            margin=values.get("margin"),
            fail_under=values.get("fail_under"),
            focus=values.get("focus"),
            selection=Selection.from_dict(values),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the flat form, without the fields that have their default."""
        values = asdict(self)
        values |= values.pop("selection")
        return {name: value for name, value in values.items() if value}


def _audit(scope: Scope, options: ReviewOptions) -> Queue:
    if options.fail_under is not None:
        threshold = sampling.check_threshold(options.fail_under, scope.scale)
        return review.ThresholdQueue(scope, threshold)
    is_focused = options.focus == TOP
    if is_focused and not _is_judged(scope):
        return review.TopQueue(scope)
    queue = AuditQueue(scope, is_focused=is_focused)
    # The app finds the contenders in the background, since that takes a fit.
    if is_focused and not scope.in_app:
        progress = estimation.read_audit_progress(
            scope.store, scope.judge, scope.filters, scope.baseline
        )
        queue.focus_on(progress.model_weights())
    return queue


def _is_judged(scope: Scope) -> bool:
    """Say whether the judge has pairs of every model in question, which an audit could sample."""
    if scope.judge is None or scope.scale.arity == 1:
        return False
    judged = draws.latest_verdicts(scope.store, scope.judge, scope.criterion)
    return set().union(*judged).issuperset(scope.filters.models)


def _head_to_head(scope: Scope, options: ReviewOptions) -> Queue:
    if options.queue or options.against or options.focus or scope.filters.models:
        raise RejudgeError(
            Message(Option("compare"), " chooses its own pairs, so it goes without "),
            Message(Option("queue"), ", ", Option("against"), ", ", Option("focus")),
            Message(" and ", Option("model"), "."),
        )
    models = as_names("compare", options.compare or ())
    if len(models) != 2:
        raise RejudgeError(f"compare takes two models, and got {len(models)}.")
    a, b = models
    return review.HeadToHeadQueue(scope, (a, b), options.margin)


def _doubtful(scope: Scope, options: ReviewOptions) -> Queue:
    # Learning takes seconds, so the app starts without it and learns in the background.
    ranking = review.rank_by_doubt(scope, learn=not scope.in_app)
    return RankedQueue(scope, DOUBTFUL, ranking)


def _disagreements(scope: Scope, options: ReviewOptions) -> Queue:
    if options.against is not None:
        return review.AgainstQueue(scope, DISAGREEMENTS, options.against)
    ranking = review.rank_disagreements(scope)
    return RankedQueue(scope, DISAGREEMENTS, ranking, revisits=True)


QUEUE_KINDS: dict[str, Callable[[Scope, ReviewOptions], Queue]] = {
    AUDIT: _audit,
    DOUBTFUL: _doubtful,
    DISAGREEMENTS: _disagreements,
    DISPUTED: lambda scope, _: DisputedQueue(scope),
    ALL: lambda scope, _: AllQueue(scope),
}

QUEUES = tuple(QUEUE_KINDS)
"""The names of the queues, in the order in which they are offered."""


def available_queues(scope: Scope) -> list[str]:
    """Name the queues that can be made. Most need verdicts, but single answers can be audited."""
    if scope.judge:
        return list(QUEUES)
    return [ALL, DISPUTED] if scope.scale.arity == 2 else [AUDIT, ALL, DISPUTED]


def make_queue(scope: Scope, options: ReviewOptions) -> Queue:
    """Make the queue that was asked for. The default is the audit, if there are verdicts."""
    if scope.further_criteria and (options.against or options.queue == DISPUTED):
        raise RejudgeError("Disputes and two judges' disagreements are on one criterion at a time.")
    if options.fail_under is not None and (
        options.compare or options.focus or options.queue not in (None, AUDIT)
    ):
        raise RejudgeError(Option("fail_under"), " goes with the plain audit queue.")
    if options.compare:
        return _head_to_head(scope, options)
    if options.margin is not None:
        raise RejudgeError(Option("margin"), " goes with ", Option("compare"), ".")

    is_aimed = options.focus or options.fail_under is not None
    name = options.queue or (AUDIT if is_aimed else available_queues(scope)[0])
    if options.focus not in (None, TOP):
        raise RejudgeError(f"There is no focus '{options.focus}'. Choose {TOP}.")
    if options.focus and name != AUDIT:
        raise RejudgeError(Option("focus"), " goes with the audit queue.")
    if name not in QUEUE_KINDS:
        raise RejudgeError(f"There is no queue '{name}'. Choose from {', '.join(QUEUES)}.")
    if options.against is not None and name != DISAGREEMENTS:
        raise RejudgeError(Option("against"), " goes with ", Option("queue", DISAGREEMENTS), ".")

    if name not in available_queues(scope) and not is_aimed:
        raise RejudgeError(
            f"The {name} queue needs a judge's verdicts, and the store has none. ",
            Message("Use ", Option("compare", ("A", "B")), ", or ", Option("queue", ALL), "."),
        )
    return QUEUE_KINDS[name](scope, options)
