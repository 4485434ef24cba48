"""Commands for the results of other benchmarks."""

from pathlib import Path
from typing import Any

import click

from rejudge.engine import Project, RejudgeError
from rejudge.engine.publishing import COMMON_FORMATS
from rejudge.tui.cli import options, printing
from rejudge.tui.cli.results import write_result


@click.command()
@click.argument("x", required=False)
@click.argument("y", required=False)
@options.methods
@options.category
@options.where
@options.turn
@options.result_options(["table", *COMMON_FORMATS])
@click.pass_obj
def correlate(
    db: Path, /, as_of: str | None, output_format: str | None, output: Path | None, **arguments: Any
) -> None:
    """Correlate metrics, ours or imported. It gives Spearman's and Kendall's correlations.

    X and Y are each a name such as lc_win_rate, a glob, or some words of a name such as "elo feb".
    Without Y, X is set against every other metric. With neither, each of ours is set against each
    imported one.
    """
    with Project(db, as_of=as_of) as project:
        result = project.correlate(**arguments)
        write_result(result, output_format, output, store=project.path)


@click.command()
@click.argument("theirs", required=False)
@click.argument("ours", required=False)
@click.option("--remove", is_flag=True, help="Remove the alias for THEIRS.")
@click.option(
    "--display",
    metavar="NAME",
    help="Print the one model given as NAME in LaTeX, plots and reports. '' removes the name.",
)
@click.pass_obj
def alias(
    db: Path, /, theirs: str | None, ours: str | None, remove: bool, display: str | None
) -> None:
    """Give a model another name, or list such names.

    `alias THEIRS OURS` says that a model in imported results is one of ours. `alias MODEL --display
    NAME` says what to call one of ours in a paper.
    """
    is_naming = display is not None
    is_listing = not theirs and not ours and not remove and not is_naming
    is_adding = theirs and ours and not remove and not is_naming
    is_changing_one = theirs and not ours and remove != is_naming
    if not (is_listing or is_adding or is_changing_one):
        raise click.UsageError(
            "Give THEIRS and OURS, or THEIRS and --remove, or a model and --display NAME."
        )

    with Project(db) as project:
        display_names = project.display_names({theirs: display} if theirs and is_naming else None)
        try:
            aliases = project.aliases({theirs: ours} if theirs and not is_naming else None)
        except RejudgeError as error:
            hint = "To name a model in a paper: `rejudge alias MODEL --display NAME`."
            raise RejudgeError(error.message, f" {hint}") from None
    if not aliases and not display_names:
        printing.echo("There are no aliases.")
    for name, model in aliases.items():
        printing.echo(f"{name} is {model}")
    for model, name in display_names.items():
        printing.echo(f"{model} is shown as {name}")
