"""Commands that bring files in, and take them back."""

import sys
from pathlib import Path
from typing import Any

import click

from rejudge.engine import Project
from rejudge.engine.importing import remark_lines, summary_lines
from rejudge.engine.reports import Cell, Report, Table
from rejudge.tui.cli import options as shared
from rejudge.tui.cli import printing

_STEPS = 1000


def _mapping(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    pairs = [value.partition("=")[::2] for value in values]
    if not all(old and new for old, new in pairs):
        raise click.BadParameter(f"give it as {option.metavar}")
    return dict(pairs)


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path())
@click.option(
    "--as",
    "kind",
    type=click.Choice(["votes", "verdicts", "answers", "references", "word-ranges"]),
    help=(
        "Whether people or a model decided; or whether outputs are a contestant's, a judge's references or "
        "AdapAlpaca's."
    ),
)
@click.option("--judge", metavar="NAME", help="Name the judge, in place of what the files say.")
@click.option(
    "--reviewer", metavar="NAME", help="Name the reviewer, in place of what the files say."
)
@click.option("--model", metavar="NAME", help="Name the model that the files are about.")
@click.option("--baseline", metavar="MODEL", help="Record this model as the baseline.")
@click.option(
    "--rename",
    "renames",
    multiple=True,
    metavar="OLD=NEW",
    callback=_mapping,
    help="Rename a model.",
)
@click.option(
    "--map",
    "columns",
    multiple=True,
    metavar="THEIRS=OURS",
    callback=_mapping,
    help="Rename a column.",
)
@click.option(
    "--set",
    "constants",
    multiple=True,
    metavar="COLUMN=VALUE",
    callback=_mapping,
    help="Fill in a column.",
)
@click.option(
    "--dataset", default="", metavar="NAME", help="The data set that the question ids belong to."
)
@click.option(
    "--sample",
    type=click.Choice(["random"]),
    help="Declare the votes a random sample, so that they calibrate.",
)
@click.option(
    "--category",
    multiple=True,
    metavar="NAME",
    help="With --sample: it was drawn from this category only.",
)
@click.option(
    "--turn",
    type=shared.COUNT,
    metavar="N",
    help="With --sample: it was drawn from this turn only.",
)
@click.option(
    "--skip-bad-rows", is_flag=True, help="Import the other rows of a file that has bad ones."
)
@click.pass_obj
def import_(db: Path, /, paths: tuple[str, ...], **options: Any) -> None:
    """Import files, folders, globs and archives.

    The format is found from the content: AlpacaEval, MT-Bench, Chatbot Arena, Arena-Hard, OpenCompass,
    lm-evaluation-harness, or a table of pairs, grades or results. Either everything is imported or nothing is, and
    importing twice adds nothing. Name a colleague's copy of the store to merge it into this one.
    """
    with (
        Project(db, create=True) as project,
        click.progressbar(
            length=_STEPS, label="Importing", file=sys.stderr, hidden=not sys.stderr.isatty()
        ) as bar,
    ):
        # The last tenth is for writing to the store.
        report = project.import_files(
            *paths,
            progress=lambda done, total: bar.update(900 * done // max(total, 1) - bar.pos),
            **options,
        )
        bar.update(_STEPS - bar.pos)
    for line in summary_lines(report):
        printing.echo(line)
    printing.echo_err(remark_lines(report))


@click.command()
@click.pass_obj
def imports(db: Path) -> None:
    """List the imports, with the numbers that take-back takes."""
    with Project(db) as project:
        rows: list[list[Cell]] = [
            [
                batch.number,
                batch.finished_at[:16].replace("T", " "),
                batch.summary + " (taken back)" * bool(batch.taken_back_at),
                batch.source,
            ]
            for batch in project.imports()
        ]
    if rows:
        printing.print_report(
            Report([Table("Imports", ["#", "When (UTC)", "Added", "From"], rows)], ""), sys.stdout
        )


@click.command("take-back")
@click.argument("number", type=int)
@click.pass_obj
def take_back(db: Path, /, number: int) -> None:
    """Take back what an import added.

    Whatever it superseded counts again. Votes cast on its pairs are kept, and count again if the files are
    imported again.
    """
    with Project(db) as project:
        printing.echo(f"Took back import {number}: {project.take_back(number).summary}.")
        if any(one.number > number and not one.taken_back_at for one in project.imports()):
            printing.echo_err(
                [
                    "Note: If a later import had some of the same rows, import it again to keep those."
                ]
            )
