"""Commands for grades, and for the results of other benchmarks."""

from pathlib import Path
from typing import Any

import click

from rejudge.engine import Project
from rejudge.engine.reports import COMMON_FORMATS
from rejudge.tui.cli import options, printing
from rejudge.tui.cli.results import write_result


@click.command()
@click.option("--judge", metavar="NAME", help="The judge. Default: the one with the most grades.")
@options.filters
@options.result_options(["table", *COMMON_FORMATS])
@click.pass_obj
def grades(
    db: Path, /, as_of: str | None, output_format: str | None, output: Path | None, **arguments: Any
) -> None:
    """Show mean grades by turn and category, as MT-Bench reports them."""
    with Project(db, as_of=as_of) as project:
        result = project.grades(**arguments)
        write_result(result, output_format, output, store=project.path)


@click.command()
@click.argument("x", required=False)
@click.argument("y", required=False)
@options.methods
@options.category
@options.turn
@options.result_options(["table", *COMMON_FORMATS])
@click.pass_obj
def correlate(
    db: Path, /, as_of: str | None, output_format: str | None, output: Path | None, **arguments: Any
) -> None:
    """Give Spearman's and Kendall's correlations between figures, ours or imported.

    X and Y are each a name such as lc_win_rate, a glob, or some words of a name such as "elo feb".
    Without Y, X is set against every other figure. With neither, each of ours is set against each
    imported one.
    """
    with Project(db, as_of=as_of) as project:
        result = project.correlate(**arguments)
        write_result(result, output_format, output, store=project.path)


@click.command()
@click.argument("theirs", required=False)
@click.argument("ours", required=False)
@click.option("--remove", is_flag=True, help="Remove the alias for THEIRS.")
@click.pass_obj
def alias(db: Path, /, theirs: str | None, ours: str | None, remove: bool) -> None:
    """Say that a model in imported results is one of ours, or list such names."""
    is_listing = not theirs and not ours and not remove
    is_adding = theirs and ours and not remove
    is_removing = theirs and remove and not ours
    if not (is_listing or is_adding or is_removing):
        raise click.UsageError("Give THEIRS and OURS, or THEIRS and --remove.")

    changes = {theirs: ours} if theirs else None
    with Project(db) as project:
        aliases = project.aliases(changes)
    if not aliases:
        printing.echo("There are no aliases.")
    for name, model in aliases.items():
        printing.echo(f"{name} is {model}")
