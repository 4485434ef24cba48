"""Commands that call models."""

from pathlib import Path
from typing import Any

import click

from rejudge.engine.judging import Lab, load_judge, load_models, open_lab
from rejudge.engine.llm import plain_model, with_temperature
from rejudge.tui.cli import model_runs, options, printing
from rejudge.tui.cli.completion import names_of

configs = click.option(
    "--configs",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="A folder in which to look names up.",
)


def _temperature(
    context: click.Context, option: click.Parameter, value: str | None
) -> str | float | None:
    return value if value in (None, "mt-bench") else click.FloatRange(0)(value, option, context)


@click.command()
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME[=SERVED]",
    help="A chat model at the endpoint. Repeat it.",
)
@click.option(
    "--config",
    "files",
    multiple=True,
    metavar="YAML",
    help="An AlpacaEval model config, by path or name.",
)
@configs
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
    callback=_temperature,
    metavar="T",
    help="A number, or mt-bench for its own by category. Default: the config's, else the server's.",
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
    default=2048,
    metavar="N",
    help="With --model. Default: 2048.",
)
@model_runs.run_options
@click.pass_obj
def generate(
    db: Path,
    /,
    models: tuple[str, ...],
    files: tuple[str, ...],
    folder: Path | None,
    system: str | None,
    **flags: Any,
) -> None:
    """Get answers from models at an OpenAI-compatible endpoint.

    Answers that a model already has in the store are kept, so give new settings a new NAME.
    """
    if not (models or files):
        raise click.UsageError("Name a model with --model or --config.")
    temperature, references, by_length = (
        flags.pop(name) for name in ("temperature", "references", "word_ranges")
    )
    if references and by_length:
        raise click.UsageError("Give only one of --references and --word-ranges.")
    parameters = {"max_tokens": flags.pop("max_tokens")}
    callers = [plain_model(name, system=system, parameters=parameters) for name in models]
    callers += [
        one
        for file in files
        for one in load_models(file, folder=folder, served=bool(flags["base_url"]))
    ]
    callers = [with_temperature(one, temperature) for one in callers]
    flags["kind"] = "word ranges" if by_length else "references" if references else "answers"
    with (
        open_lab(Lab, db, create=bool(flags["prompts"]), dry_run=flags["dry_run"]) as lab,
        model_runs.running(flags) as run,
    ):
        tally = lab.generate(callers, run, **flags)
    model_runs.report(tally, run)


@click.command()
@click.option(
    "--judge",
    "name",
    default="logprob",
    metavar="JUDGE",
    help="logprob (default), reasons, mt-bench, mt-bench-grades, arena-hard, a YAML file, or one of AlpacaEval's.",
)
@model_runs.judge_model
@configs
@click.option(
    "--baseline",
    metavar="MODEL",
    shell_complete=names_of("answered"),
    help="Compare each model with this one.",
)
@click.option("--all-pairs", is_flag=True, help="Compare all models with each other.")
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
@click.pass_obj
def judge(
    db: Path,
    /,
    name: str,
    judge_model: str | None,
    folder: Path | None,
    all_pairs: bool,
    **flags: Any,
) -> None:
    """Judge or grade the answers in the store. A rerun sends only what is missing or failed."""
    chosen = load_judge(name, model=judge_model, folder=folder, served=bool(flags["base_url"]))
    if chosen.gives_grades and (all_pairs or flags["baseline"] or flags["both_orders"]):
        raise click.UsageError(
            "This judge grades each answer alone, so leave out --baseline, --all-pairs and --both-orders."
        )
    if not chosen.gives_grades and all_pairs == bool(flags["baseline"]):
        raise click.UsageError("Give either --baseline MODEL or --all-pairs.")
    with Lab(db) as lab, model_runs.running(flags) as run:
        tally = lab.judge(chosen, run, **flags)
    printing.echo(f"Judge: {chosen.name}")
    model_runs.report(tally, run)
