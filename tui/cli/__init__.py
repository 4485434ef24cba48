"""The `rejudge` command. Each command parses, calls the engine and prints."""

import io
import os
import sys
from pathlib import Path

import click

from rejudge.engine import RejudgeError
from rejudge.engine.text import visible
from rejudge.tui.cli import exports, figures, imports, reviewing


@click.group(
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--db",
    type=click.Path(path_type=Path),
    default="rejudge.db",
    envvar="REJUDGE_DB",
    metavar="FILE",
    help="The store. Default: REJUDGE_DB, else ./rejudge.db.",
)
@click.version_option(package_name="rejudge")
@click.pass_context
def cli(context: click.Context, db: Path) -> None:
    """Review an LLM judge's verdicts, and export leaderboards that you can defend.

    With no command, opens the app. To look around first, run `rejudge demo`.
    """
    context.obj = db
    if context.invoked_subcommand is None:
        with reviewing.review.make_context("review", [], parent=context) as inner:
            reviewing.review.invoke(inner)


for family in (reviewing, imports, figures, exports):
    for command in family.COMMANDS:
        cli.add_command(command)


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    # Under a locale that is not UTF-8, Python hands over non-ASCII arguments as escaped bytes.
    given = sys.argv[1:] if arguments is None else arguments
    given = [
        word if os.path.exists(word) else word.encode(errors="surrogateescape").decode(errors="replace")
        for word in given
    ]
    try:
        cli.main(given, prog_name="rejudge")
    except RejudgeError as error:
        click.echo(f"Error: {visible(str(error))}", err=True)
        sys.exit(1)
