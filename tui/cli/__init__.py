"""The `rejudge` command. Each subcommand parses its arguments, calls the engine and prints.

To add a command, write it in one of this package's modules and list it in `COMMANDS_BY_MODULE`. A
command's docstring is its help text. The path of the store reaches it through `click.pass_obj`.
"""

from importlib import import_module
from itertools import chain
from pathlib import Path

import click

from rejudge.engine import RejudgeError
from rejudge.engine.support import escape_controls, keeping_flags
from rejudge.engine.version import __version__

COMMANDS_BY_MODULE = {
    "app": ("demo", "review", "keys"),
    "team": ("settings", "exclude"),
    "imports": ("import", "imports", "take-back"),
    "results": ("leaderboard", "compare", "agreement", "status"),
    "benchmarks": ("grades", "correlate", "alias"),
    "judging": ("generate", "judge"),
    "align": ("align",),
    "alpaca_eval": ("evaluate", "evaluate_from_model"),
    "exports": ("export", "queue"),
    "maintenance": ("backup", "check", "completion"),
}
"""The commands in each module, in the order in which the help lists them."""


def _load_command(module_name: str, command_name: str) -> click.Command:
    module = import_module(f"{__name__}.{module_name}")
    members = vars(module).values()
    commands = {member.name: member for member in members if isinstance(member, click.Command)}
    return commands[command_name]


def _split_off_db_option(args: list[str]) -> tuple[list[str], list[str]]:
    """Return the first `--db FILE` or `--db=FILE` among the arguments, and all the others."""
    for start, argument in enumerate(args):
        if argument == "--":
            break
        if argument.startswith("--db="):
            end = start + 1
        elif argument == "--db" and start + 1 < len(args):
            end = start + 2
        else:
            continue
        return args[start:end], args[:start] + args[end:]
    return [], args


def _implies_evaluate(args: list[str]) -> bool:
    """Say whether the arguments are the flags of `evaluate`, with no command before them."""
    if not args or not args[0].startswith("--"):
        return False
    return any(argument.partition("=")[0] == "--model_outputs" for argument in args)


class _LazyGroup(click.Group):
    """A group that imports a command's module only when that command is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(chain.from_iterable(COMMANDS_BY_MODULE.values()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module_name, command_names in COMMANDS_BY_MODULE.items():
            if cmd_name in command_names:
                return _load_command(module_name, cmd_name)
        return None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let `--db` follow the command, and let `evaluate` be left out as in `alpaca_eval`."""
        db_option, other_args = _split_off_db_option(args)
        if _implies_evaluate(other_args):
            other_args = ["evaluate", *other_args]
        return super().parse_args(ctx, db_option + other_args)

    def invoke(self, ctx: click.Context) -> object:
        """Run the command, and print an error of ours as a message with no traceback."""
        try:
            with keeping_flags():
                return super().invoke(ctx)
        except RejudgeError as error:
            raise click.ClickException(escape_controls(str(error))) from None


@click.group(
    cls=_LazyGroup,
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
@click.version_option(__version__)
@click.pass_context
def cli(context: click.Context, db: Path) -> None:
    """Review an LLM judge's verdicts, and export leaderboards that you can defend.

    With no command, opens the app. To look around first, run `rejudge demo`.
    """
    context.obj = db
    if context.invoked_subcommand is None:
        from rejudge.tui.cli.app import review

        with review.make_context("review", [], parent=context) as review_context:
            review.invoke(review_context)
