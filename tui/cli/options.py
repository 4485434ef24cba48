"""Options that mean the same in every command."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from rejudge.engine.review import QUEUES
from rejudge.tui.cli.completion import names_of

Command = TypeVar("Command", bound=Callable[..., Any])

COUNT: "click.ParamType[int]" = click.IntRange(1, 10**9)

judge = click.option(
    "--judge",
    metavar="NAME",
    shell_complete=names_of("judge"),
    help="The judge. Default: the one with the most verdicts.",
)
baseline = click.option(
    "--baseline",
    metavar="MODEL",
    shell_complete=names_of("baseline"),
    help="The model to beat, or `none`. Default: the one that was recorded.",
)
reviewers = click.option(
    "--reviewer",
    multiple=True,
    metavar="GLOB",
    help="Only votes by these reviewers, such as 'expert_*'.",
)
output = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write here; the extension picks the format.",
)
as_of = click.option(
    "--as-of", metavar="TIME", help="Use the data as it was then. Every result prints its own TIME."
)
length_control = click.option(
    "--length-control",
    type=click.Choice(["auto", "alpaca", "pooled"]),
    default="auto",
    help="auto, the default, is alpaca on AlpacaEval's own instructions and baseline, and otherwise pooled.",
)
style = click.option(
    "--style", is_flag=True, help="Hold markdown equal too: headings, lists and bold."
)
calibration = click.option(
    "--calibration",
    type=click.Choice(["pooled", "ppi"]),
    default="pooled",
    help="pooled, the default, learns the judge's errors from all models. ppi assumes less and needs more votes.",
)
category = click.option(
    "--category",
    multiple=True,
    metavar="NAME",
    shell_complete=names_of("category"),
    help="Only this category. Repeat it, or use a glob.",
)
turn = click.option("--turn", type=COUNT, metavar="N", help="Only this turn of conversations.")
model = click.option(
    "--model",
    multiple=True,
    metavar="NAME",
    shell_complete=names_of("model"),
    help="Only this model. Repeat it, or use a glob.",
)


def filters(command: Command) -> Command:
    return model(category(turn(command)))


def queue(command: Command) -> Command:
    for option in (
        click.option(
            "--seed",
            type=int,
            default=0,
            metavar="N",
            help="Of the audit's random order. Default: 0.",
        ),
        click.option(
            "--against",
            metavar="JUDGE",
            help="With disagreements: only where this other judge differs.",
        ),
        click.option(
            "--queue",
            type=click.Choice(list(QUEUES)),
            help="Default: audit, which calibrates; in the app, your last choice.",
        ),
        click.option(
            "--reviewer",
            metavar="NAME",
            help="Who is voting. Default: REJUDGE_REVIEWER, else your login name.",
        ),
    ):
        command = option(command)
    return command


def format_among(choices: Sequence[str]) -> Callable[[Command], Command]:
    return click.option(
        "--format", "form", type=click.Choice(choices), help=f"Default: {choices[0]}."
    )


def methods(command: Command) -> Command:
    """Whose verdicts a leaderboard is of, and how its figures are fitted."""
    return judge(baseline(length_control(style(calibration(command)))))


def result_as(formats: Sequence[str]) -> Callable[[Command], Command]:
    """The moment, format and destination of a result."""
    return lambda command: as_of(format_among(formats)(output(command)))
