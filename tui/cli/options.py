"""Options that mean the same in every command.

Nearly every name here is a decorator that adds one option, or a group of them, to a command.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import click

from rejudge.engine import Project, RejudgeError
from rejudge.engine.review import QUEUES, TOP
from rejudge.engine.support import one_line

Command = TypeVar("Command", bound=Callable[..., Any])

COUNT: "click.ParamType[int]" = click.IntRange(1, 10**9)
"""The type of a positive whole number."""


def name_completer(kind: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Make a `shell_complete` callback for one kind of name in the store.

    `kind` is a key of `Browser.choices`, such as "judge", or else "answered" for every model that
    has answers, whether or not they have been judged.
    """

    def complete(context: click.Context, parameter: click.Parameter, prefix: str) -> list[str]:
        try:
            with Project(context.find_root().params["db"]) as project:
                browser = project.browser
                names = browser.contestants() if kind == "answered" else browser.choices()[kind]
        except RejudgeError:
            return []
        # A name with control characters in it is not safe to hand to the shell.
        return [name for name in names if name.startswith(prefix) and name == one_line(name)]

    return complete


def _only_once(_context: click.Context, _option: click.Parameter, values: Sequence[str]) -> Any:
    """Refuse a repeat of an option that looks repeatable. Click would keep only the last."""
    if len(set(values)) > 1:
        raise click.BadParameter("it takes one value here. Run the command once for each.")
    return values[0] if values else None


def parse_mapping(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, Any]:
    """Turn a repeated KEY=VALUE option into a dict. In `--where`, a key may have a list."""
    given: dict[str, list[str]] = {}
    for text in values:
        # A winner may itself have the sign in it, as A=B has.
        key, _, value = text.rpartition("=") if option.name == "winners" else text.partition("=")
        if not key or not value:
            raise click.BadParameter(f"give it as {option.metavar}")
        if option.name == "winners" and value not in given.get(key, [value]):
            raise click.BadParameter(f"{key} is given two meanings")
        given.setdefault(key, []).append(value)
    return {
        key: each if option.name == "where" and len(each) > 1 else each[-1]
        for key, each in given.items()
    }


judge = click.option(
    "--judge",
    metavar="NAME",
    shell_complete=name_completer("judge"),
    help="The judge. Default: the one in `settings`, else the one with the most verdicts.",
)
baseline = click.option(
    "--baseline",
    metavar="MODEL",
    shell_complete=name_completer("baseline"),
    help="The model to beat, or `none`. Default: the one that was recorded.",
)
reviewers = click.option(
    "--reviewer",
    multiple=True,
    metavar="GLOB",
    help="Only votes by these reviewers, such as 'expert_*'.",
)
_votes = click.option(
    "--votes",
    type=click.Choice(["blind", "all"]),
    default="blind",
    help=(
        "blind, the default, counts only votes cast before seeing the verdict. "
        "all counts the others too, which favors the judge."
    ),
)
output = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write here; the extension picks the format.",
)
as_of = click.option(
    "--as-of", metavar="TIME", help="Use the data as it was then. Every result prints its own TIME."
)
length_control = click.option(
    "--length-control",
    type=click.Choice(["auto", "alpaca", "pooled"]),
    default="auto",
    help=(
        "auto, the default, is alpaca on AlpacaEval's own judge, instructions and baseline, "
        "and otherwise pooled."
    ),
)
style = click.option(
    "--style", is_flag=True, help="Hold markdown equal too: headings, lists and bold."
)
calibration = click.option(
    "--calibration",
    type=click.Choice(["pooled", "ppi"]),
    default="pooled",
    help=(
        "pooled, the default, learns the judge's errors from all models. "
        "ppi assumes less and needs more votes."
    ),
)
category = click.option(
    "--category",
    multiple=True,
    metavar="NAME",
    shell_complete=name_completer("category"),
    help="Only this category. Repeat it, or use a glob.",
)
where = click.option(
    "--where",
    multiple=True,
    metavar="COLUMN=VALUE",
    callback=parse_mapping,
    help="Only prompts with this value in a column of yours. Repeat it, or use a glob.",
)
by = click.option(
    "--by", metavar="COLUMN", help="Break the result down by a column of yours, or by category."
)
criterion = click.option(
    "--criterion",
    multiple=True,
    callback=_only_once,
    metavar="NAME",
    shell_complete=name_completer("criterion"),
    help="The question, from `rejudge settings`. Default: which is better overall.",
)
turn = click.option("--turn", type=COUNT, metavar="N", help="Only this turn of conversations.")
model = click.option(
    "--model",
    multiple=True,
    metavar="NAME",
    shell_complete=name_completer("model"),
    help="Only this model. Repeat it, or use a glob.",
)
show_prompts = click.option(
    "--show-prompts",
    is_flag=True,
    help="Let a gate quote prompts. Otherwise it names cases by id, except in JSON.",
)
margin = click.option(
    "--margin",
    type=float,
    metavar="POINTS",
    help="The largest lead at which two models still count as equivalent. Default: 5, or for "
    "scores a twentieth of their scale.",
)
fail_under = click.option(
    "--fail-under",
    type=float,
    metavar="X",
    help="The percentage of answers that must pass, or the mean score that they must reach.",
)

