"""Gets answers from models. A conversation is answered one turn at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from rejudge.db import traces
from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.ingest.runs import Run
from rejudge.db.locate import prompt_id
from rejudge.db.queries import replies
from rejudge.db.queries.answers import LatestAnswers
from rejudge.db.records import Answer, Prompt
from rejudge.engine.llm.jobs import Job, RunStats, stored_replies
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.requests import Reply, Request, RequestFailed, token_limit
from rejudge.engine.llm.tasks import RunOptions, Step, Task, check_setup, run_task
from rejudge.engine.support.text import pluralize, without_thinking
from rejudge.engine.support.word_ranges import RANGES, range_of

_SENT_STEPS = ("system", "context")
"""The kinds of step in a prompt's trace that a model is given."""


def start_generation(
    store: Store, configs: Sequence[ModelConfig], *, is_update: bool = False
) -> Run:
    """Open the run that will hold these models' answers."""
    names = ", ".join(config.name for config in configs)
    return Run(store, f"generate: {names}", is_update=is_update)


def generate_answers(
    run: Run,
    configs: Sequence[ModelConfig],
    prompts: Callable[[], Iterable[Prompt]],
    *,
    options: RunOptions,
    stats: RunStats,
    strip: bool = True,
    variants: Sequence[str] = ("",),
) -> None:
    """Get each model's answer to each prompt, in each variant. Answers that it has are kept.

    If it gave some under other settings, it answers everything again as a new run, or in an update
    just those. A later turn goes out once the one before it is in.
    """
    prompts = _with_earlier_turns(prompts)
    turns = sorted({len(prompt.turns) for prompt in prompts()})
    if not turns:
        raise RejudgeError(
            "There are no prompts to answer. Give a file of them with ",
            Option("prompts"),
            ", or import some.",
        )
    _check_can_answer(configs, variants, options, has_conversations=turns[-1] > 1)
    _warn_of_unsent_steps(prompts(), options)

    planner = _AnswerPlanner(run, prompts, variants, strip=strip, dry_run=options.dry_run)
    for config in configs:
        starts_run = not run.is_update and planner.has_other_settings(config)
        if starts_run:
            options.warn(
                Message(
                    f"{config.name} has answers from other settings, so this starts a new run of "
                    "it. ",
                    Option("update", True),
                    " replaces only the answers to these prompts.",
                )
            )
        for turn in turns:
            task = Task(
                name=f"{config.name}, turn {turn}",
                model_config=config,
                steps=partial(planner.steps, config, turn, starts_run=starts_run),
                is_judge=False,
                owner=config.name,
                model_option="model",
            )
            run_task(run, task, options, stats)

    if stats.already_done and not (stats.planned or stats.free or stats.in_batches):
        stats.notes.append(
            "Every answer was there already, and is kept. To ask again, give a new name."
        )
    stats.notes += planner.notes()


def _with_earlier_turns(
    prompts: Callable[[], Iterable[Prompt]],
) -> Callable[[], Iterable[Prompt]]:
    """Add the earlier turns of an application's cases, which a log lists only in their last."""
    earlier = {}
    for prompt in prompts():
        if prompt.case_id or prompt.trace:
            for turn in range(1, len(prompt.turns)):
                opening = _up_to_turn(prompt, turn)
                earlier[prompt_id(opening)] = opening
    if not earlier:
        return prompts
    for prompt in prompts():
        earlier.pop(prompt_id(prompt), None)
    return lambda: chain(prompts(), earlier.values())


def _up_to_turn(prompt: Prompt, turn: int) -> Prompt:
    trace = tuple(step for step in prompt.trace if step.turn <= turn)
    return prompt._replace(turns=prompt.turns[:turn], turn=turn, trace=trace)


def _warn_of_unsent_steps(prompts: Iterable[Prompt], options: RunOptions) -> None:
    kinds = {step.kind for prompt in prompts for step in prompt.trace if not step.is_image}
    unsent = sorted(kinds - {*_SENT_STEPS, "metadata"})
    if unsent:
        options.warn(
            f"Some prompts come with steps that are not sent ({', '.join(unsent)}). "
            "A model is given only the system prompt, the context and the user's messages."
        )


