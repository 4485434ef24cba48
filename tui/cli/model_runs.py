"""What the commands that call models share: their flags, progress and summary."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

import click

from rejudge.engine import RejudgeError
from rejudge.engine.llm import EndpointOptions, Prices, RunOptions, RunStats
from rejudge.engine.support import escape_controls, one_line, pluralize
from rejudge.tui import memory
from rejudge.tui.cli import printing
from rejudge.tui.cli.options import COUNT, Command

_LOG_EVERY = 30
"""Seconds between lines of progress when stderr is a log and not a terminal."""


def _prices(context: click.Context, option: click.Parameter, value: str | None) -> Prices | None:
    try:
        prompt, reply = map(float, value.split(",")) if value else (0, 0)
        if not (prompt >= 0 and reply >= 0):
            raise ValueError
    except ValueError:
        raise click.BadParameter("give two numbers, such as 0.75,4.5") from None
    return Prices(prompt, reply) if value else None


judge_model = click.option(
    "--judge-model", metavar="NAME", help="The model that judges, in place of the judge's own."
)

_OPTIONS = (
    click.option(
        "--base-url", metavar="URL", help="The endpoint. Default: OPENAI_API_BASE, else OpenAI."
    ),
    click.option(
        "--api-key-env",
        metavar="NAME",
        help="The variable that holds its key. Default: OPENAI_API_KEY.",
    ),
    click.option(
        "--dry-run",
        is_flag=True,
        help="Show requests, tokens, cost and a sample prompt, and send nothing.",
    ),
    click.option(
        "--limit", type=click.IntRange(0), metavar="N", help="Stop after this many requests."
    ),
    click.option(
        "--max-cost",
        type=click.FloatRange(0),
        metavar="USD",
        help="Stop before spending more than this.",
    ),
    click.option(
        "--prices",
        metavar="IN,OUT",
        callback=_prices,
        help="Dollars per million tokens of prompt and reply.",
    ),
    click.option(
        "--concurrency", type=COUNT, metavar="N", help="Default: OPENAI_MAX_CONCURRENCY, else 8."
    ),
    click.option(
        "--retries",
        type=click.IntRange(0),
        default=5,
        metavar="N",
        help="After a rate limit or a fault. Default: 5.",
    ),
    click.option(
        "--batch",
        is_flag=True,
        help="Submit to OpenAI's Batch API and exit. Run it again to collect.",
    ),
    click.option(
        "--abandon-batches",
        is_flag=True,
        help="Forget this run's open batches, and send their requests anew.",
    ),
)


def run_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def _cost(dollars: float) -> str:
    return f"${dollars:,.2f}" if dollars >= 1 else f"${dollars:.4f}"


@contextmanager
def _progress() -> Iterator[Callable[[RunStats], None]]:
    started = shown = 0.0
    is_terminal = sys.stderr.isatty()

    def show(tally: RunStats) -> None:
        nonlocal started, shown
        now, sent = monotonic(), tally.done + tally.failed
        if not started:
            started = shown = now
            memory.running()
        if now - shown >= (0.2 if is_terminal else _LOG_EVERY) or (tally.retries == 1 and not sent):
            shown, rate = now, sent / max(now - started, 1e-9)
            minutes, seconds = divmod(round((tally.planned - sent) / rate) if rate else 0, 60)
            parts = [
                f"{sent:,}/{tally.planned:,}",
                *([f"{rate:.1f}/s", f"{minutes}:{seconds:02} left"] if rate else []),
            ]
            parts += [
                _cost(tally.cost) if tally.cost else "cost unknown",
                f"{tally.failed:,} failed",
            ]
            parts += (
                [f"{tally.retries:,} retried: {one_line(tally.last_retry)}"]
                if tally.last_retry
                else []
            )
            line = " · ".join(parts)[
                : shutil.get_terminal_size().columns - 1 if is_terminal else 300
            ]
            click.echo(f"\r{line}\x1b[K" if is_terminal else line, nl=not is_terminal, err=True)

    try:
        yield show
    finally:
        if is_terminal:
            click.echo("\r\x1b[K", nl=False, err=True)


@contextmanager
def running(flags: dict[str, Any]) -> Iterator[RunOptions]:
    """Takes the shared flags out of `flags`."""
    with _progress() as progress:
        names = (
            "prices",
            "concurrency",
            "limit",
            "max_cost",
            "retries",
            "dry_run",
            "batch",
            "abandon_batches",
        )
        access = EndpointOptions(flags.pop("base_url"), flags.pop("api_key_env"))
        yield RunOptions(access, progress=progress, **{name: flags.pop(name) for name in names})


def _print_plan(tally: RunStats, options: RunOptions) -> None:
    printing.echo(
        f"Would send {pluralize(tally.planned, 'request')}. Already done: {tally.known:,}. Free: {tally.free:,}."
    )
    if tally.sample:
        printing.echo(
            f"Tokens: about {tally.prompt_tokens:,} in, and at most {tally.most_reply_tokens:,} out."
        )
        cost = (
            "unknown; give --prices"
            if tally.most_cost is None
            else f"up to about {_cost(tally.most_cost)}"
        )
        printing.echo(f"Cost: {cost}." + (" The Batch API takes half." if options.batch else ""))
        click.echo(f"\nA sample prompt:\n\n{escape_controls(tally.sample)}")


def report(tally: RunStats, options: RunOptions) -> None:
    """Say how the run went. It is an error if it broke off, or if nothing at all worked."""
    printing.echo_err(f"Note: {note}" for note in dict.fromkeys(tally.notes))
    if options.dry_run:
        _print_plan(tally, options)
        return
    counts = {
        "Done": tally.done,
        "failed": tally.failed,
        "already done": tally.known,
        "needed no request": tally.free,
    }
    counts["in a batch"] = tally.submitted + tally.in_batches
    said = ", ".join(
        f"{name}: {count:,}" for name, count in counts.items() if count or name == "Done"
    )
    printing.echo(f"{said}." + (f" Spent {_cost(tally.cost)}." if tally.cost else ""))
    again = "Everything received is stored; the same command sends only what is missing or failed."
    if tally.error or (tally.failed and not (tally.done or tally.known or tally.free)):
        raise RejudgeError(
            f"{tally.error or f'Every request failed. The last: {tally.last_failure}'}\n{again}"
        )
    if tally.failed:
        printing.echo_err([f"The last failure: {tally.last_failure}", again])
    if tally.stopped:
        printing.echo_err([f"Stopped at {tally.stopped}. {again}"])
    if counts["in a batch"]:
        printing.echo_err(["Run the same command later to collect the batch."])
