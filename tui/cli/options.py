"""Options that mean the same in every command."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

judge = click.option("--judge", metavar="NAME", help="The judge. Default: the one with the most verdicts.")
baseline = click.option(
    "--baseline", metavar="MODEL", help="The model to beat, or `none`. Default: the one that was recorded."
)
reviewers = click.option(
    "--reviewer", multiple=True, metavar="GLOB", help="Only votes by these reviewers, such as 'expert_*'."
)
output = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write here; the extension picks the format.",
)


def filters(command: Command) -> Command:
    for option in (
        click.option("--turn", type=click.IntRange(1), metavar="N", help="Only this turn of conversations."),
        click.option("--category", multiple=True, metavar="NAME", help="Only this category. Repeat it, or use a glob."),
        click.option("--model", multiple=True, metavar="NAME", help="Only this model. Repeat it, or use a glob."),
    ):
        command = option(command)
    return command


def format_among(choices: Sequence[str]) -> Callable[[Command], Command]:
    return click.option("--format", "form", type=click.Choice(choices), help=f"Default: {choices[0]}.")