def warn_of_what_only_runs_had(records: Iterable[object], options: RunOptions) -> None:
    """Warn if logged runs were given more than their prompts hold, as a new model will not be."""
    prompts = set()
    for record in records:
        if isinstance(record, Answer) and _was_given_more(record):
            prompts.add(prompt_id(record.prompt))
    if prompts:
        options.warn(
            f"On {pluralize(len(prompts), 'prompt')} a logged run had context, tools, attachments "
            "or more messages from the user. Those are part of that run and are not sent, so a new "
            "model answers with less. For a fair comparison, run it in the application."
        )


def _was_given_more(answer: Answer) -> bool:
    given = [step._replace(turn=0) for step in answer.prompt.trace]
    kinds = [step.kind for step in answer.trace if step not in given]
    has_later_turns = kinds.count("user") > len(answer.prompt.turns)
    return has_later_turns or bool({"context", "tools", "tool_result", "attachment"} & set(kinds))


def _check_can_answer(
    configs: Sequence[ModelConfig],
    variants: Sequence[str],
    options: RunOptions,
    *,
    has_conversations: bool,
) -> None:
    for config in configs:
        check_setup(config, options)
        if has_conversations and not config.is_chat:
            raise RejudgeError(
                f"{config.name} has a template for one turn, and these prompts have more. Add ",
                Option("turn", 1),
                ".",
            )
    if has_conversations and variants[0] in RANGES:
        raise RejudgeError(
            "References by length are for single instructions, and these prompts have more. Add ",
            Option("turn", 1),
            ".",
        )


class _AnswerPlanner:
    """Works out which answers are missing, and turns the replies into answers."""

    def __init__(
        self,
        run: Run,
        prompts: Callable[[], Iterable[Prompt]],
        variants: Sequence[str],
        *,
        strip: bool,
        dry_run: bool,
    ) -> None:
        self._store = run.store
        self._is_update = run.is_update
        self._earlier_limits = set(map(token_limit, replies.answering_parameters(run.store)))
        self._prompts = prompts
        self._variants = variants
        self._strip = strip
        self._dry_run = dry_run
        # These are sets because a reply may be read more than once. They hold hashes, so that the
        # texts need not stay in memory.
        self._cut_off: set[int] = set()
        self._out_of_range: set[int] = set()

    def has_other_settings(self, config: ModelConfig) -> bool:
        """Say whether a model has answered any of the prompts under other settings."""
        answers = LatestAnswers(self._store, [config.name])
        openings = (prompt for prompt in self._prompts() if len(prompt.turns) == 1)
        return any(self._is_outdated(answers, config, prompt) for prompt in openings)

    def steps(self, config: ModelConfig, turn: int, *, starts_run: bool) -> Iterator[Step]:
        """Yield a step for each of a model's answers to the prompts of one turn."""
        answers = LatestAnswers(self._store, [config.name])
        for prompt in self._prompts():
            if len(prompt.turns) != turn:
                continue
            for variant in self._variants:
                is_redone = starts_run or (
                    self._is_update and self._is_outdated(answers, config, prompt)
                )
                if answers.latest(prompt, config.name, variant) and not is_redone:
                    yield None
                    continue
                earlier = self._earlier_replies(answers, prompt, config, variant)
                if earlier is not None:
                    yield self._job(config, Answer(prompt, config.name, earlier, variant))

    def notes(self) -> list[str]:
        notes = []
        if self._out_of_range:
            notes.append(
                f"{pluralize(len(self._out_of_range), 'reference')} missed the range of words "
                "that was asked for. Each still stands for that range, so lengths match less well."
            )
        if self._cut_off:
            notes.append(
                f"The token limit cut off {pluralize(len(self._cut_off), 'answer')}, "
                "which will count against the model."
            )
        return notes

    def _is_outdated(self, answers: LatestAnswers, config: ModelConfig, prompt: Prompt) -> bool:
        """Say whether a generated answer is not the reply to what would be asked now.

        Another token limit matters only to an answer that was cut off.
        """
        if "" not in self._variants or not answers.is_generated(prompt, config.name):
            return False
        answer = answers.latest(prompt, config.name)
        assert answer is not None
        request = _next_reply_request(config, answer._replace(replies=answer.replies[:-1]))
        requests = [request]
        for limit in self._earlier_limits if "max_tokens" in request.body else ():
            requests.append(replace(request, body=request.body | {"max_tokens": limit}))
        return not any(
            without_thinking(reply.text).strip() == answer.replies[-1].strip()
            and (each is request or reply.finish_reason != "length")
            for each in requests
            for reply in stored_replies(self._store, each)
        )

    def _earlier_replies(
        self, answers: LatestAnswers, prompt: Prompt, config: ModelConfig, variant: str
    ) -> tuple[str, ...] | None:
        """Return a model's replies to the turns before the last, or None if they are not in yet."""
        earlier_turns = prompt.turns[:-1]
        if not earlier_turns:
            return ()
        earlier = _up_to_turn(prompt, len(earlier_turns))
        answer = answers.latest(earlier, config.name, variant)
        if answer and not self._is_outdated(answers, config, earlier):
            return answer.replies
        if self._dry_run:
            # A dry run still counts the later turns, with blanks for the replies that it lacks.
            return ("",) * len(earlier_turns)
        return None

    def _job(self, config: ModelConfig, unfinished: Answer) -> Job:
        request = _next_reply_request(config, unfinished)
        return Job(
            request=request,
            on_reply=partial(self._finish_answer, unfinished),
            on_failure=lambda cause, reply: None,
            is_retry=replies.has_failed(self._store, request.id),
            hint="Check that the server separates a model's thinking from its answer.",
        )

    def _finish_answer(self, unfinished: Answer, reply: Reply) -> Answer:
        """Add the last reply to an answer that has all the others."""
        reply.check_whole()
        text = without_thinking(reply.text)
        if not text.strip() and reply.finish_reason == "length":
            raise reply.out_of_tokens()
        if not text.strip() and reply.thinking:
            raise RequestFailed("the reply has only thinking")

        if reply.finish_reason == "length":
            self._cut_off.add(hash(unfinished))
        if unfinished.variant in RANGES and range_of(text) != unfinished.variant:
            self._out_of_range.add(hash(unfinished))
        if self._strip:
            text = text.strip()
        answer = unfinished._replace(replies=(*unfinished.replies, text))
        if reply.thinking and not answer.variant:
            return answer._replace(
                trace=(*answer.steps(), traces.Step("reasoning", reply.thinking))
            )
        return answer


