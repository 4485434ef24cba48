"""AlpacaEval's two commands, `evaluate` and `evaluate_from_model`, with its own flags."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from rejudge import tui
from rejudge.engine import alpaca_eval
from rejudge.tui.cli import model_runs, printing
from rejudge.tui.cli.options import COUNT, Command, add_options, length_control, open_project


def _text_or_none(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    """Read `None` as no value. AlpacaEval's values are Python literals, so scripts pass that."""
    return None if value == "None" else value


def _count_or_none(
    context: click.Context, option: click.Parameter, value: str | None
) -> int | None:
    if value in (None, "None"):
        return None
    return int(COUNT(value, option, context))


def _text_option(name: str, help: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(name, metavar="TEXT", callback=_text_or_none, help=help, **settings)


def _bool_option(name: str, help: str, **settings: Any) -> Callable[[Command], Command]:
    """Make a flag that is true by itself, and that also takes a value such as `False`."""
    return click.option(
        name, type=bool, is_flag=False, flag_value=True, metavar="[BOOL]", help=help, **settings
    )


_SHARED_OPTIONS: tuple[Callable[[Any], Any], ...] = (
    _text_option(
        "--annotators_config",
        "The judge, by path or name. Default: weighted_alpaca_eval_gpt4_turbo.",
    ),
    model_runs.judge_model,
    model_runs.max_tokens,
    _text_option(
        "--output_path", "Where to write; None for nowhere. Default: auto.", default="auto"
    ),
    click.option(
        "--max_instances",
        callback=_count_or_none,
        metavar="N",
        help="Use only so many instructions.",
    ),
    click.option(
        "--fn_metric",
        type=click.Choice(["get_length_controlled_winrate", "get_winrate"]),
        help="Sets the default of --sort_by.",
    ),
    click.option(
        "--sort_by",
        type=click.Choice(["length_controlled_winrate", "win_rate"]),
        help="The order of the leaderboard.",
    ),
    length_control,
    _text_option(
        "--precomputed_leaderboard",
        "A leaderboard CSV whose rows to add to the one that is written.",
    ),
    _text_option(
        "--current_leaderboard_mode",
        "The model's mode in that file. Default: community.",
        default="community",
    ),
    click.option(
        "--seed", type=int, default=0, metavar="N", help="Of the order in which answers are shown."
    ),
    click.option(
        "--base_dir",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="A folder in which to look names up.",
    ),
    _bool_option(
        "--is_overwrite_leaderboard",
        "Accepted. The model's row is always brought up to date.",
        expose_value=False,
    ),
    _bool_option("--is_cache_leaderboard", "Accepted. The store is the cache.", expose_value=False),
    click.option(
        "--leaderboard_mode_to_print",
        metavar="TEXT",
        expose_value=False,
        help="Accepted. The store's models are printed.",
    ),
    model_runs.run_options,
    model_runs.batch_options,
)


def _shared_options(command: Command) -> Command:
    return add_options(command, *_SHARED_OPTIONS)


def _print_results(evaluation: "alpaca_eval.Evaluation") -> None:
    if evaluation.leaderboard:
        tui.print_report(evaluation.leaderboard.report(), sys.stdout)
        printing.echo_notes(evaluation.leaderboard.notes)
    model_runs.print_run(evaluation.run)
    if evaluation.folder:
        message = (
            f"Wrote annotations.json and leaderboard.csv to {evaluation.folder}. "
            "Next: `rejudge review`."
        )
        printing.echo_err([message])


@click.command()
@click.option(
    "--model_outputs", required=True, metavar="FILE", help="Rows with an instruction and an output."
)
@_text_option(
    "--reference_outputs", "The baseline's outputs. Default: the store's, else AlpacaEval's."
)
@_text_option("--name", "The model's name. Default: its generator, else from its path.")
@_shared_options
@click.pass_obj
def evaluate(db: Path, /, **flags: Any) -> None:
    """Judge a file of outputs, as `alpaca_eval` does."""
    with open_project(db, create=True, dry_run=flags["dry_run"]) as project:
        model_runs.run_and_show(project.evaluate, flags, _print_results)


@click.command("evaluate_from_model")
@click.option("--model_configs", required=True, metavar="YAML", help="The model, by path or name.")
@_text_option(
    "--reference_model_configs", "A model to be the baseline. Default: the data set's own outputs."
)
@_text_option(
    "--evaluation_dataset", "A file of instructions. Default: AlpacaEval's, downloaded once."
)
@_bool_option(
    "--is_strip_output", "Strip white space from the answers. Default: True.", default=True
)
@click.option(
    "--chunksize",
    metavar="N",
    expose_value=False,
    help="Accepted. Each answer is stored as it arrives.",
)
@click.option(
    "--judge-base-url", metavar="URL", help="The judge's endpoint; --base-url is the model's."
)
@click.option(
    "--judge-api-key-env", metavar="NAME", help="The variable that holds the judge's key."
)
@_shared_options
@click.pass_obj
def evaluate_from_model(db: Path, /, **flags: Any) -> None:
    """Get answers and judge them, as `alpaca_eval` does."""
    with open_project(db, create=True, dry_run=flags["dry_run"]) as project:
        model_runs.run_and_show(project.evaluate_from_model, flags, _print_results)
