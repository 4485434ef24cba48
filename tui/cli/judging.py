"""The commands `generate` and `judge`, which call models."""

from pathlib import Path
from typing import Any

import click

from rejudge.engine.judging import AnswerKind, load_judge, run_generation, run_judge
from rejudge.engine.llm import load_models, plain_model, with_temperature
from rejudge.engine.services import Services
from rejudge.tui.cli import model_runs, options, printing
from rejudge.tui.cli.completion import name_completer

_configs_option = click.option(
    "--configs",
    "folder",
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


def _answer_kind(*, references: bool, word_ranges: bool) -> AnswerKind:
    if references and word_ranges:
        raise click.UsageError("Give only one of --references and --word-ranges.")
    if references:
        return "references"
    if word_ranges:
        return "word ranges"
    return "answers"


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
    "config_names",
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
    config_names: tuple[str, ...],
    folder: Path | None,
    prompts: str | None,
    **flags: Any,
) -> None:
    """Get answers from models at an OpenAI-compatible endpoint.

    Answers that a model already has in the store are kept, so give new settings a new NAME.
    """
    if not (models or config_names):
        raise click.UsageError("Name a model with --model or --config.")
    kind = _answer_kind(references=flags["references"], word_ranges=flags["word_ranges"])

    parameters = {"max_tokens": flags["max_tokens"]}
    configs = [plain_model(name, system=flags["system"], parameters=parameters) for name in models]
    for name in config_names:
        configs += load_models(name, folder=folder, has_server=bool(flags["base_url"]))
    configs = [with_temperature(config, flags["temperature"]) for config in configs]

    with (
        model_runs.open_services(db, create=bool(prompts), dry_run=flags["dry_run"]) as services,
        model_runs.running(flags) as run_options,
    ):
        stats = run_generation(
            services.store,
            configs,
            run_options,
            prompts_file=prompts,
            category=flags["category"],
            last_turn=flags["turn"],
            kind=kind,
        )
    model_runs.report(stats, run_options)


@click.command()
@click.option(
    "--judge",
    "name",
    default="logprob",
    metavar="JUDGE",
    help="logprob (default), reasons, mt-bench, mt-bench-grades, arena-hard, "
    "a YAML file, or one of AlpacaEval's.",
)
@model_runs.judge_model
@_configs_option
@click.option(
    "--baseline",
    metavar="MODEL",
    shell_complete=name_completer("answered"),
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
    baseline: str | None,
    all_pairs: bool,
    both_orders: bool,
    **flags: Any,
) -> None:
    """Judge or grade the answers in the store. A rerun sends only what is missing or failed."""
    has_server = bool(flags["base_url"])
    chosen_judge = load_judge(name, model=judge_model, folder=folder, has_server=has_server)
    if chosen_judge.gives_grades:
        if baseline or all_pairs or both_orders:
            raise click.UsageError(
                "This judge grades each answer alone, "
                "so leave out --baseline, --all-pairs and --both-orders."
            )
    elif all_pairs == bool(baseline):
        raise click.UsageError("Give either --baseline MODEL or --all-pairs.")

    with Services(db) as services, model_runs.running(flags) as run_options:
        stats = run_judge(
            services.store,
            chosen_judge,
            run_options,
            baseline=baseline,
            both_orders=both_orders,
            seed=flags["seed"],
            model=flags["model"],
            category=flags["category"],
            turn=flags["turn"],
        )
    printing.echo(f"Judge: {chosen_judge.name}")
    model_runs.report(stats, run_options)
