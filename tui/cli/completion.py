"""Completing the names of judges, models and categories in the shell, from the store."""

from collections.abc import Callable
from pathlib import Path

import click

from rejudge.engine import RejudgeError
from rejudge.engine.support import one_line

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def name_completer(kind: str) -> Completer:
    """Make a `shell_complete` callback for one kind of name.

    `kind` is a field of `services.Choices`, such as "judge", or else "answered" for every model
    that has answers, whether or not they have been judged.
    """

    def complete(context: click.Context, parameter: click.Parameter, prefix: str) -> list[str]:
        try:
            names = _read_names(context.find_root().params["db"], kind)
        except RejudgeError:
            return []
        # A name with control characters in it is not safe to hand to the shell.
        return [name for name in names if name.startswith(prefix) and name == one_line(name)]

    return complete


def _read_names(db: Path, kind: str) -> list[str]:
    # Imported here because every command loads this module, and few of them need the services.
    from rejudge.engine.services import Services

    with Services(db) as services:
        if kind == "answered":
            return services.contestants()
        names: list[str] = getattr(services.choices(), kind)
        return names
