"""Commands whose effects hold for everyone who reviews in a store."""

import sys
from pathlib import Path
from typing import Any

import click

from rejudge.engine import Project, RejudgeError
from rejudge.engine.reports import Cell, Table
from rejudge.engine.support import escape_controls, read_text
from rejudge.tui.cli import printing
from rejudge.tui.cli.options import name_completer
from rejudge.tui.flags import with_flags

_MAX_PROMPT_LENGTH = 50


def _read_file(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    """Turn the name of a file into its text. A dash stands for standard input."""
    if name is None:
        return None
    source = sys.stdin.buffer if name == "-" else Path(name)
    try:
        return read_text(source)
    except RejudgeError as error:
        raise click.BadParameter(escape_controls(with_flags(error))) from None


def _read_criteria(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str] | None:
    """Turn each NAME=QUESTION into an entry of a mapping."""
    questions = {}
    for value in values:
        name, equals_sign, question = value.partition("=")
        if not equals_sign:
            raise click.BadParameter('give a name and a question, as in tone="Is it polite?"')
        questions[name] = question
    return questions or None


@click.command()
@click.option(
    "--criterion",
    "criteria",
    multiple=True,
    callback=_read_criteria,
    metavar="NAME=QUESTION",
    help="A question to ask, besides which answer is better overall. NAME= removes it.",
)
@click.option(
    "--scale",
    metavar="SCALE",
    help="Ask that question of single answers: pass-fail, or a range such as 1-5.",
)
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
    help="A tag to offer, besides those in use. Give them all.",
)
@click.option(
    "--guidelines",
    type=click.Path(allow_dash=True),
    callback=_read_file,
    metavar="FILE",
    help="Text to show every reviewer.",
)
@click.option(
    "--judge",
    metavar="NAME",
    shell_complete=name_completer("judge"),
    help="The judge that results use by default. '' goes back to the one with the most verdicts.",
)
@click.pass_obj
def settings(db: Path, /, **arguments: Any) -> None:
    """Show or change the rules for all reviewers."""
    # An option that was not given arrives as None, or as an empty tuple if it can be repeated.
    changes = {name: value for name, value in arguments.items() if value not in (None, ())}
    with Project(db) as project:
        current = project.settings(**changes)

    printing.echo(f"Judge: {current.judge or 'the one with the most verdicts'}")
    printing.echo(f"Blind review: {'required' if current.require_blind else 'optional'}")
    printing.echo(f"Overlap: {current.overlap:g}% of pairs go to two reviewers")
    printing.echo(f"Reasons: {', '.join(current.reasons)}")
    for name, question in current.criteria.items():
        scale = "" if current.scales[name] == "preference" else f" ({current.scales[name]})"
        printing.echo(f"Criterion {name}{scale}: {question}")
    for name, judge in current.criterion_judges.items():
        printing.echo(f"Judge of {name}: {judge}")
    if current.guidelines.strip():
        # Unlike `printing.echo`, this keeps the line breaks.
        click.echo(f"Guidelines:\n\n{escape_controls(current.guidelines).rstrip()}")
    else:
        printing.echo("Guidelines: none")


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
    """Take a pair's prompt out of every result and queue. With no pair, list those that are out."""
    if pair_id is None and (reason or undo):
        raise click.UsageError("Name a pair of that prompt by its PAIR_ID.")
    with Project(db) as project:
        if pair_id and undo:
            project.restore(pair_id, reviewer=reviewer)
        elif pair_id:
            project.exclude(pair_id, reason, reviewer=reviewer)
        exclusions = project.exclusions()
    if not exclusions:
        printing.echo("No prompt is excluded.")
        return

    rows: list[list[Cell]] = []
    for exclusion in exclusions:
        prompt = (exclusion.instruction or "")[:_MAX_PROMPT_LENGTH]
        date = exclusion.excluded_at[: len("YYYY-MM-DD")]
        rows.append([exclusion.pair_id, prompt, exclusion.reason, exclusion.reviewer, date])
    header = ["Pair", "Prompt", "Reason", "By", "When"]
    printing.print_table(Table("", header, rows, droppable=("When",)))
