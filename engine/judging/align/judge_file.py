"""Adds guidelines to a judge, and writes it as a YAML file with its templates beside it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from rejudge.db.connection.store import Store
from rejudge.db.errors import Option, RejudgeError
from rejudge.db.ids import text_id
from rejudge.db.queries import lineage
from rejudge.engine.judging.definition import Judge
from rejudge.engine.llm.templates import Template
from rejudge.engine.support.encoding import read_text
from rejudge.engine.support.files import atomic_write

_SECTION = (
    "Follow these guidelines, even where they differ from other advice on what makes an answer "
    "better:\n{guidelines}"
)
_SYSTEM_MESSAGE = re.compile(r"\s*<\|im_start\|>system\n.*?(?=\s*<\|im_end\|>)", re.DOTALL)
_FIRST_HEADER = re.compile(r"(\s*<\|im_start\|>.*\n)?")
_SENT_BY_DEFAULT = ("max_tokens", "temperature", "top_p")
_SHAREABLE_CLIENT_SETTINGS = ("base_url", "azure_endpoint", "azure_deployment", "api_version")
_HEADER = """\
# Written by `rejudge align`. Edit the guidelines and the templates as you like.
# Keep `aligned_as` and `learnt_from`, so that this judge is never tested on what it learnt from.
"""


def with_guidelines(parent: Judge, name: str, guidelines: tuple[str, ...]) -> Judge:
    """Return a judge like `parent`, with this name and with these guidelines for any it had."""
    template = _with_section(parent.model_config.template)
    return replace(
        parent,
        model_config=replace(parent.model_config, name=name, template=template, warnings=()),
        rules=tuple(replace(rule, template=_with_section(rule.template)) for rule in parent.rules),
        trace_template=parent.trace_template and _with_section(parent.trace_template),
        guidelines=guidelines,
        built_in=None,
        notes=(),
    )


def _with_section(template: Template) -> Template:
    """Make room for guidelines: at the end of the system message, or else at the very start."""
    if "guidelines" in template.placeholders:
        return template
    text = template.text
    system = _SYSTEM_MESSAGE.match(text)
    if system:
        return Template(f"{system[0]}\n\n{_SECTION}{text[system.end() :]}")
    return Template(_FIRST_HEADER.sub(lambda header: f"{header[0]}{_SECTION}\n\n", text, count=1))


def check_can_write(store: Store, judge: Judge, path: Path) -> None:
    """Refuse a path at which the judge would replace anything but what `align` wrote itself."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise RejudgeError(
            "A judge is a YAML file, so give ", Option("to"), f" a name such as {path.stem}.yaml."
        )
    templates = _template_files(judge, path)
    taken = [file for file, text in templates.items() if file.exists() and read_text(file) != text]
    if path.exists() and not lineage.has_file(store, text_id(read_text(path))):
        taken.insert(0, path)
    if taken:
        raise RejudgeError(
            f"{taken[0]} exists, and its contents would be lost. Give another ", Option("to"), "."
        )


def write_judge(store: Store, judge: Judge, path: Path) -> None:
    """Write a judge's templates, and then its file."""
    files = {**_template_files(judge, path), path: judge_text(judge, path)}
    for file, text in files.items():
        with atomic_write(file, store=store.path) as stream:
            stream.write(text)


def has_private_settings(judge: Judge) -> bool:
    """Tell whether the judge has client settings, such as a key, that its file leaves out."""
    return any(name not in _SHAREABLE_CLIENT_SETTINGS for name in judge.model_config.client)


def judge_text(judge: Judge, path: Path) -> str:
    """Return the text of the YAML file from which `load_judge` reads this very judge."""
    usual, *others = (file.name for file in _template_files(judge, path))
    rules = [
        _given({"categories": list(rule.categories), "turn": rule.turn, "prompt_template": name})
        for rule, name in zip(judge.rules, others, strict=False)
    ]
    settings = _given(
        {
            "guidelines": list(judge.guidelines),
            "prompt_template": usual,
            "trace_template": judge.trace_template and others[-1],
            "templates": rules,
            "completions_kwargs": _completion_settings(judge),
            "fn_completion_parser": judge.parser,
            "completion_parser_kwargs": judge.parser_arguments,
            "both_orders": judge.both_orders,
            "must_agree": judge.must_agree,
        }
    )
    if not judge.shuffles:
        settings["is_randomize_output_order"] = False
    entry = {judge.model_config.name: settings | {"aligned_as": judge.name}}
    text = yaml.safe_dump(entry, sort_keys=False, allow_unicode=True, width=10_000)
    # The ids share a line, where YAML's own layout would give each of them one.
    return f"{_HEADER}{text}  learnt_from: {list(judge.learnt_prompts)}\n"


def _completion_settings(judge: Judge) -> dict[str, Any]:
    config = judge.model_config
    settings = {
        "model_name": config.model,
        **dict.fromkeys(_SENT_BY_DEFAULT),
        **config.parameters,
        "requires_chatml": config.is_chat,
    }
    if not config.strips_prompt:
        settings["is_strip"] = False
    client = _given({name: config.client.get(name) for name in _SHAREABLE_CLIENT_SETTINGS})
    price = config.prices and config.prices.prompt / 1e6
    return settings | _given({"client_kwargs": client, "price_per_token": price})


def _template_files(judge: Judge, path: Path) -> dict[Path, str]:
    suffixes = ["", *(f"-{number}" for number in range(1, len(judge.rules) + 1)), "-traces"]
    return {
        path.with_name(f"{path.stem}{suffix}.txt"): template.text
        for suffix, template in zip(suffixes, judge.templates, strict=False)
    }


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value}
