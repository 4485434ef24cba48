"""Loads a judge: a built-in one, a YAML file in AlpacaEval's format, or a stored definition."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from rejudge.db.errors import Message, Option, RejudgeError
from rejudge.db.records import OVERALL, OVERALL_GRADE
from rejudge.db.scales import PREFERENCE, Scale
from rejudge.engine.judging import traces
from rejudge.engine.judging.built_in import BUILT_IN, general_judges
from rejudge.engine.judging.definition import REFERENCES, Judge, TemplateRule, usual_scale
from rejudge.engine.judging.parsers import can_grade, checked_arguments, reads_grades, reads_tokens
from rejudge.engine.llm.config_files import (
    Switch,
    TemplateLoader,
    Text,
    errors_about,
    find_config,
    parse_settings,
    read_yaml,
    search_folders,
)
from rejudge.engine.llm.environment import read_environment
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.model_files import ModelSettings, build_model_config
from rejudge.engine.llm.templates import Template

DEFAULT_JUDGE_MODEL = "gpt-5.4-mini"

OVERALL_QUESTION = "Which answer is better overall?"
"""What fills `{criterion}` in a user's template when no criterion is named."""

_SUBSTITUTES = {
    "weighted_alpaca_eval_gpt4_turbo": "logprob",
    "alpaca_eval_gpt4_turbo_fn": "reasons",
    "alpaca_eval_gpt4": "reasons",
}
"""The built-in judges that stand in for AlpacaEval's own when it is not installed."""
_RETIRED_MODELS = ("gpt-4-1106-preview", "gpt-4")

_OPTIONAL_PLACEHOLDERS = ("instruction", "output_2", "criterion", "scale", "fence", *REFERENCES)

_IGNORED_KEYS = ("completion_key", "is_shuffle", "pretty_name", "link")
"""AlpacaEval's keys that make no difference here."""


_PromptId = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class _RuleSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of `templates`."""

    prompt_template: str | None = None
    categories: list[Any] = []
    turn: int | None = None


class _JudgeSettings(ModelSettings, frozen=True):
    """The one entry of a judge's file."""

    fn_completion_parser: Text = None
    completion_parser_kwargs: dict[Any, Any] | None = None
    templates: list[_RuleSettings] | None = None
    trace_template: Text = None
    guidelines: list[str] | None = None
    aligned_as: Text = None
    learnt_from: list[_PromptId] | None = None
    is_randomize_output_order: Switch = True
    both_orders: Switch = False
    must_agree: Switch = False
    batch_size: int | None = 1
    processors_to_kwargs: dict[Any, Any] | list[Any] | None = None


def load_judge(
    name: str,
    *,
    model: str | None = None,
    folder: Path | None = None,
    has_server: bool = False,
    max_tokens: int | None = None,
) -> Judge:
    """Load a built-in judge, or one by its path or by its name in `folder` or in alpaca-eval.

    `model` replaces the judge's own model, and may be `NAME=SERVED`. `has_server` says that the
    user has named a server, which a config that loads weights needs. `max_tokens` replaces the
    limit that is sent. A reply that is cut off is never read, so the judge keeps its name.
    Before it runs, `asking` must give it its criterion.
    """
    folders = search_folders("evaluators_configs", folder)
    path = None if name in BUILT_IN else find_config(name, folders)
    if path:
        judge = _read_judge(path, folders, model=model, has_server=has_server)
    else:
        model = model or read_environment().get("REJUDGE_JUDGE_MODEL") or DEFAULT_JUDGE_MODEL
        judge = _built_in_judge(name, model)

    if name in _SUBSTITUTES:
        judge = _with_caveats(judge, name, has_other_model=bool(model))

    stored_model, _, served_model = (model or "").partition("=")
    judge = replace(judge, alias=stored_model if served_model else "")
    if max_tokens:
        config = replace(judge.model_config, token_limit=max_tokens, limit_may_grow=False)
        judge = replace(judge, model_config=config)
    has_placeholder = any("criterion" in template.placeholders for template in judge.templates)
    return replace(judge, question=OVERALL_QUESTION if has_placeholder else None)


def arity_of(judge: Judge) -> int | None:
    """Return how many answers a judge is shown at a time, or None if the criterion decides."""
    if judge.built_in and BUILT_IN[judge.built_in].grading_form:
        return None
    shows_two = any("output_2" in template.placeholders for template in judge.templates)
    return 2 if shows_two and not reads_grades(judge.parser) else 1


