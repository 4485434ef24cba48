"""Commands that call models."""

from pathlib import Path
from typing import Any

import click

from rejudge.engine.judging.configs import load_judge, load_models, plain_model
from rejudge.engine.judging.lab import Lab, open_lab
from rejudge.tui.cli import options, printing, running

configs = click.option(
    "--configs",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="A folder in which to look names up.",
)


@click.command()
@click.option(
    "--model", "models", multiple=True, metavar="NAME[=SERVED]", help="A chat model at the endpoint. Repeat it."
)
@click.option("--config", "files", multiple=True, metavar="YAML", help="An AlpacaEval model config, by path or name.")
@configs
@click.option("--prompts", metavar="FILE", help="Any file with instructions. Default: the prompts in the store.")
@options.category
@click.option("--turn", type=options.COUNT, metavar="N", help="Stop conversations after this turn.")
@click.option("--system", metavar="TEXT", help="With --model: a system message.")
@click.option("--temperature", type=click.FloatRange(0), metavar="T", help="With --model. Default: the server's.")
@click.option("--max-tokens", type=options.COUNT, default=2048, metavar="N", help="With --model. Default: 2048.")
@running.run_options
@click.pass_obj
def generate(
    db: Path, /, models: tuple[str, ...], files: tuple[str, ...], folder: Path | None, system: str | None, **flags: Any
) -> None:
    """Get answers from models at an OpenAI-compatible endpoint.

    Answers that a model already has in the store are kept, so give new settings a new NAME.
    """
    if not (models or files):
        raise click.UsageError("Name a model with --model or --config.")
    parameters = {name: flags.pop(name) for name in ("temperature", "max_tokens")}
    callers = [plain_model(name, system=system, parameters=parameters) for name in models]
    callers += [one for file in files for one in load_models(file, folder=folder, served=bool(flags["base_url"]))]
    with (
        open_lab(Lab, db, create=bool(flags["prompts"]), dry_run=flags["dry_run"]) as lab,
        running.running(flags) as run,
    ):
        tally = lab.generate(callers, run, **flags)
    running.report(tally, run)


@click.command()
@click.option(
    "--judge",
    "name",
    default="logprob",
    metavar="JUDGE",
    help="logprob (default), reasons, a YAML file, or one of AlpacaEval's.",
)
@running.judge_model
@configs
@click.option("--baseline", metavar="MODEL", help="Compare each model with this one.")
@click.option("--all-pairs", is_flag=True, help="Compare all models with each other.")
@click.option("--both-orders", is_flag=True, help="Judge each pair both ways round, at twice the cost.")
@click.option("--seed", type=int, default=0, metavar="N", help="Of the order in which answers are shown. Default: 0.")
@options.filters
@running.run_options
@click.pass_obj
def judge(db: Path, /, name: str, judge_model: str | None, folder: Path | None, all_pairs: bool, **flags: Any) -> None:
    """Judge the answers in the store. A rerun sends only what is missing or failed."""
    if all_pairs == bool(flags["baseline"]):
        raise click.UsageError("Give either --baseline MODEL or --all-pairs.")
    chosen = load_judge(name, model=judge_model, folder=folder, served=bool(flags["base_url"]))
    with Lab(db) as lab, running.running(flags) as run:
        tally = lab.judge(chosen, run, **flags)
    printing.say(f"Judge: {chosen.name}")
    running.report(tally, run)
