"""Commands that hold for everyone who reviews in a store."""

import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from rejudge.engine import Project
from rejudge.engine.reports import Cell, Report, Table
from rejudge.engine.support import escape_controls
from rejudge.tui.cli import printing


def _text_of(context: click.Context, option: click.Parameter, file: BinaryIO | None) -> str | None:
    if file is None:
        return None
    data = file.read()
    try:
        return data.decode(
            "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        ).replace("\r\n", "\n")
    except UnicodeError:
        raise click.BadParameter("the file is not UTF-8 or UTF-16 text") from None


@click.command()
@click.option(
    "--require-blind/--no-require-blind",
    default=None,
    help="Make everyone vote before seeing the verdict.",
)
@click.option(
    "--overlap",
    type=click.FloatRange(0, 100),
    metavar="PERCENT",
    help="The share of pairs that go to two reviewers.",
)
@click.option(
    "--reason",
    "reasons",
    multiple=True,
    metavar="TAG",
    help="A reason to offer for overrides. Give them all.",
)
@click.option(
    "--guidelines",
    type=click.File("rb"),
    callback=_text_of,
    metavar="FILE",
    help="Text to show every reviewer.",
)
@click.pass_obj
def settings(db: Path, /, **changes: Any) -> None:
    """Show or change the rules for everyone who reviews in this store."""
    with Project(db) as project:
        now = project.settings(
            **{name: value for name, value in changes.items() if value not in (None, ())}
        )
    printing.echo(f"Blind review: {'required' if now.require_blind else 'optional'}")
    printing.echo(f"Overlap: {now.overlap:g}% of pairs go to two reviewers")
    printing.echo(f"Reasons: {', '.join(now.reasons)}")
    click.echo(
        f"Guidelines:\n\n{escape_controls(now.guidelines).rstrip()}"
        if now.guidelines.strip()
        else "Guidelines: none"
    )


@click.command()
@click.argument("pair_id", required=False)
@click.option("--reason", default="", metavar="TEXT", help="What is wrong with the prompt.")
@click.option("--undo", is_flag=True, help="Put the prompt back.")
@click.option(
    "--reviewer",
    metavar="NAME",
    help="Who says so. Default: REJUDGE_REVIEWER, else your login name.",
)
@click.pass_obj
def exclude(
    db: Path, /, pair_id: str | None, reason: str, undo: bool, reviewer: str | None
) -> None:
    """Take a pair's prompt out of every figure and queue, or list those that are out."""
    if pair_id is None and (reason or undo):
        raise click.UsageError("Name a pair of that prompt by its PAIR_ID.")
    with Project(db) as project:
        if pair_id and undo:
            project.restore(pair_id, reviewer=reviewer)
        elif pair_id:
            project.exclude(pair_id, reason, reviewer=reviewer)
        rows: list[list[Cell]] = [
            [
                one.pair_id,
                (one.instruction or "")[:50],
                one.reason,
                one.reviewer,
                one.excluded_at[:10],
            ]
            for one in project.exclusions()
        ]
    if rows:
        printing.print_report(
            Report([Table("", ["Pair", "Prompt", "Reason", "By", "When"], rows, ("When",))], ""),
            sys.stdout,
        )
    else:
        printing.echo("No prompt is excluded.")