def asking(
    judge: Judge, criterion: str = "", question: str | None = None, scale: Scale = PREFERENCE
) -> Judge:
    """Have a judge ask a criterion's question on its scale, or refuse a judge that cannot."""
    _check_suits(judge, criterion or OVERALL, scale)
    judge = replace(judge, criterion=criterion, scale=scale)
    is_as_loaded = scale == usual_scale(judge.parser) and criterion in ("", OVERALL_GRADE)
    if is_as_loaded or question is None:
        return judge

    judge = replace(judge, question=question)
    if judge.built_in:
        judge = BUILT_IN[judge.built_in].worded(judge)
    if "criterion" in judge.placeholders:
        return judge
    config = judge.model_config
    if judge.built_in or scale.arity == 2:
        raise RejudgeError(
            f"{config.name} cannot ask the criterion's question. Use ",
            general_judges(scale),
            ", or a judge of your own with {criterion} in each of its templates.",
        )
    # A template that grades is often written for one question, and spells it out.
    warning = f"{config.name} has no {{criterion}}, so it is not told the question of {criterion}."
    return replace(judge, model_config=replace(config, warnings=(*config.warnings, warning)))


def _check_suits(judge: Judge, criterion: str, scale: Scale) -> None:
    arity = arity_of(judge)
    if scale.arity == 2 and reads_grades(judge.parser):
        fault = "grades each answer alone"
    elif scale.arity == 2 and arity and "output_2" not in judge.placeholders:
        fault = "has a template with no {output_2}"
    elif scale.arity == 1 and arity == 2:
        fault = "compares two answers"
    elif scale.arity == 1 and not can_grade(judge.parser, judge.parser_arguments, scale):
        fault = f"cannot read such a grade with {judge.parser}"
    else:
        return
    raise RejudgeError(
        f"The criterion {criterion} is {scale}, and {judge.model_config.name} {fault}. Use ",
        general_judges(scale),
        ", or another ",
        Option("criterion"),
        ".",
    )


def judge_from_definition(name: str, definition: str) -> Judge:
    """Rebuild a judge that has run on a store. A definition has no endpoint, prices or orders."""
    fields = json.loads(definition)
    config = ModelConfig(
        name=name.rpartition("@")[0],
        model=fields["model"],
        template=Template(fields["template"]),
        parameters=fields["parameters"],
        is_chat=fields["chat"],
    )
    judge = Judge(
        model_config=config,
        parser=fields["parser"],
        parser_arguments=fields["parser_arguments"],
        rules=tuple(
            TemplateRule(tuple(categories), turn, Template(text))
            for categories, turn, text in fields.get("cases", ())
        ),
        must_agree=fields.get("must_agree", False),
        scale=Scale(*fields.get("scale") or usual_scale(fields["parser"])),
        question=fields.get("criterion"),
        guidelines=tuple(fields.get("guidelines", ())),
    )
    if "trace_template" in fields:
        return replace(judge, trace_template=Template(fields["trace_template"]))

    # A built-in judge's template for traces is no part of its definition.
    stem, _, model = config.name.partition("-")
    if model and stem in BUILT_IN:
        built = BUILT_IN[stem].worded(judge)
        if not BUILT_IN[stem].follows_benchmark and built.model_config == config:
            return replace(built, model_config=replace(config, limit_may_grow=True), built_in=stem)
    return judge


