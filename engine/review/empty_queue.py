"""Telling a reviewer why their queue has nothing to serve."""

from rejudge.db.queries import queues, summary
from rejudge.db.records import COMPARE, DISPUTED
from rejudge.engine.review.queues.base import Queue
from rejudge.engine.support.text import join_truncated, one_line, pluralize


def explain_empty_queue(queue: Queue) -> str:
    """Say why a queue is empty, and what the reviewer can do next."""
    store = queue.scope.store
    noun = queue.scope.scale.noun
    holders = queue.holders()
    if holders:
        names = one_line(join_truncated(holders))
        minutes = queues.CLAIM_SECONDS / 60
        return (
            f"What is left of the {queue.name} queue is held by {names}.\n\n"
            "It comes free when they leave it, "
            f"or {minutes:.0f} minutes after their app has died."
        )
    if not queues.has_reviewable_pairs(store):
        return (
            f"These {noun}s came without their texts.\n\n"
            "To review them, import both the questions and the answers."
        )

    progress = queue.decision_progress()
    if progress and progress.is_decided:
        return progress.text

    filters = one_line(str(queue.scope.filters))
    among = f" among {filters}" if filters else ""
    if queue.name == COMPARE:
        return (
            f"The prompts have run out: none that the two share{among} needs your blind vote.\n\n"
            "Any that are left need a reviewer who has not seen their verdicts."
        )
    if queue.name == DISPUTED:
        return f"No dispute is left to adjudicate{among}."

    message = f"The {queue.name} queue is done{among}."
    dispute_count = summary.disputes(store, queue.scope.criterion)
    if dispute_count:
        pairs = pluralize(dispute_count, noun)
        message += f"\n\nReviewers differ on {pairs}."
    return message
