"""The commands `generate`, `judge` and `align`, which call models."""

import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import click

from rejudge import tui
from rejudge.engine import Project, judging, publishing
from rejudge.engine.keywords import DEFAULT_MAX_OVERRIDES, DEFAULT_MAX_TOKENS
from rejudge.engine.support import one_line, pluralize
from rejudge.tui.cli import model_runs, options, printing
from rejudge.tui.cli.options import name_completer

_configs_option = click.option(
    "--configs",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="A folder in which to look names up.",
)


def _parse_temperature(
    context: click.Context, option: click.Parameter, value: str | None
) -> str | float | None:
    if value in (None, "mt-bench"):
        return value
    return click.FloatRange(0)(value, option, context)


@click.command()
@click.option(
    "--model",
    multiple=True,
    metavar="NAME[=SERVED]",
    help="A chat model at the endpoint. Repeat it.",
)
@click.option(
    "--config",
    multiple=True,
    metavar="YAML",
    help="An AlpacaEval model config, by path or name.",
)
@_configs_option
@click.option(
    "--prompts",
    metavar="FILE",
    help="Any file with instructions. Default: the prompts in the store.",
)
@options.category
@click.option("--turn", type=options.COUNT, metavar="N", help="Stop conversations after this turn.")
@click.option("--system", metavar="TEXT", help="With --model: a system message.")
@click.option(
    "--temperature",
    callback=_parse_temperature,
    metavar="T",
    help="A number, or mt-bench for its own by category. Default: the config's, else the server's.",
)
@click.option(
    "--update", is_flag=True, help="With new settings, replace only these answers: start no run."
)
@click.option(
    "--references",
    is_flag=True,
    help="Store the answers as references for a judge, not as a contestant's.",
)
@click.option(
    "--word-ranges",
    is_flag=True,
    help="Get AdapAlpaca's five references, as the baseline NAME-by-length.",
)
@click.option(
    "--max-tokens",
    type=options.COUNT,
    default=DEFAULT_MAX_TOKENS,
    metavar="N",
    help=f"With --model. Default: {DEFAULT_MAX_TOKENS}.",
)
@model_runs.run_options
@model_runs.batch_options
@click.pass_obj
def generate(db: Path, /, **flags: Any) -> None:
    """Get answers from an OpenAI-compatible endpoint.

    Answers that a model already has in the store are kept. New settings start a new run of it.
    """
    with model_runs.usage_errors():
        judging.check_generation(flags)
    create = bool(flags["prompts"])
    with options.open_project(db, create=create, dry_run=flags["dry_run"]) as project:
        model_runs.run_and_show(project.generate, flags, model_runs.print_run)


@click.command()
@click.option(
    "--judge",
    metavar="JUDGE",
    help="logprob, reasons, mt-bench, mt-bench-grades, arena-hard, a YAML file, or one of "
    "AlpacaEval's. Default: logprob for pairs, and reasons for single answers.",
)
@model_runs.judge_model
@options.criterion
@model_runs.max_tokens
@_configs_option
@click.option(
    "--baseline",
    metavar="MODEL",
    shell_complete=name_completer("answered"),
    help="Compare each model with this one.",
)
@click.option("--all-pairs", is_flag=True, help="Compare all models with each other.")
@click.option(
    "--only",
    type=click.Choice(["voted"]),
    help="Just what has votes, to try a judge cheaply. It needs no --baseline.",
)
@click.option(
    "--both-orders", is_flag=True, help="Judge each pair both ways round, at twice the cost."
)
@click.option(
    "--seed",
    type=int,
    default=0,
    metavar="N",
    help="Of the order in which answers are shown. Default: 0.",
)
@options.filters
@model_runs.run_options
@model_runs.batch_options
@click.pass_obj
def judge(db: Path, /, **flags: Any) -> None:
    """Judge or grade the answers in the store. A rerun sends only what is missing or failed."""
    with Project(db) as project:
        model_runs.run_and_show(project.judge, flags, _print_judging)


def _print_judging(run: "judging.RunResult") -> None:
    printing.echo(f"Judge: {run.judge}")
    model_runs.print_run(run)


@click.command()
@click.option(
    "--judge",
    metavar="JUDGE",
    shell_complete=name_completer("judge"),
    help="The judge to start from: one that has run here, a built-in one, or a YAML file. "
    "Default: the store's.",
)
@model_runs.judge_model
@click.option(
    "--writer-model",
    metavar="NAME[=SERVED]",
    help="The model that writes the guidelines, at the same endpoint. Default: the judge's.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    metavar="FILE",
    help="The YAML file for the new judge. Its templates go beside it.",
)
@options.criterion
@click.option(
    "--max-overrides",
    type=options.COUNT,
    default=DEFAULT_MAX_OVERRIDES,
    metavar="N",
    help="The most that the writer is shown. Lower it for a short context. "
    f"Default: {DEFAULT_MAX_OVERRIDES}.",
)
@model_runs.max_tokens
@options.output_format(["table", "json"])
@model_runs.run_options
@click.pass_obj
def align(db: Path, /, output: Path, output_format: str | None, **flags: Any) -> None:
    """Write a better judge from your overrides.

    It is tested on votes that it has not seen. The default judge stays as it is. A rerun sends only
    what is missing or failed.
    """

    def show(result: "judging.Alignment") -> None:
        if output_format == "json":
            with redirect_stdout(sys.stderr):
                model_runs.print_run(result.run)
            click.echo(publishing.as_json(result.to_dict()), nl=False)
            return
        _print_guidelines(result, output)
        model_runs.print_run(result.run)
        _print_finding(result)
        printing.echo_notes(result.notes)

    with Project(db) as project:
        model_runs.run_and_show(partial(project.align, output), flags, show)


def _print_guidelines(result: "judging.Alignment", output: Path) -> None:
    if result.judge is None:
        printing.echo(f"Starting from {result.parent}.")
        return
    overrides = pluralize(result.overrides, "override")
    printing.echo(f"Wrote {output}, with these guidelines from {overrides} of {result.parent}:")
    for guideline in result.guidelines:
        printing.echo(f"- {guideline}")
    printing.echo()


def _print_finding(result: "judging.Alignment") -> None:
    report = result.report()
    if report is None or result.against is None:
        return
    printing.echo()
    tui.print_report(report, sys.stdout)
    printing.echo()
    if result.against.decision == "better":
        printing.echo("To adopt the new judge:")
    else:
        printing.echo("The new judge is not shown to be better. To adopt it all the same:")
    for command in result.commands:
        click.echo(f"  {one_line(command)}")
