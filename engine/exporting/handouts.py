"""A queue's next pairs as a pair table, to vote on elsewhere."""

from collections.abc import Iterator

from rejudge.db.queries import audit
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import AUDIT
from rejudge.engine.formats import pair_rows
from rejudge.engine.review.item import first_side
from rejudge.engine.review.queues.base import Queue

COLUMNS = (
    """pair_id category turn instruction output_a output_b winner note reviewer model_a model_b why queue blind
    shown_first dataset question_id drawn_at drawn_from""".split()
    + pair_rows.RARE_COLUMNS
)


def handout_rows(queue: Queue, limit: int, *, hide_names: bool) -> Iterator[dict[str, object]]:
    """Sides are shuffled as they are in the app, and no verdict is shown."""
    scope = queue.scope
    reader = RecordReader(scope.store)
    for pick in queue.take(limit):
        pair = reader.known_pair(pick.pair_id)
        if first_side(scope.reviewer, pick.pair_id) == "b":
            pair = pair.swapped()
        row = pair_rows.pair_row(pick.pair_id, pair)
        if hide_names:
            row |= {
                f"model_{side}": pair_rows.alias(pick.pair_id, pair.answer(side).model)
                for side in pair_rows.SIDES
            }
        why = pick.reason if pick.hints_at_verdict and not hide_names else None
        yield row | {
            "note": None,
            "reviewer": scope.reviewer,
            "why": why,
            "queue": queue.name,
            "blind": why is None,
            "shown_first": "model_a",
            **pair_rows.draw_cells(
                audit.draw_of(scope.store, pick.pair_id) if queue.name == AUDIT else None
            ),
        }
