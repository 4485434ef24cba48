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


def _open_app(desk: Desk, notice: str | None = None, **choices: Any) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise RejudgeError("The app needs a terminal. Over SSH use `ssh -t`; for other commands see `rejudge --help`.")
    from rejudge.tui.app import Rejudge  # Textual takes a third of a second to import.

    app = Rejudge(desk, choices, notice)
    app.run()
    sys.exit(app.return_code)


@click.command()
@options.queue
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
        _open_app(desk, samples.NOTICE, reviewer="you", seed=samples.SEED)


@click.command()
@click.option("--require-blind/--no-require-blind", default=None, help="Make everyone vote before seeing the verdict.")
@click.pass_obj
def settings(db: Path, require_blind: bool | None) -> None:
    """Show or change the rules for everyone who reviews in this store."""
    with Desk(db) as desk:
        if require_blind is not None:
            desk.requires_blind = require_blind
        click.echo(f"Blind review: {'required' if desk.requires_blind else 'optional'}")
