"""Commands that print results: the leaderboard, grades, a comparison, agreement and the status."""

from __future__ import annotations

import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import click

from rejudge import tui
from rejudge.engine import Project, publishing, results
from rejudge.engine.publishing import (
    COMMON_FORMATS,
    COMPARISON_FORMATS,
    FORMAT_OF_EXTENSION,
    LEADERBOARD_FORMATS,
)
from rejudge.engine.results import METRICS
from rejudge.engine.selection import Selection
from rejudge.engine.support import extension
from rejudge.tui.cli import options, printing
from rejudge.tui.cli.options import name_completer
from rejudge.tui.streams import OutputLost

_GATE_FAILED = 3
"""The exit code of a gate that fails. An error exits with 1, and a wrong flag with 2."""

_FORMATS_WITHOUT_NOTES = ("table", "csv", "alpaca", "methods", "methods-latex")
"""The formats that have no place for a result's notes, which then go to stderr."""
_FORMATS_WITH_EVERY_COLUMN = (*COMMON_FORMATS, "alpaca")


def _choose_format(output_format: str | None, output: Path | None) -> str:
    """Return the format that was asked for, else the one that the file's extension implies."""
    if output_format:
        return output_format
    if output is None:
        return "table"
    return publishing.format_of(output, {**FORMAT_OF_EXTENSION, "txt": "table"})


def write_result(
    result: results.Leaderboard
    | results.Comparison
    | results.Agreement
    | results.Grades
    | results.Tags
    | results.History
    | results.Correlations,
    output_format: str | None,
    output: Path | None,
    *,
    store: Path,
    agreement: results.Agreement | None = None,
    wide: bool = False,
) -> None:
    """Print a result, or write it to the file `output`, which must not be the `store`.

    An HTML report shows the `agreement` beside the leaderboard. `wide` keeps all of a
    result's columns and notes in a terminal table.
    """
    report = result.report(brief=not wide)
    with printing.open_output(output, store) as stream:
        output_format = _choose_format(output_format, output)
        if output_format == "table":
            # A table on a terminal needs the real stdout, for its width and its styles.
            tui.print_report(report, stream if output else sys.stdout)
        else:
            publishing.write(result, output_format, stream, agreement)
    if output or output_format in _FORMATS_WITHOUT_NOTES:
        is_export = output_format in _FORMATS_WITH_EVERY_COLUMN
        printing.echo_notes(result.notes if is_export else report.notes)
    if output:
        printing.echo_err([f"Wrote {output}."])


def _is_html(output_format: str | None, output: Path | None) -> bool:
    if output_format:
        return output_format == "html"
    return output is not None and extension(output) == "html"


@click.command()
@options.methods
@options.votes
@options.criterion
@click.option(
    "--benchmark",
    multiple=True,
    metavar="NAME",
    help="Show only this imported benchmark. Repeat it, or use a glob.",
)
@click.option(
    "--sort",
    type=click.Choice(list(METRICS)),
    metavar="METRIC",
    help=f"Rank by one of {', '.join(METRICS)}.",
)
@click.option("--wide", is_flag=True, help="Show every estimate, count, benchmark and note.")
@options.filters
@options.by
@options.result_options(["table", *LEADERBOARD_FORMATS])
@click.pass_obj
def leaderboard(
    db: Path,
    /,
    sort: str | None,
    wide: bool,
    as_of: str | None,
    output_format: str | None,
    output: Path | None,
    **arguments: Any,
) -> None:
    """Rank the models, with 95% intervals.

    For a paper, -o writes a plot (.pdf, .svg, .png) or a table (.tex), and --format methods says
    how the results were made.
    """
    with Project(db, as_of=as_of) as project:
        board = project.leaderboard(**arguments)
        agreement = None
        if _is_html(output_format, output):
            agreement = project.agreement(
                reviewer=arguments["reviewer"],
                votes=arguments["votes"],
                **Selection.from_dict(arguments).keywords("baseline"),
            )
    if sort:
        board = results.sort_by(board, sort)
    wide = wide or bool(arguments["benchmark"])
    write_result(board, output_format, output, store=project.path, agreement=agreement, wide=wide)


@click.command()
@options.fail_under
@options.judge
@click.option(
    "--criterion",
    metavar="NAME",
    shell_complete=name_completer("criterion"),
    help="What the answers were graded on. Default: the overall grade, or the only criterion.",
)
@options.votes
@options.filters
@options.by
@options.result_options(["table", *COMPARISON_FORMATS])
@click.pass_obj
def grades(
    db: Path, /, as_of: str | None, output_format: str | None, output: Path | None, **arguments: Any
) -> None:
    """Show pass rates or mean grades, corrected by people.

    For CI, --fail-under X exits with 3 unless every model is shown to reach X: by people where they
    have decided, and otherwise by the judge. -o writes a plot, a table or a page.
    """
    with Project(db, as_of=as_of) as project:
        result = project.grades(**arguments)
    with suppress(OutputLost) if result.gate else nullcontext():
        write_result(result, output_format, output, store=project.path)
    printing.echo_err(result.gate)
    if result.gate and result.fails():
        sys.exit(_GATE_FAILED)


