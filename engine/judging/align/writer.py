"""Has a model write guidelines from overrides, in one request, and reads them from its reply."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rejudge.db import traces
from rejudge.db.connection.store import Store
from rejudge.db.errors import Message, Option
from rejudge.engine.judging.align.overrides import Override, quote_case, untrusted_texts
from rejudge.engine.judging.configs import OVERALL_QUESTION
from rejudge.engine.judging.definition import Judge
from rejudge.engine.judging.judge_requests import fence_for
from rejudge.engine.llm.jobs import Job, stored_replies
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.requests import Reply, RequestFailed
from rejudge.engine.llm.tasks import Step, Task
from rejudge.engine.llm.templates import Template
from rejudge.engine.selection.criteria import question_of
from rejudge.engine.support.encoding import read_text
from rejudge.engine.support.text import pluralize, without_thinking

MAX_GUIDELINES = 8
MAX_GUIDELINE_LENGTH = 500

_MAX_TOKENS = 512
"""Enough for the guidelines. It is raised for a model that spends it on thinking."""
_COPIED_WORDS = 8
"""A guideline is taken to be copied from a text with which it shares so many words in a row."""
_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s+")
_WORD = re.compile(r"\w+")


class Guidelines(NamedTuple):
    lines: tuple[str, ...]
    notes: list[str]
    """What was left out of the reply, and why."""


def writer_config(parent: Judge, model: str | None) -> ModelConfig:
    """Describe the writer: by default the judge's own model, and always at the judge's server."""
    judging = parent.model_config
    stored_name, _, served_name = (model or judging.model).partition("=")
    served_name = served_name or stored_name
    return ModelConfig(
        name=stored_name,
        model=served_name,
        template=Template(read_text(Path(__file__).with_name("writer.txt"))),
        parameters={"max_tokens": _MAX_TOKENS, "temperature": 0},
        prices=judging.prices if served_name == judging.model else None,
        client=judging.client,
        path=judging.path,
        token_limit=judging.token_limit,
        limit_may_grow=not judging.token_limit,
    )


class Writer:
    """One request for guidelines. Its reply is stored, so the same overrides are paid for once."""

    def __init__(
        self, store: Store, config: ModelConfig, parent: Judge, overrides: Sequence[Override]
    ) -> None:
        self._store = store
        self._config = config
        self._kept = parent.guidelines
        self._untrusted = [_words(text) for case in overrides for text in untrusted_texts(case)]

        def quote_cases(fence: str) -> str:
            numbered = enumerate(overrides, 1)
            return "\n".join(quote_case(case, number, fence) for number, case in numbered)

        self._fence = fence_for(quote_cases(""), *parent.guidelines)
        is_on_pairs = parent.scale.arity == 2
        question = question_of(store, parent.criterion) or OVERALL_QUESTION
        if not is_on_pairs:
            question += f" Its verdict is {parent.own_values['scale']}."
        values = {
            "criterion": question,
            "guidelines": parent.own_values.get("guidelines", "(none)"),
            "cases": quote_cases(self._fence),
            "fence": self._fence,
            "most": str(MAX_GUIDELINES),
            "task": "judges pairs of answers" if is_on_pairs else "grades single answers",
            "labels": "neither answer's letter" if is_on_pairs else "no model",
        }
        images: list[str | traces.Step] = []
        for number, case in enumerate(overrides, 1):
            for step in case.item.prompt.trace:
                if step.image:
                    images += [f"=== case {number}: {step.name} {self._fence} ===", step]
        self._request = config.request(values, owner=config.name).with_images(images, first=True)

    def task(self) -> Task:
        """Return the task that gets the reply, unless the store has one."""
        name = f"the writer {self._config.name}"
        return Task(
            name=name,
            model_config=self._config,
            steps=self._steps,
            is_judge=False,
            owner=name,
            model_option="writer_model",
        )

    def guidelines(self) -> Guidelines | None:
        """Return the guidelines in the latest stored reply that has any."""
        for reply in stored_replies(self._store, self._request):
            with suppress(RequestFailed):
                return self._read(reply)
        return None

    def _steps(self) -> Iterator[Step]:
        if self.guidelines():
            yield None
            return
        yield Job(
            request=self._request,
            on_reply=self._check,
            on_failure=lambda cause, reply: None,
            is_retry=False,
            hint=Message("Try another ", Option("writer_model"), "."),
        )

    def _check(self, reply: Reply) -> None:
        self._read(reply)

    def _read(self, reply: Reply) -> Guidelines:
        reply.check_whole()
        if reply.message.get("refusal"):
            raise RequestFailed("the writer refused")
        lines = without_thinking(reply.text).splitlines()
        is_cut_off = reply.finish_reason == "length"
        candidates = _listed_lines(lines[:-1] if is_cut_off else lines)
        if is_cut_off and not candidates and (reply.thinking or not reply.text.strip()):
            raise reply.out_of_tokens()

        own = [line for line in candidates if line in self._kept or not self._is_copied(line)]
        kept = [line for line in own if len(line) <= MAX_GUIDELINE_LENGTH][:MAX_GUIDELINES]
        if not kept:
            raise RequestFailed("the reply has no short guideline in the writer's own words")

        notes = []
        if is_cut_off:
            notes.append("The writer's reply was cut off, so its last line is left out.")
        if len(own) < len(candidates):
            copied = pluralize(len(candidates) - len(own), "line")
            notes.append(f"Left out: {copied} that the writer copied from a prompt or an answer.")
        if len(kept) < len(own):
            notes.append(
                f"Left out: {pluralize(len(own) - len(kept), 'line')} beyond the limit of "
                f"{MAX_GUIDELINES} guidelines of {MAX_GUIDELINE_LENGTH} characters."
            )
        return Guidelines(tuple(kept), notes)

    def _is_copied(self, line: str) -> bool:
        """Tell whether a line repeats quoted material, as it would if an answer had dictated it."""
        words = _words(line).split()
        starts = range(max(len(words) - _COPIED_WORDS, 0) + 1)
        runs = [_words(" ".join(words[start : start + _COPIED_WORDS])) for start in starts]
        return self._fence in line or any(run in text for run in runs for text in self._untrusted)


def _listed_lines(lines: Sequence[str]) -> list[str]:
    """Return the distinct items of a list, or if there is no list, the lines of prose."""
    lines = [" ".join(line.split()) for line in lines]
    items = [_BULLET.sub("", line, count=1) for line in lines if _BULLET.match(line)]
    if not items:
        items = [line for line in lines if not line.startswith(("#", "```"))]
    return list(dict.fromkeys(item for item in items if _WORD.search(item) and item[-1] != ":"))


def _words(text: str) -> str:
    """Reduce a text to its words in lower case, with a space on each side of each."""
    return f" {' '.join(_WORD.findall(text.casefold()))} "
