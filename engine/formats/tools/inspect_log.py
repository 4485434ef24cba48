"""Read Inspect's logs, in which a row is one sample in one epoch.

The prompt is the sample's `input`, since a solver may rewrite the messages that the model sees.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from rejudge.db.records import Prompt, Record
from rejudge.db.traces import Step, Trace
from rejudge.engine.formats.chat.cells import cell_steps
from rejudge.engine.formats.chat.chat_log import Runs, category_in, with_metadata
from rejudge.engine.formats.chat.conversations import split_conversation
from rejudge.engine.formats.chat.images import with_images
from rejudge.engine.formats.chat.messages import image_step, read_steps, with_thinking_apart
from rejudge.engine.formats.kit.base import FileContext, Format, RowReader, columns
from rejudge.engine.formats.kit.row import BadRow, Row

_ATTACHMENT = re.compile(r"attachment://(\w+)")
_SAMPLE_COLUMNS = "id epoch input messages output attachments metadata error".split()
ARCHIVE_HEADERS = ("header.json", "_journal/start.json")
"""A `.eval` zip's header. A run that is still going, or was killed, has only the second."""


def samples_in(document: dict[str, Any]) -> Iterator[Any] | None:
    """Return the rows of a JSON document, or None if it is not Inspect's."""
    match document:
        case {"eval": {"task": str(), "model": str()}}:
            samples = document.get("samples")
            return sample_rows(document, samples if isinstance(samples, list) else [])
    return None


def sample_rows(header: dict[str, Any], samples: Iterable[Any]) -> Iterator[Any]:
    """Yield each sample with what the log's header says about it, and without its events."""
    run = header.get("eval")
    run = run if isinstance(run, dict) else {}
    shared = {"model": run.get("model"), "task": run.get("task"), "status": header.get("status")}
    for sample in samples:
        if isinstance(sample, dict):
            sample = shared | {column: sample.get(column) for column in _SAMPLE_COLUMNS}
            sample["epoch"] = sample["epoch"] or 1
        yield sample


def _resolve_attachments(steps: Trace, row: Row) -> Trace:
    """Put back the long texts and images that Inspect keeps apart."""
    attachments = row.json_object("attachments") or {}

    def resolve(match: re.Match[str]) -> str:
        return str(attachments.get(match[1], match[0]))

    def resolved(step: Step) -> Step:
        if step.is_image and _ATTACHMENT.search(step.text):
            with suppress(ValueError):
                return image_step(json.loads(_ATTACHMENT.sub(resolve, step.text)), step.name)
        return step._replace(text=_ATTACHMENT.sub(resolve, step.text))

    return tuple(map(resolved, steps))


def _read_steps(row: Row, request: Trace) -> Trace:
    """Return all that the model saw and did. A solver may leave the reply out of the messages."""
    steps = read_steps(row.json_list("messages") or [], "messages") or request
    output = row.json_object("output") or {}
    reply: Trace = ()
    match output:
        case {"choices": [{"message": message}, *_]}:
            reply = read_steps([message], "output")
    last = steps[-1]
    if last.kind in ("system", "user", "attachment"):
        steps += reply
    elif last.kind == "tool_result" and last.text.strip():
        # An agent submits its answer through a tool, which repeats it and makes it the completion.
        completions = [str(output.get("completion")), *(step.text for step in reply[-1:])]
        if any(text.strip().endswith(last.text.strip()) for text in completions):
            steps += (Step("assistant", last.text),)
    return with_thinking_apart(_resolve_attachments(steps, row))


def _make_reader(context: FileContext, first_rows: Sequence[Row]) -> RowReader:
    runs = Runs(context)

    def read(row: Row) -> Iterator[Record]:
        request = _resolve_attachments(cell_steps(row, "input", "user"), row)
        turns = [step.text for step in request if step.kind == "user"]
        if not turns:
            raise BadRow("input has no message from the user")
        case_id = row.identifier("id")
        metadata = row.json_object("metadata")
        # Any exchanges before the last question are examples, or history, and stay in the trace.
        has_examples = any(step.kind == "assistant" for step in request)
        prompt = Prompt(
            turns=(turns[-1] if has_examples else turns[0],),
            question_id=case_id,
            dataset=context.options.dataset or row.name("task") or "",
            category=category_in(metadata),
            case_id=case_id,
        )
        starts = [index for index, step in enumerate(request) if step.kind == "user"]
        prompt = with_images(prompt, request[starts[-1] :] if has_examples else request)

        if row.name("status") not in (None, "success"):
            context.remark("the run did not finish, so samples may be missing")
        conversation = with_metadata(split_conversation(_read_steps(row, request)), metadata)
        if row.cells.get("error"):
            context.remark("the sample ended in an error")
            conversation = conversation._replace(replies=())
        model = context.contestant(row.required_name("model"))
        yield from runs.add(prompt, model, conversation)

    return read


SAMPLES = Format(
    name="Inspect log",
    required=columns("model task epoch input"),
    optional=frozenset({*_SAMPLE_COLUMNS, "status"}),
    reader=_make_reader,
    has_samples=True,
)
