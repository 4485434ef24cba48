"""Printing for commands. Results go to stdout, and progress and notes go to stderr.

Names and texts come from users' files, so their control characters are escaped before they reach
a terminal.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import click

from rejudge.engine.reports import Report, Table
from rejudge.engine.support import atomic_write, escaping_on_terminal, one_line

_UNLIMITED_WIDTH = 10_000
_BRAILLE_BLANK = "\u2800"
"""Tables use this for padding that Rich must not strip."""


def stdout() -> TextIO:
    """Return a stream for data. A pipe gets it exactly, and a terminal gets it escaped."""
    return escaping_on_terminal(sys.stdout)


@contextmanager
def open_output(output: Path | None, store: Path) -> Iterator[TextIO]:
    """Open a file to be written atomically, or stdout if there is none. The store is refused."""
    if output is None:
        yield stdout()
        sys.stdout.flush()
    else:
        with atomic_write(output, store=store) as stream:
            yield stream


def echo(line: str = "") -> None:
    """Print one line to stdout."""
    click.echo(one_line(line))


def echo_err(notes: Iterable[str]) -> None:
    """Print each text to stderr as one line."""
    for note in notes:
        click.echo(one_line(note), err=True)


def echo_notes(notes: Iterable[str]) -> None:
    """Print each text to stderr as one line that starts with "Note:"."""
    echo_err(f"Note: {note}" for note in notes)


def print_table(table: Table) -> None:
    """Print one table to stdout, with no title or caption."""
    print_report(Report([table], caption=""), sys.stdout)


def print_report(report: Report, stream: TextIO) -> None:
    """Print a report's tables. On a terminal they are fitted to its width."""
    # Rich takes a tenth of a second to import, which other formats need not pay.
    from rich.console import Console
    from rich.text import Text

    from rejudge.tui.tables import Fitted, label_width

    width = None if stream.isatty() else _UNLIMITED_WIDTH
    console = Console(file=stream, width=width, highlight=False)
    with console.capture() as captured:
        if report.summary:
            console.print(Text(one_line(report.summary), style="bold"))
            for line in report.details:
                console.print(Text(one_line(line)))
            console.print()
        for table in report.tables:
            if len(report.tables) > 1:
                console.print(Text(one_line(table.title), style="bold underline"))
            console.print(Fitted(table, label_width(report.tables)))
            console.print()
        for line in [*report.key, report.caption]:
            console.print(Text(one_line(line), style="dim"))

    for line in captured.get().rstrip().split("\n"):
        stream.write(line.replace(_BRAILLE_BLANK, " ").rstrip() + "\n")
