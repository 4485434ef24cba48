"""Stores and rows for the tests of ballots and workbooks."""

from rejudge.db.ingest.runs import Run
from rejudge.db.records import Answer, Prompt
from rejudge.db.traces import Step
from rejudge.engine.handouts import files as handout_files
from rejudge.engine.handouts import rows as handouts
from rejudge.engine.review.queues.base import make_scope
from rejudge.engine.review.queues.factory import ReviewOptions, make_queue
from rejudge.engine.selection.names import Selection

CRITERIA = {"": "Which is better overall?", "tone": "Which is more polite?"}


def write_with_criteria(project, name, limit=2):
    """Hand out pairs with one row for each of `CRITERIA`, and return how many were written."""
    queue = make_queue(make_scope(project.store, "me", Selection()), ReviewOptions())
    rows = [
        row | {"criterion": criterion, "question": question}
        for row in handouts.handout_rows(queue, limit, show_models=False)
        for criterion, question in CRITERIA.items()
    ]
    file_format = handout_files.handout_format(name, None)
    return handout_files.write_handout(queue, iter(rows), name, file_format, show_models=False)


def add_traced_answers(project):
    """Store answers by two versions of an assistant, with their own system prompts and tools."""
    prompt = Prompt(turns=("Where is my order 1042?",), category="shipping")
    policy = Step("context", "Orders ship within two working days.", name="Shipping policy")
    asked = Step("user", prompt.turns[0])
    old_trace = (
        Step("system", "Be brief."),
        Step("metadata", '{"model": "walrus-old"}'),
        policy,
        asked,
    )
    new_trace = (
        Step("system", "Look the order up before you answer."),
        Step("metadata", '{"model": "walrus-new"}'),
        policy,
        asked,
        Step("tool_call", '{"order": 1042}', name="find_order", call_id="walrus_1"),
        Step("tool_result", '{"status": "shipped"}', name="find_order", call_id="walrus_1"),
    )
    old = Answer(prompt, "walrus-old", ("It should ship within two days.",), trace=old_trace)
    new = Answer(prompt, "walrus-new", ("It has **shipped**.",), trace=new_trace)
    with Run(project.store, "answers") as run:
        run.add([old, new])
    return old.model, new.model


def grade_answers(project, count=60):
    """Store one model's answers, with a judge's grades for `faithful` and for `tone`."""
    rows = []
    for number in range(count):
        answer = {
            "instruction": f"Question {number}?",
            "output": f"Answer {number}.",
            "context": "Orders ship in two days.",
            "model": "walrus",
            "judge": "owl",
        }
        rows.append(answer | {"criterion": "faithful", "grade": number % 5 > 0})
        rows.append(answer | {"criterion": "tone", "scale": "1-5", "grade": 1 + number % 5})
    project.load(rows)
