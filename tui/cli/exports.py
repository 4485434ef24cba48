"""Commands that write rows out."""

from pathlib import Path
from typing import Any

import click

from rejudge.engine import Project
from rejudge.engine.exporting import KINDS
from rejudge.engine.row_files import ROW_FORMATS
from rejudge.engine.text import counted
from rejudge.tui.cli import options, printing


@click.command()
@click.argument("what", type=click.Choice(list(KINDS)))
@click.option("--judge", metavar="NAME", help="Default: every judge for verdicts, else the one with the most.")
@options.baseline
@options.reviewers
@options.filters
@options.format_among(ROW_FORMATS)
@options.output
@click.pass_obj
def export(db: Path, /, what: str, form: str | None, output: Path | None, **choices: Any) -> None:
    """Write votes, verdicts, or AlpacaEval annotations.

    Votes and verdicts are pair tables that import back whole; `standing` is false on those that were undone or
    replaced. Annotations have the overrides applied: give -o a folder for one file per model.
    """
    with Project(db) as project:
        report = project.export(what, output or printing.stdout(), format=form, **choices)
    printing.tell(f"Note: {note}" for note in report.notes)
    if output:
        printing.tell([f"Wrote {counted(report.rows, what.removesuffix('s'))} to {output}."])
