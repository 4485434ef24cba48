"""Commands that bring files in, and take them back."""

import sys
from pathlib import Path
from typing import Any

import click

from rejudge.engine import Project
from rejudge.engine.importing import reading_lines, remark_lines, summary_lines
from rejudge.engine.reports import Cell, Table
from rejudge.tui.cli import options, printing
from rejudge.tui.flags import with_flags

_PROGRESS_STEPS = 1000
_READING_STEPS = 900
"""Reading the files fills this much of the progress bar. The rest is for writing to the store."""


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path())
@click.option(
    "--as",
    "kind",
    type=click.Choice(["votes", "verdicts", "answers", "references", "word-ranges"]),
    help=(
        "Whether people or a model decided; or whether outputs are a contestant's, "
        "a judge's references or AdapAlpaca's."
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
    callback=options.parse_mapping,
    help="Rename a model.",
)
@click.option(
    "--map",
    "columns",
    multiple=True,
    metavar="THEIRS=OURS",
    callback=options.parse_mapping,
    help="Rename a column, or reach into one: outputs.0=output_a.",
)
@click.option(
    "--set",
    "constants",
    multiple=True,
    metavar="COLUMN=VALUE",
    callback=options.parse_mapping,
    help="Fill in a column.",
)
@click.option(
    "--where",
    multiple=True,
    metavar="COLUMN=VALUE",
    callback=options.parse_mapping,
    help="Read only the rows that have this value.",
)
@click.option("--rows", metavar="PATH", help="Where the rows are, inside a JSON object.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option(
    "--encoding", metavar="NAME", help="Of text that is not Unicode, such as cp1252 or gbk."
)
@click.option(
    "--winner",
    "winners",
    multiple=True,
    metavar="THEIRS=OURS",
    callback=options.parse_mapping,
    help="Say what a winner's value means: model_a, model_b, tie or failed. '<0' is a range.",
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
    type=options.COUNT,
    metavar="N",
    help="With --sample: it was drawn from this turn only.",
)
@click.option(
    "--update", is_flag=True, help="Add answers to their model's latest run, and keep its others."
)
@click.option(
    "--repeats",
    type=click.Choice(["samples", "runs"]),
    help=(
        "What a model's several answers to one prompt are: samples of one run, or runs in order. "
        "With runs, a later vote or grade replaces an earlier one too."
    ),
)
@click.option(
    "--redact",
    multiple=True,
    metavar="email|phone|REGEX",
    help="Replace matches with placeholders before anything is stored.",
)
@click.option(
    "--skip-bad-rows", is_flag=True, help="Import the other rows of a file that has bad ones."
)
@click.option(
    "--dry-run", is_flag=True, help="Show how the files would be read, and store nothing."
)
@click.pass_obj
def import_(db: Path, /, paths: tuple[str, ...], **arguments: Any) -> None:
    """Import files, folders, globs and archives.

    The format is found from the content: chat logs, traces (OpenTelemetry, Phoenix, Langfuse,
    LangSmith, MLflow), promptfoo, Inspect, Label Studio, AlpacaEval, MT-Bench, Chatbot Arena,
    Arena-Hard, OpenCompass, lm-evaluation-harness, or a table of pairs, preferences, grades or
    results. Either everything is imported or nothing is, and importing twice adds nothing. Name a
    colleague's copy of the store to merge it into this one.
    """
    bar = click.progressbar(
        length=_PROGRESS_STEPS, label="Importing", file=sys.stderr, hidden=not sys.stderr.isatty()
    )

    def show_progress(done: int, total: int) -> None:
        position = _READING_STEPS * done // max(total, 1)
        bar.update(max(position - bar.pos, 0))

    with options.open_project(db, create=True, dry_run=arguments["dry_run"]) as project, bar:
        report = project.import_files(*paths, progress=show_progress, **arguments)
        bar.update(_PROGRESS_STEPS - bar.pos)
    for line in summary_lines(report):
        printing.echo(line)
    if report.dry_run:
        for line in reading_lines(report):
            printing.echo(line)
    else:
        printing.echo_err(reading_lines(report))
    printing.echo_err([with_flags(line) for line in remark_lines(report)])


@click.command()
@click.pass_obj
def imports(db: Path) -> None:
    """List the imports, with their numbers for take-back."""
    with Project(db) as project:
        batches = project.imports()
    if not batches:
        return

    rows: list[list[Cell]] = []
    for batch in batches:
        minute = batch.finished_at[: len("YYYY-MM-DDTHH:MM")].replace("T", " ")
        added = f"{batch.summary} (taken back)" if batch.taken_back_at else batch.summary
        rows.append([batch.number, minute, added, batch.source])
    printing.print_table(Table("Imports", ["#", "When (UTC)", "Added", "From"], rows))


@click.command("take-back")
@click.argument("number", type=int)
@click.pass_obj
def take_back(db: Path, /, number: int) -> None:
    """Take back what an import added.

    Whatever it superseded counts again. Votes cast on its pairs are kept, and count again if the
    files are imported again.
    """
    with Project(db) as project:
        taken_back = project.take_back(number)
        printing.echo(f"Took back import {number}: {taken_back.summary}.")
        later_imports = [batch for batch in project.imports() if batch.number > number]
    if any(not batch.taken_back_at for batch in later_imports):
        printing.echo_notes(
            ["If a later import had some of the same rows, import it again to keep those."]
        )
