"""A plain Python function as a judge.

Nothing can tell whether a function would answer as it did before, since it may read anything. So
every run calls it again on all that it has ever judged, and stores the results that differ.
"""

import json
import reprlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option
from rejudge.db.ingest.runs import Run
from rejudge.db.locate import locate
from rejudge.db.queries.answers import References, is_replaced
from rejudge.db.queries.criteria import scale_of
from rejudge.db.queries.reader import RecordReader
from rejudge.db.records import (
    CATEGORY_COLUMN,
    FUNCTION_SUFFIX,
    Answer,
    Filters,
    Pair,
    Verdict,
    answers_in,
    share_of,
    side_from,
)
from rejudge.db.scales import Scale
from rejudge.db.traces import Trace
from rejudge.engine.judging.judge import current_verdicts
from rejudge.engine.judging.pairing import Items
from rejudge.engine.judging.parsers import value_on
from rejudge.engine.llm.jobs import RunStats
from rejudge.engine.llm.requests import RequestFailed
from rejudge.engine.llm.tasks import INTERRUPTED, RunOptions
from rejudge.engine.support.arguments import to_builtin
from rejudge.engine.support.text import SURROGATE

JudgeFunction = Callable[..., object]

_WINNERS = {"a": 1.0, "tie": 0.5, "b": 0.0}
_WRITE_SIZE = 500


class ToolCall(NamedTuple):
    name: str
    arguments: Any
    """Parsed, if they are JSON."""


@dataclass(frozen=True, slots=True, kw_only=True)
class AnswerToJudge:
    """What a function that judges is given."""

    instruction: str
    """The user's last turn."""
    output: str
    """The reply to it."""
    steps: Trace
    """All that came before the reply. Each step has a `kind`, a `text` and a `name`."""
    reference: str | None
    """The reference answer, if there is one."""
    columns: dict[str, str]
    """The values in your own columns, and the `category`."""

    def calls(self, name: str | None = None) -> list[ToolCall]:
        """Return the calls of one tool or of all, in order, each with `name` and `arguments`."""
        calls = [step for step in self.steps if step.kind == "tool_call"]
        return [
            ToolCall(call.name, _parsed(call.text)) for call in calls if name in (None, call.name)
        ]


def function_name(function: JudgeFunction) -> str:
    """Return the judge's name, which stays when the function is edited."""
    function = getattr(function, "func", function)
    name: str = getattr(function, "__name__", type(function).__name__)
    return f"{name.strip('<>')}{FUNCTION_SUFFIX}"


def judge_by_function(
    run: Run,
    function: JudgeFunction,
    criterion: str,
    items: Items,
    options: RunOptions,
    stats: RunStats,
) -> None:
    """Call a function on these items and on those that it judged before."""
    store = run.store
    name = function_name(function)
    judged = _judged_items(store, name, criterion)
    new_count = sum(locate(item).item_id not in judged for item in items.read())
    if options.limit is not None and options.limit < new_count:
        new_count = options.limit
        stats.stopped_at = Message(Option("limit", options.limit))
    stats.planned = len(judged) + new_count
    if options.dry_run:
        return

    blank = partial(
        Verdict, judge=name, value=None, criterion=criterion, scale=scale_of(store, criterion)
    )

    def verdicts_so_far() -> Iterator[Verdict]:
        reader = RecordReader(store)
        for item_id in judged:
            item = reader.known_item(item_id)
            # There is none if a verdict of this very run has replaced it.
            for verdict in current_verdicts(store, name, item, criterion)[-1:]:
                yield verdict._replace(recorded_at=None)
        for item in items.read():
            item_id, _, first = locate(item)
            if item_id not in judged:
                # A pair is given in its stored order, so that each run asks the same.
                as_stored = item.swapped() if isinstance(item, Pair) and first == "b" else item
                yield blank(as_stored, baseline=side_from(first, items.baseline_of(item)))

    references = References(store)
    changed: list[Verdict] = []
    try:
        for before in islice(verdicts_so_far(), stats.planned):
            if options.stop.is_set():
                raise KeyboardInterrupt
            verdict = _call(function, before, references)
            if verdict != before:
                changed.append(verdict)
            _count(verdict, before, stats)
            if len(changed) == _WRITE_SIZE:
                run.add(changed)
                changed.clear()
                options.progress(stats)
    except KeyboardInterrupt:
        stats.error = INTERRUPTED
    run.add(changed)


def _judged_items(store: Store, judge: str, criterion: str) -> set[int]:
    """Return the items with texts on which a verdict stands, also in an earlier run."""
    return {
        item_id
        for item_id, verdict, is_current in RecordReader(store).verdicts(
            judge, Filters(criterion=criterion)
        )
        if locate(verdict.item).listed_item_id is None
        and (is_current or is_replaced(store, item_id))
    }


def _call(function: JudgeFunction, before: Verdict, references: References) -> Verdict:
    """Return a verdict with what the function now says in place of what it had."""
    answers = [_as_given(answer, references) for answer in answers_in(before.item)]
    value = reasoning = failure = None
    try:
        result = function(*answers)
        if isinstance(result, tuple) and len(result) == 2:
            result, reasons = result
            reasoning = _storable(reasons)
        value = share_of("a", _value_of(to_builtin(result), before.scale))
    except RequestFailed as error:
        failure = _storable(error)
    except Exception as error:
        failure = _storable(f"the function raised {type(error).__name__}: {error}")
    return before._replace(value=value, reasoning=reasoning, failure=failure)


def _as_given(answer: Answer, references: References) -> AnswerToJudge:
    prompt = answer.prompt
    category = {CATEGORY_COLUMN: prompt.category} if prompt.category else {}
    return AnswerToJudge(
        instruction=prompt.turns[-1],
        output=answer.replies[-1],
        steps=answer.steps(),
        reference=references.text(prompt),
        columns=category | dict(prompt.columns) | dict(answer.columns),
    )


def _value_of(result: object, scale: Scale) -> float:
    if scale.arity == 1:
        return value_on(scale, result, "the function")
    if isinstance(result, str) and result in _WINNERS:
        return _WINNERS[result]
    raise RequestFailed(f"the function gave {reprlib.repr(result)}, and not 'a', 'b' or 'tie'")


def _count(verdict: Verdict, before: Verdict, stats: RunStats) -> None:
    if verdict.failure:
        stats.failed += 1
        stats.last_failure = verdict.failure
    elif verdict == before:
        stats.already_done += 1
    else:
        stats.done += 1


def _storable(words: object) -> str | None:
    return SURROGATE.sub("\ufffd", str(words or "")) or None


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments
