"""Commands that print figures."""

import sys
from pathlib import Path
from typing import Any

import click

from rejudge.engine import Agreement, Project
from rejudge.engine.analysis import sort_by
from rejudge.engine.reports import (
    COMMON_FORMATS,
    FORMAT_OF_EXTENSION,
    LEADERBOARD_FORMATS,
    METRIC_TITLES,
    Result,
    as_json,
    format_of,
    render,
    report_of,
)
from rejudge.engine.support import extension, join_truncated, pluralize
from rejudge.tui.cli import options, printing
from rejudge.tui.cli.completion import names_of


def _format(form: str | None, output: Path | None) -> str:
    if form or output is None:
        return form or "table"
    return format_of(output, {**FORMAT_OF_EXTENSION, "txt": "table"})


def show(
    result: Result,
    form: str | None,
    output: Path | None,
    store: Path,
    beside: Agreement | None = None,
) -> None:
    """Print a result, or write it to a file."""
    with printing.destination(output, store) as stream:
        if (form := _format(form, output)) == "table":
            printing.print_report(report_of(result), stream if output else sys.stdout)
        else:
            stream.write(render(result, form, beside))
    if output or form in ("table", "csv", "alpaca"):  # The others carry their own notes.
        printing.echo_err(f"Note: {note}" for note in result.notes)
    if output:
        printing.echo_err([f"Wrote {output}."])


@click.command()
@options.methods
@click.option(
    "--benchmark",
    multiple=True,
    metavar="NAME",
    help="Show only this imported benchmark. Repeat it, or use a glob.",
)
@click.option(
    "--sort",
    type=click.Choice(list(METRIC_TITLES)),
    metavar="FIGURE",
    help=f"Rank by one of {', '.join(METRIC_TITLES)}.",
)
@options.filters
@options.result_as(["table", *LEADERBOARD_FORMATS])
@click.pass_obj
def leaderboard(
    db: Path,
    /,
    sort: str | None,
    as_of: str | None,
    form: str | None,
    output: Path | None,
    **choices: Any,
) -> None:
    """Rank the models, with 95% intervals."""
    with Project(db, as_of=as_of) as project:
        board, beside = project.leaderboard(**choices), None
        if (form or (output and extension(output))) == "html":
            beside = project.agreement(
                **{name: choices[name] for name in ("judge", "model", "category", "turn")}
            )
    show(sort_by(board, sort) if sort else board, form, output, project.path, beside)


@click.command()
@click.argument("a", shell_complete=names_of("model"))
@click.argument("b", shell_complete=names_of("model"))
@options.methods
@options.category
@options.turn
@options.result_as(["table", *COMMON_FORMATS])
@click.pass_obj
def compare(
    db: Path, /, as_of: str | None, form: str | None, output: Path | None, **choices: Any
) -> None:
    """Say whether model A is better than B, and what would settle it."""
    with Project(db, as_of=as_of) as project:
        show(project.compare(**choices), form, output, project.path)


@click.command()
@options.judge
@options.reviewers
@options.filters
@options.result_as(["table", *COMMON_FORMATS])
@click.pass_obj
def agreement(
    db: Path, /, as_of: str | None, form: str | None, output: Path | None, **choices: Any
) -> None:
    """Show how far the judge agrees with reviewers, and what sways it."""
    with Project(db, as_of=as_of) as project:
        show(project.agreement(**choices), form, output, project.path)


@click.command()
@options.format_among(["table", "json"])
@click.pass_obj
def status(db: Path, /, form: str | None) -> None:
    """Show what the store holds, and the next useful step."""
    with Project(db) as project:
        held = project.status()
    if form == "json":
        click.echo(as_json(held.to_dict()), nl=False)
        return
    without = f" ({held.pairs_without_texts:,} without texts)" if held.pairs_without_texts else ""
    lines = {
        "Store": held.store,
        "Pairs": f"{held.pairs:,} on {pluralize(held.prompts, 'prompt')}{without}",
        "Answers": f"{held.answers:,}",
        "Models": held.models and f"{len(held.models):,}: {join_truncated(held.models, 4)}",
        "Categories": join_truncated(held.categories, 8),
        "Judges": join_truncated(
            [f"{name} ({pluralize(n, 'pair')})" for name, n in held.judges.items()], 8
        )
        or "none",
        "Superseded": held.superseded and pluralize(held.superseded, "verdict"),
        "Reviewers": join_truncated(
            [f"{name} ({pluralize(n, 'vote')})" for name, n in held.reviewers.items()]
        )
        or "none",
        "Grades": join_truncated(
            [f"{name} ({pluralize(n, 'answer')})" for name, n in held.grades.items()], 8
        ),
        "Benchmarks": join_truncated(held.benchmarks, 4),
        "Disputed": held.disputed
        and f"{pluralize(held.disputed, 'pair')}: `rejudge review --queue disputed`",
        "Excluded": held.excluded_prompts
        and f"{pluralize(held.excluded_prompts, 'prompt')}: `rejudge exclude`",
        "Next": held.next_step,
    }
    for title, value in lines.items():
        if value:
            printing.echo(f"{title:<11}{value}")
