"""Read assembled traces as a chat log of one application, with their scores.

Each trace is a row whose columns are its metadata, so the import's options choose and map those.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from rejudge.db.records import Answer, Prompt, Record
from rejudge.db.traces import Step
from rejudge.engine.formats.chat import chat_log
from rejudge.engine.formats.chat.message_writer import to_messages
from rejudge.engine.formats.chat.messages import as_step_text
from rejudge.engine.formats.kit.base import FileContext, Format, columns
from rejudge.engine.formats.kit.row import Row
from rejudge.engine.formats.traces.assemble import Case, users_steps
from rejudge.engine.formats.traces.scores import ScoreReader
from rejudge.engine.formats.traces.spans import Score

_CASE = "spans"


def case_row(case: Case) -> Row:
    """Return a case as a row. A `model` in its metadata is one that the application called."""
    cells = {key: value for key, value in case.metadata.items() if not isinstance(value, dict)}
    if "model" in cells:
        cells["called_model"] = cells.pop("model")
    return Row(f"trace {case.trace_id}", cells | case.figures | {_CASE: case})


def question_of(row: Row) -> int | None:
    """Return a hash of a row's version and question, if it has one."""
    case = row.cells.get(_CASE)
    if case is None or not case.steps:
        return None
    words = case.context + users_steps(case.steps)
    return hash((str(row.cells.get("model")), str(row.cells.get("case_id") or words)))


class CaseReader:
    """Reads one import's traces."""

    def __init__(self, scores: Sequence[Score], context: FileContext, rows: Sequence[Row]) -> None:
        self._context = context
        self._read_log = chat_log.MESSAGES.reader(context, rows)
        self._scores = ScoreReader(context, scores)
        self._examples: dict[str, str] = {}
        """The first trace that each remark was about."""

    def __call__(self, row: Row) -> Iterator[Record]:
        case: Case = row.cells[_CASE]
        for remark in case.remarks:
            example = self._examples.setdefault(remark, case.trace_id)
            self._context.remark(f"{remark} (as in trace {example})")
        if not case.steps:
            return

        # The id keeps equal answers apart, each with its own scores, and leads back to the tool.
        nested = {key: value for key, value in case.metadata.items() if isinstance(value, dict)}
        origin = Step("metadata", as_step_text({"trace_id": case.trace_id, **nested}))
        cells = {name: row.cells.get(name) for name in ("case_id", "category", "model")}
        cells["messages"] = to_messages((origin, *case.steps))
        for record in self._read_log(Row(row.place, cells)):
            if isinstance(record, Prompt):
                yield _with_context(record, case)
            elif isinstance(record, Answer):
                answer = record._replace(prompt=_with_context(record.prompt, case))
                yield answer
                yield from self._scores.read(answer, case.scores)


def _with_context(prompt: Prompt, case: Case) -> Prompt:
    return prompt if prompt.case_id else prompt._replace(trace=prompt.trace + case.context)


def cases_format(tools: str, scores: Sequence[Score]) -> Format:
    """Return the format of `case_row`, for exports that have these scores in all."""
    return Format(
        name=f"{tools} traces",
        required=frozenset([_CASE]),
        optional=columns("case_id category model scale"),
        reader=partial(CaseReader, scores),
        has_samples=True,
    )