def _next_reply_request(config: ModelConfig, unfinished: Answer) -> Request:
    """Build the request for the last reply of an answer that has all the others."""
    prompt = unfinished.prompt
    instruction, *later_turns = prompt.turns
    if unfinished.variant in RANGES:
        min_words, max_words = RANGES[unfinished.variant]
        instruction += f"\n\nAnswer in {min_words} to {max_words} words."
    briefing = _briefing(prompt)
    if briefing and not config.is_chat:
        instruction = f"{briefing}\n\n{instruction}"

    request = config.request({"instruction": instruction}, owner=config.name)
    if briefing and config.is_chat:
        _add_to_system_message(request.body["messages"], briefing)
    if prompt.category and prompt.category in config.temperatures:
        request.body["temperature"] = config.temperatures[prompt.category]
    images = [step for step in prompt.trace if step.is_image]
    request = request.with_images([step for step in images if step.turn <= 1])
    for number, (reply, turn) in enumerate(zip(unfinished.replies, later_turns, strict=True), 2):
        request.body["messages"] += [
            {"role": "assistant", "content": reply},
            {"role": "user", "content": turn},
        ]
        request = request.with_images([step for step in images if step.turn == number])
    return request


def _briefing(prompt: Prompt) -> str:
    """Write a prompt's system message and context as one text."""
    parts = []
    for step in prompt.trace:
        if step.kind == "system":
            parts.append(step.text)
        elif step.kind == "context":
            heading = f"Context ({step.name})" if step.name else "Context"
            parts.append(f"{heading}:\n{step.text}")
    return "\n\n".join(parts)


def _add_to_system_message(messages: list[dict[str, str]], text: str) -> None:
    """Add to the system message, or start one. Many models take only one, and only first."""
    if messages and messages[0]["role"] == "system":
        messages[0]["content"] += f"\n\n{text}"
    else:
        messages.insert(0, {"role": "system", "content": text})
