"""Has a model group reviewers' notes into tags, in one request."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from rejudge.db.connection.store import Store
from rejudge.db.errors import RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.queries.tags import Note, read_notes
from rejudge.engine.judging.judge_requests import fence_for
from rejudge.engine.judging.runs import RunResult, sum_up
from rejudge.engine.keywords import ProposeKeywords
from rejudge.engine.llm.jobs import Job, RunStats, stored_replies
from rejudge.engine.llm.model_config import plain_model
from rejudge.engine.llm.requests import Reply, RequestFailed
from rejudge.engine.llm.tasks import RunOptions, Step, Task, run_task
from rejudge.engine.llm.templates import Template
from rejudge.engine.review.tagging import accept_tags, check_name
from rejudge.engine.selection.names import Selection
from rejudge.engine.support.encoding import read_text
from rejudge.engine.support.text import without_thinking

MAX_NOTES = 1000
_MAX_NOTE_LENGTH = 500
_LINE = re.compile(r"^\W*(?:\d+[.)]\W+)?(\w[^:,;*\n]{0,59})\**:\W*(\d[\d, ]*)\W*$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Proposal:
    """The tags that a model has proposed. None is on any answer until it is accepted."""

    tags: dict[str, list[Note]]
    """The notes that it put under each. Empty after a dry run, unless the reply was stored."""
    run: RunResult
    """The request and its cost."""


def propose_tags(
    store: Store, model: str, keywords: ProposeKeywords, options: RunOptions, stats: RunStats
) -> Proposal:
    """Get a model's tags for the notes. The reply is stored, so it is paid for once."""
    notes = read_notes(store, Selection.from_dict(keywords).filters(store, arity=None))
    if not 0 < len(notes) <= MAX_NOTES:
        raise RejudgeError(
            f"Proposing tags takes from 1 to {MAX_NOTES:,} notes, and there are {len(notes):,}. "
            + ("Narrow them down with a filter." if notes else "In the app, n writes one.")
        )
    if any(len(note.text) > _MAX_NOTE_LENGTH for note in notes):
        stats.notes.append(f"The model sees the first {_MAX_NOTE_LENGTH} characters of each note.")
    quoted = "\n".join(
        f"{number}. {' '.join(note.text.split())[:_MAX_NOTE_LENGTH]}"
        for number, note in enumerate(notes, 1)
    )
    parameters = {"max_tokens": 256 + 6 * len(notes), "temperature": 0}
    config = replace(
        plain_model(model, system=None, parameters=parameters),
        template=Template(read_text(Path(__file__).with_suffix(".txt"))),
        limit_may_grow=True,
    )
    request = config.request({"notes": quoted, "fence": fence_for(quoted)}, owner=config.name)

    def stored_tags() -> dict[str, list[Note]]:
        for reply in stored_replies(store, request):
            with suppress(RequestFailed):
                return _read_tags(reply, notes)
        return {}

    def check(reply: Reply) -> None:
        _read_tags(reply, notes)

    def steps() -> Iterator[Step]:
        job = Job(
            request=request,
            on_reply=check,
            on_failure=lambda cause, reply: None,
            is_retry=True,
            hint="Try another model.",
        )
        yield None if stored_tags() else job

    name = f"the tagger {config.name}"
    task = Task(
        name=name,
        model_config=config,
        steps=steps,
        is_judge=False,
        owner=name,
        model_option="propose",
    )
    with Run(store, f"tags: {config.name}") as run:
        run_task(run, task, options, stats)
    proposed = stored_tags()
    if proposed and not options.dry_run:
        accept_tags(store, proposed, keywords["accept"] or {})
    return Proposal(proposed, sum_up(stats, options))


def _read_tags(reply: Reply, notes: Sequence[Note]) -> dict[str, list[Note]]:
    reply.check_whole()
    if reply.finish_reason == "length":
        raise reply.out_of_tokens()
    tags: dict[str, list[Note]] = {}
    for name, listed in _LINE.findall(without_thinking(reply.text)):
        numbers = sorted(set(map(int, re.findall(r"\d{1,9}", listed))))
        if not 1 <= numbers[0] <= numbers[-1] <= len(notes):
            raise RequestFailed("the reply names a note that does not exist")
        tags.setdefault(check_name(name), []).extend(notes[number - 1] for number in numbers)
    if not tags:
        raise RequestFailed("the reply has no line with a tag and the numbers of its notes")
    return tags
