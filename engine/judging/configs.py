"""Judges and models as YAML, in AlpacaEval's format."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from rejudge.db.errors import RejudgeError
from rejudge.engine.judging.definition import Judge, TemplateRule
from rejudge.engine.judging.parsers import check_parser, reads_tokens
from rejudge.engine.llm.environment import environment
from rejudge.engine.llm.model_config import ModelConfig
from rejudge.engine.llm.requests import Prices
from rejudge.engine.llm.templates import Template

DEFAULT_JUDGE_MODEL = "gpt-5.4-mini"

BUILT_IN = Path(__file__).with_name("judges")
_STAND_INS = {
    "weighted_alpaca_eval_gpt4_turbo": "logprob",
    "alpaca_eval_gpt4_turbo_fn": "reasons",
    "alpaca_eval_gpt4": "reasons",
}
_SWITCHES = {"is_randomize_output_order": True, "both_orders": False, "must_agree": False}
_DEFAULTS = {"max_tokens": 2048, "temperature": 0.7, "top_p": 1.0}
_IN_PROCESS = ("huggingface_local_completions", "vllm_local_completions")
_RENAMED = {
    "max_new_tokens": "max_tokens",
    "max_length": "max_tokens",
    "eos_token_id": "stop_token_ids",
}
_NOT_SENT = """model_name num_procs batch_size price_per_token is_strip requires_chatml is_chat client_kwargs sleep_time
    n_retries openai_api_base model_kwargs do_sample gpu is_fast_tokenizer cache_dir use_beam_search""".split()
_UNSUPPORTED = """tokens_to_avoid tokens_to_favor client_config_path openai_api_keys openai_organization_ids
    adapters_name remove_ending use_beam_search stream extra_headers extra_query timeout""".split()
_ABOUT_THE_CLIENT = re.compile(r"api_?key|base_url|api_base|authorization|secret", re.IGNORECASE)
_JUDGE_KEYS = """prompt_template fn_completions completions_kwargs fn_completion_parser completion_parser_kwargs
    completion_key batch_size is_randomize_output_order is_shuffle processors_to_kwargs pretty_name link
    templates both_orders must_agree""".split()


@contextmanager
def _about(path: Path, name: str = "") -> Iterator[None]:
    try:
        yield
    except RejudgeError as error:
        raise RejudgeError(f"Cannot use {name + ' in ' if name else ''}{path}: {error}.") from None
    except (OSError, UnicodeError) as error:
        raise RejudgeError(
            f"Cannot read {path}: {getattr(error, 'strerror', 'it is not UTF-8')}."
        ) from None


def read_yaml(path: Path) -> dict[Any, Any]:
    with _about(path):
        try:
            data = yaml.safe_load(path.read_bytes())
        except yaml.YAMLError as error:  # Its own message quotes the line, which may hold a key.
            mark = getattr(error, "problem_mark", None)
            raise RejudgeError(
                f"it is not valid YAML{f' at line {mark.line + 1}' if mark else ''}"
            ) from None
        if not isinstance(data, dict) or not data:
            raise RejudgeError("it must map a name to its settings")
        return data


def _folders(kind: str, given: Path | None) -> list[Path]:
    """Where names are looked up. An installed alpaca-eval is found without being imported."""
    package = find_spec("alpaca_eval")
    roots = [
        *([given] if given else []),
        *map(Path, (package and package.submodule_search_locations) or ()),
    ]
    return [folder for root in roots for folder in (root / kind, root) if folder.is_dir()]


def _locate(name: str, folders: list[Path]) -> Path | None:
    places = [Path(os.path.expanduser(name)), *(folder / name for folder in folders)]
    return next(
        (file for place in places for file in (place / "configs.yaml", place) if file.is_file()),
        None,
    )


def _template(
    config: Mapping[str, Any], path: Path, folders: list[Path], needs: set[str]
) -> Template:
    name = str(config.get("prompt_template") or "")
    here = path.absolute().parent
    file = next(
        (
            file
            for folder in (here.parent, here, *folders, Path())
            if (file := folder / name).is_file()
        ),
        None,
    )
    if file is None:
        raise RejudgeError(
            f"its prompt_template ({name or 'not given'}) is not in {here} or the folder above"
        )
    template = Template(file.read_text(encoding="utf-8-sig"))
    if missing := needs - template.placeholders:
        raise RejudgeError(f"its template {file} has no {{{min(missing)}}}")
    return template


def _caller(
    name: str, config: Mapping[str, Any], template: Template, *, model: str | None, served: bool
) -> ModelConfig:
    """`served` says that the user has named a server, which is what a config that loads weights needs."""
    function, given = (
        config.get("fn_completions", "openai_completions"),
        config.get("completions_kwargs") or {},
    )
    if function != "openai_completions" and function not in _IN_PROCESS:
        raise RejudgeError(
            f"fn_completions is {function or 'empty'}, and only OpenAI-compatible endpoints are supported"
        )
    if not isinstance(given, dict) or not (model := model or given.get("model_name")):
        raise RejudgeError("completions_kwargs must have a model_name")
    if refused := [key for key in _UNSUPPORTED if given.get(key)]:
        raise RejudgeError(f"{refused[0]} is not supported")
    parameters = {
        _RENAMED.get(key, key): value
        for key, value in given.items()
        if key not in (*_NOT_SENT, *_UNSUPPORTED)
    }
    if misplaced := [key for key in parameters if _ABOUT_THE_CLIENT.search(str(key))]:
        raise RejudgeError(
            f"{misplaced[0]} would be sent in the request and stored. Move it under client_kwargs"
        )
    if wrong := [
        key
        for key in ("max_tokens", "max_completion_tokens")
        if not isinstance(parameters.get(key) or 0, int)
    ]:
        raise RejudgeError(f"{wrong[0]} must be a whole number")
    if function in _IN_PROCESS:
        if not served:
            raise RejudgeError(
                "it loads weights in-process, and rejudge calls a server. Start one with "
                f"`vllm serve {shlex.quote(str(model))} --port 8000`, and add --base-url http://localhost:8000/v1"
            )
        is_chat, parameters = False, {"max_tokens": 2048, **parameters}
        if function == _IN_PROCESS[0] and not given.get("do_sample"):
            parameters["temperature"] = 0
        if isinstance(parameters.get("stop_token_ids"), int):
            parameters["stop_token_ids"] = [parameters["stop_token_ids"]]
    else:
        legacy = (
            "instruct" in str(model)
            or str(model).startswith("text-")
            or ("gpt-3" in str(model) and "turbo" not in str(model))
        )
        is_chat, parameters = bool(given.get("requires_chatml", not legacy)), _DEFAULTS | parameters
    try:
        price, client = (
            float(given.get("price_per_token") or 0) * 1e6,
            dict(given.get("client_kwargs") or {}),
        )
        parameters = json.loads(
            json.dumps({key: value for key, value in parameters.items() if value is not None})
        )
        parameters |= parameters.pop("extra_body", {})
    except (TypeError, ValueError) as error:
        raise RejudgeError(
            f"completions_kwargs has a value of the wrong kind ({type(error).__name__})"
        ) from None
    if given.get("openai_api_base"):
        client.setdefault("base_url", given["openai_api_base"])
    strips = function not in _IN_PROCESS and bool(given.get("is_strip", True))
    return ModelConfig(
        name,
        str(model),
        template,
        parameters,
        is_chat,
        strips,
        Prices(price, price) if price else None,
        client,
    )


def built_in() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.yaml"))


def _cases(
    config: Mapping[str, Any], path: Path, folders: list[Path], needs: set[str]
) -> Iterator[TemplateRule]:
    cases = config.get("templates") or []
    for case in cases if isinstance(cases, list) else [None]:
        if not (
            isinstance(case, dict)
            and case.keys() <= {"categories", "turn", "prompt_template"}
            and isinstance(case.get("categories", []), list)
            and isinstance(case.get("turn", 1), int)
        ):
            raise RejudgeError(
                "templates must list entries with a prompt_template, and a list of categories or a turn"
            )
        yield TemplateRule(
            tuple(map(str, case.get("categories", ()))),
            case.get("turn"),
            _template(case, path, folders, needs),
        )


def load_judge(
    name: str, *, model: str | None = None, folder: Path | None = None, served: bool = False
) -> Judge:
    """A built-in judge, a path, or a name in `folder` or in an installed alpaca-eval."""
    folders, notes = _folders("evaluators_configs", folder), []
    path = BUILT_IN / f"{name}.yaml" if name in built_in() else _locate(name, folders)
    if path is None and name in _STAND_INS:
        path = BUILT_IN / f"{_STAND_INS[name]}.yaml"
        notes.append(
            f"{name} comes with the alpaca-eval package, which is not installed, so rejudge's own `{path.stem}` judge "
            "is used. Its scores are not comparable with the public leaderboard."
        )
    if path is None:
        raise RejudgeError(
            f"There is no judge '{name}'. Give {', '.join(built_in())}, a YAML file, or one of alpaca-eval's."
        )
    (own_name, config), *others = read_yaml(path).items()
    with _about(path, str(own_name)):
        if others or not isinstance(config, dict):
            raise RejudgeError(
                "a judge's file must have one name with its settings; a pool of judges is not supported"
            )
        if unknown := [key for key in config if key not in _JUDGE_KEYS]:
            raise RejudgeError(f"{unknown[0]} is not supported")
        if config.get("batch_size", 1) != 1:
            raise RejudgeError("a batch_size over 1 (several pairs in one prompt) is not supported")
        if unknown := [
            key
            for key in config.get("processors_to_kwargs") or ()
            if key != "ChainOfThoughtProcessor"
        ]:
            raise RejudgeError(f"the processor {unknown[0]} is not supported")
        if path.parent == BUILT_IN:
            model = model or environment().get("REJUDGE_JUDGE_MODEL") or DEFAULT_JUDGE_MODEL
        own_name = f"{own_name}-{model}" if model else str(own_name)
        parser, arguments = (
            config.get("fn_completion_parser", "regex_parser"),
            config.get("completion_parser_kwargs") or {},
        )
        if not (arguments or "fn_completion_parser" in config):
            raise RejudgeError("it has no fn_completion_parser, such as verdict_line")
        check_parser(str(parser), arguments)
        needs = {"instruction", "output_1"} | (
            set() if (grades := str(parser).startswith("grade_")) else {"output_2"}
        )
        template, cases = (
            _template(config, path, folders, needs),
            tuple(_cases(config, path, folders, needs)),
        )
        caller = _caller(own_name, config, template, model=model, served=served)
        if reads_tokens(parser) and not caller.parameters.get("logprobs"):
            raise RejudgeError(f"{parser} needs `logprobs: true` in completions_kwargs")
    shuffles, both, agree = (bool(config.get(key, usual)) for key, usual in _SWITCHES.items())
    return Judge(caller, parser, arguments, shuffles, notes, cases, both, agree, grades)


def load_models(
    name: str, *, folder: Path | None = None, served: bool = False
) -> list[ModelConfig]:
    """The models in a `models_configs` file."""
    folders = _folders("models_configs", folder)
    if (path := _locate(name, folders)) is None:
        raise RejudgeError(
            f"There is no model config '{name}'. Give a YAML file, or the name of one of alpaca-eval's."
        )
    callers = []
    for own_name, config in read_yaml(path).items():
        with _about(path, str(own_name)):
            if not isinstance(config, dict):
                raise RejudgeError("it must be a name with its settings")
            template = _template(config, path, folders, {"instruction"})
            callers.append(_caller(str(own_name), config, template, model=None, served=served))
    return callers
