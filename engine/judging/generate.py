"""Getting answers from models."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from rejudge.db.errors import RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.queries import replies
from rejudge.db.queries.answers import LatestAnswers
from rejudge.db.records import Answer, Prompt
from rejudge.engine.formats.word_ranges import RANGES, range_of
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.requests import Reply, Request, RequestFailed, without_thinking
from rejudge.engine.llm.runner import Job, RunStats
from rejudge.engine.llm.tasks import RunOptions, Step, Task, check, perform
from rejudge.engine.support.text import pluralize


def _request(
    caller: ModelConfig, prompt: Prompt, earlier: tuple[str, ...], variant: str
) -> Request:
    instruction = prompt.turns[0]
    if variant in RANGES:
        instruction += f"\n\nAnswer in {RANGES[variant][0]} to {RANGES[variant][1]} words."
    request = caller.request({"instruction": instruction}, owner=caller.name)
    if prompt.category and prompt.category in caller.temperatures:
        request.body["temperature"] = caller.temperatures[prompt.category]
    for reply, turn in zip(earlier, prompt.turns[1:], strict=True):
        request.body["messages"] += [
            {"role": "assistant", "content": reply},
            {"role": "user", "content": turn},
        ]
    return request


def generate(
    run: Run,
    callers: Sequence[ModelConfig],
    prompts: Callable[[], Iterable[Prompt]],
    options: RunOptions,
    tally: RunStats,
    *,
    strip: bool = True,
    variants: Sequence[str] = ("",),
) -> None:
    """Answers that a model already has are kept. A later turn goes out once the one before it is in."""
    turns = sorted({len(prompt.turns) for prompt in prompts()})
    if not turns:
        raise RejudgeError(
            "There are no prompts to answer. Give a file of them with --prompts, or import some."
        )
    for caller in callers:
        check(caller, options)
        if turns[-1] > 1 and not caller.is_chat:
            raise RejudgeError(
                f"{caller.name} has a template for one turn, and these prompts have more. Add --turn 1."
            )
    if turns[-1] > 1 and variants[0] in RANGES:
        raise RejudgeError(
            "References by length are for single instructions, and these prompts have more. Add --turn 1."
        )
    off_range: set[tuple[int, str]] = set()
    cut_off: set[tuple[int, str]] = set()

    def answer(
        caller: ModelConfig, prompt: Prompt, earlier: tuple[str, ...], variant: str, reply: Reply
    ) -> Answer:
        reason, text = reply.choice.get("finish_reason"), without_thinking(reply.text)
        if not text.strip() and reason in ("content_filter", "length"):
            raise RequestFailed(
                "a content filter withheld the answer"
                if reason != "length"
                else "the token limit came before any answer"
            )
        if reason == "length":
            cut_off.add((hash(prompt), caller.name + variant))
        if variant in RANGES and range_of(text) != variant:
            off_range.add((hash(prompt), caller.name + variant))
        return Answer(prompt, caller.name, (*earlier, text.strip() if strip else text), variant)

    def steps(caller: ModelConfig, turn: int) -> Iterator[Step]:
        answers = LatestAnswers(run.store, [caller.name])
        for prompt, variant in ((prompt, variant) for prompt in prompts() for variant in variants):
            if len(prompt.turns) != turn:
                continue
            before = (
                answers.latest(Prompt(prompt.turns[:-1], turn - 1), caller.name, variant)
                if turn > 1
                else None
            )
            if answers.latest(prompt, caller.name, variant):
                yield None
            elif turn == 1 or before or options.dry_run:
                earlier = before.replies if before else ("",) * (turn - 1)
                request, succeed = (
                    _request(caller, prompt, earlier, variant),
                    partial(answer, caller, prompt, earlier, variant),
                )
                is_retry = replies.has_failed(run.store, request.id)
                yield Job(
                    request,
                    succeed,
                    lambda *_: None,
                    is_retry,
                    "A model that thinks needs more --max-tokens.",
                )

    for caller in callers:
        for turn in turns:
            perform(
                run,
                Task(
                    f"{caller.name}, turn {turn}",
                    caller,
                    partial(steps, caller, turn),
                    is_judge=False,
                ),
                options,
                tally,
            )
    if tally.known and not (tally.planned or tally.free or tally.in_batches):
        tally.notes.append(
            "Every answer was there already, and is kept. To use other settings, give a new name."
        )
    if off_range:
        tally.notes.append(
            f"{pluralize(len(off_range), 'reference')} missed the range of words that was asked for. Each still "
            "stands for that range, so lengths match less well."
        )
    if cut_off:
        tally.notes.append(
            f"The token limit cut off {pluralize(len(cut_off), 'answer')}, which will count against the model."
        )