@click.command()
@click.argument("a", shell_complete=name_completer("answered"))
@click.argument("b", shell_complete=name_completer("answered"))
@options.margin
@click.option(
    "--fail-if",
    type=click.Choice(["worse", "not-better"]),
    help="For CI: exit with 3 if A is clearly worse than B, or unless it is clearly better.",
)
@options.show_prompts
@options.methods
@options.votes
@options.criterion
@options.category
@options.where
@options.turn
@options.by
@options.result_options(["table", *COMPARISON_FORMATS])
@click.pass_obj
def compare(
    db: Path,
    /,
    fail_if: Literal["worse", "not-better"] | None,
    show_prompts: bool,
    as_of: str | None,
    output_format: str | None,
    output: Path | None,
    **arguments: Any,
) -> None:
    """Say whether model A is better than B.

    People decide where they have, and otherwise the judge does. It is safe to run this after every
    vote, and to stop as soon as people have decided. -o FILE.html is a page to send, and .pdf,
    .svg or .png a plot.
    """
    with Project(db, as_of=as_of) as project:
        result = project.compare(**arguments)

    findings: list[str] = []
    try:
        if fail_if:
            result = results.without_advice(result)
            findings += results.explain_gate(result, fail_if)
    finally:
        # The result is written even if the gate cannot tell. A file also says what the gate found.
        summary = " ".join([*findings, result.summary]) if output else result.summary
        shown = replace(result, summary=summary)
        if fail_if and not show_prompts and _choose_format(output_format, output) != "json":
            shown = shown.without_words()
        # A gate's exit code is its finding, whether or not anybody reads the rest.
        with suppress(OutputLost) if fail_if else nullcontext():
            write_result(shown, output_format, output, store=project.path)
    printing.echo_err(findings)
    if fail_if and result.fails(fail_if):
        sys.exit(_GATE_FAILED)


@click.command()
@click.argument(
    "models", nargs=-1, required=True, metavar="MODEL...", shell_complete=name_completer("answered")
)
@click.option(
    "--baseline",
    metavar="MODEL",
    shell_complete=name_completer("answered"),
    help="The one run to beat, such as old@1. Default: the one that most runs have met.",
)
@options.criterion
@options.judge
@click.option(
    "--fail-if",
    type=click.Choice(["worse"]),
    help="For CI: exit with 3 if the last run is clearly worse than earlier ones.",
)
@options.show_prompts
@options.votes
@options.category
@options.where
@options.turn
@options.result_options(["table", *COMMON_FORMATS])
@click.pass_obj
def history(
    db: Path,
    /,
    models: tuple[str, ...],
    fail_if: str | None,
    show_prompts: bool,
    as_of: str | None,
    output_format: str | None,
    output: Path | None,
    **arguments: Any,
) -> None:
    """Say whether a model is getting better or worse.

    Give one name for all of its runs, or several checkpoints in order, or a glob such as 'night-*'.
    -o FILE.pdf, .svg or .png draws the curve.
    """
    with Project(db, as_of=as_of) as project:
        result = project.history(*models, **arguments)
    if fail_if and not show_prompts and _choose_format(output_format, output) != "json":
        result = result.without_words()
    with suppress(OutputLost) if fail_if else nullcontext():
        write_result(result, output_format, output, store=project.path)
    if fail_if and result.fails():
        printing.echo_err([f"The gate fails. {result.summary}"])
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
@options.criterion
@options.votes
@click.option("--wide", is_flag=True, help="Show every table and note.")
@options.filters
@options.by
@options.result_options(["table", *COMMON_FORMATS])
@click.pass_obj
def agreement(
    db: Path,
    /,
    wide: bool,
    as_of: str | None,
    output_format: str | None,
    output: Path | None,
    **arguments: Any,
) -> None:
    """Show how far the judge agrees with reviewers.

    -o FILE.pdf, .svg or .png draws it.
    """
    with Project(db, as_of=as_of) as project:
        result = project.agreement(**arguments)
        write_result(result, output_format, output, store=project.path, wide=wide)


@click.command()
@options.output_format(["table", "json"])
@click.pass_obj
def status(db: Path, /, output_format: str | None) -> None:
    """Show what the store holds, and the next useful step."""
    with Project(db) as project:
        result = project.status()
    if output_format == "json":
        click.echo(publishing.as_json(result.to_dict()), nl=False)
        return
    for title, text in results.status_lines(result).items():
        if text:
            printing.echo(f"{title:<11}{text}")
