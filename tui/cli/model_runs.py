"""What the commands that call models share: their flags, progress line and summary."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Any

import click

from rejudge.engine import RejudgeError
from rejudge.engine.llm import EndpointOptions, Prices, RunOptions, RunStats
from rejudge.engine.services import Services
from rejudge.engine.support import escape_controls, one_line, pluralize
from rejudge.tui import memory
from rejudge.tui.cli import printing
from rejudge.tui.cli.options import COUNT, Command

_TERMINAL_INTERVAL = 0.2
_LOG_INTERVAL = 30
"""Seconds between lines of progress when stderr is a log and not a terminal."""
_LOG_WIDTH = 300
_CLEAR_TO_END_OF_LINE = "\x1b[K"

_RERUN_HINT = (
    "Everything received is stored; the same command sends only what is missing or failed."
)


def _parse_prices(
    context: click.Context, option: click.Parameter, value: str | None
) -> Prices | None:
    if not value:
        return None
    try:
        prompt, reply = (float(price) for price in value.split(","))
        if not (prompt >= 0 and reply >= 0):
            raise ValueError
    except ValueError:
        raise click.BadParameter("give two numbers, such as 0.75,4.5") from None
    return Prices(prompt, reply)


judge_model = click.option(
    "--judge-model", metavar="NAME", help="The model that judges, in place of the judge's own."
)

_RUN_OPTIONS = (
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
        callback=_parse_prices,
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
    """Add the flags that `running` reads to a command."""
    for option in reversed(_RUN_OPTIONS):
        command = option(command)
    return command


@contextmanager
def running(flags: Mapping[str, Any]) -> Iterator[RunOptions]:
    """Make a run's options from a command's flags, and show its progress during the block."""
    progress = _ProgressLine()
    try:
        yield RunOptions(
            endpoint=EndpointOptions(flags["base_url"], flags["api_key_env"]),
            prices=flags["prices"],
            concurrency=flags["concurrency"],
            limit=flags["limit"],
            max_cost=flags["max_cost"],
            retries=flags["retries"],
            dry_run=flags["dry_run"],
            batch=flags["batch"],
            abandon_batches=flags["abandon_batches"],
            progress=progress.update,
        )
    finally:
        progress.clear()


@contextmanager
def open_services(path: Path, *, create: bool, dry_run: bool) -> Iterator[Services]:
    """Open a store for a run. A dry run adds no data, so it leaves no new store behind."""
    with tempfile.TemporaryDirectory() as scratch:
        if create and dry_run and not os.path.exists(os.path.expanduser(path)):
            path = Path(scratch, "dry.db")
        with Services(path, create=create) as services:
            yield services


class _ProgressLine:
    """A run's progress on stderr: redrawn in place on a terminal, and now and then in a log."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._interval = _TERMINAL_INTERVAL if self._is_terminal else _LOG_INTERVAL
        self._started_at: float | None = None
        self._shown_at = 0.0

    def update(self, stats: RunStats) -> None:
        now = monotonic()
        if self._started_at is None:
            self._started_at = now
            self._shown_at = now
            memory.running()

        # A run that has to wait from the start says so at once, or it would seem to hang.
        is_first_wait = stats.retries == 1 and not (stats.done or stats.failed)
        if now - self._shown_at < self._interval and not is_first_wait:
            return
        self._shown_at = now
        line = _describe_progress(stats, seconds=now - self._started_at)
        if self._is_terminal:
            width = shutil.get_terminal_size().columns - 1
            self._redraw(line[:width])
        else:
            click.echo(line[:_LOG_WIDTH], err=True)

    def clear(self) -> None:
        if self._is_terminal:
            self._redraw("")

    def _redraw(self, line: str) -> None:
        click.echo(f"\r{line}{_CLEAR_TO_END_OF_LINE}", nl=False, err=True)


def _describe_progress(stats: RunStats, *, seconds: float) -> str:
    finished = stats.done + stats.failed
    parts = [f"{finished:,}/{stats.planned:,}"]
    if finished:
        rate = finished / max(seconds, 1e-9)
        minutes_left, seconds_left = divmod(round((stats.planned - finished) / rate), 60)
        parts += [f"{rate:.1f}/s", f"{minutes_left}:{seconds_left:02} left"]
    parts.append(_format_cost(stats.cost) if stats.cost else "cost unknown")
    parts.append(f"{stats.failed:,} failed")
    if stats.last_retry:
        parts.append(f"{stats.retries:,} retried: {one_line(stats.last_retry)}")
    return " · ".join(parts)


def _format_cost(dollars: float) -> str:
    return f"${dollars:,.2f}" if dollars >= 1 else f"${dollars:.4f}"


def report(stats: RunStats, options: RunOptions) -> None:
    """Say how a run went. It is an error if it broke off, or if nothing at all worked."""
    printing.echo_err(f"Note: {note}" for note in dict.fromkeys(stats.notes))
    if options.dry_run:
        _print_plan(stats, options)
        return
    _print_counts(stats)

    if stats.error:
        raise RejudgeError(f"{stats.error}\n{_RERUN_HINT}")
    if stats.failed and not (stats.done or stats.already_done or stats.free):
        raise RejudgeError(f"Every request failed. The last: {stats.last_failure}\n{_RERUN_HINT}")
    if stats.failed:
        printing.echo_err([f"The last failure: {stats.last_failure}", _RERUN_HINT])
    if stats.stopped_at:
        printing.echo_err([f"Stopped at {stats.stopped_at}. {_RERUN_HINT}"])
    if stats.submitted or stats.in_batches:
        printing.echo_err(["Run the same command later to collect the batch."])


def _print_counts(stats: RunStats) -> None:
    other_counts = {
        "failed": stats.failed,
        "already done": stats.already_done,
        "needed no request": stats.free,
        "in a batch": stats.submitted + stats.in_batches,
    }
    parts = [f"Done: {stats.done:,}"]
    parts += [f"{label}: {count:,}" for label, count in other_counts.items() if count]
    summary = ", ".join(parts) + "."
    if stats.cost:
        summary += f" Spent {_format_cost(stats.cost)}."
    printing.echo(summary)


def _print_plan(stats: RunStats, options: RunOptions) -> None:
    printing.echo(
        f"Would send {pluralize(stats.planned, 'request')}. "
        f"Already done: {stats.already_done:,}. Free: {stats.free:,}."
    )
    if not stats.sample_prompt:
        return
    printing.echo(
        f"Tokens: about {stats.prompt_tokens:,} in, and at most {stats.max_reply_tokens:,} out."
    )
    if stats.max_planned_cost is None:
        cost = "Cost: unknown; give --prices."
    else:
        cost = f"Cost: up to about {_format_cost(stats.max_planned_cost)}."
    if options.batch:
        cost += " The Batch API takes half."
    printing.echo(cost)
    click.echo(f"\nA sample prompt:\n\n{escape_controls(stats.sample_prompt)}")
