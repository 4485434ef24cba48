"""The group of all commands, with the flags that come before any of them."""

from pathlib import Path

import click

from rejudge.engine import RejudgeError
from rejudge.engine.support import escape_controls
from rejudge.engine.version import __version__
from rejudge.tui import cli as commands
from rejudge.tui.flags import with_flags

COMMANDS_BY_JOB = {
    "Main commands": ["import", "review", "compare", "judge", "leaderboard", "grades"],
    "Look around": ["demo", "status"],
    "Run models and check judges": ["generate", "agreement", "align"],
    "Work with others": ["queue", "export", "settings", "exclude"],
    "Public benchmarks": ["evaluate", "evaluate_from_model", "correlate", "alias"],
    "Upkeep": ["imports", "take-back", "forget", "backup", "check", "keys", "completion"],
}
"""The headings of the help, each with its commands."""

_NAMES = [name for names in COMMANDS_BY_JOB.values() for name in names]
_FUNCTIONS = {"import": "import_", "take-back": "take_back"}
"""The commands whose names cannot be those of their functions."""
_OUT_OF_MEMORY = "There is not enough memory for this. What was in the store is safe."


def _load_command(command_name: str) -> click.Command:
    command: click.Command = getattr(commands, _FUNCTIONS.get(command_name, command_name))
    return command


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
        return list(_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load_command(cmd_name) if cmd_name in _NAMES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands under the jobs that they do."""
        name_width = max(map(len, _NAMES))
        help_width = formatter.width - name_width - 6
        for job, names in COMMANDS_BY_JOB.items():
            rows = [
                (name.ljust(name_width), _load_command(name).get_short_help_str(help_width))
                for name in names
            ]
            with formatter.section(job):
                formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let `--db` follow the command, and let `evaluate` be left out as in `alpaca_eval`."""
        db_option, other_args = _split_off_db_option(args)
        if _implies_evaluate(other_args):
            other_args = ["evaluate", *other_args]
        return super().parse_args(ctx, db_option + other_args)

    def invoke(self, ctx: click.Context) -> object:
        """Run the command, and print an error of ours as a message with no traceback."""
        try:
            return super().invoke(ctx)
        except RejudgeError as error:
            raise click.ClickException(escape_controls(with_flags(error))) from None
        except MemoryError:
            raise click.ClickException(_OUT_OF_MEMORY) from None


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
    """Find out which model is better, by your votes and an LLM judge's verdicts.

    With no command, opens the app. To look around first, run `rejudge demo`.
    """
    context.obj = db
    if context.invoked_subcommand is None:
        review = commands.review
        with review.make_context("review", [], parent=context) as review_context:
            review.invoke(review_context)
