"""How to ask a model, and what makes a judge."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from rejudge.db.ids import text_id
from rejudge.db.records import Prompt
from rejudge.engine.judging.requests import CHAT, COMPLETIONS, Prices, Request
from rejudge.engine.judging.templates import Template

MT_BENCH_TEMPERATURES = {"writing": 0.7, "roleplay": 0.7, "stem": 0.1, "humanities": 0.1}
"""Every other category has 0."""


@dataclass(frozen=True, slots=True)
class Caller:
    """How to ask one model."""

    name: str
    model: str
    template: Template
    parameters: dict[str, Any]
    is_chat: bool = True
    strips_prompt: bool = True
    prices: Prices | None = None
    client: dict[str, Any] = field(default_factory=dict)
    """What the file says about where the model is. It is not trusted with the environment's key."""
    temperatures: Mapping[str, float] = field(default_factory=dict)
    """By a prompt's category, in place of the one in `parameters`."""

    def request(self, values: Mapping[str, str], *, owner: str = "") -> Request:
        if self.is_chat:
            return Request(
                CHAT, {"model": self.model, "messages": self.template.messages(values), **self.parameters}, owner
            )
        prompt = self.template.prompt(values)
        body = {"model": self.model, "prompt": prompt.strip() if self.strips_prompt else prompt, **self.parameters}
        return Request(COMPLETIONS, body, owner)


@dataclass(frozen=True, slots=True)
class Case:
    """A template for only some prompts. An empty condition holds for all."""

    categories: tuple[str, ...]
    turn: int | None
    template: Template

    def fits(self, prompt: Prompt) -> bool:
        return (not self.categories or prompt.category in self.categories) and self.turn in (None, prompt.turn)


@dataclass(frozen=True, slots=True)
class Judge:
    caller: Caller
    parser: str
    parser_arguments: dict[str, Any]
    shuffles: bool
    notes: list[str]
    cases: tuple[Case, ...] = ()
    both_orders: bool = False
    must_agree: bool = False
    gives_grades: bool = False

    @property
    def uses_references(self) -> bool:
        return any(
            "reference" in one.template.placeholders for one in [*self.cases, Case((), None, self.caller.template)]
        )

    def caller_for(self, prompt: Prompt) -> Caller:
        return next(
            (replace(self.caller, template=case.template) for case in self.cases if case.fits(prompt)), self.caller
        )

    def needs_reference(self, prompt: Prompt) -> bool:
        return "reference" in self.caller_for(prompt).template.placeholders

    @property
    def definition(self) -> str:
        """Everything that makes it this judge and no other, as JSON."""
        caller = self.caller
        parts = {"model": caller.model, "chat": caller.is_chat, "parameters": dict(sorted(caller.parameters.items()))}
        parts |= {"parser": self.parser, "parser_arguments": self.parser_arguments, "template": caller.template.text}
        extras = {
            "cases": [(case.categories, case.turn, case.template.text) for case in self.cases],
            "must_agree": self.must_agree,
        }
        return json.dumps(parts | {name: value for name, value in extras.items() if value})

    @property
    def name(self) -> str:
        return f"{self.caller.name}@{text_id(self.definition) % 16**6:06x}"


def plain_model(name: str, *, system: str | None, parameters: Mapping[str, Any]) -> Caller:
    """A chat model from flags. `NAME=SERVED` stores under one name what the endpoint knows by another."""
    own_name, _, served = name.partition("=")
    before = f"<|im_start|>system\n{system}<|im_end|>\n" if system else ""
    template = Template(before + "<|im_start|>user\n{instruction}<|im_end|>")
    return Caller(own_name, served or own_name, template, {k: v for k, v in parameters.items() if v is not None})


def with_temperature(caller: Caller, temperature: float | str | None) -> Caller:
    """A number, or `mt-bench` for its temperatures by category."""
    if temperature is None:
        return caller
    by_category = MT_BENCH_TEMPERATURES if temperature == "mt-bench" else {}
    return replace(
        caller,
        parameters=caller.parameters | {"temperature": 0 if by_category else temperature},
        temperatures=by_category,
    )
