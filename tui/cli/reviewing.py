"""Commands that open the app."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from rejudge.engine import RejudgeError
from rejudge.engine import demo as samples
from rejudge.engine.review.desk import Desk
from rejudge.tui.cli import options


def _open_app(
    desk: Desk, reviewer: str | None = None, blind: bool | None = None, notice: str | None = None, **selection: Any
) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise RejudgeError("The app needs a terminal. Over SSH use `ssh -t`; for other commands see `rejudge --help`.")
    from rejudge.tui.app import Launch, Rejudge  # Textual takes a third of a second to import.

    app = Rejudge(desk, Launch(reviewer, blind, selection, notice))
    app.run()
    sys.exit(app.return_code)


@click.command()
@click.option("--reviewer", metavar="NAME", help="Who is voting. Default: REJUDGE_REVIEWER, else your login name.")
@options.judge
@click.option(
    "--blind/--no-blind", default=None, help="Hide each verdict until you have voted. Default: as you left it."
)
@options.filters
@click.pass_obj
def review(db: Path, /, **choices: Any) -> None:
    """Open the app, where you left off."""
    with Desk(db) as desk:
        _open_app(desk, **choices)


@click.command()
def demo() -> None:
    """Open the app on model-written sample data, in a scratch store."""
    with (
        tempfile.TemporaryDirectory(prefix="rejudge-demo-") as folder,
        Desk(Path(folder, "demo.db"), create=True) as desk,
    ):
        desk.import_files(*samples.FILES)
        _open_app(desk, notice=samples.NOTICE)