def _read_judge(path: Path, folders: list[Path], *, model: str | None, has_server: bool) -> Judge:
    entries = read_yaml(path)
    entry_name = str(next(iter(entries)))
    stored_model, _, served_model = (model or "").partition("=")

    with errors_about(path, entry_name):
        settings = _judge_settings(entries)
        parser = _parser_name(settings)
        parser_arguments = checked_arguments(parser, settings.completion_parser_kwargs or {})

        templates = _template_loader(path, folders, parser, settings)
        model_config = build_model_config(
            settings,
            name=f"{entry_name}-{stored_model}" if model else entry_name,
            path=path,
            template=templates.load(settings.prompt_template),
            has_server=has_server,
            model=served_model or stored_model,
        )
        if reads_tokens(parser) and not model_config.parameters.get("logprobs"):
            raise RejudgeError(f"{parser} needs `logprobs: true` in completions_kwargs")
        rules = tuple(_load_rule(rule, templates) for rule in settings.templates or ())
        trace_template = None
        if settings.trace_template:
            trace_template = templates.load(settings.trace_template)

    return Judge(
        model_config=replace(model_config, warnings=tuple(templates.warnings)),
        parser=parser,
        parser_arguments=parser_arguments,
        scale=usual_scale(parser),
        rules=rules,
        shuffles=bool(settings.is_randomize_output_order),
        both_orders=bool(settings.both_orders),
        must_agree=bool(settings.must_agree),
        trace_template=trace_template,
        guidelines=tuple(settings.guidelines or ()),
        aligned_as=settings.aligned_as,
        learnt_prompts=tuple(settings.learnt_from or ()),
    )


def _built_in_judge(name: str, model: str) -> Judge:
    """Return the built-in judge of this name, or the one that stands in for it."""
    name = _SUBSTITUTES.get(name, name)
    if name not in BUILT_IN:
        raise RejudgeError(
            f"There is no judge '{name}'. "
            f"Give {', '.join(BUILT_IN)}, a YAML file, a name in ./evaluators_configs, "
            "or one of alpaca-eval's."
        )
    return BUILT_IN[name].build(name, model)


def _with_caveats(judge: Judge, name: str, *, has_other_model: bool) -> Judge:
    """Have one of AlpacaEval's default judges warn if it is not the original, or cannot be."""
    config = judge.model_config
    if judge.built_in:
        caveat = (
            f"{name} comes with the alpaca-eval package, which is not installed, so rejudge's own "
            f"`{_SUBSTITUTES[name]}` judge is used, with {config.model}. "
            "Its scores are not comparable with the public leaderboard."
        )
        judge = replace(judge, notes=(caveat,))
    elif has_other_model:
        caveat = (
            f"{name} is run with {config.model}. With any model but its own, "
            "its scores are not comparable with the public leaderboard."
        )
    elif config.model in _RETIRED_MODELS:
        caveat = Message(
            f"{name} uses {config.model}, which OpenAI has retired. "
            "Unless your server still has it, add ",
            Option("judge_model"),
            ".",
        )
    else:
        return judge
    return replace(judge, model_config=replace(config, warnings=(*config.warnings, caveat)))


def _judge_settings(entries: dict[Any, Any]) -> _JudgeSettings:
    """Check the entry of a judge's file, and refuse the features of AlpacaEval's that we lack."""
    entry, *others = entries.values()
    if others or not isinstance(entry, dict):
        raise RejudgeError(
            "a judge's file must have one name with its settings; a pool of judges is not supported"
        )
    for key in entry:
        if key not in _JudgeSettings.__struct_fields__ and key not in _IGNORED_KEYS:
            raise RejudgeError(f"{key} is not supported")

    settings = parse_settings(entry, _JudgeSettings)
    if settings.batch_size != 1:
        raise RejudgeError("a batch_size over 1 (several pairs in one prompt) is not supported")
    for processor in settings.processors_to_kwargs or ():
        if processor != "ChainOfThoughtProcessor":
            raise RejudgeError(f"the processor {processor} is not supported")
    return settings


def _parser_name(settings: _JudgeSettings) -> str:
    if settings.fn_completion_parser:
        return settings.fn_completion_parser
    if settings.completion_parser_kwargs:
        # This is AlpacaEval's default.
        return "regex_parser"
    raise RejudgeError("it has no fn_completion_parser, such as verdict_line")


def _template_loader(
    path: Path, folders: list[Path], parser: str, settings: _JudgeSettings
) -> TemplateLoader:
    required = {"output_1", "guidelines"} if settings.guidelines else {"output_1"}
    known = {*required, *_OPTIONAL_PLACEHOLDERS, *traces.PLACEHOLDERS}
    if reads_grades(parser):
        known -= {"output_2", "trace_2"}
    return TemplateLoader(path, folders, known=known, required=required)


def _load_rule(settings: _RuleSettings, templates: TemplateLoader) -> TemplateRule:
    return TemplateRule(
        categories=tuple(str(category) for category in settings.categories),
        turn=settings.turn,
        template=templates.load(settings.prompt_template),
    )
