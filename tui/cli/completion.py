"""Completing names from the store in the shell."""

from collections.abc import Callable

import click

from rejudge.engine import RejudgeError
from rejudge.engine.support import one_line


def names_of(kind: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        from rejudge.engine.services import Services

        try:
            with Services(context.find_root().params["db"]) as services:
                names = (
                    services.project.status().models
                    if kind == "answered"
                    else getattr(services.choices(), kind)
                )
                return [name for name in names if name.startswith(typed) and name == one_line(name)]
        except RejudgeError:
            return []

    return complete
