"""Write a queue's next pairs as a pair table, for somebody to vote on in a spreadsheet."""

from collections.abc import Iterator

from rejudge.db.queries import audit, reviews
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import AGAINST, AUDIT, COMPARE
from rejudge.engine.formats import pair_rows
from rejudge.engine.review.item import first_side
from rejudge.engine.review.queues.base import Queue

_MAIN_COLUMNS = """
    pair_id category turn instruction output_a output_b winner note reviewer model_a model_b why
    queue blind shown_first dataset question_id drawn_at drawn_from
""".split()
COLUMNS = [*_MAIN_COLUMNS, *pair_rows.RARE_COLUMNS, "saw_colleagues"]


def handout_rows(queue: Queue, limit: int, *, hide_names: bool) -> Iterator[dict[str, object]]:
    """Yield a row with an empty `winner` for each of the queue's next `limit` pairs.

    Sides are shuffled as they are in the app, and no verdict is shown.
    """
    scope = queue.scope
    hide_names = hide_names or queue.hides_identities
    reader = RecordReader(scope.store)
    for item in queue.take(limit):
        pair_id = item.pair_id
        pair = reader.known_pair(pair_id)
        if first_side(scope.reviewer, pair_id) == "b":
            pair = pair.swapped()

        row = pair_rows.pair_row(pair_id, pair, blind=hide_names)
        if hide_names:
            row["model_a"] = pair_rows.hidden_name(pair_id, pair.a.model)
            row["model_b"] = pair_rows.hidden_name(pair_id, pair.b.model)
        hint = item.reason if item.hints_at_verdict and not hide_names else None
        reviews.record_seen(scope.store, pair_id, scope.reviewer, verdict=bool(hint), votes=False)
        queue_name = item.queue or queue.name
        draw = None
        if queue_name in (AUDIT, COMPARE, AGAINST):
            draw = audit.draw_of(scope.store, pair_id, queue_name)
        yield row | {
            "note": None,
            "reviewer": scope.reviewer,
            "why": hint,
            "queue": queue_name,
            "blind": not reviews.has_seen_verdict(scope.store, pair_id, scope.reviewer),
            "saw_colleagues": reviews.has_seen_votes(scope.store, pair_id, scope.reviewer) or None,
            "shown_first": "model_a",
            **pair_rows.draw_cells(draw),
        }
