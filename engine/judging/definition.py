"""What makes a judge."""

import json
from dataclasses import dataclass, replace
from typing import Any

from rejudge.db.ids import text_id
from rejudge.db.records import Prompt
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.templates import Template


@dataclass(frozen=True, slots=True)
class TemplateRule:
    """A template for only some prompts. An empty condition holds for all."""

    categories: tuple[str, ...]
    turn: int | None
    template: Template

    def fits(self, prompt: Prompt) -> bool:
        return (not self.categories or prompt.category in self.categories) and self.turn in (
            None,
            prompt.turn,
        )


@dataclass(frozen=True, slots=True)
class Judge:
    caller: ModelConfig
    parser: str
    parser_arguments: dict[str, Any]
    shuffles: bool
    notes: list[str]
    cases: tuple[TemplateRule, ...] = ()
    both_orders: bool = False
    must_agree: bool = False
    gives_grades: bool = False

    @property
    def uses_references(self) -> bool:
        return any(
            "reference" in one.template.placeholders
            for one in [*self.cases, TemplateRule((), None, self.caller.template)]
        )

    def caller_for(self, prompt: Prompt) -> ModelConfig:
        return next(
            (
                replace(self.caller, template=case.template)
                for case in self.cases
                if case.fits(prompt)
            ),
            self.caller,
        )

    def needs_reference(self, prompt: Prompt) -> bool:
        return "reference" in self.caller_for(prompt).template.placeholders

    @property
    def definition(self) -> str:
        """Everything that makes it this judge and no other, as JSON."""
        caller = self.caller
        parts = {
            "model": caller.model,
            "chat": caller.is_chat,
            "parameters": dict(sorted(caller.parameters.items())),
        }
        parts |= {
            "parser": self.parser,
            "parser_arguments": self.parser_arguments,
            "template": caller.template.text,
        }
        extras = {
            "cases": [(case.categories, case.turn, case.template.text) for case in self.cases],
            "must_agree": self.must_agree,
        }
        return json.dumps(parts | {name: value for name, value in extras.items() if value})

    @property
    def name(self) -> str:
        return f"{self.caller.name}@{text_id(self.definition) % 16**6:06x}"
