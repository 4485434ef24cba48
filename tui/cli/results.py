"""Commands that print results: the leaderboard, a comparison, agreement and the status."""

import sys
from pathlib import Path
from typing import Any, Literal

import click

from rejudge.engine import Agreement, Project, Status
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
from rejudge.tui.cli.completion import name_completer

_GATE_FAILED = 3
"""The exit code of a gate that fails. An error exits with 1, and a wrong flag with 2."""

_FORMATS_WITHOUT_NOTES = ("table", "csv", "alpaca")
"""The formats that have no place for a result's notes, which then go to stderr."""


def _choose_format(output_format: str | None, output: Path | None) -> str:
    """Return the format that was asked for, else the one that the file's extension implies."""
    if output_format:
        return output_format
    if output is None:
        return "table"
    return format_of(output, {**FORMAT_OF_EXTENSION, "txt": "table"})


def write_result(
    result: Result,
    output_format: str | None,
    output: Path | None,
    *,
    store: Path,
    agreement: Agreement | None = None,
) -> None:
    """Print a result, or write it to the file `output`, which must not be the `store`.

    An HTML report shows the `agreement` beside the leaderboard.
    """
    with printing.open_output(output, store) as stream:
        output_format = _choose_format(output_format, output)
        if output_format == "table":
            # A table on a terminal needs the real stdout, for its width and its styles.
            printing.print_report(report_of(result), stream if output else sys.stdout)
        else:
            stream.write(render(result, output_format, agreement))
    if output or output_format in _FORMATS_WITHOUT_NOTES:
        comparison = result.against if isinstance(result, Agreement) else None
        printing.echo_notes((comparison or result).notes)
    if output:
        printing.echo_err([f"Wrote {output}."])


def _is_html(output_format: str | None, output: Path | None) -> bool:
    if output_format:
        return output_format == "html"
    return output is not None and extension(output) == "html"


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
    metavar="METRIC",
    help=f"Rank by one of {', '.join(METRIC_TITLES)}.",
)
@options.filters
@options.result_options(["table", *LEADERBOARD_FORMATS])
@click.pass_obj
def leaderboard(
    db: Path,
    /,
    sort: str | None,
    as_of: str | None,
    output_format: str | None,
    output: Path | None,
    **arguments: Any,
) -> None:
    """Rank the models, with 95% intervals."""
    with Project(db, as_of=as_of) as project:
        board = project.leaderboard(**arguments)
        agreement = None
        if _is_html(output_format, output):
            agreement = project.agreement(
                judge=arguments["judge"],
                model=arguments["model"],
                category=arguments["category"],
                turn=arguments["turn"],
            )
    if sort:
        board = sort_by(board, sort)
    write_result(board, output_format, output, store=project.path, agreement=agreement)


@click.command()
@click.argument("a", shell_complete=name_completer("answered"))
@click.argument("b", shell_complete=name_completer("answered"))
@options.margin
@click.option(
    "--fail-if",
    type=click.Choice(["worse", "not-better"]),
    help="For CI: exit with 3 if A is clearly worse than B, or unless it is clearly better.",
)
@options.methods
@options.category
@options.turn
@options.result_options(["table", *COMMON_FORMATS])
@click.pass_obj
def compare(
    db: Path,
    /,
    fail_if: Literal["worse", "not-better"] | None,
    as_of: str | None,
    output_format: str | None,
    output: Path | None,
    **arguments: Any,
) -> None:
    """Say whether model A is better than B, who says so, and what to do next.

    People decide where they have, and otherwise the judge does. It is safe to run this after every
    vote, and to stop as soon as people have decided.
    """
    with Project(db, as_of=as_of) as project:
        result = project.compare(**arguments)
        write_result(result, output_format, output, store=project.path)
    if fail_if and result.fails(fail_if):
        finding = "clearly worse" if fail_if == "worse" else "not clearly better"
        printing.echo_err([f"The gate fails: {result.a} is {finding} than {result.b}."])
        sys.exit(_GATE_FAILED)


@click.command()
@options.judge
@click.option(
    "--against",
    metavar="JUDGE",
    shell_complete=name_completer("judge"),
    help="Say whether the judge is better than this one. Either may be a panel, 'A+B'.",
)
@click.option(
    "--margin",
    type=float,
    metavar="POINTS",
    help="With --against: the largest difference that counts as none. Default: 5.",
)
@options.reviewers
@options.filters
@options.result_options(["table", *COMMON_FORMATS])
@click.pass_obj
def agreement(
    db: Path, /, as_of: str | None, output_format: str | None, output: Path | None, **arguments: Any
) -> None:
    """Show how far the judge agrees with reviewers, and what sways it."""
    with Project(db, as_of=as_of) as project:
        result = project.agreement(**arguments)
        write_result(result, output_format, output, store=project.path)


@click.command()
@options.output_format(["table", "json"])
@click.pass_obj
def status(db: Path, /, output_format: str | None) -> None:
    """Show what the store holds, and the next useful step."""
    with Project(db) as project:
        result = project.status()
    if output_format == "json":
        click.echo(as_json(result.to_dict()), nl=False)
        return
    for title, text in _status_lines(result).items():
        if text:
            printing.echo(f"{title:<11}{text}")


def _status_lines(status: Status) -> dict[str, str]:
    """Return the text for each title of the status. An empty text means that there is no line."""
    lines = {"Store": status.store}
    lines["Pairs"] = f"{status.pairs:,} on {pluralize(status.prompts, 'prompt')}"
    if status.pairs_without_texts:
        lines["Pairs"] += f" ({status.pairs_without_texts:,} without texts)"
    lines["Answers"] = f"{status.answers:,}"
    if status.models:
        lines["Models"] = f"{len(status.models):,}: {join_truncated(status.models, 4)}"
    lines["Categories"] = join_truncated(status.categories, 8)
    lines["Judges"] = _join_counts(status.judges, "pair", limit=8) or "none"
    if status.superseded:
        lines["Superseded"] = pluralize(status.superseded, "verdict")
    lines["Reviewers"] = _join_counts(status.reviewers, "vote", limit=5) or "none"
    lines["Grades"] = _join_counts(status.grades, "answer", limit=8)
    lines["Benchmarks"] = join_truncated(status.benchmarks, 4)
    if status.disputed:
        pairs = pluralize(status.disputed, "pair")
        lines["Disputed"] = f"{pairs}: `rejudge review --queue disputed`"
    if status.excluded_prompts:
        prompts = pluralize(status.excluded_prompts, "prompt")
        lines["Excluded"] = f"{prompts}: `rejudge exclude`"
    lines["Next"] = status.next_step
    return lines


def _join_counts(counts: dict[str, int], noun: str, *, limit: int) -> str:
    """List up to `limit` names with their counts, as in "owl (3 pairs), lark (1 pair)"."""
    entries = [f"{name} ({pluralize(count, noun)})" for name, count in counts.items()]
    return join_truncated(entries, limit)
