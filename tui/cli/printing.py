"""Results go to stdout; progress and notes go to stderr."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import click

from rejudge.engine.reports import Report
from rejudge.engine.support import atomic_write, escape_controls, one_line

_UNLIMITED = 10_000


class _Defused(io.StringIO):
    def write(self, text: str) -> int:
        return sys.stdout.write(escape_controls(text))


def stdout() -> TextIO:
    """A pipe gets data exactly. A terminal gets it with its escapes made visible."""
    return _Defused() if sys.stdout.isatty() else sys.stdout


def echo(line: str = "") -> None:
    click.echo(one_line(line))


def echo_err(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(one_line(note), err=True)


def print_report(report: Report, stream: TextIO) -> None:
    # Rich takes a tenth of a second to import, which other formats need not pay.
    from rich.console import Console
    from rich.text import Text

    from rejudge.tui.tables import Fitted

    console = Console(file=stream, width=None if stream.isatty() else _UNLIMITED, highlight=False)
    with console.capture() as captured:
        if report.lead:
            console.print(Text(one_line(report.lead), "bold"), end="\n\n")
        for table in report.tables:
            if len(report.tables) > 1:
                console.print(Text(one_line(table.title), "bold underline"))
            console.print(Fitted(table))
            console.print()
        if report.caption:
            console.print(Text(one_line(report.caption), "dim"))
    stream.writelines(
        line.replace("\u2800", " ").rstrip() + "\n" for line in captured.get().rstrip().split("\n")
    )


@contextmanager
def destination(output: Path | None, store: Path) -> Iterator[TextIO]:
    if output is None:
        yield stdout()
        sys.stdout.flush()
    else:
        with atomic_write(output, store=store) as stream:
            yield stream
