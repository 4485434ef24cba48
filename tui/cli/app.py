"""Commands that open the app."""

import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from rejudge.engine import Project, RejudgeError
from rejudge.engine import demo as samples
from rejudge.tui.cli import options
from rejudge.tui.keymap import keymap_text, read_keymap
from rejudge.tui.place import Place
from rejudge.tui.workspace import Workspace


def _open_app(open_workspace: Callable[[], Workspace], notice: str | None = None) -> None:
    from rejudge.tui.app import Rejudge  # Textual takes a third of a second to import.

    keys = read_keymap()
    with closing(open_workspace()) as workspace:
        app = Rejudge(workspace, keys, notice)
        app.run()
    sys.exit(app.return_code)


def _need_a_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise RejudgeError(
            "The app needs a terminal. Over SSH use `ssh -t`; for other commands see `rejudge --help`."
        )


@click.command()
@options.queue
@options.judge
@click.option(
    "--blind/--no-blind",
    default=None,
    help="Hide each verdict until you have voted. Default: as you left it.",
)
@options.filters
@click.pass_obj
def review(db: Path, /, reviewer: str | None, seed: int, blind: bool | None, **place: Any) -> None:
    """Open the app, where you left off."""
    if not sys.stdout.isatty():
        Project(db).close()  # A missing store is the more useful thing to say.
    _need_a_terminal()
    _open_app(
        partial(Workspace, db, Place.from_dict(place), reviewer=reviewer, seed=seed, blind=blind)
    )


@click.command()
@click.option(
    "--files",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the data there instead.",
)
def demo(files: Path | None) -> None:
    """Open the app on model-written sample data, in a scratch store."""
    if files:
        click.echo(f"Wrote {', '.join(samples.write_files(files))} to {files}. {samples.NOTICE}")
        return
    _need_a_terminal()
    with tempfile.TemporaryDirectory(prefix="rejudge-demo-") as folder:
        with Project(Path(folder, "demo.db"), create=True) as project:
            project.import_files(*samples.FILES)
        _open_app(
            partial(Workspace, project.path, reviewer="you", seed=samples.SEED), samples.NOTICE
        )


@click.command()
def keys() -> None:
    """Print the app's keys as a file that you can edit to remap them."""
    click.echo(keymap_text(), nl=False)
