"""Commands that open the app, and the one that prints its keys."""

import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from rejudge import tui
from rejudge.engine import Project, RejudgeError
from rejudge.engine import demo as demo_data
from rejudge.engine.review import ReviewOptions
from rejudge.tui.cli import options
from rejudge.tui.keymap import keymap_text, read_keymap
from rejudge.tui.workspace import Workspace

_AFTER_THE_DEMO = (
    "The demo's store is gone. `rejudge demo --files DIR` writes its data, and `rejudge import` "
    "starts on yours."
)


def _run_app(open_workspace: Callable[[], Workspace], notice: str | None = None) -> None:
    """Run the app until the user quits, and exit with its return code."""
    keymap = read_keymap()
    with closing(open_workspace()) as workspace:
        app = tui.Rejudge(workspace, keymap, notice)
        app.run()
    sys.exit(app.return_code)


def _require_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise RejudgeError(
            "The app needs a terminal. Over SSH use `ssh -t`; "
            "for other commands see `rejudge --help`."
        )


@click.command()
@options.queue
@options.margin
@options.fail_under
@options.judge
@click.option(
    "--blind/--no-blind",
    default=None,
    help=(
        "Make every pair a blind check, or none. Only checks calibrate. "
        "Default: about half, or all if you left it so."
    ),
)
@options.filters
@click.pass_obj
def review(
    db: Path, /, reviewer: str | None, seed: int, blind: bool | None, **arguments: Any
) -> None:
    """Open the app, where you left off.

    With --compare A B, it says when your votes have shown which of the two is better. With
    --fail-under X, it says when your labels have shown whether single answers reach X.
    """
    if not sys.stdout.isatty():
        # This raises if the store is missing, which is the more useful error to report.
        Project(db).close()
    _require_terminal()
    wanted = ReviewOptions.from_dict(arguments)
    _run_app(partial(Workspace, db, wanted, reviewer=reviewer, seed=seed, blind=blind))


@click.command()
@click.option(
    "--files",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the data there instead.",
)
def demo(files: Path | None) -> None:
    """Review a judge's verdicts on sample data. It is model-written, in a scratch store."""
    if files:
        names = ", ".join(demo_data.write_files(files))
        click.echo(f"Wrote {names} to {files}. {demo_data.NOTICE}")
        return
    _require_terminal()
    with tempfile.TemporaryDirectory(prefix="rejudge-demo-") as folder:
        with Project(Path(folder, "demo.db"), create=True) as project:
            project.import_files(*demo_data.FILES)
            project.settings(criteria=demo_data.CRITERIA)
        open_workspace = partial(Workspace, project.path, reviewer=demo_data.REVIEWER)
        try:
            _run_app(open_workspace, notice=demo_data.FIRST_STEP)
        finally:
            click.echo(_AFTER_THE_DEMO)


@click.command()
def keys() -> None:
    """Print the app's keys, as a file for remapping them."""
    click.echo(keymap_text(), nl=False)
