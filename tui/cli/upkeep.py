"""Commands that look after a store."""

from pathlib import Path

import click

from rejudge.engine import Project
from rejudge.tui.cli import printing


@click.command()
@click.argument("to", required=False, type=click.Path(path_type=Path))
@click.pass_obj
def backup(db: Path, /, to: Path | None) -> None:
    """Copy the store to a new file or into a folder, even while it is in use.

    With no TO, the copy goes beside the store, with the time in its name.
    """
    with Project(db) as project:
        printing.say(f"Wrote {project.backup(to)}.")
