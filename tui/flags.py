"""Spelling the engine's options as the flags that a user of the terminal types."""

import shlex
from collections.abc import Mapping

from rejudge.engine.errors import Message, Option, RejudgeError

_FLAGS = {
    "columns": "--map",
    "constants": "--set",
    "kind": "--as",
    "path": "--db",
    "renames": "--rename",
    "to": "-o",
    "winners": "--winner",
}
"""The flags that are not simply their keyword with dashes."""

_ALPACA_EVAL_FLAGS = """
    annotators_config base_dir current_leaderboard_mode evaluation_dataset fn_metric is_strip_output
    max_instances model_configs model_outputs output_path precomputed_leaderboard
    reference_model_configs reference_outputs sort_by
""".split()
_FLAGS |= {name: f"--{name}" for name in _ALPACA_EVAL_FLAGS}


def as_flag(option: Option) -> str:
    """Spell one option, such as `--map answer=output` for `columns={"answer": "output"}`."""
    flag = _FLAGS.get(option.name) or "--" + option.name.replace("_", "-")
    if option.value is None or option.value is True:
        return flag
    if isinstance(option.value, tuple):
        return shlex.join([flag, *option.value])
    if isinstance(option.value, Mapping):
        values = [
            f"{key}={value}"
            for key, given in option.value.items()
            for value in (given if isinstance(given, list) else [given])
        ]
    else:
        values = [str(option.value)]
    return " ".join(f"{flag} {shlex.quote(value)}" for value in values)


def with_flags(said: str | RejudgeError) -> str:
    """Return a note or an error's message, with each option that it names as a flag."""
    text = said.message if isinstance(said, RejudgeError) else said
    return text.spelt(as_flag) if isinstance(text, Message) else text