_reviewer = click.option(
    "--reviewer",
    metavar="NAME",
    help="Who is voting. Default: REJUDGE_REVIEWER, else your login name.",
)
_queue_name = click.option(
    "--queue",
    type=click.Choice(list(QUEUES)),
    help="Default: audit, which calibrates; in the app, your last choice.",
)
_against = click.option(
    "--against",
    metavar="JUDGE",
    help="With disagreements: a blind random sample of the pairs where this other judge differs.",
)
_criteria = click.option(
    "--criterion",
    multiple=True,
    metavar="NAME",
    shell_complete=name_completer("criterion"),
    help="The question to vote on. Repeat it to ask several of each pair. Default: overall.",
)
_compare = click.option(
    "--compare",
    nargs=2,
    metavar="A B",
    shell_complete=name_completer("answered"),
    help="Serve these two models' answers head to head, blind. It needs no judge.",
)
_focus = click.option(
    "--focus",
    type=click.Choice([TOP]),
    help="Spend the votes on the models that could still be first. It needs no judge.",
)
_seed = click.option(
    "--seed", type=int, default=0, metavar="N", help="Of the random order. Default: 0."
)


def add_options(command: Command, *options: Callable[[Command], Command]) -> Command:
    """Add options to a command, so that its help lists them in this order."""
    for option in reversed(options):
        command = option(command)
    return command


def filters(command: Command) -> Command:
    """Add the options that choose pairs."""
    return add_options(command, model, category, where, turn)


def votes(command: Command) -> Command:
    """Add the options that say which votes a result counts."""
    return add_options(command, reviewers, _votes)


def queue(command: Command) -> Command:
    """Add the options that say who is reviewing, and in which queue."""
    return add_options(
        command, _reviewer, _compare, _criteria, _queue_name, _focus, _against, _seed
    )


def methods(command: Command) -> Command:
    """Add the options that say whose verdicts a leaderboard uses, and how it is fitted."""
    return add_options(command, judge, baseline, length_control, style, calibration)


def output_format(formats: Sequence[str]) -> Callable[[Command], Command]:
    """Make a `--format` option. Its help names the first of the formats as the default."""
    return click.option(
        "--format", "output_format", type=click.Choice(formats), help=f"Default: {formats[0]}."
    )


def result_options(formats: Sequence[str]) -> Callable[[Command], Command]:
    """Make the options that give a result's point in time, its format and its destination."""

    def decorate(command: Command) -> Command:
        return add_options(command, as_of, output_format(formats), output)

    return decorate


@contextmanager
def open_project(db: Path, *, create: bool, dry_run: bool) -> Iterator[Project]:
    """Open the store that `--db` names. `--dry-run` adds no data, so it leaves no new store."""
    with ExitStack() as stack:
        if create and dry_run and not os.path.exists(os.path.expanduser(db)):
            db = Path(stack.enter_context(TemporaryDirectory()), db.name)
        yield stack.enter_context(Project(db, create=create))
