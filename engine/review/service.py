"""Opening a queue as a user has asked for it, and reviewing it from Python."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.scales import Scale
from rejudge.db.traces import Trace
from rejudge.engine import review
from rejudge.engine.review.item import ReviewItem
from rejudge.engine.review.questions import OVERALL_QUESTION
from rejudge.engine.review.queues.audit import AuditQueue
from rejudge.engine.review.queues.base import DecisionProgress, Queue, QueueItem, Scope, make_scope
from rejudge.engine.review.queues.factory import ReviewOptions, make_queue
from rejudge.engine.review.queues.picked import Picked, PickedQueue
from rejudge.engine.review.session import ReviewSession
from rejudge.engine.selection.criteria import default_for_two
from rejudge.engine.selection.settings import read_settings
from rejudge.engine.support.arguments import checks_arguments

Winner = Literal["model_a", "model_b", "tie"]

Judgment = Winner | Literal["pass", "fail"] | float

_SHARES: dict[object, float] = {"model_a": 1.0, "model_b": 0.0, "tie": 0.5}
_WINNERS: dict[float, Winner] = {1.0: "model_a", 0.0: "model_b", 0.5: "tie"}
_MAX_RANKED_PAIRS = 5000
"""A ranking is cut off here, which is more than anyone reviews in a day."""


def open_queue(
    store: Store,
    options: ReviewOptions,
    *,
    reviewer: str | None,
    seed: int,
    in_app: bool = False,
    need_texts: bool = True,
    picked: Picked | None = None,
) -> Queue:
    """Make the queue that was asked for, or else one of the `picked` pairs."""
    selection = options.selection
    if options.compare and not selection.criterion:
        selection = replace(selection, criterion=default_for_two(store) or ())
    scope = make_scope(store, reviewer, selection)
    scope = replace(scope, need_texts=need_texts, seed=seed, in_app=in_app)
    return PickedQueue(scope, picked) if picked else make_queue(scope, options)


def start_review(queue: Queue, *, blind: bool | None) -> "Review":
    """Start a review from Python, which waits for the ranking that the app gets later."""
    is_mixed = blind is None and not read_settings(queue.scope.store).require_blind
    if is_mixed and isinstance(queue, AuditQueue) and not queue.is_always_blind:
        queue.picks = rank_doubtful(queue.scope)
    return Review(ReviewSession(queue, blind=blind))


def rank_doubtful(scope: Scope) -> list[QueueItem]:
    """List the pairs whose verdicts may be overridden, with the likeliest first."""
    return review.rank_by_doubt(scope, learn=True)[:_MAX_RANKED_PAIRS]


@dataclass(frozen=True, slots=True, kw_only=True)
class PairInView:
    """What a reviewer may see of a pair. Its sides are shuffled, and its models are not named."""

    pair_id: str
    question: str
    instruction: str
    """The user's last turn."""
    output_a: str
    output_b: str
    """Empty on a criterion for single answers, as `steps_b` is."""
    steps_a: Trace
    """All that came before `output_a`: the system prompt, earlier turns, tool calls and so on."""
    steps_b: Trace
    is_check: bool
    """Whether it is a blind check. Only those calibrate, and their verdicts are hidden."""
    verdict: Judgment | None
    """None if it is hidden, failed or missing."""
    reasoning: str | None
    """The judge's, in which ‹1› is side a and ‹2› is side b."""
    vote: Judgment | None
    """The reviewer's own, if the pair has one already."""
    note: str | None

    @property
    def output(self) -> str:
        """The answer, on a criterion for single answers."""
        return self.output_a


@checks_arguments
class Review:
    """One reviewer's way through a queue. Each step is saved before it returns.

    Close it when done, or use it in a `with` block: the pair in view is kept from colleagues.
    """

    def __init__(self, session: ReviewSession) -> None:
        self._session = session
        self._session.stops_to_reconsider = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    @property
    def pair(self) -> PairInView | None:
        """The pair in view, or None when the queue has no more."""
        item = self._session.item
        return self._view(item) if item else None

    @property
    def progress(self) -> DecisionProgress | None:
        """With `compare` or `fail_under`: the `share` of the way, `is_decided`, and a `text`."""
        return self._session.queue.decision_progress()

    def vote(self, winner: str | bool | float) -> Judgment | None:
        """Vote on the pair in view, go on, and return what the judge said of it, if that is known.

        Args:
            winner: "model_a", "model_b" or "tie". For a single answer, "pass", "fail" or a score.
        """
        scale = self._session.questions.scale
        value = _SHARES.get(winner) if scale.arity == 2 else scale.parse(winner)
        if value is None:
            wanted = "'model_a', 'model_b' or 'tie'" if scale.arity == 2 else scale
            raise RejudgeError(f"winner must be {wanted}, not {winner!r}.")
        judged = self._session.vote(value).judge_summary
        return _in_words(judged.pick if judged else None, scale)

    def accept(self) -> None:
        """Vote as the judge did, and go on. The verdict must be in view, as a check's is not."""
        self._session.accept()

    def skip(self) -> None:
        """Go on without a vote. The pair comes back at the end of the queue."""
        self._session.skip()

    def undo(self) -> None:
        """Take back the latest vote or skip, and bring its pair into view."""
        self._session.undo()

    def write_note(self, text: str) -> None:
        """Save a note on the pair in view. It goes with the pair's vote.

        Args:
            text: The note, in place of any earlier one.
        """
        self._session.write_note(text)

    def close(self) -> None:
        """Let colleagues have the pair in view."""
        self._session.close()

    def _view(self, item: ReviewItem) -> PairInView:
        first, *others = item.answers
        judged = item.judge_summary if self._session.verdict_in_view else None
        return PairInView(
            pair_id=item.name,
            question=self._session.questions.describe() or OVERALL_QUESTION,
            instruction=first.prompt.turns[-1],
            output_a=first.replies[-1],
            output_b=others[0].replies[-1] if others else "",
            steps_a=first.steps(),
            steps_b=others[0].steps() if others else (),
            is_check=self._session.is_check,
            verdict=_in_words(judged.pick if judged else None, item.scale),
            reasoning=judged.reasoning if judged else None,
            vote=_in_words(item.vote, item.scale),
            note=item.note,
        )


def _in_words(value: float | None, scale: Scale) -> Judgment | None:
    if value is None or scale.kind == "score":
        return scale.grade_of(value)
    if scale.kind == "preference":
        return _WINNERS[value]
    return "pass" if value else "fail"
