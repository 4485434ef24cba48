"""Write a queue's next pairs or single answers as a table, for somebody to vote in."""

from collections.abc import Iterator

from rejudge.db.errors import Option, RejudgeError
from rejudge.db.ids import pair_name
from rejudge.db.queries import draws, reviews
from rejudge.db.queries.answers import References
from rejudge.db.queries.criteria import scale_of
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import AGAINST, AUDIT, COMPARE, REFERENCE, Answer, Item
from rejudge.engine.formats.native import grade_table, pair_rows
from rejudge.engine.handouts.pairs import as_shown
from rejudge.engine.review.questions import OVERALL_QUESTION
from rejudge.engine.review.queues.base import Queue, QueueItem, Scope
from rejudge.engine.selection.criteria import question_of
from rejudge.engine.selection.settings import read_settings

_MAIN_COLUMNS = """
    pair_id category turn instruction output_a output_b winner note tags_a tags_b reviewer model_a
    model_b why queue blind shown_first dataset question_id drawn_at drawn_from
""".split()
COLUMNS = [
    *_MAIN_COLUMNS,
    *pair_rows.RARE_COLUMNS,
    "saw_colleagues",
    "criterion",
    "question",
    "saw_models",
    REFERENCE,
]
SINGLE_COLUMNS = """
    pair_id category turn instruction output question grade note tags criterion scale reviewer model
    why queue blind dataset question_id drawn_at drawn_from conversation case_id prompt_trace
    answer_trace excluded saw_colleagues saw_models reference
""".split()
MODEL_COLUMNS = ("model", "model_a", "model_b")


def check_show_models(queue: Queue, *, show_models: bool, blind: bool) -> None:
    """Refuse to name the models where that is ruled out, or to hide them where nothing is left."""
    scope = queue.scope
    option = Option("show_models")
    if not show_models:
        # Where review must be blind there is no other way, so the pairs go out by their ids.
        if not (scope.need_texts or blind or read_settings(scope.store).require_blind):
            _refuse_without_texts(queue)
    elif blind:
        raise RejudgeError("Give either ", Option("blind"), " or ", option, ".")
    elif queue.hides_identities:
        raise RejudgeError("A head to head is always blind, so it goes without ", option, ".")
    elif read_settings(scope.store).require_blind:
        raise RejudgeError("This project requires blind review, so leave out ", option, ".")


def _refuse_without_texts(queue: Queue) -> None:
    if queue.upcoming(1):
        raise RejudgeError(
            "These pairs came without their texts, so only the models' names can tell a reviewer "
            "which answers are meant. Import the texts, or add ",
            Option("show_models"),
            ".",
        )


def handout_rows(queue: Queue, limit: int, *, show_models: bool) -> Iterator[dict[str, object]]:
    """Yield rows with an empty `winner` or `grade` for the next `limit` items, one per criterion.

    Sides are shuffled as they are in the app, and no verdict is shown.
    """
    scope = queue.scope
    store = scope.store
    reader = RecordReader(store)
    references = References(store)
    questions = {criterion: question_of(store, criterion) for criterion in scope.criteria}
    if scope.further_criteria and "" in questions:
        questions[""] = OVERALL_QUESTION

    with store.writing():
        items = queue.take(limit)
        for item in items:
            _record_handout(scope, item, show_models=show_models)

    for item in items:
        shown = as_shown(reader, item.pair_id, scope.reviewer)
        item_cells = _item_cells(item.pair_id, shown, hide_names=not show_models)
        if references.exist:
            item_cells[REFERENCE] = references.text(shown.prompt)
        hint = item.reason if item.hints_at_verdict and show_models else None
        for criterion, question in questions.items():
            vote_cells = _vote_cells(scope, item.pair_id, criterion, item.queue or queue.name)
            asked = {"criterion": criterion or None, "question": question} if question else {}
            if isinstance(shown, Answer):
                asked["scale"] = scale_of(store, criterion).name
            vote_cells |= dict.fromkeys(["tags"] if "grade" in item_cells else ["tags_a", "tags_b"])
            yield item_cells | vote_cells | {"why": hint} | asked


def _record_handout(scope: Scope, item: QueueItem, *, show_models: bool) -> None:
    """Record what a handout asks about a pair, and what it gives away."""
    store, pair_id, reviewer = scope.store, item.pair_id, scope.reviewer
    has_hint = item.hints_at_verdict and show_models
    reviews.record_seen(store, pair_id, scope.criterion, reviewer, verdict=has_hint, votes=False)
    for criterion in scope.criteria:
        if criterion:
            question = question_of(store, criterion)
            reviews.add_mark(store, pair_id, criterion, reviewer, "asked", question)
        if show_models and not reviews.has_seen_models(store, pair_id, criterion, reviewer):
            reviews.add_mark(store, pair_id, criterion, reviewer, "seen models")


def _item_cells(item_id: int, item: Item, *, hide_names: bool) -> dict[str, object]:
    cells: dict[str, object]
    if isinstance(item, Answer):
        cells = {"pair_id": pair_name(item_id)} | grade_table.answer_row(item, blind=hide_names)
    else:
        cells = pair_rows.pair_row(item_id, item, blind=hide_names) | {"shown_first": "model_a"}
    if hide_names:
        for column in cells.keys() & MODEL_COLUMNS:
            cells[column] = pair_rows.hidden_name(item_id, str(cells[column]))
    return cells


def _vote_cells(scope: Scope, pair_id: int, criterion: str, queue_name: str) -> dict[str, object]:
    """Return the cells that make the row's vote count as one cast in the app would."""
    draw = None
    if queue_name in (AUDIT, COMPARE, AGAINST):
        draw = draws.draw_of(scope.store, pair_id, criterion, queue_name)
    return {
        "note": None,
        "reviewer": scope.reviewer,
        "queue": queue_name,
        "blind": not reviews.has_seen_verdict(scope.store, pair_id, criterion, scope.reviewer),
        "saw_colleagues": reviews.has_seen_votes(scope.store, pair_id, criterion, scope.reviewer)
        or None,
        "saw_models": reviews.has_seen_models(scope.store, pair_id, criterion, scope.reviewer)
        or None,
        # A lottery would tell what the judge said. The store that drew it has it.
        **pair_rows.draw_cells(None if draw and draw.lottery else draw),
    }
