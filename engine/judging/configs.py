"""Loads a judge from a YAML file in AlpacaEval's format."""

from pathlib import Path
from typing import Any

import msgspec

from rejudge.db.errors import RejudgeError
from rejudge.engine.judging.definition import Judge, TemplateRule
from rejudge.engine.judging.parsers import checked_arguments, reads_grades, reads_tokens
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
from rejudge.engine.llm.model_files import ModelSettings, build_model_config

DEFAULT_JUDGE_MODEL = "gpt-5.4-mini"

BUILT_IN = Path(__file__).with_name("judges")
_SUBSTITUTES = {
    "weighted_alpaca_eval_gpt4_turbo": "logprob",
    "alpaca_eval_gpt4_turbo_fn": "reasons",
    "alpaca_eval_gpt4": "reasons",
}
"""The built-in judges that stand in for AlpacaEval's own when it is not installed."""

_IGNORED_KEYS = ("completion_key", "is_shuffle", "pretty_name", "link")
"""AlpacaEval's keys that make no difference here."""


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
    is_randomize_output_order: Switch = True
    both_orders: Switch = False
    must_agree: Switch = False
    batch_size: int | None = 1
    processors_to_kwargs: dict[Any, Any] | list[Any] | None = None


def built_in() -> list[str]:
    """List the names of the judges that come with rejudge."""
    return sorted(path.stem for path in BUILT_IN.glob("*.yaml"))


def load_judge(
    name: str, *, model: str | None = None, folder: Path | None = None, has_server: bool = False
) -> Judge:
    """Load a built-in judge, or one by its path or by its name in `folder` or in alpaca-eval.

    `model` replaces the judge's own model. `has_server` says that the user has named a server,
    which a config that loads weights needs.
    """
    folders = search_folders("evaluators_configs", folder)
    path, notes = _find_judge(name, folders)
    entries = read_yaml(path)
    entry_name = str(next(iter(entries)))

    with errors_about(path, entry_name):
        settings = _judge_settings(entries)
        if path.parent == BUILT_IN:
            model = model or read_environment().get("REJUDGE_JUDGE_MODEL") or DEFAULT_JUDGE_MODEL
        parser = _parser_name(settings)
        parser_arguments = checked_arguments(parser, settings.completion_parser_kwargs or {})

        templates = TemplateLoader(path, folders, _required_placeholders(parser))
        model_config = build_model_config(
            settings,
            name=f"{entry_name}-{model}" if model else entry_name,
            path=path,
            template=templates.load(settings.prompt_template),
            has_server=has_server,
            model=model,
        )
        if reads_tokens(parser) and not model_config.parameters.get("logprobs"):
            raise RejudgeError(f"{parser} needs `logprobs: true` in completions_kwargs")

        return Judge(
            model_config=model_config,
            parser=parser,
            parser_arguments=parser_arguments,
            rules=tuple(_load_rule(rule, templates) for rule in settings.templates or ()),
            shuffles=bool(settings.is_randomize_output_order),
            both_orders=bool(settings.both_orders),
            must_agree=bool(settings.must_agree),
            gives_grades=reads_grades(parser),
            notes=notes,
        )


def _find_judge(name: str, folders: list[Path]) -> tuple[Path, tuple[str, ...]]:
    """Return a judge's file, and a note if it is a substitute for the one that was named."""
    if name in built_in():
        return BUILT_IN / f"{name}.yaml", ()
    path = find_config(name, folders)
    if path is not None:
        return path, ()
    if name not in _SUBSTITUTES:
        raise RejudgeError(
            f"There is no judge '{name}'. "
            f"Give {', '.join(built_in())}, a YAML file, or one of alpaca-eval's."
        )
    substitute = _SUBSTITUTES[name]
    note = (
        f"{name} comes with the alpaca-eval package, which is not installed, so rejudge's own "
        f"`{substitute}` judge is used. Its scores are not comparable with the public leaderboard."
    )
    return BUILT_IN / f"{substitute}.yaml", (note,)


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


def _required_placeholders(parser: str) -> set[str]:
    if reads_grades(parser):
        return {"instruction", "output_1"}
    return {"instruction", "output_1", "output_2"}


def _load_rule(settings: _RuleSettings, templates: TemplateLoader) -> TemplateRule:
    return TemplateRule(
        categories=tuple(str(category) for category in settings.categories),
        turn=settings.turn,
        template=templates.load(settings.prompt_template),
    )
