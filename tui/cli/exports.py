"""Commands that write rows out."""

from pathlib import Path
from typing import Any

import click

from rejudge.engine import Project
from rejudge.engine.exporting import EXPORT_KINDS
from rejudge.engine.formats import ROW_FORMATS
from rejudge.engine.support import pluralize
from rejudge.engine.version import __version__
from rejudge.tui.cli import options, printing


@click.command()
@click.argument("what", type=click.Choice(list(EXPORT_KINDS)))
@click.option(
    "--judge", metavar="NAME", help="Default: every judge for verdicts, else the one with the most."
)
@options.baseline
@click.option(
    "--with-verdicts",
    is_flag=True,
    help="For preferences: use the verdict where a pair has no vote.",
)
@options.reviewers
@options.filters
@options.result_as(ROW_FORMATS)
@click.pass_obj
def export(
    db: Path, /, what: str, as_of: str | None, form: str | None, output: Path | None, **choices: Any
) -> None:
    """Write votes, verdicts, grades, annotations or preferences.

    Votes and verdicts are pair tables that import back whole; `standing` is false on those that were undone or
    replaced. Annotations are AlpacaEval's, with the overrides applied: give -o a folder for one file per model.
    Preferences have a prompt, a chosen and a rejected answer, for DPO training.
    """
    with Project(db, as_of=as_of) as project:
        report = project.export(what, output or printing.stdout(), format=form, **choices)
    printing.echo_err(f"Note: {note}" for note in report.notes)
    wrote = f"Wrote {pluralize(report.rows, what.removesuffix('s'))}" + (
        f" to {output}" if output else ""
    )
    printing.echo_err([f"{wrote}. rejudge {__version__}, data as of {report.as_of}"])


@click.command()
@options.queue
@click.option(
    "--limit", type=options.COUNT, default=50, metavar="N", help="How many pairs. Default: 50."
)
@click.option("--blind", is_flag=True, help="Leave out the models' names.")
@options.judge
@options.filters
@options.format_among(ROW_FORMATS)
@options.output
@click.pass_obj
def queue(db: Path, /, form: str | None, output: Path | None, **choices: Any) -> None:
    """Hand out a queue's next pairs, to vote on elsewhere.

    Fill in `winner` with model_a, model_b or tie, keep the other columns, and import the file. The same pairs come
    again until they have votes, so give each colleague their own --reviewer.
    """
    with Project(db) as project:
        count = project.hand_out(output or printing.stdout(), format=form, **choices)
    done = f"Handed out {pluralize(count, 'pair')}. Fill in `winner` with model_a, model_b or tie, and import the file."
    printing.echo_err([done if count else "The queue has no pairs left."])
