"""A judge is a model, its prompt templates, and the parser that reads its replies."""

import json
from dataclasses import dataclass, replace
from typing import Any

from rejudge.db.ids import text_id
from rejudge.db.records import Prompt
from rejudge.db.scales import PREFERENCE, TEN_POINTS, Scale
from rejudge.engine.judging.parsers import reads_grades
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.templates import Template

ANY_REFERENCE = "any_reference"
"""The placeholder for a reference answer that a judge can do without."""
REFERENCES = {"reference", ANY_REFERENCE}


@dataclass(frozen=True, slots=True)
class TemplateRule:
    """A template for only some prompts. An empty condition holds for all."""

    categories: tuple[str, ...]
    turn: int | None
    template: Template

    def matches(self, prompt: Prompt) -> bool:
        if self.categories and prompt.category not in self.categories:
            return False
        return self.turn is None or self.turn == prompt.turn


@dataclass(frozen=True, slots=True, kw_only=True)
class Judge:
    model_config: ModelConfig
    parser: str
    parser_arguments: dict[str, Any]
    rules: tuple[TemplateRule, ...] = ()
    """The first rule that matches a prompt replaces the template in `model_config`."""
    shuffles: bool = True
    """Whether the answer to show first is picked at random."""
    both_orders: bool = False
    must_agree: bool = False
    """Whether two orders that differ make a tie, and not a mean."""
    notes: tuple[str, ...] = ()
    """Why it is not the judge that the user named, if it is not."""
    trace_template: Template | None = None
    """The template for answers with traces. A built-in judge's is no part of its definition."""
    built_in: str | None = None
    """Which of the built-in judges it is, if it is one."""
    criterion: str = ""
    """The criterion that its verdicts are stored under. It is no part of its definition."""
    scale: Scale = PREFERENCE
    question: str | None = None
    """What fills `{criterion}`, if its templates have that placeholder."""
    guidelines: tuple[str, ...] = ()
    """The lines that fill `{guidelines}`."""
    aligned_as: str | None = None
    """The name that it had when `align` wrote it, under which the store keeps its lineage."""
    learnt_prompts: tuple[int, ...] = ()
    """The prompts that its file says it learnt from, for a store that lacks its lineage."""
    alias: str = ""
    """The user's own name for its model, which keeps two servers' replies apart."""

    @property
    def name(self) -> str:
        """The config's name with a short hash of the definition, such as `mine@3fa2c1`."""
        return f"{self.model_config.name}@{text_id(self.definition) % 16**6:06x}"

    @property
    def definition(self) -> str:
        """Everything that makes it this judge and no other, as JSON.

        Any change to the keys or their order would rename every judge in every store.
        """
        config = self.model_config
        definition = {
            "model": config.model,
            "chat": config.is_chat,
            "parameters": dict(sorted(config.parameters.items())),
            "parser": self.parser,
            "parser_arguments": self.parser_arguments,
            "template": config.template.text,
        }
        if self.rules:
            definition["cases"] = [
                (rule.categories, rule.turn, rule.template.text) for rule in self.rules
            ]
        if self.must_agree:
            definition["must_agree"] = True
        if self.trace_template and not self.built_in:
            definition["trace_template"] = self.trace_template.text
        if self.question:
            definition["criterion"] = self.question
        if self.guidelines:
            definition["guidelines"] = self.guidelines
        if self.scale != usual_scale(self.parser):
            definition["scale"] = self.scale
        return json.dumps(definition)

    @property
    def placeholders(self) -> set[str]:
        """Those that every one of its templates has."""
        return set.intersection(*(template.placeholders for template in self.templates))

    @property
    def templates(self) -> list[Template]:
        """All of its templates: the usual one, those of its rules, and that for traces."""
        templates = [self.model_config.template, *(rule.template for rule in self.rules)]
        return [*templates, self.trace_template] if self.trace_template else templates

    @property
    def own_values(self) -> dict[str, str]:
        """The values of the placeholders that are the same in each of its requests."""
        values = {}
        if self.question:
            values["criterion"] = self.question
        if self.scale.arity == 1:
            values["scale"] = _describe_grades(self.scale)
        if self.guidelines:
            values["guidelines"] = "\n".join(f"- {line}" for line in self.guidelines)
        return values

    @property
    def uses_references(self) -> bool:
        """Whether any of its templates shows a reference answer."""
        return any(REFERENCES & template.placeholders for template in self.templates)

    def needs_reference(self, prompt: Prompt, *, has_traces: bool = False) -> bool:
        return "reference" in self.config_for(prompt, has_traces=has_traces).template.placeholders

    def config_for(self, prompt: Prompt, *, has_traces: bool = False) -> ModelConfig:
        """Return the model config with the template that applies to a prompt."""
        if has_traces and self.trace_template:
            return replace(self.model_config, template=self.trace_template)
        for rule in self.rules:
            if rule.matches(prompt):
                return replace(self.model_config, template=rule.template)
        return self.model_config


def usual_scale(parser: str) -> Scale:
    """Return the scale of a judge with this parser, when it is asked no criterion."""
    return TEN_POINTS if reads_grades(parser) else PREFERENCE


def _describe_grades(scale: Scale) -> str:
    """Tell a model which grades it may give. Never reword this: it is hashed into requests."""
    if scale.kind == "pass-fail":
        return "pass or fail. A yes to the question is a pass, and a no is a fail"
    is_whole = scale.low % 1 == scale.high % 1 == 0 and scale.high - scale.low > 1
    number = "a whole number" if is_whole else "a number"
    return f"{number} from {scale.low:g}, the worst, to {scale.high:g}, the best"
