"""The jobs that a store allows, each with how far it has come."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.queries import criteria, draws, reviews, summary
from rejudge.db.records import AGAINST, AUDIT, COMPARE, DISPUTED, OVERALL
from rejudge.engine.review.queues.base import ALL, DOUBTFUL
from rejudge.engine.review.queues.factory import DISAGREEMENTS, TOP, ReviewOptions
from rejudge.engine.review.service import open_queue
from rejudge.engine.selection.criteria import default_criteria, known_criteria
from rejudge.engine.selection.names import Selection, choose_judge
from rejudge.engine.support.text import pluralize

_MAX_HEAD_TO_HEADS = 5


class Job(NamedTuple):
    """Something to work on."""

    group: str
    """The criterion that it is on."""
    title: str
    progress: str
    options: ReviewOptions
    asks: Literal["two models", "models", "judge", "threshold"] | None = None
    """What the reviewer must choose before it can start."""


def list_jobs(store: Store, reviewer: str) -> list[Job]:
    """List the jobs on each criterion, with the store's default first."""
    models = list(summary.answer_counts(store))
    names = [*default_criteria(store), *([""] if len(models) > 1 else []), *known_criteria(store)]
    return [
        job for name in dict.fromkeys(names) for job in _jobs(store, name, reviewer, len(models))
    ]


def _jobs(store: Store, criterion: str, reviewer: str, models: int) -> Iterator[Job]:
    group = criterion or OVERALL
    scale = criteria.scale_of(store, criterion)
    judge, _ = choose_judge(store, None, criterion)
    judges = len(summary.judges(store, criterion))
    votes = reviews.votes_by_queue(store, criterion)
    plain = ReviewOptions(selection=Selection(criterion=group))

    def through(queue: str, title: str) -> Job:
        progress = pluralize(votes[queue], "vote") if queue in votes else ""
        return Job(group, title, progress, replace(plain, queue=queue))

    if judge:
        yield through(AUDIT, "Check the judge, to calibrate the results")
        yield through(DOUBTFUL, "Fix the judge's likeliest mistakes")
    elif scale.arity == 1:
        yield through(AUDIT, "Label answers, drawn at random")
    if scale.arity == 1:
        yield Job(group, "Decide whether a threshold is met…", "", plain, "threshold")
    if judges > 1 or (judge and votes):
        yield through(DISAGREEMENTS, "See where others disagree with the judge")
    if judges > 1:
        progress = through(AGAINST, "").progress
        options = replace(plain, queue=DISAGREEMENTS)
        yield Job(group, "Decide between two judges…", progress, options, "judge")
    if disputes := summary.disputes(store, criterion):
        yield through(DISPUTED, "Settle reviewers' disputes")._replace(
            progress=f"{disputes:,} open"
        )

    begun = [(a, b) for name, a, b in draws.head_to_heads(store) if name == criterion]
    for a, b in begun[:_MAX_HEAD_TO_HEADS]:
        options = replace(plain, compare=(a, b))
        with suppress(RejudgeError):  # One of the two may have been taken back.
            queue = open_queue(store, options, reviewer=reviewer, seed=0)
            decision = queue.decision_progress()
            assert decision is not None
            progress = "decided" if decision.is_decided else decision.text
            yield Job(group, f"{a} against {b}", progress, options)
    if models > 1:
        yield Job(group, "Compare two models…", "", plain, "two models")
    if models > 2:
        progress = "" if judge else through(COMPARE, "").progress
        yield Job(group, "Find the best of several…", progress, replace(plain, focus=TOP), "models")
    if summary.has_pairs(store, criterion):
        yield through(ALL, f"Go through every {scale.noun}")
