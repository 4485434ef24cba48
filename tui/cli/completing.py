"""Completing names from the store in the shell."""

from collections.abc import Callable

import click

from rejudge.engine import RejudgeError
from rejudge.engine.text import one_line


def names_of(kind: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        from rejudge.engine.review.desk import Desk

        try:
            with Desk(context.find_root().params["db"]) as desk:
                names = desk.status().models if kind == "answered" else desk.choices()[kind]
                return [name for name in names if name.startswith(typed) and name == one_line(name)]
        except RejudgeError:
            return []

    return complete
