"""AlpacaEval's two commands, with its flags."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rejudge.engine import RejudgeError
from rejudge.engine.judging import AlpacaLab, Evaluation, load_judge, load_models, open_lab
from rejudge.engine.judging import files as steps
from rejudge.engine.llm import EndpointOptions, ModelConfig, RunOptions
from rejudge.engine.reports import leaderboard_report
from rejudge.tui.cli import model_runs, printing
from rejudge.tui.cli.options import COUNT, Command

_SORTS = {"get_length_controlled_winrate": "length_controlled_winrate", "get_winrate": "win_rate"}


def _or_none(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    """Its values are Python literals, so a script may well pass `None`."""
    return None if value == "None" else value


def _count(context: click.Context, option: click.Parameter, value: str | None) -> int | None:
    return None if value in (None, "None") else int(COUNT(value, option, context))


def _text(name: str, help: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(name, metavar="TEXT", callback=_or_none, help=help, **settings)


def _switch(name: str, help: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(
        name, type=bool, is_flag=False, flag_value=True, metavar="[BOOL]", help=help, **settings
    )


_SHARED: tuple[Callable[[Any], Any], ...] = (
    _text(
        "--annotators_config",
        "The judge, by path or name. Default: weighted_alpaca_eval_gpt4_turbo.",
    ),
    model_runs.judge_model,
    _text("--output_path", "Where to write; None for nowhere. Default: auto.", default="auto"),
    click.option(
        "--max_instances", callback=_count, metavar="N", help="Use only so many instructions."
    ),
    click.option(
        "--fn_metric", type=click.Choice(list(_SORTS)), help="Sets the default of --sort_by."
    ),
    click.option(
        "--sort_by", type=click.Choice(list(_SORTS.values())), help="The order of the leaderboard."
    ),
    _text(
        "--precomputed_leaderboard",
        "A leaderboard CSV whose rows to add to the one that is written.",
    ),
    _text(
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
    _switch(
        "--is_overwrite_leaderboard",
        "Accepted. The model's row is always brought up to date.",
        expose_value=False,
    ),
    _switch("--is_cache_leaderboard", "Accepted. The store is the cache.", expose_value=False),
    click.option(
        "--leaderboard_mode_to_print",
        metavar="TEXT",
        expose_value=False,
        help="Accepted. The store's models are printed.",
    ),
    model_runs.run_options,
)


def _shared(command: Command) -> Command:
    for option in reversed(_SHARED):
        command = option(command)
    return command


def _evaluation(flags: dict[str, Any], options: RunOptions) -> Evaluation:
    config = flags["annotators_config"] or steps.default_judge()
    judge = load_judge(
        config,
        model=flags["judge_model"],
        folder=flags["base_dir"],
        served=bool(options.access.base_url),
    )
    metric = flags["fn_metric"] or (
        "get_length_controlled_winrate" if steps.is_version_2() else "get_winrate"
    )
    given = flags["precomputed_leaderboard"]
    precomputed = [] if given in (None, "auto") else steps.read_precomputed(Path(given))
    board = steps.BoardOptions(
        flags["sort_by"] or _SORTS[metric], flags["current_leaderboard_mode"], precomputed
    )
    # A judge that is not the one that was named must not have its results filed under that name.
    folder = (
        ""
        if "/" in config or config.endswith(".yaml")
        else judge.caller.name
        if judge.notes or flags["judge_model"]
        else config
    )
    return Evaluation(
        judge,
        options,
        board,
        flags["output_path"],
        folder.replace("/", "_"),
        flags["max_instances"],
        flags["seed"],
    )


def _finish(job: Evaluation) -> None:
    if job.board:
        printing.print_report(leaderboard_report(job.board), sys.stdout)
        printing.echo_err(f"Note: {note}" for note in job.board.notes)
    model_runs.report(job.tally, job.options)
    if job.folder:
        printing.echo_err(
            [f"Wrote annotations.json and leaderboard.csv to {job.folder}. Next: `rejudge review`."]
        )


@click.command()
@click.option(
    "--model_outputs", required=True, metavar="FILE", help="Rows with an instruction and an output."
)
@_text("--reference_outputs", "The baseline's outputs. Default: AlpacaEval's, downloaded once.")
@_text("--name", "The model's name. Default: its generator, else from its path.")
@_shared
@click.pass_obj
def evaluate(db: Path, /, **flags: Any) -> None:
    """Judge a file of outputs, as `alpaca_eval` does."""
    with model_runs.running(flags) as options:
        job = _evaluation(flags, options)
        with open_lab(AlpacaLab, db, create=True, dry_run=options.dry_run) as lab:
            lab.evaluate(job, flags["model_outputs"], flags["reference_outputs"], flags["name"])
    _finish(job)


def _one_model(name: str, folder: Path | None, access: EndpointOptions) -> ModelConfig:
    model, *others = load_models(name, folder=folder, served=bool(access.base_url))
    if others:
        raise RejudgeError(
            f"{name} has {len(others) + 1} models, and this command takes one. See `rejudge generate`."
        )
    return model


@click.command("evaluate_from_model")
@click.option("--model_configs", required=True, metavar="YAML", help="The model, by path or name.")
@_text(
    "--reference_model_configs", "A model to be the baseline. Default: the data set's own outputs."
)
@_text("--evaluation_dataset", "A file of instructions. Default: AlpacaEval's, downloaded once.")
@_switch("--is_strip_output", "Strip white space from the answers. Default: True.", default=True)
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
@_shared
@click.pass_obj
def evaluate_from_model(db: Path, /, **flags: Any) -> None:
    """Get a model's answers and judge them, as `alpaca_eval evaluate_from_model` does."""
    with model_runs.running(flags) as options:
        access, folder = options.access, flags["base_dir"]
        job = _evaluation(
            flags,
            replace(
                options, access=EndpointOptions(flags["judge_base_url"], flags["judge_api_key_env"])
            ),
        )
        model, name = (
            _one_model(flags["model_configs"], folder, access),
            flags["reference_model_configs"],
        )
        reference = _one_model(name, folder, access) if name else None
        with open_lab(AlpacaLab, db, create=True, dry_run=options.dry_run) as lab:
            lab.evaluate_from_model(
                job,
                model,
                reference,
                flags["evaluation_dataset"],
                access,
                strip=flags["is_strip_output"],
            )
    _finish(job)
