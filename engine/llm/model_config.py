"""How to ask a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from rejudge.engine.llm.requests import CHAT, COMPLETIONS, Prices, Request
from rejudge.engine.llm.templates import Template

MT_BENCH_TEMPERATURES = {"writing": 0.7, "roleplay": 0.7, "stem": 0.1, "humanities": 0.1}
"""Every other category has 0."""


@dataclass(frozen=True, slots=True)
class ModelConfig:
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
                CHAT,
                {
                    "model": self.model,
                    "messages": self.template.messages(values),
                    **self.parameters,
                },
                owner,
            )
        prompt = self.template.prompt(values)
        body = {
            "model": self.model,
            "prompt": prompt.strip() if self.strips_prompt else prompt,
            **self.parameters,
        }
        return Request(COMPLETIONS, body, owner)


def plain_model(name: str, *, system: str | None, parameters: Mapping[str, Any]) -> ModelConfig:
    """A chat model from flags. `NAME=SERVED` stores under one name what the endpoint knows by another."""
    own_name, _, served = name.partition("=")
    before = f"<|im_start|>system\n{system}<|im_end|>\n" if system else ""
    template = Template(before + "<|im_start|>user\n{instruction}<|im_end|>")
    return ModelConfig(
        own_name,
        served or own_name,
        template,
        {k: v for k, v in parameters.items() if v is not None},
    )


def with_temperature(caller: ModelConfig, temperature: float | str | None) -> ModelConfig:
    """A number, or `mt-bench` for its temperatures by category."""
    if temperature is None:
        return caller
    by_category = MT_BENCH_TEMPERATURES if temperature == "mt-bench" else {}
    return replace(
        caller,
        parameters=caller.parameters | {"temperature": 0 if by_category else temperature},
        temperatures=by_category,
    )
