"""Builds the request that shows a judge one answer or two."""

from collections.abc import Sequence

from rejudge.db.errors import Message
from rejudge.db.ids import content_id
from rejudge.db.queries.answers import References
from rejudge.db.records import Answer
from rejudge.db.traces import encode_trace
from rejudge.engine.judging import traces
from rejudge.engine.judging.built_in import general_judges
from rejudge.engine.judging.definition import REFERENCES, Judge
from rejudge.engine.llm.requests import Request
from rejudge.engine.llm.tasks import RunOptions


def join_turns(turns: tuple[str, ...]) -> str:
    """Write one side of a conversation as one text. Several turns are numbered."""
    if len(turns) == 1:
        return turns[0]
    return "\n\n".join(f"[Turn {number}]\n{text}" for number, text in enumerate(turns, 1))


def fence_for(*texts: str) -> str:
    """Return a code to mark where each text ends. No text can forge it, as it is their hash."""
    return f"{content_id(*texts) % 16**10:010x}"


def judge_request(judge: Judge, shown: Sequence[Answer], references: References | None) -> Request:
    """Build the request that shows a judge one or two answers, in this order."""
    prompt = shown[0].prompt
    values = {"instruction": join_turns(prompt.turns)}
    for number, answer in enumerate(shown, 1):
        values[f"output_{number}"] = join_turns(answer.replies)
    has_traces = any(map(traces.has_trace, shown))
    config = judge.config_for(prompt, has_traces=has_traces)
    placeholders = config.template.placeholders
    for name in sorted(placeholders & REFERENCES):
        reference = references.replies(prompt) if references else ()
        values[name] = join_turns(reference) if reference else traces.NOTHING

    shows_traces = not placeholders.isdisjoint(traces.PLACEHOLDERS)
    texts = list(values.values())
    if has_traces and shows_traces:
        texts += [encode_trace(answer.visible_steps()) for answer in shown]

    fence = fence_for(*texts)
    values["fence"] = fence
    if shows_traces:
        values |= traces.trace_values(shown, fence, share=traces.SHARED in placeholders)
    request = config.request(values | judge.own_values, owner=judge.alias)
    # A template may end where the reply is to begin, so the images go before it.
    images = traces.captioned_images(shown, fence, with_traces=shows_traces)
    return request.with_images(images, first=True)


def warn_of_unseen_traces(judge: Judge, shown: Sequence[Answer], options: RunOptions) -> None:
    """Say so if these answers have traces for which the judge's template has no place."""
    if not any(map(traces.has_trace, shown)):
        return
    placeholders = judge.config_for(shown[0].prompt, has_traces=True).template.placeholders
    wanted = [f"trace_{number}" for number in range(1, len(shown) + 1)]
    if not placeholders.issuperset(wanted):
        listing = " and ".join(f"{{{name}}}" for name in wanted)
        options.warn(
            Message(
                "Some answers have traces (system prompts, context or tool calls), and "
                f"{judge.model_config.name} does not see them all. Use ",
                general_judges(judge.scale),
                f", or a template with {listing}.",
            )
        )
